/* Integer codes in vectors. Signed codes are read with their top bit flipped, which makes them and
 * their zero point unsigned. */
#ifndef INGOT_KERNELS_ELEMENTS_CODES_H
#define INGOT_KERNELS_ELEMENTS_CODES_H

#include "kernels/elements/args.h"
#include "kernels/simd/functions.h"

typedef struct code_form {
    size_t bytes;
    uint32_t flip;
    uint32_t zero; /* flipped */
    float low;     /* the range, in steps from zero */
    float high;
} code_form;

INGOT_INLINE uint32_t read_code(size_t bytes, const void *codes, size_t index) {
    return bytes == 1 ? ((const uint8_t *)codes)[index] : ((const uint16_t *)codes)[index];
}

/* A NULL `zero` is the number zero. */
static inline code_form form_of(ingot_type type, const void *zero) {
    size_t bytes = type == INGOT_TYPE_I8 || type == INGOT_TYPE_U8 ? 1 : 2;
    uint32_t levels = 1U << 8 * bytes;
    uint32_t flip = type == INGOT_TYPE_I8 || type == INGOT_TYPE_I16 ? levels / 2 : 0;
    uint32_t flipped = (zero ? read_code(bytes, zero, 0) : 0) ^ flip;
    return (code_form){bytes, flip, flipped, -(float)flipped, (float)(levels - 1 - flipped)};
}

/* `count` codes from `index` on, as steps from the zero point. */
INGOT_INLINE vf32 load_steps(size_t bytes, code_form form, const void *codes, size_t index,
                             size_t count) {
    vu32 words;
    if (count >= LANES) {
        words = bytes == 1 ? vu32_load_u8((const uint8_t *)codes + index)
                           : vu32_load_u16((const uint16_t *)codes + index);
    } else {
        uint32_t lanes[LANES] = {0};
        for (size_t i = 0; i < count; i++) {
            lanes[i] = read_code(bytes, codes, index + i);
        }
        words = vu32_load(lanes);
    }
    return vf32_from_signed((words ^ form.flip) - form.zero);
}

/* NaN becomes the lowest step. */
INGOT_INLINE vf32 saturate_steps(vf32 steps, float low, float high) {
    return vf32_min(vf32_max(steps, vf32_splat(low)), vf32_splat(high));
}

/* Rounds steps that lie within the form's range, and stores `count` of them. */
INGOT_INLINE void store_steps(size_t bytes, code_form form, void *codes, size_t index, vf32 steps,
                              size_t count) {
    vu32 words = vf32_bits(steps + ROUNDING_SHIFTER) + (form.zero ^ form.flip);
    if (bytes == 1 && count >= LANES) {
        vu32_store_low_bytes((uint8_t *)codes + index, words);
        return;
    }
    uint32_t lanes[LANES];
    vu32_store(lanes, words);
    for (size_t i = 0; i < LANES && i < count; i++) {
        if (bytes == 1) {
            ((uint8_t *)codes)[index + i] = (uint8_t)lanes[i];
        } else {
            ((uint16_t *)codes)[index + i] = (uint16_t)lanes[i];
        }
    }
}

#endif
