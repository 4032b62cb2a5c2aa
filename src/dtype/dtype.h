/* The table of element types, and the reference encoders. */
#ifndef INGOT_DTYPE_DTYPE_H
#define INGOT_DTYPE_DTYPE_H

#include "ingot/core.h"

enum {
    INGOT_TYPE_COUNT = INGOT_TYPE_IQ3_S + 1
};

typedef struct ingot_type_info {
    const char *name;
    size_t block_elements; /* 1 for plain types; a row holds whole blocks */
    size_t block_bytes;
} ingot_type_info;

/* NULL for a value that is no type. */
const ingot_type_info *ingot_type_lookup(ingot_type type);

/* `count` is whole blocks; `encoded` needs no alignment; dividing by a tensor scale is the caller's
 * job. The way back is ingot_decode, in decode.h. */
typedef void (*ingot_encoder)(const float *values, void *encoded, size_t count);

/* NULL for a type that Ingot only reads, for an integer type and for a value that is no type. */
ingot_encoder ingot_type_encoder(ingot_type type);

/* Ignores case. */
bool ingot_type_from_name(const char *name, ingot_type *type);

/* False if `count` is not a whole number of blocks, or on overflow. */
bool ingot_type_bytes(ingot_type type, size_t count, size_t *bytes);

static inline bool ingot_type_is_fp8(ingot_type type) {
    return type == INGOT_TYPE_FP8_128 || type == INGOT_TYPE_FP8_32;
}

static inline bool ingot_type_is_blocked(ingot_type type) {
    return ingot_type_lookup(type)->block_elements > 1;
}

/* Whether its weights are scaled whole numbers, which quantized activations can multiply. */
static inline bool ingot_type_has_integer_codes(ingot_type type) {
    return ingot_type_is_blocked(type) && !ingot_type_is_fp8(type);
}

static inline bool ingot_type_is_half(ingot_type type) {
    return type == INGOT_TYPE_F16 || type == INGOT_TYPE_BF16;
}

/* Whether it decodes to floats without loss: F32, a half or a block format. */
static inline bool ingot_type_is_real(ingot_type type) {
    return type == INGOT_TYPE_F32 || ingot_type_is_half(type) || ingot_type_is_blocked(type);
}

/* BOOL counts as one. */
static inline bool ingot_type_is_integer(ingot_type type) {
    return !ingot_type_is_real(type) && type != INGOT_TYPE_F64;
}

static inline bool ingot_type_is_byte(ingot_type type) {
    return type == INGOT_TYPE_I8 || type == INGOT_TYPE_U8;
}

#endif
