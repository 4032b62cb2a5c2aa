/* The steps of RoPE, the cache write and attention. */
#include "graph/ops/attention.h"
#include "ingot/ops.h"
#include "plan/lower/lower.h"

_Static_assert((int)INGOT_PAGE_TOKENS == (int)INGOT_PAGE_SLOTS, "the ops' pages are the kernels'");

bool ingot_lower_rotary_angles(ingot_builder *b, const ingot_node *node) {
    const ingot_dim *dims = node->outputs[0]->shape.dims;
    ingot_rotary_angles_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_rotary_angles, dims[0], INGOT_TILE_ROWS)->rotary_angles;
    ingot_pass_tensor(b, &args->positions, node->inputs[0]);
    ingot_pass_tensor(b, &args->frequencies, node->inputs[1]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, dims[0]);
    ingot_pass_size(b, &args->pairs, dims[2]);
    return true;
}

void ingot_pass_rotation(ingot_builder *b, ingot_rotation *rotation, const ingot_node *rope) {
    ingot_pass_tensor(b, &rotation->angles, rope->inputs[1]);
    ingot_pass_size(b, &rotation->pairs, ingot_last_dim(rope->inputs[1]));
    rotation->adjacent = rope->attributes[0].value.integer != 0;
}

bool ingot_lower_rope(ingot_builder *b, const ingot_node *node) {
    const ingot_dim *dims = node->outputs[0]->shape.dims;
    ingot_rope_args *args = &ingot_begin_step(b, INGOT_KERNEL_rope, dims[0], INGOT_TILE_ROWS)->rope;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_rotation(b, &args->rotation, node);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->rows, dims[0]);
    ingot_pass_size(b, &args->heads, dims[1]);
    ingot_pass_size(b, &args->head_size, dims[2]);
    return true;
}

static ingot_dim count_tokens(const ingot_node *node) {
    return ingot_last_dim(node->inputs[INGOT_KV_POSITIONS]);
}

void ingot_pass_cache(ingot_builder *b, ingot_paged_cache *cache, const ingot_node *node) {
    const ingot_tensor *keys = node->inputs[INGOT_KV_KEYS];
    const ingot_tensor *table = node->inputs[INGOT_KV_PAGE_TABLE];
    ingot_pass_tensor(b, &cache->keys.data, keys);
    ingot_pass_tensor(b, &cache->values.data, node->inputs[INGOT_KV_VALUES]);
    cache->keys.type = keys->type;
    cache->values.type = node->inputs[INGOT_KV_VALUES]->type;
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

bool ingot_lower_cache_write(ingot_builder *b, const ingot_node *node) {
    ingot_cache_write_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_cache_write, count_tokens(node), INGOT_PAGE_SLOTS)
             ->cache_write;
    ingot_pass_cache(b, &args->cache, node);
    ingot_pass_tensor(b, &args->keys, node->inputs[INGOT_KV_NEW_KEYS]);
    ingot_pass_tensor(b, &args->values, node->inputs[INGOT_KV_NEW_VALUES]);
    return true;
}

bool ingot_lower_attention(ingot_builder *b, const ingot_node *node) {
    const ingot_node *attention = ingot_member(node, 0);
    const ingot_tensor *queries = attention->inputs[INGOT_KV_QUERIES];
    ingot_attention_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_attention, count_tokens(attention), INGOT_TILE_ROWS)
             ->attention;
    ingot_pass_cache(b, &args->cache, attention);
    ingot_pass_tensor(b, &args->queries, queries);
    if (attention->input_count > INGOT_KV_SINKS) {
        ingot_pass_tensor(b, &args->sinks, attention->inputs[INGOT_KV_SINKS]);
    }
    ingot_pass_rows(b, &args->output, node->outputs[0]);
    args->queries_per_kv = (size_t)queries->shape.dims[1] / args->cache.kv_heads;
    args->scale = (float)attention->attributes[INGOT_ATTENTION_SCALE].value.real;
    args->window = (size_t)ingot_integer_attribute(attention, INGOT_ATTENTION_WINDOW);
    b->step.grid[1] = (ingot_dim)args->cache.kv_heads;
    ingot_need_scratch(b,
                       ingot_attention_scratch_bytes(args->queries_per_kv, args->cache.head_size));
    return true;
}
