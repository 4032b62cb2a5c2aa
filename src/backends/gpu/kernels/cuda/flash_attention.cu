/* Attention over the F16 paged cache, on the tensor cores that a warp has to itself. */

/* The largest heads would overflow the registers. They take fewer keys at a time, and most of their
 * queries' operands wait in shared memory. */
#define CHUNK (HEAD <= 128 ? INGOT_PAGE_SLOTS : __CUDA_ARCH__ >= 800 ? 32 : 16)
#define PARKED (HEAD <= 192 ? 0 : __CUDA_ARCH__ >= 800 ? 14 : 10)

#include "flash_rows.cu"

#define PADDING 8 /* puts neighbouring rows in different banks */

typedef union shared {
    struct {
        half keys[HEAD][CHUNK + PADDING];
        half values[CHUNK][HEAD + PADDING];
        bundle<uint, 4> parked[PARKED == 0 ? 1 : PARKED * ITEMS];
    } chunk;
    result_room results;
} shared;

/* Two B operands from 16 rows of inputs by 16 columns, which start at `corner`. */
DEVICE bundle<uint, 4> load_operands(const half *corner, uint stride) {
    bundle<uint, 4> b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(b.at[0]), "=r"(b.at[1]), "=r"(b.at[2]), "=r"(b.at[3])
                 : "r"(shared_address(corner + LANE % 16 * stride + LANE / 16 * 8))
                 : "memory");
    return b;
}

/* Returns the chunk's part of the cache. */
DEVICE uint fetch_keys(const arguments *a, shared *s, const key_run &run) {
    uint part = NO_PART;
    if (run.position < run.length) {
        part = find_part(a, run.tokens.first, run.position, GROUP_Y);
        const half *keys = part_of(a->keys, part) + run.position % INGOT_PAGE_SLOTS;
        FOR_ITEMS(i, HEAD * CHUNK / 8) {
            const uint element = i / (CHUNK / 8);
            const uint slot = i % (CHUNK / 8) * 8;
            start_copy_16(&s->chunk.keys[element][slot], keys + element * INGOT_PAGE_SLOTS + slot,
                          part != NO_PART);
        }
    }
    end_batch_of_copies();
    return part;
}

DEVICE void fetch_values(const arguments *a, shared *s, const key_run &run, uint part) {
    const half *values = part_of(a->values, part) + run.position % INGOT_PAGE_SLOTS * HEAD;
    FOR_ITEMS(i, CHUNK * HEAD / 8) {
        const uint slot = i / (HEAD / 8);
        start_copy_16(&s->chunk.values[slot][i % (HEAD / 8) * 8], values + 8 * i,
                      is_seen(run, slot) && part != NO_PART);
    }
    end_batch_of_copies();
}

DEVICE void find_scores(const shared *s, const running_softmax &own, float (*scores)[4]) {
    FOR_EACH(k, HEAD / 16) {
        const bundle<uint, 4> queries =
            k < PARKED ? s->chunk.parked[k * ITEMS + ITEM] : own.queries[k];
        FOR_EACH(n, CHUNK / 16) {
            const bundle<uint, 4> b =
                load_operands(&s->chunk.keys[16 * k][16 * n], CHUNK + PADDING);
            mma_f16(scores[2 * n], queries.at, b.at);
            mma_f16(scores[2 * n + 1], queries.at, b.at + 2);
        }
    }
}

DEVICE void mix_values(const shared *s, const float (*weights)[4], running_softmax &own) {
    FOR_EACH(k, CHUNK / 16) {
        const bundle<uint, 4> operand = join_weights(weights + 2 * k);
        FOR_EACH(n, HEAD / 16) {
            const bundle<uint, 4> b =
                load_operands(&s->chunk.values[16 * k][16 * n], HEAD + PADDING);
            mma_f16(own.mixed[2 * n], operand.at, b.at);
            mma_f16(own.mixed[2 * n + 1], operand.at, b.at + 2);
        }
    }
}

/* The values arrive during the first product, and the next keys during the second. */
DEVICE void attend(const arguments *a, shared *s, token_block block, key_run run,
                   running_softmax &own) {
    const uint horizons[2] = {find_horizon(a, block, run, 0), find_horizon(a, block, run, 1)};
    const bool has_rows = 16 * WARP < count_rows(a, {block.first, run.tokens.end}) &&
                          16 * WARP + 16 > count_rows(a, {block.first, run.tokens.first});
    uint part = fetch_keys(a, s, run);
#pragma unroll 1
    while (run.position < run.length) {
        float scores[CHUNK / 8][4] = {};
        wait_for_copies<0>();
        BARRIER();
        fetch_values(a, s, run, part);
        if (has_rows) {
            find_scores(s, own, scores);
            FOR_EACH(which, 2) {
                const int reach = (int)(horizons[which] - run.position);
                shrink_row(which, weigh_row(a, which, reach, own, scores), own);
            }
        }
        wait_for_copies<0>();
        BARRIER();
        run.position += a->splits * CHUNK;
        part = fetch_keys(a, s, run);
        if (has_rows) {
            mix_values(s, scores, own);
        }
    }
}

DEVICE void run(const arguments *a, shared *s) {
    const token_block block = find_block(a);
    running_softmax own = {};
    begin_softmax(a, block, own);
    FOR_EACH(k, PARKED) {
        s->chunk.parked[k * ITEMS + ITEM] = own.queries[k];
    }
    for_runs(a, block, [&](const key_run &run) { attend(a, s, block, run, own); });
    end_softmax(a, &s->results, block, own);
}
