/* Attention over the F16 paged cache, on tensor cores. y is a KV head, and x a block of
 * `group_tokens` tokens. A row is one token's use of one of the head's queries, and a warp has 16.
 * Scores stay in registers, where their exponentials become the second product's operand.
 *
 * A few tokens would leave most of the GPU idle. Each block then has several `splits`, which take
 * its chunks of keys in turn and leave `partials` for merge_attention.cu. */
#include "copies.cu"
#include "mma.cu"
#include "sequence_runs.cl"
#include "store_rows.cu"

/* The largest heads would overflow the registers. They take fewer keys at a time, and most of their
 * queries' operands wait in shared memory. */
#define CHUNK (HEAD <= 128 ? INGOT_PAGE_SLOTS : __CUDA_ARCH__ >= 800 ? 32 : 16)
#define PARKED (HEAD > 192 ? 10 : 0)

#define PADDING 8 /* puts neighbouring rows in different banks */
#define PASS_ROWS (8192 / HEAD)
#define LOG2_E 1.44269504f
#define LOWEST (-0x1.fffffep127f)

typedef struct shared {
    union {
        struct {
            half keys[HEAD][CHUNK + PADDING];
            half values[CHUNK][HEAD + PADDING];
            bundle<uint, 4> parked[PARKED == 0 ? 1 : PARKED * ITEMS];
        } chunk;
        float results[PASS_ROWS * HEAD];
    };
    uint targets[PASS_ROWS];
} shared;

/* A lane's part of its two rows. Scores are in units of log 2. */
struct running_softmax {
    bundle<uint, 4> queries[HEAD / 16];
    float mixed[HEAD / 8][4];
    float largest[2];
    float totals[2]; /* of the lane's own columns */
};

/* The keys of one sequence that some tokens see, and the chunk of them that is at hand. */
struct key_run {
    uint token;
    uint start;
    uint length;
    uint position;
    uint part;
};

DEVICE uint own_row(uint which) {
    return 16 * WARP + 8 * which + MMA_ROW;
}

DEVICE float power_of_two(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

/* Two B operands from 16 rows of inputs by 16 columns, which start at `corner`. */
DEVICE bundle<uint, 4> load_operands(const half *corner, uint stride) {
    bundle<uint, 4> b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(b.at[0]), "=r"(b.at[1]), "=r"(b.at[2]), "=r"(b.at[3])
                 : "r"(shared_address(corner + LANE % 16 * stride + LANE / 16 * 8))
                 : "memory");
    return b;
}

DEVICE void begin_softmax(const arguments *a, uint first, uint rows, running_softmax &own) {
    FOR_EACH(which, 2) {
        const uint row = min(own_row(which), rows - 1);
        const uint head = GROUP_Y * a->queries_per_kv + row % a->queries_per_kv;
        const ulong query =
            (ulong)(first + row / a->queries_per_kv) * a->output_width + head * HEAD;
        FOR_EACH(i, HEAD / 8) {
            float pair[2];
            FOR_EACH(k, 2) {
                pair[k] = limit(load(a->queries, query + 8 * i + 2 * MMA_PART + k), -LARGEST_HALF,
                                LARGEST_HALF);
            }
            own.queries[i / 2].at[i % 2 * 2 + which] = join_halves(pair[0], pair[1]);
        }
        const bool has_sink = exists(a->sinks) && GROUP_X % a->splits == 0;
        own.largest[which] = has_sink ? load(a->sinks, head) * LOG2_E : LOWEST;
        own.totals[which] = has_sink && MMA_PART == 0;
    }
}

DEVICE const half *part_of(tensor cache, const key_run &run) {
    return AS(const half, part_at(cache, HEAD, run.part == NO_PART ? 0 : run.part));
}

