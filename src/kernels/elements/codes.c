#include "kernels/elements/codes.h"

#include "kernels/variant.h"

ingot_fault VARIANT(quantize_linear)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_codes_args args = any->codes;
    code_form form = form_of(args.codes.type, args.codes.zero);
    float scale = *args.codes.scale;
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args.count);
    for (size_t i = range.first; i < range.end; i += LANES) {
        vf32 steps = vf32_load_upto((const float *)args.input + i, range.end - i) / scale;
        store_steps(form.bytes, form, args.output, i, saturate_steps(steps, form.low, form.high),
                    range.end - i);
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(dequantize_linear)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_codes_args args = any->codes;
    code_form form = form_of(args.codes.type, args.codes.zero);
    float scale = *args.codes.scale;
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args.count);
    for (size_t i = range.first; i < range.end; i += LANES) {
        vf32 steps = load_steps(form.bytes, form, args.input, i, range.end - i);
        vf32_store_upto((float *)args.output + i, steps * scale, range.end - i);
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(to_floats)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_codes_args args = any->codes;
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args.count);
    for (size_t i = range.first; i < range.end; i++) {
        int64_t whole = args.codes.type == INGOT_TYPE_I64   ? ((const int64_t *)args.input)[i]
                        : args.codes.type == INGOT_TYPE_I32 ? ((const int32_t *)args.input)[i]
                                                            : ((const uint8_t *)args.input)[i];
        ((float *)args.output)[i] = (float)(double)whole; /* as the op's definition rounds */
    }
    return INGOT_FAULT_NONE;
}
