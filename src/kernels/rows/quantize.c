/* Quantizing activations to int8 or to narrow floats, inside a producer or as a step of its own. */
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

/* Compared as integers, so that a NaN wins and reaches the results through the scale. */
static float largest_magnitude(const float *values, size_t count) {
    vu32 largest = vu32_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        largest = vu32_max(largest, vu32_load(values + i) & 0x7FFFFFFF);
    }
    return ingot_f32_from_bits(vu32_largest(largest));
}

/* Returns the sum of the run's codes. */
INGOT_INLINE uint32_t quantize_run(const float *values, float inverse_scale, int8_t *codes) {
    vu32 sums = vu32_splat(0);
    for (size_t i = 0; i < INGOT_RUN; i += LANES) {
        vf32 shifted = vf32_load(values + i) * inverse_scale + ROUNDING_SHIFTER;
        vu32 words = vf32_bits(shifted) - ingot_f32_bits(ROUNDING_SHIFTER);
        vu32_store_i8(codes + i, words);
        sums += words;
    }
    return vu32_sum(sums);
}

static float inverse_int8_scale(float peak) {
    return peak > 0x1p-100F ? 127.0F / peak : 0.0F;
}

float VARIANT(round_to_int8)(const float *values, size_t count, int8_t *codes) {
    float peak = largest_magnitude(values, count);
    for (size_t i = 0; i < count; i += INGOT_RUN) {
        quantize_run(values + i, inverse_int8_scale(peak), codes + i);
    }
    return peak / 127.0F;
}

static void quantize_group(const float *values, size_t count, ingot_quantized_span *span) {
    float peak = largest_magnitude(values, count);
    float inverse_scale = inverse_int8_scale(peak);
    for (size_t i = 0; i < count; i += INGOT_SPAN, span += INGOT_TOKEN_BLOCK) {
        INGOT_UNROLL
        for (size_t run = 0; run < 2; run++) {
            uint32_t sum = quantize_run(values + i + run * INGOT_RUN, inverse_scale,
                                        span->codes + run * INGOT_RUN);
            span->run_offsets[run] = -(sum * INGOT_FP4_BIAS) & 0xFFFF;
            span->run_sums[run] = (float)(int32_t)sum;
        }
        span->sum = span->run_sums[0] + span->run_sums[1];
        span->scale = peak / 127.0F;
    }
}

/* As NVIDIA's ModelOpt defines it. A run with a NaN or an infinity becomes NaN. */
static void round_to_nvfp4(const float *values, size_t count, float global_scale, float *output) {
    for (size_t first = 0; first < count; first += INGOT_RUN) {
        float peak = largest_magnitude(values + first, INGOT_RUN);
        float wanted = peak / (INGOT_E2M1_MAX * global_scale);
        uint8_t code = ingot_f32_to_e4m3(wanted > INGOT_E4M3_UNIT ? wanted : INGOT_E4M3_UNIT);
        float scale = ingot_e4m3_to_f32(code) * global_scale + peak * 0;
        for (size_t i = first; i < first + INGOT_RUN; i++) {
            float element = ingot_round_to_e2m1(__builtin_fabsf(values[i] / scale));
            output[i] = __builtin_copysignf(element, values[i]) * scale;
        }
    }
}

static void round_to_operands(const ingot_rows *rows, const float *values, size_t count,
                              float *output) {
    for (size_t first = 0; first < count; first += rows->group) {
        float peak = largest_magnitude(values + first, rows->group);
        for (size_t i = first; i < first + rows->group; i++) {
            output[i] = ingot_round_operand(rows->type, values[i], peak);
        }
    }
}

void VARIANT(store_floats)(float *output, const float *values, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32_store_upto(output + i, vf32_load_upto(values + i, count - i), count - i);
    }
}

void VARIANT(store_row)(const ingot_rows *rows, size_t token, size_t column, const float *values,
                        size_t count) {
    if (rows->type == INGOT_TYPE_F32) {
        VARIANT(store_floats)(ingot_row_at(rows, token) + column, values, count);
    } else if (rows->type == INGOT_TYPE_NVFP4) {
        round_to_nvfp4(values, count, rows->global_scale, ingot_row_at(rows, token) + column);
    } else if (rows->type != INGOT_TYPE_I8) {
        round_to_operands(rows, values, count, ingot_row_at(rows, token) + column);
    } else {
        for (size_t i = 0; i < count; i += rows->group) {
            quantize_group(values + i, ingot_min(rows->group, count - i),
                           ingot_span_at(rows, token, (column + i) / INGOT_SPAN));
        }
    }
}

void VARIANT(store_whole_row)(const ingot_rows *rows, size_t token, const float *values) {
    ingot_rows scaled = *rows;
    if (rows->type == INGOT_TYPE_NVFP4 && rows->global_scale == 0) {
        scaled.global_scale = ingot_nvfp4_tensor_scale(largest_magnitude(values, rows->width));
    }
    VARIANT(store_row)(&scaled, token, 0, values, rows->width);
}

ingot_fault VARIANT(quantize)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_quantize_args *args = &any->quantize;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        VARIANT(store_whole_row)(&args->output, row, args->input + row * args->output.width);
    }
    return INGOT_FAULT_NONE;
}
