/* Decoding any float or block type. Inline and free of libc, so kernels can use it. */
#ifndef INGOT_DTYPE_DECODE_H
#define INGOT_DTYPE_DECODE_H

#include "dtype/blocks.h"
#include "ingot/core.h"

#define INGOT_DECODE_CASE(name, type, elements)                                                    \
    case type:                                                                                     \
        for (size_t i = 0; i < count; i += (elements)) {                                           \
            const ingot_##name##_block *blocks = encoded;                                          \
            ingot_##name##_decode_block(&blocks[(first + i) / (elements)], values + i);            \
        }                                                                                          \
        break;

/* Decodes elements [first, first + count), which are whole blocks, to values[0, count). */
static inline void ingot_decode(ingot_type type, const void *encoded, size_t first, size_t count,
                                float *values) {
    const uint8_t *bytes = encoded;
    switch (type) {
    case INGOT_TYPE_F32:
        for (size_t i = 0; i < count; i++) {
            __builtin_memcpy(&values[i], bytes + 4 * (first + i), 4);
        }
        break;
    case INGOT_TYPE_F16:
        for (size_t i = 0; i < count; i++) {
            values[i] = ingot_f16_to_f32(ingot_load_u16(bytes + 2 * (first + i)));
        }
        break;
    case INGOT_TYPE_BF16:
        for (size_t i = 0; i < count; i++) {
            values[i] = ingot_bf16_to_f32(ingot_load_u16(bytes + 2 * (first + i)));
        }
        break;
        INGOT_BLOCK_TYPES(INGOT_DECODE_CASE)
    default:
        break; /* no real values without an encoding */
    }
}

#endif
