/* Reading a block's fields. They are bytes, because a mapped file promises no alignment. */
#ifndef INGOT_DTYPE_BLOCKS_FIELDS_H
#define INGOT_DTYPE_BLOCKS_FIELDS_H

#include "dtype/minifloat.h"

#include <stddef.h>

static inline uint16_t ingot_load_u16(const void *bytes) {
    uint16_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint32_t ingot_load_u32(const void *bytes) {
    uint32_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

static inline void ingot_store_u16(void *bytes, uint16_t value) {
    __builtin_memcpy(bytes, &value, sizeof value);
}

static inline float ingot_load_f16(const void *bytes) {
    return ingot_f16_to_f32(ingot_load_u16(bytes));
}

/* Byte j has nibble 2j low and nibble 2j + 1 high. */
static inline unsigned ingot_nibble_at(const uint8_t *bytes, size_t index) {
    return (bytes[index / 2] >> (index % 2 * 4)) & 15;
}

/* Code `index` of 32 in 16 bytes: byte j has code j low and code j + 16 high. */
static inline unsigned ingot_nibble_of_32(const uint8_t *codes, size_t index) {
    return (codes[index % 16] >> (index / 16 * 4)) & 15;
}

#endif
