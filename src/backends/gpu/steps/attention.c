/* The dispatches of RoPE, the cache write and both kinds of attention. */
#include "backends/gpu/steps/steps.h"

enum {
    HEAD_TOKENS = 16, /* of a group that rotates or caches heads */
    QUERIES = INGOT_GPU_MAX_QUERIES_PER_KV
};

_Static_assert((int)INGOT_GPU_ITEMS == (int)INGOT_PAGE_SLOTS, "an item scores one key of a page");

void ingot_gpu_describe_rotary_angles(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_rotary_angles_args *args = &any->rotary_angles;
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "angles", args->rows * args->pairs);
    ingot_gpu_tensor(d, "positions", args->positions);
    ingot_gpu_tensor(d, "frequencies", args->frequencies);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "pairs", args->pairs);
}

static void pass_pages(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                       const ingot_paged_cache *cache) {
    ingot_gpu_tensor(d, "positions", cache->positions);
    ingot_gpu_tensor(d, "sequences", cache->sequences);
    ingot_gpu_tensor(d, "page_table", cache->page_table);
    ingot_gpu_size(d, "pages", cache->pages);
    ingot_gpu_size(d, "kv_heads", cache->kv_heads);
    ingot_gpu_size(d, "table_rows", cache->table_rows);
    ingot_gpu_size(d, "table_width", cache->table_width);
    ingot_gpu_pass_faults(work, d);
}

void ingot_gpu_pass_stages(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                           const ingot_projection *projection, const ingot_paged_cache *cache) {
    ingot_rows output = projection->output;
    if (projection->destination != INGOT_TO_ROWS) {
        output.data = (projection->destination == INGOT_TO_KEYS ? cache->keys : cache->values).data;
    }
    ingot_gpu_size(d, "head_size", projection->head_size);
    ingot_gpu_tensor(d, "head_norm", projection->head_norm);
    ingot_gpu_real(d, "epsilon", projection->epsilon);
    ingot_gpu_tensor(d, "angles", projection->rotation.angles);
    ingot_gpu_size(d, "pairs", projection->rotation.pairs);
    ingot_gpu_size(d, "adjacent", projection->rotation.adjacent);
    ingot_gpu_size(d, "destination", projection->destination);
    ingot_gpu_pass_output_rows(d, output);
    pass_pages(work, d, cache);
}

static void finish_heads(ingot_gpu_work *work, const void *input, size_t tokens, size_t heads,
                         ingot_projection stages, const ingot_paged_cache *cache) {
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, "heads", stages.head_size > 0 ? heads : 0,
                                            ingot_ceil_div(tokens, HEAD_TOKENS));
    ingot_gpu_constant(d, "TOKENS", HEAD_TOKENS);
    ingot_gpu_constant(d, "MAX_HEAD", INGOT_GPU_MAX_HEAD);
    ingot_gpu_tensor(d, "input", input);
    ingot_gpu_size(d, "tokens", tokens);
    stages.output.width = heads * stages.head_size;
    ingot_gpu_pass_stages(work, d, &stages, cache);
}

void ingot_gpu_describe_rope(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_rope_args *args = &any->rope;
    ingot_projection stages = {
        .head_size = args->head_size, .rotation = args->rotation, .output.data = args->output};
    finish_heads(work, args->input, args->rows, args->heads, stages, &(ingot_paged_cache){0});
}

void ingot_gpu_describe_cache_write(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_cache_write_args *args = &any->cache_write;
    const ingot_paged_cache *cache = &args->cache;
    ingot_projection stages = {.head_size = cache->head_size, .destination = INGOT_TO_KEYS};
    finish_heads(work, args->keys, cache->tokens, cache->kv_heads, stages, cache);
    stages.destination = INGOT_TO_VALUES;
    finish_heads(work, args->values, cache->tokens, cache->kv_heads, stages, cache);
}

/* For softmax_pages.cl. */
static void pass_softmax(ingot_gpu_dispatch *d, size_t key_size, size_t value_size, float scale) {
    size_t head = INGOT_GPU_ITEMS;
    while (head < key_size || head < value_size) {
        head *= 2;
    }
    ingot_gpu_constant(d, "QUERIES", QUERIES);
    ingot_gpu_constant(d, "HEAD", head);
    ingot_gpu_size(d, "key_size", key_size);
    ingot_gpu_size(d, "value_size", value_size);
    ingot_gpu_real(d, "scale", scale);
}

void ingot_gpu_pass_attention(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                              const ingot_attention_args *args, size_t group_tokens) {
    const ingot_paged_cache *cache = &args->cache;
    ingot_gpu_tensor(d, "queries", args->queries);
    ingot_gpu_tensor(d, "sinks", args->sinks);
    ingot_gpu_tensor(d, "keys", cache->keys.data);
    ingot_gpu_tensor(d, "values", cache->values.data);
    ingot_gpu_size(d, "tokens", cache->tokens);
    ingot_gpu_size(d, "group_tokens", group_tokens);
    ingot_gpu_size(d, "queries_per_kv", args->queries_per_kv);
    ingot_gpu_size(d, "window", args->window == 0 ? INT32_MAX : args->window);
    ingot_gpu_pass_output_rows(d, args->output);
    pass_pages(work, d, cache);
}

void ingot_gpu_describe_attention(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_attention_args *args = &any->attention;
    const ingot_paged_cache *cache = &args->cache;
    if (ingot_gpu_describe_flash_attention(work, args)) {
        return;
    }
    size_t group_tokens = QUERIES / args->queries_per_kv;
    ingot_gpu_dispatch *d = ingot_gpu_begin(
        work, "attention", ingot_ceil_div(cache->tokens, group_tokens), cache->kv_heads);
    pass_softmax(d, cache->head_size, cache->head_size, args->scale);
    ingot_gpu_pass_attention(work, d, args, group_tokens);
}

static void pass_heads(ingot_gpu_dispatch *d, const char *name, const char *strides,
                       const ingot_heads *heads) {
    ingot_gpu_tensor(d, name, heads->data);
    ingot_gpu_words(d, strides, heads->strides, INGOT_COUNT(heads->strides));
}

void ingot_gpu_describe_dense_attention(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_dense_attention_args *args = &any->dense_attention;
    size_t outputs = ingot_tensor_elements(work->node->outputs[0], work->sizes);
    size_t all_heads = outputs / ingot_max(args->query_count * args->value_size, 1);
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, "dense_attention",
                                            ingot_ceil_div(args->query_count, QUERIES), all_heads);
    pass_softmax(d, args->key_size, args->value_size, args->scale);
    pass_heads(d, "queries", "query_strides", &args->queries);
    pass_heads(d, "keys", "key_strides", &args->keys);
    pass_heads(d, "values", "value_strides", &args->values);
    pass_heads(d, "mask", "mask_strides", &args->mask);
    pass_heads(d, "output", "output_strides", &args->output);
    ingot_gpu_size(d, "heads", args->heads);
    ingot_gpu_size(d, "query_count", args->query_count);
    ingot_gpu_size(d, "key_count", args->key_count);
    ingot_gpu_size(d, "zero_if_masked", args->zero_if_masked);
}
