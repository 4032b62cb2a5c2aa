/* The kernels that walk a box of strided elements. */
#include "backends/npu/tiling/tiler.h"

/* Tiles take whole axes from the innermost on, for as long as `most` elements allow. */
static void cut_walk(tiler *t, const ingot_walk *walk, value most, span *parts) {
    ingot_npu_writer *w = t->w;
    value shape[INGOT_MAX_RANK];
    value sizes[INGOT_MAX_RANK];
    for (size_t axis = walk->rank; axis-- > 0;) {
        shape[axis] = ingot_npu_given(t, &walk->shape[axis]);
        sizes[axis] = ingot_npu_even_size(w, shape[axis], most, 1);
        most = over(w, most, sizes[axis]);
    }
    span tile = ingot_npu_spread(t, ingot_npu_count_boxes(w, walk->rank, shape, sizes), 1);
    ingot_npu_find_box(w, tile.first, walk->rank, shape, sizes, parts);
}

static box side_of(tiler *t, const ingot_walk *walk, size_t side, value unit, const span *parts) {
    box part = {unit, walk->rank, .start = ingot_npu_given(t, &walk->starts[side])};
    for (size_t axis = 0; axis < walk->rank; axis++) {
        part.axes[axis] = (box_axis){parts[axis], ingot_npu_given(t, &walk->strides[side][axis])};
    }
    return part;
}

/* The DMA does all of it: in by one set of strides, and out by the other. */
void ingot_npu_tile_rearrange(tiler *t) {
    ingot_rearrange_args *args = &t->args.rearrange;
    value unit = (value)args->element_bytes;
    span parts[INGOT_MAX_RANK];
    cut_walk(t, &args->walk, STREAMED_BYTES / unit, parts);
    box from = side_of(t, &args->walk, 0, unit, parts);
    box to = side_of(t, &args->walk, 1, unit, parts);
    size_t slot = ingot_npu_add_slot(t, NULL, "elements", ingot_npu_box_bytes(t->w, from));
    ingot_npu_add_move(t, ingot_npu_box_move(t->w, INGOT_NPU_LOAD, slot, &args->input, from));
    ingot_npu_add_move(t, ingot_npu_box_move(t->w, INGOT_NPU_STORE, slot, &args->output, to));
    t->stage.kernel = INGOT_NPU_NONE;
}

/* The member that points to an operand, and the bytes of its elements. */
typedef struct walked {
    const void *member;
    size_t unit;
} walked;

static void load_operand(tiler *t, ingot_walk *walk, size_t side, walked operand,
                         const span *parts) {
    ingot_npu_writer *w = t->w;
    box part = side_of(t, walk, side, (value)operand.unit, parts);
    value dense = 1;
    for (size_t i = part.rank; i-- > 0;) {
        box_axis *axis = &part.axes[i];
        *axis = ingot_npu_broadcast_axis(w, axis->part, axis->stride);
        ingot_npu_set(t, &walk->strides[side][i], if_less(w, axis->stride, 1, 0, dense));
        dense = times(w, dense, axis->part.count);
    }
    ingot_npu_set(t, &walk->starts[side], 0);
    ingot_npu_load(t, operand.member, side == 0 ? "first" : "second", part);
}

/* Two operands that broadcast, and a dense output. Returns a tile's rows. */
static value tile_walk(tiler *t, ingot_walk *walk, const walked operands[3], value most) {
    ingot_npu_writer *w = t->w;
    span parts[INGOT_MAX_RANK];
    cut_walk(t, walk, most, parts);
    load_operand(t, walk, 0, operands[0], parts);
    load_operand(t, walk, 1, operands[1], parts);
    box output = {.unit = (value)operands[2].unit, .rank = walk->rank};
    value stride = 1;
    value rows = 1;
    for (size_t axis = output.rank; axis-- > 0;) {
        output.axes[axis] = (box_axis){parts[axis], stride};
        stride = times(w, stride, ingot_npu_given(t, &walk->shape[axis]));
        rows = axis + 1 < output.rank ? times(w, rows, parts[axis].count) : rows;
        ingot_npu_set(t, &walk->shape[axis], parts[axis].count);
    }
    ingot_npu_store(t, operands[2].member, "output", output);
    return rows;
}

void ingot_npu_tile_binary(tiler *t) {
    ingot_binary_args *args = &t->args.binary;
    const walked operands[] = {{&args->operands[0], sizeof(float)},
                               {&args->operands[1], sizeof(float)},
                               {&args->output, sizeof(float)}};
    tile_walk(t, &args->walk, operands, STREAMED_BYTES / (3 * sizeof(float)));
}

_Static_assert(STREAMED_BYTES / (3 * sizeof(float)) <= INGOT_TILE_ELEMENTS, "one call a tile");

static value tile_codes(tiler *t, ingot_walk *walk, const ingot_fixed_operand inputs[2],
                        const ingot_fixed_output *output, value most) {
    const walked operands[] = {{&inputs[0].data, inputs[0].codes.bytes},
                               {&inputs[1].data, inputs[1].codes.bytes},
                               {&output->data, output->bytes}};
    return tile_walk(t, walk, operands, most);
}

void ingot_npu_tile_fixed_binary(tiler *t) {
    ingot_fixed_binary_args *args = &t->args.fixed_binary;
    tile_codes(t, &args->walk, args->operands, &args->output, INGOT_TILE_ELEMENTS);
}

void ingot_npu_tile_fixed_softmax(tiler *t) {
    ingot_fixed_softmax_args *args = &t->args.fixed_softmax;
    value width = ingot_npu_given(t, &args->walk.shape[args->walk.rank - 1]);
    value rows = tile_codes(t, &args->walk, args->operands, &args->output,
                            greater(t->w, width, INGOT_TILE_ELEMENTS));
    ingot_npu_load_whole(t, &args->powers, "powers", INGOT_POWERS * sizeof *args->powers);
    t->stage.grid[0] = parts_of(t->w, rows, INGOT_TILE_ROWS);
}
