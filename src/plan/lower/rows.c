/* The steps of the ops that work on whole rows. */
#include "graph/formulas.h"
#include "graph/ops/product.h"
#include "plan/lower/lower.h"

bool ingot_lower_quantize(ingot_builder *b, const ingot_node *node) {
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_quantize_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_quantize, rows, INGOT_TILE_ROWS)->quantize;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
    return true;
}

bool ingot_lower_rms_norm(ingot_builder *b, const ingot_node *node) {
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_rms_norm_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_rms_norm, rows, INGOT_TILE_ROWS)->rms_norm;
    const ingot_node *norm = ingot_member(node, 0);
    ingot_pass_tensor(b, &args->input, norm->inputs[0]);
    ingot_pass_tensor(b, &args->weight, norm->inputs[1]);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
    args->epsilon = (float)norm->attributes[0].value.real;
    return true;
}

bool ingot_lower_gather(ingot_builder *b, const ingot_node *node) {
    const ingot_tensor *table = node->inputs[0];
    ingot_dim rows = ingot_count_elements(b, node->inputs[1]);
    ingot_gather_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_gather, rows, INGOT_TILE_ROWS)->gather;

    /* A tied embedding is read from the matmul's panels, so that memory holds it once. Panels are
     * also the form that carries scales. */
    args->packed = b->buffers[table->id].feeds_linear || table->encoding.scales;
    args->type = table->type;
    if (args->packed) {
        ingot_pass_packed(b, &args->table, table, NULL);
    } else if (table->kind == INGOT_TENSOR_CONSTANT) {
        ingot_pass_stored(b, &args->table, table);
    } else {
        ingot_pass_tensor(b, &args->table, table);
    }
    ingot_pass_tensor(b, &args->indices, node->inputs[1]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
    ingot_pass_size(b, &args->table_rows, table->shape.dims[0]);
    ingot_pass_size(b, &args->width, table->shape.dims[1]);
    return true;
}

bool ingot_lower_norm(ingot_builder *b, const ingot_node *node) {
    bool is_softmax = node->op == &ingot_op_softmax;
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_norm_args *args =
        &ingot_begin_step(b, is_softmax ? INGOT_KERNEL_softmax : INGOT_KERNEL_layer_norm, rows,
                          INGOT_TILE_ROWS)
             ->norm;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
    ingot_pass_size(b, &args->width, ingot_last_dim(node->outputs[0]));
    if (!is_softmax) {
        ingot_pass_tensor(b, &args->weight, node->inputs[1]);
        ingot_pass_tensor(b, &args->bias, node->inputs[2]);
        args->epsilon = (float)node->attributes[0].value.real;
    }
    return true;
}

bool ingot_lower_reduce(ingot_builder *b, const ingot_node *node) {
    const ingot_shape *from = &node->inputs[0]->shape;
    ingot_range axes;
    if (node->outputs[0]->type != INGOT_TYPE_F32 || !ingot_find_reduced_axes(node, &axes)) {
        return false;
    }
    ingot_dim outer = ingot_dim_product(b->graph, from, 0, axes.first);
    ingot_dim inner = ingot_dim_product(b->graph, from, axes.end, from->rank);
    ingot_reduce_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_reduce, outer, INGOT_TILE_ROWS)->reduce;
    b->step.grid[1] = ingot_count_tiles(b, inner, INGOT_REDUCE_TILE_COLUMNS);
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->outer, outer);
    ingot_pass_size(b, &args->length, ingot_dim_product(b->graph, from, axes.first, axes.end));
    ingot_pass_size(b, &args->inner, inner);
    args->reduction = node->op == &ingot_op_reduce_sum    ? INGOT_REDUCTION_SUM
                      : node->op == &ingot_op_reduce_mean ? INGOT_REDUCTION_MEAN
                      : node->op == &ingot_op_reduce_min  ? INGOT_REDUCTION_MIN
                                                          : INGOT_REDUCTION_MAX;
    return true;
}
