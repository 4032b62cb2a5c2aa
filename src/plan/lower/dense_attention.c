/* The step of attention without a cache. Transpositions become strides, and factors one scale. */
#include "graph/formulas.h"
#include "graph/ops/product.h"
#include "plan/lower/lower.h"

static ingot_view trace_operand(ingot_builder *b, const ingot_node *node,
                                const ingot_tensor *tensor) {
    const ingot_node *member = ingot_member_making(node, tensor);
    ingot_tensor *operand;
    double factor;
    if (ingot_is_scaling(member, &operand, &factor)) {
        return trace_operand(b, node, operand);
    }
    return member ? ingot_transposed_view(trace_operand(b, node, member->inputs[0]), member)
                  : ingot_dense_view(b, tensor);
}

static ingot_view trace_output(ingot_builder *b, const ingot_node *last) {
    ingot_view dense = ingot_dense_view(b, last->outputs[0]);
    ingot_view view = dense;
    for (size_t axis = 0; last->op == &ingot_op_transpose && axis < dense.tensor->shape.rank;
         axis++) {
        view.strides[ingot_list_attribute(last, 0)[axis]] = dense.strides[axis];
    }
    return view;
}

static void pass_heads(ingot_builder *b, ingot_heads *heads, ingot_view view, size_t rank) {
    ingot_pass_tensor(b, &heads->data, view.tensor);
    for (size_t axis = 0; axis < rank; axis++) {
        ingot_pass_size(b, &heads->strides[4 - rank + axis], view.strides[axis]);
    }
}

/* Notes the members that are settings, and finds the two matmuls. */
static void read_members(ingot_builder *b, const ingot_node *node, ingot_dense_attention_args *args,
                         const ingot_node *matmuls[2]) {
    double scale = 1;
    for (size_t i = 0; i < node->member_count; i++) {
        const ingot_node *member = node->members[i];
        ingot_tensor *operand;
        double factor;
        if (ingot_is_scaling(member, &operand, &factor)) {
            scale *= factor;
        } else if (member->op == &ingot_op_matmul) {
            matmuls[matmuls[0] != NULL] = member;
        } else if (member->op == &ingot_op_add) {
            const ingot_shape *scores = &member->outputs[0]->shape;
            const ingot_tensor *mask =
                ingot_other_operand(member, node->members[i - 1]->outputs[0]);
            pass_heads(b, &args->mask, ingot_broadcast_view(b, mask, scores), scores->rank);
        }
        args->zero_if_masked |= member->op == &ingot_op_where;
    }
    args->scale = (float)scale;
}

bool ingot_lower_dense_attention(ingot_builder *b, const ingot_node *node) {
    ingot_dense_attention_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_dense_attention, 0, 1)->dense_attention;
    const ingot_node *matmuls[2] = {NULL, node};
    read_members(b, node, args, matmuls);
    const ingot_node *scoring = matmuls[0] ? matmuls[0] : node;
    const ingot_shape *scores = &scoring->outputs[0]->shape;
    size_t rank = scores->rank;
    ingot_view keys = trace_operand(b, node, scoring->inputs[1]);
    if (ingot_integer_attribute(scoring, 0)) {
        ingot_dim stride = keys.strides[rank - 1];
        keys.strides[rank - 1] = keys.strides[rank - 2];
        keys.strides[rank - 2] = stride;
    }
    pass_heads(b, &args->queries, trace_operand(b, node, scoring->inputs[0]), rank);
    pass_heads(b, &args->keys, keys, rank);
    pass_heads(b, &args->values, trace_operand(b, node, matmuls[1]->inputs[1]), rank);
    pass_heads(b, &args->output, trace_output(b, node->members[node->member_count - 1]), rank);
    ingot_pass_size(b, &args->heads, rank > 2 ? scores->dims[rank - 3] : 1);
    ingot_pass_size(b, &args->query_count, scores->dims[rank - 2]);
    ingot_pass_size(b, &args->key_count, scores->dims[rank - 1]);
    args->key_size = (size_t)ingot_last_dim(scoring->inputs[0]);
    args->value_size = (size_t)ingot_last_dim(matmuls[1]->outputs[0]);
    b->step.grid[0] = ingot_count_tiles(b, scores->dims[rank - 2], INGOT_DENSE_TILE_QUERIES);
    b->step.grid[1] = ingot_dim_product(b->graph, scores, 0, rank - 2);
    ingot_need_scratch(b, INGOT_DENSE_SCRATCH_BYTES);
    return true;
}
