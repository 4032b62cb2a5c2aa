/* The kernels that move elements and compute nothing. */
#include "kernels/bytes.h"
#include "kernels/elements/walk.h"

INGOT_INLINE void move_runs(size_t size, const ingot_rearrange_args *args, walker *run) {
    size_t from_step = args->walk.strides[0][args->walk.rank - 1];
    size_t to_step = args->walk.strides[1][args->walk.rank - 1];
    const uint8_t *input = args->input;
    uint8_t *output = args->output;
    for (; run->count > 0; next_run(run)) {
        size_t from = run->at[0];
        size_t to = run->at[1];
        if (from_step == 1 && to_step == 1) {
            copy_bytes(output + to * size, input + from * size, run->count * size);
            continue;
        }
        for (size_t left = run->count; left > 0; left--, from += from_step, to += to_step) {
            __builtin_memcpy(output + to * size, input + from * size, size);
        }
    }
}

ingot_fault VARIANT(rearrange)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_rearrange_args *args = &any->rearrange;
    walker run;
    begin_walk(&run, &args->walk, tile.x);
    if (args->element_bytes == 1) {
        move_runs(1, args, &run);
    } else if (args->element_bytes == 2) {
        move_runs(2, args, &run);
    } else if (args->element_bytes == 4) {
        move_runs(4, args, &run);
    } else {
        move_runs(8, args, &run);
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(take)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_take_args args = any->take;
    ingot_range rows = ingot_tile_range(tile.x, args.tile_rows, args.outer * args.count);
    for (size_t row = rows.first; row < rows.end; row++) {
        int64_t given = args.index_type == INGOT_TYPE_I32
                            ? ((const int32_t *)args.indices)[row % args.count]
                            : ((const int64_t *)args.indices)[row % args.count];
        uint64_t index = (uint64_t)given + (given < 0 ? args.length : 0);
        if (index >= args.length) {
            return INGOT_FAULT_ROW;
        }
        copy_bytes(args.output + row * args.row_bytes,
                   args.table + (row / args.count * args.length + (size_t)index) * args.row_bytes,
                   args.row_bytes);
    }
    return INGOT_FAULT_NONE;
}
