/* Does away with the moves that exporters pile up, and computes what depends on no input. */
#include "graph/ops/product.h"
#include "passes/rebuild.h"

#include <string.h>

ingot_tensor *ingot_join_transposes(const ingot_node *transpose) {
    const ingot_node *inner = ingot_source(transpose->inputs[0], &ingot_op_transpose);
    ingot_tensor *x = (inner ? inner : transpose)->inputs[0];
    int64_t order[INGOT_MAX_RANK];
    bool moves = false;
    for (size_t axis = 0; axis < x->shape.rank; axis++) {
        order[axis] = ingot_list_attribute(transpose, 0)[axis];
        order[axis] = inner ? ingot_list_attribute(inner, 0)[order[axis]] : order[axis];
        moves |= order[axis] != (int64_t)axis;
    }
    return !moves ? x : inner ? ingot_transpose(x, order) : NULL;
}

static bool swaps_last_two(const ingot_node *transpose) {
    size_t rank = transpose ? transpose->outputs[0]->shape.rank : 0;
    bool swaps = rank >= 2;
    for (size_t axis = 0; swaps && axis < rank; axis++) {
        size_t wanted = axis + 2 < rank ? axis : 2 * rank - 3 - axis;
        swaps = ingot_list_attribute(transpose, 0)[axis] == (int64_t)wanted;
    }
    return swaps;
}

/* PyTorch transposes a batch of matrices by flattening the batch, and restoring it afterwards. */
static ingot_tensor *transpose_batch(const ingot_node *restore) {
    const ingot_node *swap = ingot_source(restore->inputs[0], &ingot_op_transpose);
    const ingot_node *flatten =
        swaps_last_two(swap) ? ingot_source(swap->inputs[0], &ingot_op_reshape) : NULL;
    if (!flatten || flatten->inputs[0]->shape.rank < 2) {
        return NULL;
    }
    ingot_tensor *x = flatten->inputs[0];
    const ingot_shape *flat = &flatten->outputs[0]->shape;
    size_t rank = x->shape.rank;
    ingot_shape swapped = {.rank = rank};
    int64_t order[INGOT_MAX_RANK];
    for (size_t axis = 0; axis < rank; axis++) {
        order[axis] = (int64_t)(axis + 2 < rank ? axis : 2 * rank - 3 - axis);
        swapped.dims[axis] = x->shape.dims[order[axis]];
    }
    bool keeps_matrices =
        memcmp(x->shape.dims + rank - 2, flat->dims + flat->rank - 2, 2 * sizeof(ingot_dim)) == 0;
    return keeps_matrices && ingot_shape_equal(&swapped, &restore->outputs[0]->shape)
               ? ingot_transpose(x, order)
               : NULL;
}

static ingot_tensor *simplify_reshape(const ingot_node *node) {
    const ingot_node *inner = ingot_source(node->inputs[0], &ingot_op_reshape);
    ingot_tensor *x = (inner ? inner : node)->inputs[0];
    if (ingot_shape_equal(&x->shape, &node->outputs[0]->shape)) {
        return x;
    }
    return inner ? ingot_reshape(x, node->outputs[0]->shape) : transpose_batch(node);
}

static ingot_tensor *simplify(const ingot_rewrite *rewrite, const ingot_node *node) {
    (void)rewrite;
    if (node->op == &ingot_op_reshape) {
        return simplify_reshape(node);
    }
    if (node->op == &ingot_op_transpose) {
        return ingot_join_transposes(node);
    }
    if (node->op == &ingot_op_expand &&
        ingot_shape_equal(&node->inputs[0]->shape, &node->outputs[0]->shape)) {
        return node->inputs[0];
    }
    const ingot_node *swap =
        node->op == &ingot_op_matmul ? ingot_source(node->inputs[1], &ingot_op_transpose) : NULL;
    if (swaps_last_two(swap) && swap->inputs[0]->shape.rank == 2) {
        return ingot_matmul(node->inputs[0], swap->inputs[0], !ingot_integer_attribute(node, 0));
    }
    return NULL;
}

ingot_status ingot_simplify(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, simplify);
}

/* On a fixed-point device a product's weight and a table stay codes. */
static bool stays_coded(const ingot_rewrite *rewrite, const ingot_node *node) {
    const ingot_tensor *value = node->outputs[0];
    if (!rewrite->options->is_fixed_point || node->op != &ingot_op_dequantize_linear) {
        return false;
    }
    const ingot_node *reader = rewrite->nodes[rewrite->uses[value->id].last_reader];
    return reader && (ingot_op_is_product(reader->op) || reader->op == &ingot_op_take);
}

/* A result may be somewhat larger than its inputs, but a small file must not fill the memory. */
static ingot_tensor *fold(const ingot_rewrite *rewrite, const ingot_node *node) {
    size_t limit = 1 << 20;
    for (size_t i = 0; i < node->input_count; i++) {
        limit += node->inputs[i]->bytes;
    }
    ingot_tensor *folded = NULL;
    bool is_weight_op =
        ingot_op_is_matmul(node->op) || node->op == &ingot_op_center || stays_coded(rewrite, node);
    if (!is_weight_op && node->op != &ingot_op_sizes) {
        ingot_status status = ingot_fold(rewrite->graph, node, limit, &folded);
        ingot_graph_record(
            rewrite->graph,
            status == INGOT_OK ? status : ingot_fail_within(status, "node '%s'", node->info.name));
    }
    return folded;
}

ingot_status ingot_fold_constants(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, fold);
}
