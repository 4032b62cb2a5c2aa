/* What the two kernels of attention on tensor cores share. y is a KV head, and x a block of
 * `group_tokens` tokens. A row is one token's use of one of the head's queries, and a warp has 16.
 * Scores stay in registers, where their exponentials become the second product's operand.
 *
 * A few tokens would leave most of the GPU idle. Each block then has several `splits`, which take
 * its chunks of keys in turn and leave `partials` for merge_attention.cu.
 *
 * The kernel first defines CHUNK, the keys that it takes at a time. */
#include "copies.cu"
#include "mma.cu"
#include "pages.cl"
#include "store_rows.cu"

#define PASS_ROWS (8192 / HEAD)
#define LOWEST (-0x1.fffffep127f)

struct result_room {
    float values[PASS_ROWS * HEAD];
    uint targets[PASS_ROWS];
};

/* A lane's part of its two rows. Scores are in units of log 2. */
struct running_softmax {
    bundle<uint, 4> queries[HEAD / 16];
    float mixed[HEAD / 8][4];
    float largest[2];
    float totals[2]; /* of the lane's own columns */
};

struct token_block {
    uint first;
    uint end;
};

/* Some neighbouring tokens of one sequence, which see its keys from `start` up to `length`. The
 * chunk at hand begins at `position`. */
struct key_run {
    token_block tokens;
    uint start;
    uint length;
    uint position;
};

/* The last tokens have the most keys, so they start first. */
DEVICE token_block find_block(const arguments *a) {
    const uint first = ((a->tokens - 1) / a->group_tokens - GROUP_X / a->splits) * a->group_tokens;
    return {first, min(a->tokens, first + a->group_tokens)};
}

DEVICE uint smallest_in_warp(uint own) {
    return ~largest_among(32, ~own);
}

/* The first run of these tokens. A warp's lanes find it together. */
DEVICE key_run find_run(const arguments *a, token_block left) {
    const uint *sequences = AS(uint, a->sequences);
    uint end = left.end;
    for (uint token = left.first + LANE; token < end; token += 32) {
        end = sequences[token] == sequences[left.first] ? end : token;
    }
    key_run run = {{left.first, smallest_in_warp(end)}, ~0u, 0};
    for (uint token = left.first + LANE; token < run.tokens.end; token += 32) {
        if (check_token(a, token)) {
            const uint seen = AS(uint, a->positions)[token] + 1;
            run.start = min(run.start, seen - min(seen, a->window));
            run.length = max(run.length, seen);
        }
    }
    run.length = largest_among(32, run.length);
    run.start = min(smallest_in_warp(run.start), run.length);

    /* Each sequence starts in another split, so that short ones spread too. */
    const uint grain = CHUNK < INGOT_PAGE_SLOTS ? CHUNK : INGOT_PAGE_SLOTS;
    run.position = run.start - run.start % grain + (GROUP_X + left.first) % a->splits * CHUNK;
    return run;
}

/* Calls `work` for each run that has keys for this split. */
template <typename Work> DEVICE void for_runs(const arguments *a, token_block left, Work work) {
#pragma unroll 1
    while (left.first < left.end) {
        const key_run run = find_run(a, left);
        if (run.position < run.length) {
            work(run);
        }
        left.first = run.tokens.end;
    }
}

DEVICE const half *part_of(tensor cache, uint part) {
    return AS(const half, part_at(cache, HEAD, part == NO_PART ? 0 : part));
}

/* A slot that no token sees may hold anything, and a weight of zero would not cancel a NaN. */
DEVICE bool is_seen(const key_run &run, uint slot) {
    return run.position + slot >= run.start && run.position + slot < run.length;
}

DEVICE uint own_row(uint which) {
    return 16 * WARP + 8 * which + MMA_ROW;
}

DEVICE uint count_rows(const arguments *a, token_block block) {
    return (block.end - block.first) * a->queries_per_kv;
}

DEVICE uint token_of(const arguments *a, token_block block, uint row) {
    return block.first + row / a->queries_per_kv;
}

DEVICE uint head_of(const arguments *a, uint row) {
    return GROUP_Y * a->queries_per_kv + row % a->queries_per_kv;
}

DEVICE void load_query(tensor queries, ulong first, uint which, running_softmax &own) {
    if (queries.type == INGOT_TYPE_F16) {
        const uint *pairs = AS(uint, queries) + first / 2 + MMA_PART;
        FOR_EACH(i, HEAD / 8) {
            own.queries[i / 2].at[i % 2 * 2 + which] =
                join_finite_halves(half_in(pairs[4 * i], 0), half_in(pairs[4 * i], 1));
        }
        return;
    }
    const bundle<float, 2> *pairs = (const bundle<float, 2> *)queries.data + first / 2 + MMA_PART;
    FOR_EACH(i, HEAD / 8) {
        const bundle<float, 2> x = pairs[4 * i];
        own.queries[i / 2].at[i % 2 * 2 + which] = join_finite_halves(x.at[0], x.at[1]);
    }
}

DEVICE void begin_softmax(const arguments *a, token_block block, running_softmax &own) {
    FOR_EACH(which, 2) {
        const uint row = min(own_row(which), count_rows(a, block) - 1);
        const ulong query =
            (ulong)token_of(a, block, row) * a->output_width + head_of(a, row) * HEAD;
        load_query(a->queries, query, which, own);
        const bool has_sink = exists(a->sinks) && GROUP_X % a->splits == 0;
        own.largest[which] = has_sink ? load(a->sinks, head_of(a, row)) * LOG2_E : LOWEST;
        own.totals[which] = has_sink && MMA_PART == 0;
    }
}

