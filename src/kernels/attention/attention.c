/* Causal attention over the paged cache, with an online softmax: only one page's scores for a few
 * queries ever exist. Pages are fixed by absolute position, so a query's arithmetic is the same
 * however the prompt was cut into chunks. */
#include "kernels/attention/pages.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/gemm.h"
#include "kernels/variant.h"

enum {
    SLOTS = INGOT_PAGE_SLOTS,
    BLOCK_QUERIES = 4,
    BLOCK_VECTORS = REGISTERS / 8
};

typedef struct softmax_state {
    vf32 totals[SUM_VECTORS]; /* of exp(score - peak) */
    float peak;
    int32_t position;
} softmax_state;

_Static_assert(sizeof(softmax_state) <= 32 * sizeof(float), "see ingot_attention_scratch_bytes");

/* The queries of one KV head for neighbouring tokens of one sequence, token-major. */
typedef struct query_set {
    softmax_state *states; /* [count] */
    float *queries;        /* [count, head_size], scaled */
    float *sums;           /* [count, head_size]: values weighted by exp(score - peak) */
    size_t count;
    size_t head_size;
} query_set;

static void scale_row(const float *input, float factor, float *output, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32_store_upto(output + i, vf32_load_upto(input + i, count - i) * factor, count - i);
    }
}

/* Turns a page's scores into weights, zero past the first `visible`, and rescales what came before
 * if the peak has risen. */
INGOT_INLINE void update_softmax(softmax_state *state, float *scores, int visible, float *sums,
                                 size_t head_size) {
    vf32 previous_peak = vf32_splat(state->peak);
    vf32 peaks = previous_peak;
    for (int i = 0; i < SLOTS; i += LANES) {
        peaks = vf32_max(vf32_first_lanes(visible - i, vf32_load(scores + i), peaks), peaks);
    }
    float peak = vf32_largest(peaks);
    if (peak > state->peak) {
        vf32 decay = vf32_exp(previous_peak - peak);
        for (size_t v = 0; v < SUM_VECTORS; v++) {
            state->totals[v] *= decay;
        }
        scale_row(sums, vf32_largest(decay), sums, head_size);
        state->peak = peak;
    }
    for (int i = 0; i < SLOTS; i += LANES) {
        vf32 weights = vf32_exp(vf32_load(scores + i) - peak);
        weights = vf32_first_lanes(visible - i, weights, vf32_splat(0));
        vf32_store(scores + i, weights);
        state->totals[i / LANES % SUM_VECTORS] += weights;
    }
}

/* The columns of a head that fill no whole vector. */
static void add_last_columns(const gemm_operands *in, size_t rows, size_t column) {
    size_t count = in->b_stride - column;
    for (size_t k = 0; k < in->depth; k++) {
        uint16_t halves[LANES] = {0};
        for (size_t i = 0; i < count; i++) {
            halves[i] = ((const uint16_t *)in->b)[k * in->b_stride + column + i];
        }
        for (size_t row = 0; row < rows; row++) {
            float *sums = in->c + row * in->c_stride + column;
            vf32 weight = vf32_splat(in->a[row * in->a_stride + k]);
            vf32 sum = vf32_fma(weight, vf32_load_f16(halves), vf32_load_upto(sums, count));
            vf32_store_upto(sums, sum, count);
        }
    }
}

typedef struct page_view {
    const uint16_t *keys;   /* [head_size, SLOTS] */
    const uint16_t *values; /* [SLOTS, head_size] */
    int32_t position;       /* of its first slot */
} page_view;

INGOT_INLINE int visible_slots(const softmax_state *state, const page_view *page) {
    int32_t distance = state->position - page->position;
    return distance < SLOTS ? distance + 1 : SLOTS;
}

