/* The arguments of the kernels that work element by element. Unless one says otherwise, x counts
 * blocks of INGOT_TILE_ELEMENTS. */
#ifndef INGOT_KERNELS_ELEMENTS_ARGS_H
#define INGOT_KERNELS_ELEMENTS_ARGS_H

#include "ingot/graph.h"

enum {
    INGOT_TILE_ELEMENTS = 16384
};

typedef enum ingot_function {
    INGOT_FUNCTION_NONE,
    INGOT_FUNCTION_CLIP,
    INGOT_FUNCTION_LEAKY_RELU,
    INGOT_FUNCTION_HARD_SIGMOID,
    INGOT_FUNCTION_HARD_SWISH,
    INGOT_FUNCTION_SIGMOID,
    INGOT_FUNCTION_TANH,
    INGOT_FUNCTION_SILU,
    INGOT_FUNCTION_GELU,
    INGOT_FUNCTION_GELU_TANH,
    INGOT_FUNCTION_ROUND_TO_F16,
    INGOT_FUNCTION_COUNT
} ingot_function;

typedef struct ingot_activation {
    ingot_function function;
    float settings[2]; /* the op's attributes */
} ingot_activation;

typedef struct ingot_unary_args {
    const float *input;
    float *output;
    size_t count;
    ingot_activation activation;
} ingot_unary_args;

/* A box of indices, and where two operands have each. Strides count elements, and negative ones
 * wrap around. The rank is at least 1. */
typedef struct ingot_walk {
    size_t rank;
    size_t shape[INGOT_MAX_RANK];
    size_t strides[2][INGOT_MAX_RANK];
    size_t starts[2];
} ingot_walk;

typedef enum ingot_operator {
    INGOT_OPERATOR_ADD,
    INGOT_OPERATOR_SUB,
    INGOT_OPERATOR_MUL,
    INGOT_OPERATOR_DIV,
    INGOT_OPERATOR_COUNT
} ingot_operator;

typedef struct ingot_binary_args {
    const float *operands[2];
    float *output;   /* dense */
    ingot_walk walk; /* its innermost strides are 0 or 1 */
    ingot_operator operation;
} ingot_binary_args;

typedef struct ingot_rearrange_args {
    const void *input; /* the walk's first operand; needs no alignment */
    void *output;
    ingot_walk walk;
    size_t element_bytes; /* 1, 2, 4 or 8 */
} ingot_rearrange_args;

/* Integers of 8 or 16 bits that stand for (code - *zero) * *scale. */
typedef struct ingot_codes {
    ingot_type type;
    const float *scale;
    const void *zero;
} ingot_codes;

/* to_floats takes only the type of `codes`: I32, I64 or BOOL. */
typedef struct ingot_codes_args {
    const void *input;
    void *output;
    size_t count;
    ingot_codes codes;
} ingot_codes_args;

/* x counts blocks of `tile_rows` rows of the output, which is [outer, count, row_bytes]. */
typedef struct ingot_take_args {
    const uint8_t *table; /* [outer, length, row_bytes] */
    const void *indices;  /* [count] */
    uint8_t *output;
    size_t outer;
    size_t length;
    size_t count;
    size_t row_bytes;
    size_t tile_rows;
    ingot_type index_type;
} ingot_take_args;

#endif
