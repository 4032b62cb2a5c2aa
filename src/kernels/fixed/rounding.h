/* Reading codes as steps, and rounding totals to codes. `count` is how many elements are left; at
 * most a vector of them is touched. */
#ifndef INGOT_KERNELS_FIXED_ROUNDING_H
#define INGOT_KERNELS_FIXED_ROUNDING_H

#include "kernels/fixed/wide.h"
#include "kernels/variant.h"

/* The ends of rows: rounding.c. */
vu32 VARIANT(load_few)(size_t bytes, const uint8_t *elements, size_t count);
void VARIANT(store_few)(size_t bytes, uint8_t *elements, vu32 codes, size_t count);

INGOT_INLINE vu32 load_steps_of(ingot_fixed_codes codes, const void *data, size_t index,
                                size_t count) {
    const uint8_t *at = (const uint8_t *)data + index * codes.bytes;
    vu32 words = LANES > 1 && count < LANES ? VARIANT(load_few)(codes.bytes, at, count)
                 : codes.bytes == 1         ? vu32_load_u8(at)
                 : codes.bytes == 2         ? vu32_load_u16((const uint16_t *)at)
                                            : vu32_load(at);
    return (words ^ (uint32_t)codes.flip) - (uint32_t)codes.zero;
}

INGOT_INLINE uint32_t step_at(ingot_fixed_operand operand, size_t index) {
    uint32_t word = operand.codes.bytes == 1   ? ((const uint8_t *)operand.data)[index]
                    : operand.codes.bytes == 2 ? ((const uint16_t *)operand.data)[index]
                                               : ((const uint32_t *)operand.data)[index];
    return (word ^ (uint32_t)operand.codes.flip) - (uint32_t)operand.codes.zero;
}

/* Element `i` of a run that starts at `start`, and whose `stride` is 1, or 0 for one element. */
INGOT_INLINE vu32 load_run(ingot_fixed_operand operand, size_t start, size_t stride, size_t i,
                           size_t count) {
    return stride != 0 ? load_steps_of(operand.codes, operand.data, start + i, count)
                       : vu32_splat(step_at(operand, start));
}

/* The other lanes become zero. */
INGOT_INLINE vu32 keep_first(size_t count, vu32 words) {
    return count >= LANES
               ? words
               : vf32_bits(vf32_first_lanes((int)count, vf32_from_bits(words), vf32_splat(0)));
}

INGOT_INLINE vu32 look_up(const uint32_t *table, vu32 indices) {
    uint32_t lanes[LANES];
    vu32_store(lanes, indices);
    INGOT_UNROLL
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = table[lanes[i]];
    }
    return vu32_load(lanes);
}

INGOT_INLINE void store_codes(ingot_fixed_output output, size_t index, vu32 codes, size_t count) {
    typedef uint16_t halves __attribute__((vector_size(LANES * sizeof(uint16_t))));
    typedef uint32_t words __attribute__((vector_size(sizeof(vu32))));
    uint8_t *at = (uint8_t *)output.data + index * output.bytes;
    codes = vu32_clamp(codes, vu32_splat((uint32_t)output.low), vu32_splat((uint32_t)output.high));
    if (LANES > 1 && count < LANES) {
        VARIANT(store_few)(output.bytes, at, codes, count);
    } else if (output.bytes == 1) {
        vu32_store_low_bytes(at, codes);
    } else if (output.bytes == 2) {
        halves lows = __builtin_convertvector((words)codes, halves);
        __builtin_memcpy(at, &lows, sizeof lows);
    } else {
        vu32_store(at, codes);
    }
}

typedef struct scaling {
    wide biases;
    vu32 multipliers;
    vu32 shifts;
} scaling;

INGOT_INLINE scaling scaling_of_all(const ingot_scaling *given) {
    return (scaling){
        wide_of(vu32_splat((uint32_t)given->bias.low), vu32_splat((uint32_t)given->bias.high)),
        vu32_splat((uint32_t)given->multiplier), vu32_splat((uint32_t)given->shift)};
}

INGOT_INLINE scaling scaling_of_columns(const ingot_strip_scalings *strips, size_t column) {
    const ingot_strip_scalings *strip = &strips[column / INGOT_STRIP_COLUMNS];
    size_t lane = column % INGOT_STRIP_COLUMNS;
    return (scaling){
        wide_of(vu32_load(strip->low_biases + lane), vu32_load(strip->high_biases + lane)),
        vu32_load(strip->multipliers + lane), vu32_load(strip->shifts + lane)};
}

INGOT_INLINE vu32 rescale(scaling by, vu32 totals) {
    return shift_down(add_product(by.biases, totals, by.multipliers), by.shifts);
}

INGOT_INLINE vu32 narrow(ingot_narrowing by, wide totals) {
    return shift_and_saturate(totals, by.shift, (int32_t)by.limit);
}

#endif
