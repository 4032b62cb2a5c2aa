/* The steps of the ops that work on elements or whole rows. */
#include "plan/lower/lower.h"

static void lower_binary(ingot_builder *b, const ingot_node *node, ingot_kernel_id kernel) {
    size_t repeated = node->inputs[0]->shape.rank >= node->inputs[1]->shape.rank ? 1 : 0;
    ingot_dim count = ingot_count_elements(b, node->outputs[0]);
    ingot_binary_args *args = &ingot_begin_step(b, kernel, count, INGOT_TILE_ELEMENTS)->binary;
    ingot_pass_tensor(b, &args->left, node->inputs[1 - repeated]);
    ingot_pass_tensor(b, &args->right, node->inputs[repeated]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, count);
    ingot_pass_size(b, &args->period, ingot_count_elements(b, node->inputs[repeated]));
}

void ingot_lower_add(ingot_builder *b, const ingot_node *node) {
    lower_binary(b, node, INGOT_KERNEL_add);
}

void ingot_lower_mul(ingot_builder *b, const ingot_node *node) {
    lower_binary(b, node, INGOT_KERNEL_mul);
}

static void lower_unary(ingot_builder *b, const ingot_node *node, ingot_kernel_id kernel) {
    ingot_dim count = ingot_count_elements(b, node->outputs[0]);
    ingot_unary_args *args = &ingot_begin_step(b, kernel, count, INGOT_TILE_ELEMENTS)->unary;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, count);
}

void ingot_lower_silu(ingot_builder *b, const ingot_node *node) {
    lower_unary(b, node, INGOT_KERNEL_silu);
}

void ingot_lower_gelu_tanh(ingot_builder *b, const ingot_node *node) {
    lower_unary(b, node, INGOT_KERNEL_gelu_tanh);
}

void ingot_lower_quantize(ingot_builder *b, const ingot_node *node) {
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_quantize_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_quantize, rows, INGOT_TILE_ROWS)->quantize;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
}

void ingot_lower_rms_norm(ingot_builder *b, const ingot_node *node) {
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_rms_norm_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_rms_norm, rows, INGOT_TILE_ROWS)->rms_norm;
    const ingot_node *norm = ingot_member(node, 0);
    ingot_pass_tensor(b, &args->input, norm->inputs[0]);
    ingot_pass_tensor(b, &args->weight, norm->inputs[1]);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
    args->epsilon = (float)norm->attributes[0].value.real;
}

void ingot_lower_gather(ingot_builder *b, const ingot_node *node) {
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
}

static void lower_copy(ingot_builder *b, const ingot_tensor *from, const ingot_tensor *to) {
    ingot_dim bytes = ingot_times(b, ingot_count_elements(b, to), sizeof(float));
    ingot_copy_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_copy, bytes, INGOT_TILE_ELEMENTS)->copy;
    ingot_pass_tensor(b, &args->input, from);
    ingot_pass_tensor(b, &args->output, to);
    ingot_pass_size(b, &args->count, bytes);
}

/* Free, unless the result has its own place or the source may be overwritten. */
void ingot_lower_reshape(ingot_builder *b, const ingot_node *node) {
    if (ingot_tensor_is_bound(node->outputs[0]) || node->inputs[0]->state) {
        lower_copy(b, node->inputs[0], node->outputs[0]);
    } else {
        ingot_share_buffer(b, node->outputs[0], node->inputs[0]);
    }
}

void ingot_lower_assign(ingot_builder *b, const ingot_node *node) {
    if (node->inputs[1] != node->inputs[0]) {
        lower_copy(b, node->inputs[1], node->outputs[0]);
    }
}
