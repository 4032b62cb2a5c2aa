/* One page of attention: scores, the online softmax, and the weighted values. */
#include "kernels/attention/queries.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/gemm.h"

enum {
    SLOTS = INGOT_PAGE_SLOTS,
    BLOCK_VECTORS = REGISTERS / 8,
    BLOCK_QUERIES = 6,
    /* Up to this many queries, F16 is converted as it is used and not once for all of them. */
    MAX_DIRECT_QUERIES = 8
};

INGOT_INLINE vf32 load_codes(const uint8_t *codes) {
    return vf32_from_signed((vu32_load_u8(codes) ^ 128) - 128);
}

static void decode_q8_0(const uint8_t *page, bool is_key, size_t size, size_t slots,
                        float *decoded) {
    for (size_t block = 0; block < size; block += INGOT_Q8_0_BLOCK) {
        _Alignas(64) float scales[SLOTS];
        for (size_t slot = 0; slot < SLOTS; slot += LANES) {
            vf32_store(scales + slot, vf32_load_f16((const uint16_t *)page +
                                                    ingot_page_scale_index(size, slot, block)));
        }
        for (size_t element = block; is_key && element < block + INGOT_Q8_0_BLOCK; element++) {
            for (size_t slot = 0; slot < SLOTS; slot += LANES) {
                size_t at = ingot_page_index(true, size, slot, element);
                vf32_store(decoded + at, load_codes(page + at) * vf32_load(scales + slot));
            }
        }
        for (size_t slot = 0; !is_key && slot < slots; slot++) {
            for (size_t element = block; element < block + INGOT_Q8_0_BLOCK; element += LANES) {
                size_t at = ingot_page_index(false, size, slot, element);
                vf32_store(decoded + at, load_codes(page + at) * scales[slot]);
            }
        }
    }
}

/* Points the product at the keys or the values, and returns their type: F16, or F32 if decoded. */
static ingot_type take_operand(const query_set *set, const page_view *page, bool is_key,
                               gemm_operands *product) {
    const ingot_cache_half *half = is_key ? &page->keys : &page->values;
    size_t size = set->head_size;
    product->b = set->decoded;
    if (half->type == INGOT_TYPE_Q8_0) {
        decode_q8_0(half->data, is_key, size, page->slots, set->decoded);
    } else if (set->count > MAX_DIRECT_QUERIES || size % LANES != 0) {
        for (size_t i = 0; i < (is_key ? SLOTS : page->slots) * size; i += LANES) {
            vf32_store(set->decoded + i, vf32_load_f16((const uint16_t *)half->data + i));
        }
    } else {
        product->b = half->data;
        return INGOT_TYPE_F16;
    }
    return INGOT_TYPE_F32;
}

/* The columns of a head that fill no whole vector. Its values are decoded. */
static void add_last_columns(const gemm_operands *in, size_t rows, size_t column) {
    size_t count = in->b_stride - column;
    for (size_t row = 0; row < rows; row++) {
        float *sums = in->c + row * in->c_stride + column;
        vf32 sum = vf32_load_upto(sums, count);
        for (size_t k = 0; k < in->depth; k++) {
            vf32 values = vf32_load_upto((const float *)in->b + k * in->b_stride + column, count);
            sum = vf32_fma(vf32_splat(in->a[row * in->a_stride + k]), values, sum);
        }
        vf32_store_upto(sums, sum, count);
    }
}

INGOT_INLINE void multiply_rows(gemm_shape shape, const gemm_operands *in, size_t row,
                                size_t columns) {
    size_t column = 0;
    shape.vectors = BLOCK_VECTORS;
    for (; column + BLOCK_VECTORS * LANES <= columns; column += BLOCK_VECTORS * LANES) {
        gemm_block(shape, in, row, column);
    }
    shape.vectors = 1;
    for (; column + LANES <= columns; column += LANES) {
        gemm_block(shape, in, row, column);
    }
}

/* A block of six would leave eight rows a poor block of two, so they go as two of four. */
INGOT_INLINE void multiply(gemm_shape shape, const gemm_operands *in, size_t rows, size_t columns,
                           prefetcher *ahead) {
    for (size_t row = 0; row < rows; row += shape.rows) {
        size_t left = rows - row;
        prefetch_some(ahead);
        if (shape.b_type == INGOT_TYPE_F32 && left >= BLOCK_QUERIES && left != 8) {
            shape.rows = BLOCK_QUERIES;
            multiply_rows(shape, in, row, columns);
        } else if (left >= 4) {
            shape.rows = 4;
            multiply_rows(shape, in, row, columns);
        } else if (left == 3) {
            shape.rows = 3;
            multiply_rows(shape, in, row, columns);
        } else if (left == 2) {
            shape.rows = 2;
            multiply_rows(shape, in, row, columns);
        } else {
            shape.rows = 1;
            multiply_rows(shape, in, row, columns);
        }
    }
}

