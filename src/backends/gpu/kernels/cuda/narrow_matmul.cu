/* The tensor-core matmul for eight tokens at a time, whose pace memory sets. A group has as few
 * panels as its write-out allows, and its warps share out their depth. Each streams its operands
 * straight into registers. */
#include "panels.cu"

#define STEPS_IN_FLIGHT (CODE_WORDS > 4 ? 2 : 4)

typedef struct shared {
    tile_sums parts[ITEMS];
    __align__(16) float values[8 * VALUE_STRIDE];
    uint targets[8];
} shared;

/* Weights that were packed for warp groups expect a word of each lane's usual share. */
DEVICE input_codes load_codes(const input_codes *step) {
    input_codes codes;
    FOR_EACH(i, BY_WARP_GROUPS ? INPUT_WORDS : 0) {
        codes.at[i] = ((const uint *)step)[4 * i + MMA_PART];
    }
    return BY_WARP_GROUPS ? codes : step[MMA_PART];
}

/* Every `stride`th step from `first` on. */
DEVICE tile_sums multiply_share(const arguments *a, const shared *s, const row_words *panel,
                                uint first, uint stride) {
    const uchar *row = input_row(a, s->targets[MMA_ROW]);
    const input_extras *extras[2];
    FOR_EACH(which, 2) {
        extras[which] = extras_in(a, input_row(a, s->targets[2 * MMA_PART + which]));
    }
    tile_sums sums = {};
#pragma unroll 1
    for (; first < a->steps; first += STEPS_IN_FLIGHT * stride) {
        packed_weights packed[STEPS_IN_FLIGHT];
        inputs in[STEPS_IN_FLIGHT];
        FOR_EACH(i, STEPS_IN_FLIGHT) {
            const uint step = min(first + i * stride, a->steps - 1);
            packed[i] = load_weights(panel + (ulong)step * PANEL_STEP_WORDS);
            in[i].codes = load_codes((const input_codes *)row + 4 * step);
            if (EXTRA_BYTES != 0) {
                in[i].own_extras = extras_in(a, row)[step];
                in[i].extras[0] = extras[0][step];
                in[i].extras[1] = extras[1][step];
            }
        }
        FOR_EACH(i, STEPS_IN_FLIGHT) {
            if (first + i * stride < a->steps) {
                const weights w = unpack(packed[i]);
                multiply(w, 0, in[i], sums.at[0]);
                multiply(w, 1, in[i], sums.at[1]);
            }
        }
    }
    return sums;
}

DEVICE tile_sums add_shares(const shared *s, uint panels, uint shares) {
    tile_sums sums = {};
#pragma unroll 1
    for (uint share = 0; share < shares; share++) {
        const tile_sums &part = s->parts[share * panels * 32 + ITEM];
        FOR_EACH(i, 8) {
            sums.at[i / 4][i % 4] += part.at[i / 4][i % 4];
        }
    }
    return sums;
}

DEVICE void run(const arguments *a, shared *s) {
    const group_place at = find_group(a, GROUP_X, GROUP_Y);
    const uint panels = panels_for(a, at.columns);
    const uint shares = WARPS / panels;
#pragma unroll 1
    for (uint first = at.first_token; first < at.end_token; first += 8 * a->sharers) {
        const uint rows = min(at.end_token - first, 8u);
        if (ITEM < 8) {
            s->targets[ITEM] = output_row(a, first + min(ITEM, rows - 1));
        }
        BARRIER();
        if (WARP < panels * shares) {
            s->parts[ITEM] =
                multiply_share(a, s, panel_at(a, at, WARP % panels), WARP / panels, shares);
        }
        BARRIER();
        if (WARP < panels) {
            take_sums(a, at, WARP, find_tensor_scales(a, at, WARP), add_shares(s, panels, shares),
                      0, rows, s->targets, s->values);
        }
        finish_rows(a, s->values, VALUE_STRIDE, s->targets, rows, at.first_column, at.columns);
    }
}
