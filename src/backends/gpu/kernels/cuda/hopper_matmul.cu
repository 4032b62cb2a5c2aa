/* Hopper's matmul for many tokens of 16-bit inputs. A tile is as in wide_matmul.cu, and a warp
 * unpacks its next run of weights while the tensor cores take the ones before.
 *
 * There is a group for each multiprocessor, which takes the tiles in turn. So the feeders fetch the
 * next tile's first steps while the others write out their sums. */
#include "write_tile.cu"

#define STAGE_BYTES (MOST_TOKENS * INPUT_BYTES + WARPS * PANEL_STEP_WORDS * 16)
#define STAGES (192 * 1024 / STAGE_BYTES)
#include "ring.cu"

#define RUNS_UNDER_WAY 2 /* while the next is unpacked */
#define FEEDER_TOKENS (MOST_TOKENS * LINE_PIECES / FEEDERS)

static_assert(INPUT_BYTES == LINE_BYTES, "a token's step is a line");

struct stage {
    line_block inputs[MOST_TOKENS / 8];
    row_words weights[WARPS][PANEL_STEP_WORDS];
};

typedef struct shared {
    stage stages[STAGES];
    float values[PASS_TOKENS * VALUE_STRIDE];
    uint targets[MOST_TOKENS];
    ring_signals ring;
} shared;

/* Calls `work` for each of the group's tiles that has tokens, with their count. An expert's later
 * sharers seldom have any, so they all come last and each group gets as many of the others. */
template <typename Work> DEVICE void for_own_tiles(const arguments *a, Work work) {
    const uint width = a->batches * a->sharers;
    const uint height = a->tiles / width;
#pragma unroll 1
    for (uint tile = GROUP_X; tile < a->tiles; tile += a->tile_stride) {
        const group_place at = exists(a->sorted) ? find_group(a, tile / height, tile % height)
                                                 : find_group(a, tile % width, tile / width);
        if (at.first_token < at.end_token) {
            work(at, min(at.end_token - at.first_token, a->tile_tokens));
        }
    }
}

DEVICE bool is_half_tile(uint rows) {
    return rows <= MOST_TOKENS / 2;
}

/* ---- The feeders ---- */

/* Into the L2 cache. All groups end their tiles together, and would then wait for memory. */
DEVICE void prefetch_addends(const arguments *a, const group_place &at, uint rows) {
    if (!exists(a->addend) || a->addend.type != INGOT_TYPE_F32 || FEEDER >= rows) {
        return;
    }
    const ulong target = output_row(a, at.first_token + FEEDER);
    const float *addends = AS(float, a->addend) + target * a->addend_stride + at.first_column;
#pragma unroll 1
    for (uint column = 0; column < at.columns; column += LINE_BYTES / sizeof(float)) {
        asm volatile("prefetch.global.L2 [%0];" : : "l"(addends + column));
    }
}

/* Neighbours fetch the pieces of a line. */
DEVICE uint fed_token(uint index) {
    return index * (FEEDERS / LINE_PIECES) + FEEDER / LINE_PIECES;
}

DEVICE void feed_tile(const arguments *a, shared *s, const group_place &at, uint rows,
                      ring_place &place) {
    const uint piece = FEEDER % LINE_PIECES;
    const uint panel = FEEDER / (FEEDERS / WARPS);
    const bool feeds_panel = FEEDER % (FEEDERS / WARPS) == 0 && panel < panels_for(a, at.columns);
    const row_words *weights = panel_at(a, at, panel);
    const uchar *inputs[FEEDER_TOKENS]; /* a token past the end stands for the last */
    FOR_EACH(i, FEEDER_TOKENS) {
        const uint token = at.first_token + min(fed_token(i), rows - 1);
        inputs[i] = input_row(a, output_row(a, token)) + 16 * piece;
    }
    const uint prefetch_step = a->steps - min(a->steps, (uint)STAGES);
#pragma unroll 1
    for (uint step = 0; step < a->steps; step++) {
        stage *to = &s->stages[place.stage];
        quad *first_piece = piece_at(to->inputs, fed_token(0), piece);
        begin_stage(&s->ring, place);
        if (feeds_panel) {
            start_long_copy(&s->ring, place, to->weights[panel], weights, sizeof *to->weights);
        }
        FOR_EACH(i, FEEDER_TOKENS) {
            if (i == FEEDER_TOKENS / 2 && is_half_tile(rows)) {
                break;
            }
            start_copy_16(first_piece + i * FEEDERS, inputs[i] + step * INPUT_BYTES);
        }
        end_stage(&s->ring, place);
        weights += PANEL_STEP_WORDS;
        if (step == prefetch_step) {
            prefetch_addends(a, at, rows);
        }
    }
}

/* ---- The others ---- */

/* Tokens past the tile's end and an idle warp's rows hold anything, which reaches only their own
 * sums. A stage goes back during the next, when its last products have ended. */
template <uint TOKENS>
DEVICE void multiply_tile(const arguments *a, shared *s, ring_place &place,
                          float (*sums)[TILES][4]) {
    uint previous = 0;
#pragma unroll 1
    for (uint step = 0; step < a->steps; step++) {
        const uint current = take_stage(&s->ring, place);
        packed_weights packed;
        const ulong inputs = describe_lines(s->stages[current].inputs);
        FOR_EACH(run, STEP_RUNS) {
            /* 16-bit weights are loaded into the operands' own registers, which are free only now.
             */
            if (run == 0 || CODE_WORDS == 2 * STEP_RUNS) {
                packed = load_weights(s->stages[current].weights[WARP]);
            }
            const row_words operands[2] = {operand_of(packed, run, 0), operand_of(packed, run, 1)};
            begin_products();
            FOR_EACH(tile, 2) {
                start_product<TOKENS>(sums[tile], operands[tile].at, skip_bytes(inputs, 32 * run));
            }
            end_batch_of_products();
            wait_for_products<RUNS_UNDER_WAY>();
            if (run + 1 == RUNS_UNDER_WAY && step > 0) {
                give_back_stage(&s->ring, previous);
            }
        }
        previous = current;
    }
    wait_for_products<0>();
    give_back_stage(&s->ring, previous);
    FOR_EACH(tile, 2) {
        pin_sums<TOKENS / 8>(sums[tile]);
    }
}

DEVICE void take_tile(const arguments *a, shared *s, const group_place &at, uint rows,
                      ring_place &place) {
    float products[2][TILES][4] = {};
    if (is_half_tile(rows)) {
        multiply_tile<MOST_TOKENS / 2>(a, s, place, products);
    } else {
        multiply_tile<MOST_TOKENS>(a, s, place, products);
    }
    tile_sums sums[TILES];
    FOR_EACH(i, 8 * TILES) {
        sums[i / 8].at[i / 4 % 2][i % 4] = products[i / 4 % 2][i / 8][i % 4];
    }
    write_tile(a, at, rows, sums, s->values, s->targets);
}

DEVICE void run(const arguments *a, shared *s) {
    ring_place place = {};
    begin_ring(&s->ring);
    if (ITEM >= ITEMS) {
        begin_feeding();
        for_own_tiles(a,
                      [&](const group_place &at, uint rows) { feed_tile(a, s, at, rows, place); });
        end_feeding();
    } else {
        begin_taking();
        for_own_tiles(a,
                      [&](const group_place &at, uint rows) { take_tile(a, s, at, rows, place); });
    }
}
