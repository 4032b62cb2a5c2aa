/* The step that each op becomes. */
#include "graph/ops/attention.h"
#include "ingot/ops.h"
#include "kernels/linear/panel.h"
#include "plan/builder.h"

_Static_assert((int)INGOT_PAGE_TOKENS == (int)INGOT_PAGE_SLOTS, "the ops' pages are the kernels'");

/* Chooses the kernel and a grid of one row, whose tiles cover `total`. */
static ingot_kernel_args *begin(ingot_builder *b, ingot_kernel_id kernel, ingot_dim total,
                                size_t tile_size) {
    b->step.kernel = kernel;
    b->step.grid[0] = ingot_count_tiles(b, total, tile_size);
    b->step.grid[1] = 1;
    return &b->step.args;
}

static void need_scratch(ingot_builder *b, size_t bytes) {
    b->plan->scratch_bytes = ingot_max(b->plan->scratch_bytes, ingot_round_up(bytes, 64));
}

static void lower_binary(ingot_builder *b, const ingot_node *node, ingot_kernel_id kernel) {
    size_t repeated = node->inputs[0]->shape.rank >= node->inputs[1]->shape.rank ? 1 : 0;
    ingot_dim count = ingot_count_elements(b, node->outputs[0]);
    ingot_binary_args *args = &begin(b, kernel, count, INGOT_TILE_ELEMENTS)->binary;
    ingot_pass_tensor(b, &args->left, node->inputs[1 - repeated]);
    ingot_pass_tensor(b, &args->right, node->inputs[repeated]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, count);
    ingot_pass_size(b, &args->period, ingot_count_elements(b, node->inputs[repeated]));
}

static void lower_add(ingot_builder *b, const ingot_node *node) {
    lower_binary(b, node, INGOT_KERNEL_add);
}

static void lower_mul(ingot_builder *b, const ingot_node *node) {
    lower_binary(b, node, INGOT_KERNEL_mul);
}

static void lower_silu(ingot_builder *b, const ingot_node *node) {
    ingot_dim count = ingot_count_elements(b, node->outputs[0]);
    ingot_unary_args *args = &begin(b, INGOT_KERNEL_silu, count, INGOT_TILE_ELEMENTS)->unary;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, count);
}

static void lower_quantize(ingot_builder *b, const ingot_node *node) {
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_quantize_args *args = &begin(b, INGOT_KERNEL_quantize, rows, INGOT_TILE_ROWS)->quantize;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
}

static void lower_rms_norm(ingot_builder *b, const ingot_node *node) {
    ingot_dim rows = ingot_count_rows(b, node->outputs[0]);
    ingot_rms_norm_args *args = &begin(b, INGOT_KERNEL_rms_norm, rows, INGOT_TILE_ROWS)->rms_norm;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->weight, node->inputs[1]);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, rows);
    args->epsilon = (float)node->attributes[0].value.real;
}

static void lower_matmul(ingot_builder *b, const ingot_node *node, const ingot_tensor *up) {
    const ingot_tensor *weight = node->inputs[1];
    ingot_kernel_id kernel = INGOT_KERNEL_linear_f32;
    if (ingot_tensor_group(node->inputs[0]) != 0) {
        kernel = weight->type == INGOT_TYPE_NVFP4 ? INGOT_KERNEL_linear_nvfp4_a8
                                                  : INGOT_KERNEL_linear_q8_0_a8;
    }
    ingot_dim panels = (ingot_dim)ingot_panel_count((size_t)weight->shape.dims[0], up != NULL);
    ingot_dim tokens = ingot_count_rows(b, node->outputs[0]);
    ingot_linear_args *args = &begin(b, kernel, panels, INGOT_LINEAR_TILE_PANELS)->linear;
    b->step.grid[1] = ingot_count_tiles(b, tokens, INGOT_LINEAR_TILE_TOKENS);
    need_scratch(b, INGOT_LINEAR_SCRATCH_BYTES);
    ingot_pass_rows(b, &args->input, node->inputs[0]);
    ingot_pass_packed(b, &args->panels, weight, up);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->tokens, tokens);
    args->type = weight->type;
    args->gated = up != NULL;
}

static void lower_linear(ingot_builder *b, const ingot_node *node) {
    lower_matmul(b, node, NULL);
}

static void lower_gated_linear(ingot_builder *b, const ingot_node *node) {
    lower_matmul(b, node, node->inputs[2]);
}

static void lower_gather(ingot_builder *b, const ingot_node *node) {
    const ingot_tensor *table = node->inputs[0];
    ingot_dim rows = ingot_count_elements(b, node->inputs[1]);
    ingot_gather_args *args = &begin(b, INGOT_KERNEL_gather, rows, INGOT_TILE_ROWS)->gather;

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
    ingot_copy_args *args = &begin(b, INGOT_KERNEL_copy, bytes, INGOT_TILE_ELEMENTS)->copy;
    ingot_pass_tensor(b, &args->input, from);
    ingot_pass_tensor(b, &args->output, to);
    ingot_pass_size(b, &args->count, bytes);
}