static void score(const query_set *set, page_view *page) {
    gemm_operands in = {
        .a = set->queries,
        .a_stride = set->head_size,
        .b_stride = SLOTS,
        .c = set->scores,
        .c_stride = SLOTS,
        .depth = set->head_size,
    };
    size_t columns = ingot_round_up(page->slots, LANES);
    if (take_operand(set, page, true, &in) == INGOT_TYPE_F16) {
        multiply((gemm_shape){.b_type = INGOT_TYPE_F16, .overwrite = true}, &in, set->count,
                 columns, &page->next_keys);
    } else {
        multiply((gemm_shape){.b_type = INGOT_TYPE_F32, .overwrite = true}, &in, set->count,
                 columns, &page->next_keys);
    }
}

static void add_values(const query_set *set, page_view *page) {
    size_t size = set->head_size;
    gemm_operands in = {
        .a = set->scores,
        .a_stride = SLOTS,
        .b_stride = size,
        .c = set->sums,
        .c_stride = size,
        .depth = page->slots,
    };
    if (take_operand(set, page, false, &in) == INGOT_TYPE_F16) {
        multiply((gemm_shape){.b_type = INGOT_TYPE_F16}, &in, set->count, size, &page->next_values);
    } else {
        multiply((gemm_shape){.b_type = INGOT_TYPE_F32}, &in, set->count, size, &page->next_values);
    }
    if (size % LANES != 0) {
        add_last_columns(&in, set->count, size - size % LANES);
    }
}

static void raise_peak(softmax_state *state, float peak, float *sums, size_t head_size) {
    vf32 decay = vf32_exp2_negative(vf32_splat(state->peak - peak));
    for (size_t v = 0; v < SUM_VECTORS; v++) {
        state->totals[v] *= decay;
    }
    scale_row(sums, vf32_largest(decay), sums, head_size);
    state->peak = peak;
}

/* Of a vector of slots from `slot` on, those that a query sees keep their values. */
INGOT_INLINE vf32 mask(int hidden, int visible, int slot, vf32 values, vf32 filler) {
    values = visible == SLOTS ? values : vf32_first_lanes(visible - slot, values, filler);
    return hidden == 0 ? values : vf32_first_lanes(hidden - slot, filler, values);
}

/* Turns a query's scores into weights, zero for the first `hidden` and past the first `visible`,
 * and rescales what came before if the peak has risen. */
INGOT_INLINE void weigh(const query_set *set, size_t row, int hidden, int visible) {
    softmax_state *state = &set->states[row];
    float *scores = set->scores + row * SLOTS;
    vf32 peaks = vf32_splat(state->peak);
    INGOT_UNROLL
    for (int i = 0; i < SLOTS; i += LANES) {
        peaks = vf32_max(mask(hidden, visible, i, vf32_load(scores + i), peaks), peaks);
    }
    if (vf32_any_above(peaks, vf32_splat(state->peak))) {
        raise_peak(state, vf32_largest(peaks), set->sums + row * set->head_size, set->head_size);
    }
    float peak = state->peak;
    INGOT_UNROLL
    for (int i = 0; i < SLOTS; i += LANES) {
        vf32 weights = vf32_exp2_negative(vf32_load(scores + i) - peak);
        weights = mask(hidden, visible, i, weights, vf32_splat(0));
        vf32_store(scores + i, weights);
        state->totals[i / LANES % SUM_VECTORS] += weights;
    }
}

void VARIANT(attend_page)(const query_set *set, page_view *page) {
    score(set, page);
    for (size_t row = 0; row < set->count; row++) {
        int64_t visible = (int64_t)set->states[row].position - page->position + 1;
        int64_t hidden = set->window == 0 ? 0 : visible - set->window;
        if (visible >= SLOTS && hidden <= 0) {
            weigh(set, row, 0, SLOTS);
        } else {
            weigh(set, row,
                  (int)(hidden < 0       ? 0
                        : hidden < SLOTS ? hidden
                                         : SLOTS),
                  (int)(visible < SLOTS ? visible : SLOTS));
        }
    }
    add_values(set, page);
}
