/* The arguments of the fixed-point kernels, which use integers alone.
 *
 * Each brings its inputs to an exact integer total, and rounds that once:
 *
 *     code = clamp((bias + total * multiplier) >> shift)
 *
 * That is computed in 64 bits. The bias holds the zero points and the half that rounds. The
 * lowering proves that nothing overflows, so the kernels check nothing.
 *
 * Every member is one machine word whose value fits 32 bits, so a low-power image stores the same
 * arguments for any processor. Their order is thereby part of that format. */
#ifndef INGOT_KERNELS_FIXED_ARGS_H
#define INGOT_KERNELS_FIXED_ARGS_H

#include "kernels/product/args.h"

enum {
    /* Of a norm's row or a sum's window: this many codes of 16 bits add up to less than 2^30. */
    INGOT_FIXED_MOST_TERMS = 16384,
    INGOT_FIXED_MOST_WEIGHTED_TAPS = 128, /* and this many times a weight, to less than 2^31 */
};

/* Elements of 1, 2 or 4 bytes, which count as (element ^ flip) - zero steps. */
typedef struct ingot_fixed_codes {
    size_t bytes;
    size_t flip;
    size_t zero;
} ingot_fixed_codes;

typedef struct ingot_fixed_operand {
    const void *data;
    ingot_fixed_codes codes;
} ingot_fixed_operand;

typedef struct ingot_fixed_output {
    void *data;
    size_t bytes;
    ptrdiff_t low; /* the type's range and a clip in one */
    ptrdiff_t high;
} ingot_fixed_output;

/* A number of 64 bits. */
typedef struct ingot_two_words {
    ptrdiff_t low;
    ptrdiff_t high;
} ingot_two_words;

typedef struct ingot_scaling {
    ptrdiff_t multiplier;
    size_t shift;
    ingot_two_words bias;
} ingot_scaling;

/* The same for each column of a strip. */
typedef struct ingot_strip_scalings {
    int32_t multipliers[INGOT_STRIP_COLUMNS];
    uint32_t shifts[INGOT_STRIP_COLUMNS];
    uint32_t low_biases[INGOT_STRIP_COLUMNS];
    uint32_t high_biases[INGOT_STRIP_COLUMNS];
} ingot_strip_scalings;

/* Brings a total of 64 bits into 32. What it shifts out is a small part of an output's step, and
 * at the limit the output has long been saturated. */
typedef struct ingot_narrowing {
    size_t shift;
    ptrdiff_t limit;
} ingot_narrowing;

/* For fixed_product and fixed_window. x counts even parts of the columns, and y those of the rows,
 * group after group.
 *
 * The product's weights are strips of codes. It leaves the input's zero point to the biases, and
 * counts a code of 16 bits from 2^15 on.
 *
 * The window takes each channel by itself, in one group. Its weights are int32 [strips, taps, 16].
 * A sum has the same for every tap, [strips, 16], and a maximum has none. */
typedef struct ingot_fixed_product_args {
    ingot_image image; /* without its `zero` */
    ingot_fixed_codes codes;
    const uint8_t *weights;
    const ingot_strip_scalings *scalings;
    ingot_fixed_output output;
    size_t width; /* of the output */
    size_t rows;  /* these three of one group */
    size_t columns;
    size_t channels;
    size_t row_parts;
    size_t column_parts;
    size_t is_pointwise;
    size_t has_weight_zeros;
    size_t mode; /* the window's ingot_window_mode */
} ingot_fixed_product_args;

/* [matrices, rows, depth] times [matrices, depth, columns], both of any codes. x counts blocks of
 * the rows, and y the matrices. */
typedef struct ingot_fixed_matmul_args {
    ingot_fixed_operand operands[2];
    ingot_fixed_output output;
    size_t rows;
    size_t depth;
    size_t columns;
    ingot_narrowing narrowing;
    ingot_scaling scaling;
} ingot_fixed_matmul_args;

/* x counts blocks of INGOT_TILE_ELEMENTS. With a narrowing it multiplies the operands. Otherwise it
 * adds the second, if that has data, under a multiplier of its own. */
typedef struct ingot_fixed_binary_args {
    ingot_fixed_operand operands[2];
    ingot_fixed_output output; /* dense */
    ingot_walk walk;           /* its innermost strides are 0 or 1 */
    ingot_narrowing narrowing;
    ingot_scaling scaling;
    ptrdiff_t second_multiplier;
} ingot_fixed_binary_args;

enum {
    INGOT_TABLE_MOST_BITS = 6,
    INGOT_TABLE_FRACTION = 4, /* bits of an entry */
    INGOT_TABLE_OFFSET =
        1 << 20 /* codes, which make an entry positive; it stays below twice that */
};

/* Any function of one code, by interpolation. x counts blocks of INGOT_TILE_ELEMENTS. */
typedef struct ingot_fixed_table_args {
    ingot_fixed_operand input; /* its zero, which may wrap around, is the first entry's code */
    ingot_fixed_output output;
    size_t count;
    const uint32_t *entries;
    size_t entry_count;
    size_t bits; /* an entry stands for 2^bits codes */
} ingot_fixed_table_args;

enum {
    INGOT_POWERS = 256,
    INGOT_PROBABILITY_BITS = 30,
    INGOT_SCORE_LIMIT = 1 << 27, /* of exponents that are exact */
    INGOT_MASK_LIMIT = 1 << 29   /* where a term saturates, so that it outweighs any of those */
};

/* Along the walk's last axis; x counts blocks of rows. The operands, of which the second may have
 * no data, add up to the exponent of 2, with `fraction` bits after the point. */
typedef struct ingot_fixed_softmax_args {
    ingot_fixed_operand operands[2];
    ingot_fixed_output output;
    ingot_walk walk;
    ptrdiff_t multipliers[2];
    size_t shifts[2];
    size_t fraction;
    const uint32_t *powers; /* 2^(INGOT_PROBABILITY_BITS - i / INGOT_POWERS) */
    ingot_scaling scaling;
} ingot_fixed_softmax_args;

enum {
    INGOT_DEVIATION_BITS = 22 /* after the point, of a standardized element */
};

typedef struct ingot_fixed_layer_norm_args {
    ingot_fixed_operand input;
    ingot_fixed_output output;
    size_t rows;
    size_t width;
    size_t fraction;         /* an even number of bits after the point, in the next */
    ingot_two_words epsilon; /* in squared steps, times the width squared */
    const ingot_strip_scalings *scalings;
} ingot_fixed_layer_norm_args;

#endif
