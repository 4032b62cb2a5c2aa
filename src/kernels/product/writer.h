/* A write-out, made ready for one tile's columns. */
#ifndef INGOT_KERNELS_PRODUCT_WRITER_H
#define INGOT_KERNELS_PRODUCT_WRITER_H

#include "kernels/elements/codes.h"
#include "kernels/prefetch.h"
#include "kernels/variant.h"

/* Sums for neighbouring rows of the output. Their rows may be read up to a whole vector. */
typedef struct result_block {
    const void *sums;
    size_t stride;
    size_t row;
    size_t rows;
    size_t column;
    size_t columns;
} result_block;

typedef struct writer {
    void (*write)(const struct writer *self, const result_block *block);
    const ingot_write_out *out;
    bool has_integer_sums;
    size_t first_column;
    code_form rounding;
    code_form residual;
    code_form output;
    float rounding_scale;
    float residual_scale;
    float to_steps; /* of the output, unless the factors and the biases hold it */
    float low;      /* the clip and the output's range in one */
    float high;
    float factors[INGOT_GEMM_TILE_COLUMNS];
    float biases[INGOT_GEMM_TILE_COLUMNS];
} writer;

void VARIANT(begin_writing)(writer *self, const ingot_write_out *out, ingot_range columns,
                            bool has_integer_sums);

/* The same with the one loop that takes any stages, for a program that has no room for the others.
 */
void VARIANT(begin_writing_plainly)(writer *self, const ingot_write_out *out, ingot_range columns,
                                    bool has_integer_sums);

static inline bool writes_codes(const ingot_write_out *out) {
    return out->output_codes.type == INGOT_TYPE_I8 || out->output_codes.type == INGOT_TYPE_U8;
}

INGOT_INLINE void fetch_rows(const uint8_t *matrix, size_t element_bytes, size_t width,
                             const result_block *block) {
    const uint8_t *row = matrix + (block->row * width + block->column) * element_bytes;
    for (size_t left = block->rows; left > 0; left--, row += width * element_bytes) {
        for (size_t i = 0; i < block->columns * element_bytes; i += CACHE_LINE) {
            __builtin_prefetch(row + i);
        }
    }
}

/* A block's rows are too short, and too far apart, for the processor to foresee. */
INGOT_INLINE void fetch_block(const writer *self, const result_block *block) {
    const ingot_write_out *out = self->out;
    fetch_rows(out->output, writes_codes(out) ? 1 : 4, out->width, block);
    if (out->residual) {
        fetch_rows(out->residual, out->residual_codes.scale ? 1 : 4, out->width, block);
    }
}

#endif
