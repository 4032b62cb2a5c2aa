/* The rows that pass between kernels: floats, or int8 laid out as the matmuls read it. */
#ifndef INGOT_KERNELS_ACTIVATIONS_H
#define INGOT_KERNELS_ACTIVATIONS_H

#include "base/size.h"

#include <stdint.h>

enum {
    INGOT_RUN = 16,        /* inputs under one NVFP4 scale */
    INGOT_SPAN = 32,       /* inputs that a matmul takes at a time */
    INGOT_MAX_GROUP = 128, /* inputs under one activation scale: 32, 64 or 128 */
    INGOT_TOKEN_BLOCK = 8, /* tokens whose spans lie side by side */
    INGOT_SMALL_BIAS = 12, /* makes a 4-bit weight unsigned */
    INGOT_BYTE_BIAS = 128, /* makes an 8-bit weight unsigned */
};

/* One token's span. x86 multiplies unsigned bytes by signed ones, so the weights carry a bias; the
 * producer also stores what cancels it, and a dot product starts from that at no cost. */
typedef struct ingot_quantized_span {
    int8_t codes[INGOT_SPAN]; /* in [-127, 127] */
    uint32_t run_offsets[2];  /* the low 16 bits of -INGOT_SMALL_BIAS * the run's sum */
    uint32_t span_offset;     /* -INGOT_BYTE_BIAS * the span's sum */
    float scale;              /* of the group that holds the span */
} ingot_quantized_span;

/* Floats are [tokens, width]. Quantized rows are [token blocks, spans, INGOT_TOKEN_BLOCK] of
 * ingot_quantized_span, so a matmul reads one stream; their last group may be short. */
typedef struct ingot_rows {
    void *data;
    size_t width;
    size_t group; /* zero for floats */
} ingot_rows;

static inline size_t ingot_token_block_bytes(size_t width) {
    return width / INGOT_SPAN * INGOT_TOKEN_BLOCK * sizeof(ingot_quantized_span);
}

/* The token's next span is INGOT_TOKEN_BLOCK further on. */
static inline ingot_quantized_span *ingot_span_at(const ingot_rows *rows, size_t token,
                                                  size_t span) {
    size_t block = token / INGOT_TOKEN_BLOCK * (rows->width / INGOT_SPAN) + span;
    ingot_quantized_span *spans = rows->data;
    return &spans[block * INGOT_TOKEN_BLOCK + token % INGOT_TOKEN_BLOCK];
}

#endif
