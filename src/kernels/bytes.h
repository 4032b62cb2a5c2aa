/* Copying and filling, without libc. */
#ifndef INGOT_KERNELS_BYTES_H
#define INGOT_KERNELS_BYTES_H

#include "kernels/simd/simd.h"

/* There are at least `piece` bytes. The last piece may overlap the one before. */
INGOT_INLINE void copy_in_pieces(size_t piece, uint8_t *to, const uint8_t *from, size_t count) {
    for (size_t i = 0; i + piece < count; i += piece) {
        __builtin_memcpy(to + i, from + i, piece);
    }
    __builtin_memcpy(to + count - piece, from + count - piece, piece);
}

INGOT_INLINE void copy_bytes(void *to, const void *from, size_t count) {
    if (count >= sizeof(vu32) && LANES > 4) {
        uint8_t *target = to;
        const uint8_t *source = from;
        for (size_t i = 0; i + sizeof(vu32) < count; i += sizeof(vu32)) {
            vu32_store(target + i, vu32_load(source + i));
        }
        vu32_store(target + count - sizeof(vu32), vu32_load(source + count - sizeof(vu32)));
    } else if (count >= 16) {
        copy_in_pieces(16, to, from, count);
    } else if (count >= 4) {
        copy_in_pieces(4, to, from, count);
    } else if (count >= 1) {
        copy_in_pieces(1, to, from, count);
    }
}

/* With the bytes of `word`, over and over. */
INGOT_INLINE void fill_bytes(uint8_t *to, uint32_t word, size_t count) {
    size_t i = 0;
    for (; i + sizeof(vu32) <= count; i += sizeof(vu32)) {
        vu32_store(to + i, vu32_splat(word));
    }
    for (; i < count; i++) {
        to[i] = (uint8_t)(word >> i % sizeof word * 8);
    }
}

#endif
