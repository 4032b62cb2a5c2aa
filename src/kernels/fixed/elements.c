/* Sums, products and functions, element by element. */
#include "kernels/elements/walk.h"
#include "kernels/fixed/rounding.h"

ingot_fault VARIANT(fixed_binary)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_binary_args *args = &any->fixed_binary;
    const ingot_fixed_operand first = args->operands[0];
    const ingot_fixed_operand second = args->operands[1];
    const ingot_fixed_output output = args->output;
    const ingot_narrowing narrowing = args->narrowing;
    const size_t strides[] = {args->walk.strides[0][args->walk.rank - 1],
                              args->walk.strides[1][args->walk.rank - 1]};
    const uint32_t second_multiplier = (uint32_t)args->second_multiplier;
    const scaling by = scaling_of_all(&args->scaling);
    walker run;
    for (begin_walk(&run, &args->walk, tile.x); run.count > 0; next_run(&run)) {
        for (size_t i = 0, count = run.count; i < count; i += LANES) {
            vu32 a = load_run(first, run.at[0], strides[0], i, count - i);
            vu32 b =
                second.data ? load_run(second, run.at[1], strides[1], i, count - i) : vu32_splat(0);
            scaling own = by;
            if (narrowing.limit != 0) {
                a = narrow(narrowing, add_product(wide_zero(), a, b));
            } else {
                own.biases = add_multiple(by.biases, b, second_multiplier);
            }
            store_codes(output, run.position + i, rescale(own, a), count - i);
        }
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(fixed_table)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_table_args args = any->fixed_table;
    const uint32_t span = 1U << args.bits;
    const uint32_t shift = (uint32_t)args.bits + INGOT_TABLE_FRACTION;
    ingot_range part = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args.count);
    for (size_t i = part.first; i < part.end; i += LANES) {
        vu32 places = load_steps_of(args.input.codes, args.input.data, i, part.end - i);
        vu32 indices = places >> (uint32_t)args.bits;
        vu32 value = look_up(args.entries, indices);
        if (span > 1) {
            vu32 rise = look_up(args.entries + 1, indices) - value;
            value = (value << (uint32_t)args.bits) + rise * (places & (span - 1));
        }
        vu32 codes = ((value + (1U << (shift - 1))) >> shift) - INGOT_TABLE_OFFSET;
        store_codes(args.output, i, codes, part.end - i);
    }
    return INGOT_FAULT_NONE;
}
