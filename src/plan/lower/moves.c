/* The steps of the ops that move elements. All but take are copies between two views. */
#include "dtype/dtype.h"
#include "graph/formulas.h"
#include "plan/lower/lower.h"

enum {
    SHORT_RUN = 8
};

static void swap(ingot_dim *pair) {
    ingot_dim first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

static void copy_view(ingot_builder *b, ingot_shape box, ingot_view from, ingot_view to) {
    ingot_view views[] = {from, to};
    ingot_merge_axes(b, &box, views);
    if (box.rank >= 2 && box.dims[box.rank - 1] < SHORT_RUN &&
        box.dims[box.rank - 2] > box.dims[box.rank - 1]) { /* such as an image's three colours */
        swap(&box.dims[box.rank - 2]);
        swap(&views[0].strides[box.rank - 2]);
        swap(&views[1].strides[box.rank - 2]);
    }
    ingot_dim count = ingot_dim_product(b->graph, &box, 0, box.rank);
    ingot_rearrange_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_rearrange, count, INGOT_TILE_ELEMENTS)->rearrange;
    ingot_pass_unaligned(b, &args->input, from.tensor);
    ingot_pass_tensor(b, &args->output, to.tensor);
    ingot_pass_walk(b, &args->walk, &box, views);
    args->element_bytes = ingot_type_size(to.tensor->type);
}

static bool fill_output(ingot_builder *b, const ingot_node *node, ingot_view from) {
    copy_view(b, node->outputs[0]->shape, from, ingot_dense_view(b, node->outputs[0]));
    return true;
}

static void copy_whole(ingot_builder *b, const ingot_tensor *from, const ingot_tensor *to) {
    copy_view(b, INGOT_SHAPE(ingot_count_elements(b, to)), (ingot_view){from, {1}, 0},
              (ingot_view){to, {1}, 0});
}

bool ingot_lower_reshape(ingot_builder *b, const ingot_node *node) {
    if (!ingot_share_buffer(b, node->outputs[0], node->inputs[0])) {
        copy_whole(b, node->inputs[0], node->outputs[0]);
    }
    return true;
}

bool ingot_lower_assign(ingot_builder *b, const ingot_node *node) {
    if (node->inputs[1] != node->inputs[0]) {
        copy_whole(b, node->inputs[1], node->outputs[0]);
    }
    return true;
}

bool ingot_lower_transpose(ingot_builder *b, const ingot_node *node) {
    bool keeps_order = true;
    int64_t previous = -1;
    for (size_t axis = 0; axis < node->outputs[0]->shape.rank; axis++) {
        if (node->outputs[0]->shape.dims[axis] != 1) {
            keeps_order &= ingot_list_attribute(node, 0)[axis] > previous;
            previous = ingot_list_attribute(node, 0)[axis];
        }
    }
    return keeps_order
               ? ingot_lower_reshape(b, node)
               : fill_output(b, node,
                             ingot_transposed_view(ingot_dense_view(b, node->inputs[0]), node));
}

static void move_start(ingot_builder *b, ingot_view *view, size_t axis, ingot_dim steps) {
    view->start =
        ingot_dim_add(b->graph, view->start, ingot_dim_mul(b->graph, steps, view->strides[axis]));
}

bool ingot_lower_slice(ingot_builder *b, const ingot_node *node) {
    ingot_view view = ingot_dense_view(b, node->inputs[0]);
    for (size_t axis = 0; axis < node->inputs[0]->shape.rank; axis++) {
        move_start(b, &view, axis, ingot_list_attribute(node, 0)[axis]);
        view.strides[axis] =
            ingot_dim_mul(b->graph, view.strides[axis], ingot_list_attribute(node, 1)[axis]);
    }
    return fill_output(b, node, view);
}

bool ingot_lower_expand(ingot_builder *b, const ingot_node *node) {
    return fill_output(b, node, ingot_broadcast_view(b, node->inputs[0], &node->outputs[0]->shape));
}

bool ingot_lower_concat(ingot_builder *b, const ingot_node *node) {
    size_t axis = (size_t)ingot_integer_attribute(node, 0);
    ingot_view place = ingot_dense_view(b, node->outputs[0]);
    for (size_t i = 0; i < node->input_count; i++) {
        const ingot_tensor *part = node->inputs[i];
        copy_view(b, part->shape, ingot_dense_view(b, part), place);
        move_start(b, &place, axis, part->shape.dims[axis]);
    }
    return true;
}

bool ingot_lower_pad(ingot_builder *b, const ingot_node *node) {
    const ingot_tensor *x = node->inputs[0];
    ingot_view place = ingot_dense_view(b, node->outputs[0]);
    fill_output(b, node, (ingot_view){.tensor = node->inputs[1]});
    for (size_t axis = 0; axis < x->shape.rank; axis++) {
        move_start(b, &place, axis, ingot_list_attribute(node, 0)[axis]);
    }
    copy_view(b, x->shape, ingot_dense_view(b, x), place);
    return true;
}

bool ingot_lower_take(ingot_builder *b, const ingot_node *node) {
    const ingot_tensor *table = node->inputs[0];
    size_t axis = (size_t)ingot_integer_attribute(node, 0);
    ingot_dim outer = ingot_dim_product(b->graph, &table->shape, 0, axis);
    ingot_dim inner = ingot_dim_product(b->graph, &table->shape, axis + 1, INGOT_MAX_RANK);
    ingot_dim count = ingot_count_elements(b, node->inputs[1]);
    size_t tile_rows =
        ingot_dim_is_number(inner) ? INGOT_TILE_ELEMENTS / ((size_t)inner + 1) + 1 : 1;
    ingot_take_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_take, ingot_dim_mul(b->graph, outer, count), tile_rows)
             ->take;
    ingot_pass_unaligned(b, &args->table, table);
    ingot_pass_tensor(b, &args->indices, node->inputs[1]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->outer, outer);
    ingot_pass_size(b, &args->length, table->shape.dims[axis]);
    ingot_pass_size(b, &args->count, count);
    ingot_pass_size(b, &args->row_bytes,
                    ingot_times(b, inner, ingot_type_size(node->outputs[0]->type)));
    args->tile_rows = tile_rows;
    args->index_type = node->inputs[1]->type;
    return true;
}