/* A row sees the positions below this. It is zero for a token of another run. */
DEVICE uint find_horizon(const arguments *a, token_block block, const key_run &run, uint which) {
    const uint token = token_of(a, block, own_row(which));
    const bool is_in_run = token >= run.tokens.first && token < run.tokens.end;
    return is_in_run ? AS(uint, a->positions)[token] + 1 : 0;
}

/* Turns one row's scores into weights, and returns the factor by which its earlier ones shrink. Its
 * own key is number `reach` of the chunk, from one. */
DEVICE float weigh_row(const arguments *a, uint which, int reach, running_softmax &own,
                       float (*scores)[4]) {
    FOR_EACH(i, CHUNK / 4) {
        scores[i / 2][2 * which + i % 2] *= a->scale * LOG2_E;
    }
    if (reach < CHUNK || (uint)reach > a->window) {
        FOR_EACH(i, CHUNK / 4) {
            float &score = scores[i / 2][2 * which + i % 2];
            const uint distance = reach - 1 - (i / 2 * 8 + 2 * MMA_PART + i % 2); /* or it wraps */
            score = distance < a->window ? score : -INFINITY;
        }
    }
    float peaks[2] = {own.largest[which], LOWEST}; /* two of each, for shorter chains */
    FOR_EACH(i, CHUNK / 4) {
        peaks[i % 2] = fmax(peaks[i % 2], scores[i / 2][2 * which + i % 2]);
    }
    const float largest = largest_among(4, fmax(peaks[0], peaks[1]));
    const float shrink = power_of_two(own.largest[which] - largest);
    float totals[2] = {own.totals[which] * shrink, 0};
    FOR_EACH(i, CHUNK / 4) {
        float &score = scores[i / 2][2 * which + i % 2];
        score = power_of_two(score - largest);
        totals[i % 2] += score;
    }
    own.largest[which] = largest;
    own.totals[which] = totals[0] + totals[1];
    return shrink;
}

DEVICE void shrink_row(uint which, float shrink, running_softmax &own) {
    FOR_EACH(i, HEAD / 4) {
        own.mixed[i / 2][2 * which + i % 2] *= shrink;
    }
}

/* The second product's A operand, for the 16 keys whose weights these are. */
DEVICE bundle<uint, 4> join_weights(const float (*weights)[4]) {
    bundle<uint, 4> operand;
    FOR_EACH(i, 4) {
        const float *pair = weights[i / 2] + i % 2 * 2;
        operand.at[i] = join_halves(pair[0], pair[1]);
    }
    return operand;
}

DEVICE void put_row(const running_softmax &own, uint which, float factor, float *row) {
    FOR_EACH(i, HEAD / 8) {
        const float *pair = own.mixed[i] + 2 * which;
        *(bundle<float, 2> *)(row + 8 * i + 2 * MMA_PART) = {{pair[0] * factor, pair[1] * factor}};
    }
}

/* [tokens, heads, splits] of the mixed values, the largest score and the total. */
DEVICE void store_partials(const arguments *a, uint token, uint head, uint which,
                           const running_softmax &own) {
    const uint query = token * a->kv_heads * a->queries_per_kv + head;
    float *partial =
        AS(float, a->partials) + (query * a->splits + GROUP_X % a->splits) * (HEAD + 2);
    put_row(own, which, 1, partial);
    if (MMA_PART == 0) {
        partial[HEAD] = own.largest[which];
        partial[HEAD + 1] = own.totals[which];
    }
}

DEVICE void store_bf16(const arguments *a, uint token, uint head, uint which,
                       const running_softmax &own) {
    uint *pairs = (uint *)packed_row(a, token) + head * HEAD / 2;
    const float factor = 1 / own.totals[which];
    FOR_EACH(i, HEAD / 8) {
        const float *pair = own.mixed[i] + 2 * which;
        pairs[4 * i + MMA_PART] = join_bf16(pair[0] * factor, pair[1] * factor);
    }
}

DEVICE void store_in_passes(const arguments *a, result_room *room, token_block block,
                            const running_softmax &own) {
    const uint width = a->queries_per_kv * HEAD;
    const uint pass_tokens = PASS_ROWS / a->queries_per_kv;
#pragma unroll 1
    for (uint first = block.first; first < block.end; first += pass_tokens) {
        const uint count = min(block.end - first, pass_tokens);
        BARRIER();
        FOR_EACH(which, 2) {
            const uint row = own_row(which) - count_rows(a, {block.first, first}); /* or it wraps */
            if (row < count * a->queries_per_kv) {
                put_row(own, which, 1 / own.totals[which], room->values + row * HEAD);
            }
        }
        FOR_ITEMS(i, count) {
            room->targets[i] = first + i;
        }
        BARRIER();
        store_rows(a, room->values, width, room->targets, count, GROUP_Y * width, width,
                   a->global_scale);
    }
}

/* All items call it. `room` is not touched before a barrier. */
DEVICE void end_softmax(const arguments *a, result_room *room, token_block block,
                        running_softmax &own) {
    FOR_EACH(which, 2) {
        own.totals[which] = sum_among(4, own.totals[which]);
    }
    if (a->splits == 1 && (a->output_form != INGOT_TYPE_BF16 || a->output.type != PACKED)) {
        store_in_passes(a, room, block, own);
        return;
    }
    FOR_EACH(which, 2) {
        const uint row = own_row(which);
        if (row < count_rows(a, block) && a->splits > 1) {
            store_partials(a, token_of(a, block, row), head_of(a, row), which, own);
        } else if (row < count_rows(a, block)) {
            store_bf16(a, token_of(a, block, row), head_of(a, row), which, own);
        }
    }
}
