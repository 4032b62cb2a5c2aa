/* The rows that pass between kernels: floats, or int8 laid out as the matmuls read it. */
#ifndef INGOT_KERNELS_ACTIVATIONS_H
#define INGOT_KERNELS_ACTIVATIONS_H

#include "base/size.h"
#include "dtype/minifloat.h"
#include "ingot/core.h"

enum {
    INGOT_RUN = 16,        /* the fewest inputs under one weight scale */
    INGOT_SPAN = 32,       /* inputs that a matmul takes at a time */
    INGOT_MAX_GROUP = 128, /* inputs under one int8 scale: 32, 64 or 128 */
    INGOT_TOKEN_BLOCK = 8, /* tokens whose spans lie side by side */
    INGOT_FP8_GROUP = 64,  /* inputs under one FP8 scale */
    INGOT_FP4_BIAS = 12,   /* makes twice an E2M1 element unsigned */
};

/* One token's span. Weights are multiplied as unsigned codes, so the producer also stores the sums
 * that take out their bias or put in their minimum. */
typedef struct ingot_quantized_span {
    int8_t codes[INGOT_SPAN]; /* in [-127, 127] */
    uint32_t run_offsets[2];  /* the low 16 bits of -INGOT_FP4_BIAS * the run's sum */
    float run_sums[2];
    float sum;
    float scale; /* of the group that holds the span */
} ingot_quantized_span;

/* F32 rows are [tokens, width]. So are NVFP4, FP8_128, F16 and BF16 rows, which hold the floats
 * that their codes stand for. I8 rows are [token blocks, spans, INGOT_TOKEN_BLOCK] of
 * ingot_quantized_span, so a matmul reads one stream; their last group may be short. */
typedef struct ingot_rows {
    void *data;
    size_t width;
    ingot_type type;
    size_t group;       /* elements under one scale; zero for F32 */
    float global_scale; /* of NVFP4; zero takes one for each token, from its whole row */
} ingot_rows;

static inline size_t ingot_rows_bytes(ingot_type type, size_t tokens, size_t width) {
    if (type != INGOT_TYPE_I8) {
        return tokens * width * sizeof(float);
    }
    return ingot_round_up(tokens, INGOT_TOKEN_BLOCK) * (width / INGOT_SPAN) *
           sizeof(ingot_quantized_span);
}

/* To F16, which saturates, to BF16, or to FP8 under the scale that its group's `peak` gives. A peak
 * that is not finite gives NaN. */
static inline float ingot_round_operand(ingot_type type, float value, float peak) {
    if (type == INGOT_TYPE_BF16) {
        return ingot_bf16_to_f32(ingot_f32_to_bf16(value));
    }
    if (type == INGOT_TYPE_F16) {
        bool is_large = __builtin_fabsf(value) > INGOT_F16_MAX;
        return is_large ? __builtin_copysignf(INGOT_F16_MAX, value)
                        : ingot_f16_to_f32(ingot_f32_to_f16(value));
    }
    float scaled = value * (peak > 0x1p-100F ? INGOT_E4M3_MAX / peak : 0);
    float element = ingot_e4m3_to_f32(ingot_f32_to_e4m3(__builtin_fabsf(scaled)));
    return __builtin_copysignf(element, scaled) * (peak / INGOT_E4M3_MAX) + peak * 0;
}

static inline float *ingot_row_at(const ingot_rows *rows, size_t token) {
    return (float *)rows->data + token * rows->width;
}

/* The token's next span is INGOT_TOKEN_BLOCK further on. */
static inline ingot_quantized_span *ingot_span_at(const ingot_rows *rows, size_t token,
                                                  size_t span) {
    size_t block = token / INGOT_TOKEN_BLOCK * (rows->width / INGOT_SPAN) + span;
    ingot_quantized_span *spans = rows->data;
    return &spans[block * INGOT_TOKEN_BLOCK + token % INGOT_TOKEN_BLOCK];
}

#endif
