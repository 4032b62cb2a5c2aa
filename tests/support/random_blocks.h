/* Blocks of any format with random codes and factors, for the formats that have no encoder. */
#ifndef INGOT_TESTS_SUPPORT_RANDOM_BLOCKS_H
#define INGOT_TESTS_SUPPORT_RANDOM_BLOCKS_H

#include "base/random.h"
#include "dtype/decode.h"

#include <math.h>

/* Random bytes can make an F16 or E8M0 scale anything, so each block is drawn until its weights are
 * finite, and the largest lies in [peak / 16, peak]. NVFP4, which needs a tensor scale, is exempt.
 */
static inline void fill_random_blocks(ingot_random *random, ingot_type type, float peak,
                                      void *blocks, size_t elements) {
    ingot_block_size size = ingot_block_size_of(type);
    uint8_t *block = blocks;
    for (size_t done = 0; done < elements; done += size.elements, block += size.bytes) {
        bool fits = false;
        while (!fits) {
            for (size_t i = 0; i < size.bytes; i++) {
                block[i] = (uint8_t)ingot_random_next(random);
            }
            float values[INGOT_LARGEST_BLOCK] = {0};
            float largest = 0;
            ingot_decode(type, block, 0, size.elements, values);
            for (size_t i = 0; i < size.elements; i++) {
                largest = fabsf(values[i]) <= largest ? largest
                          : isnan(values[i])          ? INFINITY
                                                      : fabsf(values[i]);
            }
            fits = type == INGOT_TYPE_NVFP4 || (largest <= peak && largest >= peak / 16);
        }
    }
}

#endif
