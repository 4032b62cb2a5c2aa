#include "kernels/elements/activation.h"
#include "kernels/elements/walk.h"

INGOT_INLINE vf32 operate(ingot_operator operation, vf32 a, vf32 b) {
    switch (operation) {
    case INGOT_OPERATOR_ADD:
        return a + b;
    case INGOT_OPERATOR_SUB:
        return a - b;
    case INGOT_OPERATOR_MUL:
        return a * b;
    default:
        return a / b;
    }
}

/* An operand that stays the same along the run is read, again and again, from a vector of it. */
INGOT_INLINE void combine_run(ingot_operator operation, const ingot_binary_args *args,
                              const walker *run) {
    float repeated[2][LANES];
    const float *sources[2];
    size_t steps[2];
    for (size_t i = 0; i < 2; i++) {
        const float *start = args->operands[i] + run->at[i];
        steps[i] = args->walk.strides[i][args->walk.rank - 1];
        vf32_store(repeated[i], vf32_splat(*start));
        sources[i] = steps[i] ? start : repeated[i];
    }
    float *output = args->output + run->position;
    for (size_t i = 0, count = run->count; i < count; i += LANES) {
        vf32 a = vf32_load_upto(sources[0] + i * steps[0], count - i);
        vf32 b = vf32_load_upto(sources[1] + i * steps[1], count - i);
        vf32_store_upto(output + i, operate(operation, a, b), count - i);
    }
}

ingot_fault VARIANT(binary)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_binary_args *args = &any->binary;
    walker run;
    for (begin_walk(&run, &args->walk, tile.x); run.count > 0; next_run(&run)) {
        if (args->operation == INGOT_OPERATOR_ADD) {
            combine_run(INGOT_OPERATOR_ADD, args, &run);
        } else if (args->operation == INGOT_OPERATOR_MUL) {
            combine_run(INGOT_OPERATOR_MUL, args, &run);
        } else {
            combine_run(args->operation, args, &run);
        }
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(unary)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_unary_args args = any->unary;
    ingot_range range = ingot_tile_range(tile.x, INGOT_TILE_ELEMENTS, args.count);
    for (size_t i = range.first; i < range.end; i += LANES) {
        vf32 x = vf32_load_upto(args.input + i, range.end - i);
        x = vf32_activate(args.activation.function, args.activation.settings, x);
        vf32_store_upto(args.output + i, x, range.end - i);
    }
    return INGOT_FAULT_NONE;
}