/* Also finds the chunk's page. */
DEVICE void fetch_keys(const arguments *a, shared *s, key_run &run) {
    if (run.position < run.length) {
        run.part = find_part(a, run.token, run.position, GROUP_Y);
        const half *keys = part_of(a->keys, run) + run.position % INGOT_PAGE_SLOTS;
        FOR_ITEMS(i, HEAD * CHUNK / 8) {
            const uint element = i / (CHUNK / 8);
            const uint slot = i % (CHUNK / 8) * 8;
            start_copy_16(&s->chunk.keys[element][slot], keys + element * INGOT_PAGE_SLOTS + slot,
                          run.part != NO_PART);
        }
    }
    end_batch_of_copies();
}

/* A slot that no token sees may hold anything, and a weight of zero would not cancel a NaN. */
DEVICE void fetch_values(const arguments *a, shared *s, const key_run &run) {
    const half *values = part_of(a->values, run) + run.position % INGOT_PAGE_SLOTS * HEAD;
    FOR_ITEMS(i, CHUNK * HEAD / 8) {
        const uint slot = i / (HEAD / 8);
        const bool is_seen = run.position + slot >= run.start && run.position + slot < run.length;
        start_copy_16(&s->chunk.values[slot][i % (HEAD / 8) * 8], values + 8 * i,
                      is_seen && run.part != NO_PART);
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

/* Turns one row's scores into weights. Its own key is number `reach` of the chunk, from one. */
DEVICE void weigh_row(const arguments *a, uint which, int reach, running_softmax &own,
                      float (*scores)[4]) {
    const bool sees_all = reach >= CHUNK && (uint)reach <= a->window;
    float largest = own.largest[which];
    FOR_EACH(i, CHUNK / 4) {
        float &score = scores[i / 2][2 * which + i % 2];
        const uint distance = reach - 1 - (i / 2 * 8 + 2 * MMA_PART + i % 2); /* or it wraps */
        score = sees_all || distance < a->window ? score * (a->scale * LOG2_E) : -INFINITY;
        largest = fmax(largest, score);
    }
    largest = largest_among(4, largest);
    const float shrink = power_of_two(own.largest[which] - largest);
    own.largest[which] = largest;
    own.totals[which] *= shrink;
    FOR_EACH(i, CHUNK / 4) {
        float &score = scores[i / 2][2 * which + i % 2];
        score = power_of_two(score - largest);
        own.totals[which] += score;
    }
    FOR_EACH(i, HEAD / 4) {
        own.mixed[i / 2][2 * which + i % 2] *= shrink;
    }
}

DEVICE void mix_values(const shared *s, const float (*weights)[4], running_softmax &own) {
    FOR_EACH(k, CHUNK / 16) {
        uint operand[4];
        FOR_EACH(i, 4) {
            const float *pair = weights[2 * k + i / 2] + i % 2 * 2;
            operand[i] = join_halves(pair[0], pair[1]);
        }
        FOR_EACH(n, HEAD / 16) {
            const bundle<uint, 4> b =
                load_operands(&s->chunk.values[16 * k][16 * n], HEAD + PADDING);
            mma_f16(own.mixed[2 * n], operand, b.at);
            mma_f16(own.mixed[2 * n + 1], operand, b.at + 2);
        }
    }
}

/* The values arrive during the first product, and the next keys during the second. A row `sees` the
 * positions below a bound, which is zero for a token of another run. */
DEVICE void attend(const arguments *a, shared *s, key_run run, const uint *sees, bool has_rows,
                   running_softmax &own) {
    /* Each sequence starts in another split, so that short ones spread too. */
    run.position = run.start - run.start % CHUNK + (GROUP_X + run.token) % a->splits * CHUNK;
    fetch_keys(a, s, run);
#pragma unroll 1
    while (run.position < run.length) {
        float scores[CHUNK / 8][4] = {};
        wait_for_copies<0>();
        BARRIER();
        fetch_values(a, s, run);
        if (has_rows) {
            find_scores(s, own, scores);
            FOR_EACH(which, 2) {
                weigh_row(a, which, (int)(sees[which] - run.position), own, scores);
            }
        }
        wait_for_copies<0>();
        BARRIER();
        run.position += a->splits * CHUNK;
        fetch_keys(a, s, run);
        if (has_rows) {
            mix_values(s, scores, own);
        }
    }
}

DEVICE void put_row(const running_softmax &own, uint which, float factor, float *row) {
    FOR_EACH(i, HEAD / 8) {
        const float *pair = own.mixed[i] + 2 * which;
        *(bundle<float, 2> *)(row + 8 * i + 2 * MMA_PART) = {{pair[0] * factor, pair[1] * factor}};
    }
}

/* [tokens, KV heads, queries, splits] of the mixed values, the largest score and the total. */
DEVICE void store_partials(const arguments *a, uint first, uint rows, const running_softmax &own) {
    FOR_EACH(which, 2) {
        if (own_row(which) < rows) {
            const uint token = first + own_row(which) / a->queries_per_kv;
            const uint query = (token * a->kv_heads + GROUP_Y) * a->queries_per_kv +
                               own_row(which) % a->queries_per_kv;
            float *partial =
                AS(float, a->partials) + (query * a->splits + GROUP_X % a->splits) * (HEAD + 2);
            put_row(own, which, 1, partial);
            if (MMA_PART == 0) {
                partial[HEAD] = own.largest[which];
                partial[HEAD + 1] = own.totals[which];
            }
        }
    }
}

DEVICE void store_results(const arguments *a, shared *s, uint first, uint tokens,
                          const running_softmax &own) {
    const uint width = a->queries_per_kv * HEAD;
    const uint pass_tokens = PASS_ROWS / a->queries_per_kv;
#pragma unroll 1
    for (uint done = 0; done < tokens; done += pass_tokens) {
        const uint count = min(tokens - done, pass_tokens);
        BARRIER();
        FOR_EACH(which, 2) {
            const uint row = own_row(which) - done * a->queries_per_kv; /* or it wraps */
            if (row < count * a->queries_per_kv) {
                put_row(own, which, 1 / own.totals[which], s->results + row * HEAD);
            }
        }
        FOR_ITEMS(i, count) {
            s->targets[i] = first + done + i;
        }
        BARRIER();
        store_rows(a, s->results, width, s->targets, count, GROUP_Y * width, width,
                   a->global_scale);
    }
}

DEVICE void run(const arguments *a, shared *s) {
    /* The last tokens have the most keys, so they start first. */
    const uint first = ((a->tokens - 1) / a->group_tokens - GROUP_X / a->splits) * a->group_tokens;
    const uint tokens = min(a->tokens - first, a->group_tokens);
    const uint rows = tokens * a->queries_per_kv;
    running_softmax own = {};
    begin_softmax(a, first, rows, own);
    FOR_EACH(k, PARKED) {
        s->chunk.parked[k * ITEMS + ITEM] = own.queries[k];
    }
#pragma unroll 1
    for (uint token = first; token < first + tokens;) {
        key_run run = {token};
        const uint end = find_run(a, token, first + tokens, &run.start, &run.length);
        uint sees[2];
        FOR_EACH(which, 2) {
            const uint own_token = first + own_row(which) / a->queries_per_kv;
            const bool is_in_run = own_token >= token && own_token < end;
            sees[which] = is_in_run ? AS(uint, a->positions)[own_token] + 1 : 0;
        }
        const bool has_rows = 16 * WARP < (end - first) * a->queries_per_kv &&
                              16 * WARP + 16 > (token - first) * a->queries_per_kv;
        if (run.length > 0) {
            attend(a, s, run, sees, has_rows, own);
        }
        token = end;
    }
    FOR_EACH(which, 2) {
        own.totals[which] = sum_among(4, own.totals[which]);
    }
    if (a->splits > 1) {
        store_partials(a, first, rows, own);
    } else {
        store_results(a, s, first, tokens, own);
    }
}
