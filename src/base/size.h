/* Arithmetic on sizes. Anything that came from a file or a caller goes through the checked forms.
 */
#ifndef INGOT_BASE_SIZE_H
#define INGOT_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>

/* Both return false on overflow. */
static inline bool ingot_size_add(size_t a, size_t b, size_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool ingot_size_mul(size_t a, size_t b, size_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

static inline size_t ingot_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t ingot_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t ingot_ceil_div(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t ingot_round_up(size_t value, size_t multiple) {
    return ingot_ceil_div(value, multiple) * multiple;
}

#endif
