/* The tensor-core matmul for many tokens. Each warp takes its own panel through all of the group's
 * tokens, so a weight is unpacked once. While one step is multiplied, the next ones are on their
 * way into shared memory. */
#include "copies.cu"
#include "write_tile.cu"

#if BY_WARP_GROUPS
#include "fp8_in_groups.cu"
#else
DEVICE uint place_of_codes(uint token, uint piece) {
    return token * INPUT_BYTES + piece * 16;
}
#endif

/* Between two checks of the tokens' end. Loads overlap only within a stretch, and int8 has no
 * registers for more. */
#define STRETCH_TILES (BY_WARP_GROUPS ? 8 : INPUT_FORM == INGOT_TYPE_I8 ? 2 : 4)

struct stage {
    row_words weights[WARPS][PANEL_STEP_WORDS];
    input_codes codes[MOST_TOKENS][4];
    input_extras extras[MOST_TOKENS];
};

/* What the smallest of these GPUs gives a group, less the targets. */
#define STAGE_ROOM ((__CUDA_ARCH__ >= 800 ? 98 : 63) * 1024)
#define STAGES (4 * sizeof(stage) <= STAGE_ROOM ? 4 : (uint)(STAGE_ROOM / sizeof(stage)))
static_assert(STAGES >= 2, "one to multiply, and one to fill");

typedef struct shared {
    union {
        stage stages[STAGES];
        float values[PASS_TOKENS * VALUE_STRIDE];
    };
    uint targets[MOST_TOKENS];
} shared;

static_assert(ITEMS == 2 * MOST_TOKENS, "two items fetch each token");

/* A pointer is NULL if there is nothing to fetch. */
struct sources {
    const row_words *weights;
    const uchar *input;
};

DEVICE void fetch_step(const arguments *a, const sources &from, uint step, stage *to) {
    if (step < a->steps && from.weights) {
        const row_words *weights = from.weights + (ulong)step * PANEL_STEP_WORDS;
        FOR_EACH(i, (PANEL_STEP_WORDS + 31) / 32) {
            if (32 * i + LANE < PANEL_STEP_WORDS) {
                start_copy_16(&to->weights[WARP][32 * i + LANE], weights + 32 * i + LANE);
            }
        }
    }
    if (step < a->steps && from.input) {
        FOR_EACH(i, INPUT_BYTES / 32) {
            const uint piece = 2 * i + ITEM % 2;
            start_copy_16((uchar *)to->codes + place_of_codes(ITEM / 2, piece),
                          from.input + step * INPUT_BYTES + piece * 16);
        }
        if (EXTRA_BYTES == 16 && ITEM % 2 == 0) {
            start_copy_16(&to->extras[ITEM / 2], extras_in(a, from.input) + step);
        } else if (EXTRA_BYTES == 4 && ITEM % 2 == 0) {
            start_copy_4(&to->extras[ITEM / 2], extras_in(a, from.input) + step);
        }
    }
    end_batch_of_copies();
}

DEVICE inputs inputs_of(const stage *from, uint tile) {
    const input_extras *extras = from->extras + 8 * tile;
    return {from->codes[8 * tile + MMA_ROW][MMA_PART],
            extras[MMA_ROW],
            {extras[2 * MMA_PART], extras[2 * MMA_PART + 1]}};
}

DEVICE void multiply_stretch(const weights &w, const stage *from, uint first, tile_sums *sums) {
#if BY_WARP_GROUPS
    float parts[2][GROUP_TILES][4];
    multiply_in_group(w, (const uchar *)from->codes + place_of_codes(8 * first, 0), parts);
#endif
    FOR_EACH(i, STRETCH_TILES) {
        const inputs in = inputs_of(from, first + i);
        FOR_EACH(tile, 2) {
#if BY_WARP_GROUPS
            add_scaled(w, tile, in, parts[tile][i], sums[first + i].at[tile]);
#else
            multiply(w, tile, in, sums[first + i].at[tile]);
#endif
        }
    }
}

/* Tokens past `rows` and an idle warp's rows hold anything, which reaches only their own sums. */
DEVICE void multiply_step(const stage *from, uint rows, tile_sums *sums) {
    const weights w = unpack(load_weights(from->weights[WARP]));
    FOR_EACH(stretch, TILES / STRETCH_TILES) {
        if (8 * STRETCH_TILES * stretch >= rows) {
            break;
        }
        multiply_stretch(w, from, STRETCH_TILES * stretch, sums);
    }
}

DEVICE void multiply_all(const arguments *a, shared *s, const sources &from, uint rows,
                         tile_sums *sums) {
#pragma unroll 1
    for (uint step = 0; step < STAGES - 1; step++) {
        fetch_step(a, from, step, &s->stages[step]);
    }
#pragma unroll 1
    for (uint step = 0; step < a->steps; step++) {
        wait_for_copies<STAGES - 2>();
#if BY_WARP_GROUPS
        show_copies_to_groups();
#endif
        BARRIER(); /* this step has arrived, and all are done with the one before */
        fetch_step(a, from, step + STAGES - 1, &s->stages[(step + STAGES - 1) % STAGES]);
        if (from.weights || BY_WARP_GROUPS) {
            multiply_step(&s->stages[step % STAGES], rows, sums);
        }
    }
}

/* The sharers of a batch cover it, so a group has one tile at most. */
DEVICE void run(const arguments *a, shared *s) {
    const group_place at = find_group(a, GROUP_X, GROUP_Y);
    if (at.first_token >= at.end_token) {
        return;
    }
    const uint rows = min(at.end_token - at.first_token, a->tile_tokens);
    sources from = {};
    if (WARP < panels_for(a, at.columns)) {
        from.weights = panel_at(a, at, WARP);
    }
    if (ITEM / 2 < rows) {
        from.input = input_row(a, output_row(a, at.first_token + ITEM / 2));
    }
    tile_sums sums[TILES] = {};
    multiply_all(a, s, from, rows, sums);
    write_tile(a, at, rows, sums, s->values, s->targets);
}
