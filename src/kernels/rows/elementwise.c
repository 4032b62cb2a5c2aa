#include "kernels/simd/functions.h"
#include "kernels/variant.h"

typedef enum binary_operation {
    ADD,
    MULTIPLY,
} binary_operation;

INGOT_INLINE ingot_fault combine(binary_operation operation, const ingot_binary_args *args,
                                 ingot_tile tile) {
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args->count);
    while (range.first < range.end) {
        size_t phase = range.first % args->period;
        size_t count = ingot_min(args->period - phase, range.end - range.first);
        const float *left = args->left + range.first;
        const float *right = args->right + phase;
        float *output = args->output + range.first;
        for (size_t i = 0; i < count; i += LANES) {
            vf32 a = vf32_load_upto(left + i, count - i);
            vf32 b = vf32_load_upto(right + i, count - i);
            vf32_store_upto(output + i, operation == ADD ? a + b : a * b, count - i);
        }
        range.first += count;
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(add)(const ingot_kernel_args *any, ingot_tile tile) {
    return combine(ADD, &any->binary, tile);
}

ingot_fault VARIANT(mul)(const ingot_kernel_args *any, ingot_tile tile) {
    return combine(MULTIPLY, &any->binary, tile);
}

INGOT_INLINE ingot_fault apply(vf32 (*function)(vf32), const ingot_unary_args *args,
                               ingot_tile tile) {
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args->count);
    for (size_t i = range.first; i < range.end; i += LANES) {
        vf32 x = vf32_load_upto(args->input + i, range.end - i);
        vf32_store_upto(args->output + i, function(x), range.end - i);
    }
    return INGOT_FAULT_NONE;
}

static vf32 silu(vf32 x) {
    return vf32_silu(x);
}

static vf32 gelu_tanh(vf32 x) {
    return vf32_gelu_tanh(x);
}

ingot_fault VARIANT(silu)(const ingot_kernel_args *any, ingot_tile tile) {
    return apply(silu, &any->unary, tile);
}

ingot_fault VARIANT(gelu_tanh)(const ingot_kernel_args *any, ingot_tile tile) {
    return apply(gelu_tanh, &any->unary, tile);
}

ingot_fault VARIANT(copy)(const ingot_kernel_args *any, ingot_tile tile) {
    const uint8_t *restrict input = any->copy.input;
    uint8_t *restrict output = any->copy.output;
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, any->copy.count);
    for (size_t i = range.first; i < range.end; i++) {
        output[i] = input[i];
    }
    return INGOT_FAULT_NONE;
}
