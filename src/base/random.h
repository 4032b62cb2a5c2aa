/* SplitMix64: a seed gives the same stream on every platform and in every release. */
#ifndef INGOT_BASE_RANDOM_H
#define INGOT_BASE_RANDOM_H

#include <stdint.h>

typedef struct ingot_random {
    uint64_t state; /* start it at the seed */
} ingot_random;

static inline uint64_t ingot_random_next(ingot_random *random) {
    random->state += 0x9E3779B97F4A7C15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* In [0, 1). */
static inline double ingot_random_uniform(ingot_random *random) {
    return (double)(ingot_random_next(random) >> 11) * 0x1p-53;
}

/* In [0, bound). */
static inline uint64_t ingot_random_below(ingot_random *random, uint64_t bound) {
    return ingot_random_next(random) % bound;
}

#endif