INGOT_INLINE void attend_block(size_t rows, const query_set *set, size_t first,
                               const page_view *page) {
    size_t size = set->head_size;
    int slots = 0; /* those beyond were never written, and may hold anything */
    for (size_t row = first; row < first + rows; row++) {
        int visible = visible_slots(&set->states[row], page);
        slots = visible > slots ? visible : slots;
    }
    if (slots == 0) {
        return;
    }

    _Alignas(64) float scores[BLOCK_QUERIES * SLOTS];
    gemm_operands scoring = {
        set->queries + first * size, page->keys, scores, size, SLOTS, SLOTS, size};
    for (size_t slot = 0; slot < SLOTS; slot += BLOCK_VECTORS * LANES) {
        gemm_block((gemm_shape){rows, BLOCK_VECTORS, .b_is_f16 = true, .overwrite = true}, &scoring,
                   0, slot);
    }

    float *sums = set->sums + first * size;
    for (size_t row = 0; row < rows; row++) {
        softmax_state *state = &set->states[first + row];
        update_softmax(state, scores + row * SLOTS, visible_slots(state, page), sums + row * size,
                       size);
    }

    gemm_operands mixing = {scores, page->values, sums, SLOTS, size, size, (size_t)slots};
    size_t column = 0;
    for (; column + BLOCK_VECTORS * LANES <= size; column += BLOCK_VECTORS * LANES) {
        gemm_block((gemm_shape){rows, BLOCK_VECTORS, .b_is_f16 = true}, &mixing, 0, column);
    }
    for (; column + LANES <= size; column += LANES) {
        gemm_block((gemm_shape){rows, 1, .b_is_f16 = true}, &mixing, 0, column);
    }
    if (column < size) {
        add_last_columns(&mixing, rows, column);
    }
}

static void attend_page(const query_set *set, const page_view *page) {
    size_t first = 0;
    for (; first + BLOCK_QUERIES <= set->count; first += BLOCK_QUERIES) {
        attend_block(BLOCK_QUERIES, set, first, page);
    }
    if (set->count - first == 3) {
        attend_block(3, set, first, page);
    } else if (set->count - first == 2) {
        attend_block(2, set, first, page);
    } else if (set->count - first == 1) {
        attend_block(1, set, first, page);
    }
}

static query_set load_queries(const ingot_attention_args *args, ingot_range tokens,
                              ingot_tile tile) {
    size_t size = args->cache.head_size;
    query_set set = {.states = tile.scratch, .head_size = size};
    set.count = (tokens.end - tokens.first) * args->queries_per_kv;
    set.queries = (float *)(set.states + set.count);
    set.sums = set.queries + set.count * size;
    for (size_t row = 0; row < set.count; row++) {
        size_t token = tokens.first + row / args->queries_per_kv;
        size_t head = tile.y * args->queries_per_kv + row % args->queries_per_kv;
        const float *query = args->queries + token * args->output.width + head * size;
        scale_row(query, args->scale, set.queries + row * size, size);
        for (size_t i = 0; i < size; i++) {
            set.sums[row * size + i] = 0;
        }
        set.states[row] =
            (softmax_state){.peak = -__FLT_MAX__, .position = args->cache.positions[token]};
    }
    return set;
}

static void write_out(const ingot_attention_args *args, const query_set *set, ingot_range tokens,
                      size_t kv_head) {
    for (size_t row = 0; row < set->count; row++) {
        float *sums = set->sums + row * set->head_size;
        scale_row(sums, 1.0F / add_partial_sums(set->states[row].totals), sums, set->head_size);
    }
    size_t width = args->queries_per_kv * set->head_size;
    for (size_t token = tokens.first; token < tokens.end; token++) {
        const float *values = set->sums + (token - tokens.first) * width;
        VARIANT(store_row)(&args->output, token, kv_head * width, values, width);
    }
}

static ingot_fault attend_sequence(const ingot_attention_args *args, ingot_range tokens,
                                   ingot_tile tile) {
    const ingot_paged_cache *cache = &args->cache;
    size_t last_position = 0;
    for (size_t token = tokens.first; token < tokens.end; token++) {
        ingot_fault fault = check_token(cache, token);
        if (fault) {
            return fault;
        }
        last_position = ingot_max(last_position, (size_t)cache->positions[token]);
    }
    query_set set = load_queries(args, tokens, tile);
    for (size_t position = 0; position <= last_position; position += SLOTS) {
        size_t start;
        ingot_fault fault = find_page(cache, tokens.first, position, tile.y, &start);
        if (fault) {
            return fault;
        }
        attend_page(&set,
                    &(page_view){cache->keys + start, cache->values + start, (int32_t)position});
    }
    write_out(args, &set, tokens, tile.y);
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(attention)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_attention_args *args = &any->attention;
    const int32_t *sequences = args->cache.sequences;
    ingot_range tokens = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->cache.tokens);
    ingot_fault fault = INGOT_FAULT_NONE;
    while (tokens.first < tokens.end && !fault) {
        size_t end = tokens.first + 1;
        while (end < tokens.end && sequences[end] == sequences[tokens.first]) {
            end++;
        }
        fault = attend_sequence(args, (ingot_range){tokens.first, end}, tile);
        tokens.first = end;
    }
    return fault;
}
