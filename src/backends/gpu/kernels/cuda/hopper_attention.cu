/* Hopper's attention over the F16 paged cache, for heads of 64 and 128. A stage has two pages.
 *
 * A warp group starts a chunk's scores together with the mixing of the chunk before, and weighs
 * them while that goes on. The two groups take turns at starting theirs. */
#define CHUNK (2 * INGOT_PAGE_SLOTS)
#define STAGES (HEAD == 64 ? 4 : 3)
#include "flash_rows.cu"
#include "ring.cu"

#define LINE_HALVES (LINE_BYTES / 2)
#define FEEDER_PIECES                                                                              \
    (INGOT_PAGE_SLOTS * HEAD / 8 / FEEDERS) /* of a page's keys, or its values                     \
                                             */

static_assert(INGOT_PAGE_SLOTS == LINE_HALVES, "a line has one element of a page's keys");

struct stage {
    line_block keys[CHUNK / LINE_HALVES][HEAD / 8];
    line_block values[HEAD / LINE_HALVES][CHUNK / 8]; /* a line has 64 elements of one value */
};

typedef struct shared {
    union {
        stage stages[STAGES];
        result_room results;
    };
    ring_signals ring;
} shared;

/* ---- The feeders ---- */

DEVICE void feed_page(const arguments *a, stage *to, const key_run &run, uint page, uint part) {
    const quad *keys = (const quad *)part_of(a->keys, part) + FEEDER;
    quad *key_pieces = piece_at(to->keys[page], FEEDER / LINE_PIECES, FEEDER % LINE_PIECES);
    FOR_EACH(i, FEEDER_PIECES) {
        start_copy_16(key_pieces + i * FEEDERS, keys + i * FEEDERS, part != NO_PART);
    }
    const quad *values = (const quad *)part_of(a->values, part) + FEEDER;
    const uint slot = page * INGOT_PAGE_SLOTS + FEEDER / (HEAD / 8);
    const uint piece = FEEDER % (HEAD / 8);
    const uint slots_at_once = FEEDERS / (HEAD / 8);
    quad *value_pieces = piece_at(to->values[piece / LINE_PIECES], slot, piece % LINE_PIECES);
    FOR_EACH(i, FEEDER_PIECES) {
        start_copy_16(value_pieces + i * slots_at_once * LINE_PIECES, values + i * FEEDERS,
                      is_seen(run, slot + i * slots_at_once) && part != NO_PART);
    }
}

DEVICE void feed_run(const arguments *a, shared *s, key_run run, ring_place &place) {
#pragma unroll 1
    for (; run.position < run.length; run.position += a->splits * CHUNK) {
        uint parts[2];
        FOR_EACH(page, 2) {
            const uint position = run.position + page * INGOT_PAGE_SLOTS;
            parts[page] =
                position < run.length ? find_part(a, run.tokens.first, position, GROUP_Y) : NO_PART;
        }
        begin_stage(&s->ring, place);
        FOR_EACH(page, 2) {
            feed_page(a, &s->stages[place.stage], run, page, parts[page]);
        }
        end_stage(&s->ring, place);
    }
}

/* ---- The others ---- */

/* A chunk on its way from the first product to the second. */
struct chunk_weights {
    float scores[CHUNK / 8][4];
    bundle<uint, 4> operands[CHUNK / 16];
    float shrinks[2];
};

DEVICE void start_scores(const stage *from, const running_softmax &own, chunk_weights &chunk) {
    const ulong keys = describe_lines(from->keys[0], sizeof from->keys[0]);
    begin_products();
    FOR_EACH(k, HEAD / 16) {
        const ulong elements = skip_bytes(keys, k * 16 * LINE_BYTES);
        if (k == 0) {
            start_product<CHUNK, 0, 1>(chunk.scores, own.queries[k].at, elements);
        } else {
            start_product<CHUNK, 1, 1>(chunk.scores, own.queries[k].at, elements);
        }
    }
    end_batch_of_products();
}

DEVICE void start_mixing(const stage *from, const chunk_weights &chunk, running_softmax &own) {
    const ulong values = describe_lines(from->values[0], sizeof from->values[0]);
    begin_products();
    FOR_EACH(k, CHUNK / 16) {
        start_product<HEAD, 1, 1>(own.mixed, chunk.operands[k].at,
                                  skip_bytes(values, k * 16 * LINE_BYTES));
    }
    end_batch_of_products();
}

DEVICE void end_mixing(shared *s, uint stage, running_softmax &own) {
    wait_for_products<0>();
    pin_sums<HEAD / 8>(own.mixed);
    give_back_stage(&s->ring, stage);
}

DEVICE void weigh(const arguments *a, const uint *horizons, uint position, running_softmax &own,
                  chunk_weights &chunk) {
    pin_sums<CHUNK / 8>(chunk.scores);
    FOR_EACH(which, 2) {
        chunk.shrinks[which] =
            weigh_row(a, which, (int)(horizons[which] - position), own, chunk.scores);
    }
    pin_sums<CHUNK / 8>(chunk.scores);
}

/* While no product is under way. */
DEVICE void prepare_mixing(chunk_weights &chunk, running_softmax &own) {
    FOR_EACH(which, 2) {
        shrink_row(which, chunk.shrinks[which], own);
    }
    pin_sums<HEAD / 8>(own.mixed);
    FOR_EACH(k, CHUNK / 16) {
        chunk.operands[k] = join_weights(chunk.scores + 2 * k);
        pin_operand(chunk.operands[k]);
    }
}

DEVICE void attend(const arguments *a, shared *s, token_block block, key_run run, ring_place &place,
                   running_softmax &own) {
    const uint horizons[2] = {find_horizon(a, block, run, 0), find_horizon(a, block, run, 1)};
    chunk_weights chunk;
    uint previous = take_stage(&s->ring, place);
    start_scores(&s->stages[previous], own, chunk);
    wait_for_products<0>();
    weigh(a, horizons, run.position, own, chunk);
    prepare_mixing(chunk, own);
#pragma unroll 1
    while ((run.position += a->splits * CHUNK) < run.length) {
        const uint current = take_stage(&s->ring, place);
        wait_for_turn();
        start_scores(&s->stages[current], own, chunk);
        start_mixing(&s->stages[previous], chunk, own);
        pass_turn();
        wait_for_products<1>();
        weigh(a, horizons, run.position, own, chunk);
        end_mixing(s, previous, own);
        prepare_mixing(chunk, own);
        previous = current;
    }
    start_mixing(&s->stages[previous], chunk, own);
    end_mixing(s, previous, own);
}

DEVICE void take_block(const arguments *a, shared *s, token_block block) {
    ring_place place = {};
    running_softmax own = {};
    begin_softmax(a, block, own);
    if (WARP_GROUP == 1) {
        pass_turn();
    }
    for_runs(a, block, [&](const key_run &run) { attend(a, s, block, run, place, own); });
    if (WARP_GROUP == 0) { /* the last turn that was passed */
        wait_for_turn();
    }
    end_softmax(a, &s->results, block, own);
}

DEVICE void run(const arguments *a, shared *s) {
    const token_block block = find_block(a);
    begin_ring(&s->ring);
    if (ITEM >= ITEMS) {
        ring_place place = {};
        begin_feeding();
        for_runs(a, block, [&](const key_run &run) { feed_run(a, s, run, place); });
        end_feeding();
    } else {
        begin_taking();
        take_block(a, s, block);
    }
}