/* Free, unless the result has its own place or the source may be overwritten. */
static void lower_reshape(ingot_builder *b, const ingot_node *node) {
    if (ingot_tensor_is_bound(node->outputs[0]) || node->inputs[0]->state) {
        lower_copy(b, node->inputs[0], node->outputs[0]);
    } else {
        ingot_share_buffer(b, node->outputs[0], node->inputs[0]);
    }
}

static void lower_assign(ingot_builder *b, const ingot_node *node) {
    if (node->inputs[1] != node->inputs[0]) {
        lower_copy(b, node->inputs[1], node->outputs[0]);
    }
}

static void lower_rotary_angles(ingot_builder *b, const ingot_node *node) {
    const ingot_dim *dims = node->outputs[0]->shape.dims;
    ingot_rotary_angles_args *args =
        &begin(b, INGOT_KERNEL_rotary_angles, dims[0], INGOT_TILE_ROWS)->rotary_angles;
    ingot_pass_tensor(b, &args->positions, node->inputs[0]);
    ingot_pass_tensor(b, &args->frequencies, node->inputs[1]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, dims[0]);
    ingot_pass_size(b, &args->pairs, dims[2]);
}

static void lower_rope(ingot_builder *b, const ingot_node *node) {
    const ingot_dim *dims = node->outputs[0]->shape.dims;
    ingot_rope_args *args = &begin(b, INGOT_KERNEL_rope, dims[0], INGOT_TILE_ROWS)->rope;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->angles, node->inputs[1]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, dims[0]);
    ingot_pass_size(b, &args->heads, dims[1]);
    ingot_pass_size(b, &args->head_size, dims[2]);
    ingot_pass_size(b, &args->pairs, ingot_last_dim(node->inputs[1]));
    args->adjacent = node->attributes[0].value.integer != 0;
}

static ingot_dim count_tokens(const ingot_node *node) {
    return ingot_last_dim(node->inputs[INGOT_KV_POSITIONS]);
}

static void pass_cache(ingot_builder *b, ingot_paged_cache *cache, const ingot_node *node) {
    const ingot_tensor *keys = node->inputs[INGOT_KV_KEYS];
    const ingot_tensor *table = node->inputs[INGOT_KV_PAGE_TABLE];
    ingot_pass_tensor(b, &cache->keys, keys);
    ingot_pass_tensor(b, &cache->values, node->inputs[INGOT_KV_VALUES]);
    ingot_pass_tensor(b, &cache->positions, node->inputs[INGOT_KV_POSITIONS]);
    ingot_pass_tensor(b, &cache->sequences, node->inputs[INGOT_KV_SEQUENCES]);
    ingot_pass_tensor(b, &cache->page_table, table);
    ingot_pass_size(b, &cache->tokens, count_tokens(node));
    ingot_pass_size(b, &cache->pages, keys->shape.dims[0]);
    ingot_pass_size(b, &cache->kv_heads, keys->shape.dims[1]);
    ingot_pass_size(b, &cache->head_size, keys->shape.dims[2]);
    ingot_pass_size(b, &cache->table_rows, table->shape.dims[0]);
    ingot_pass_size(b, &cache->table_width, table->shape.dims[1]);
}

static void lower_cache_write(ingot_builder *b, const ingot_node *node) {
    ingot_cache_write_args *args =
        &begin(b, INGOT_KERNEL_cache_write, count_tokens(node), INGOT_PAGE_SLOTS)->cache_write;
    pass_cache(b, &args->cache, node);
    ingot_pass_tensor(b, &args->keys, node->inputs[INGOT_KV_NEW_KEYS]);
    ingot_pass_tensor(b, &args->values, node->inputs[INGOT_KV_NEW_VALUES]);
}

static void lower_attention(ingot_builder *b, const ingot_node *node) {
    const ingot_tensor *queries = node->inputs[INGOT_KV_QUERIES];
    ingot_attention_args *args =
        &begin(b, INGOT_KERNEL_attention, count_tokens(node), INGOT_TILE_ROWS)->attention;
    pass_cache(b, &args->cache, node);
    ingot_pass_tensor(b, &args->queries, queries);
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    args->queries_per_kv = (size_t)queries->shape.dims[1] / args->cache.kv_heads;
    args->scale = (float)node->attributes[0].value.real;
    b->step.grid[1] = (ingot_dim)args->cache.kv_heads;
    need_scratch(b, ingot_attention_scratch_bytes(args->queries_per_kv, args->cache.head_size));
}

void ingot_lower_node(ingot_builder *builder, const ingot_node *node) {
#define LOWERING(name) {&ingot_op_##name, lower_##name},
    static const struct {
        const ingot_op *op;
        void (*lower)(ingot_builder *, const ingot_node *);
    } lowerings[] = {INGOT_OPS(LOWERING)};
    for (size_t i = 0; i < INGOT_COUNT(lowerings); i++) {
        if (lowerings[i].op == node->op) {
            lowerings[i].lower(builder, node);
        }
    }
}
