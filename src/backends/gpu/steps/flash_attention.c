/* The dispatches of paged attention on tensor cores. */
#include "backends/gpu/steps/steps.h"

enum {
    WARPS = 8,
    WARP_ROWS = 16,
    HEAD_GRAIN = 16,
    MOST_SPLITS = 32
};

_Static_assert((int)INGOT_GPU_MAX_QUERIES_PER_KV <= (int)WARP_ROWS, "a pass holds whole tokens");

static bool suits_cores(const ingot_paged_cache *cache) {
    return cache->keys.type == INGOT_TYPE_F16 && cache->values.type == INGOT_TYPE_F16 &&
           cache->head_size % HEAD_GRAIN == 0;
}

static void add_merge(ingot_gpu_work *work, const ingot_attention_args *args, size_t splits) {
    const ingot_paged_cache *cache = &args->cache;
    ingot_gpu_dispatch *d =
        ingot_gpu_begin(work, "merge_attention", splits > 1 ? cache->tokens : 0, cache->kv_heads);
    d->launch.items = WARPS * INGOT_GPU_WARP;
    ingot_gpu_constant(d, "MOST_COLUMNS", INGOT_GPU_MAX_QUERIES_PER_KV * INGOT_GPU_MAX_HEAD);
    ingot_gpu_tensor(d, "partials", work->partials);
    ingot_gpu_size(d, "splits", splits);
    ingot_gpu_size(d, "kv_heads", cache->kv_heads);
    ingot_gpu_size(d, "queries_per_kv", args->queries_per_kv);
    ingot_gpu_size(d, "head_size", cache->head_size);
    ingot_gpu_pass_output_rows(d, args->output);
}

/* The splits depend on no position, so that one recording serves a whole answer. */
bool ingot_gpu_describe_flash_attention(ingot_gpu_work *work, const ingot_attention_args *args) {
    const ingot_paged_cache *cache = &args->cache;
    const bool wants_cores =
        (work->settings->tensor_cores & INGOT_CORES_F16) && !work->settings->keeps_floats;
    work->misses_cores = wants_cores && !suits_cores(cache);
    if (!wants_cores || work->misses_cores) {
        return false;
    }
    const size_t most_groups = work->settings->multiprocessors; /* each has registers for one */
    const size_t group_tokens = WARPS * WARP_ROWS / args->queries_per_kv;
    const size_t blocks = ingot_ceil_div(cache->tokens, group_tokens);
    const size_t room = most_groups / ingot_max(blocks * cache->kv_heads, 1);
    const size_t splits = ingot_max(ingot_min(ingot_min(room, cache->table_width), MOST_SPLITS), 1);
    const size_t partial_bytes = WARPS * WARP_ROWS * (cache->head_size + 2) * sizeof(float);
    work->partial_bytes = ingot_max(work->partial_bytes, most_groups * partial_bytes);

    const bool is_fed = (work->settings->tensor_cores & INGOT_CORES_FED) &&
                        (cache->head_size == 64 || cache->head_size == 128);
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, is_fed ? "hopper_attention" : "flash_attention",
                                            blocks * splits, cache->kv_heads);
    d->launch.items = WARPS * INGOT_GPU_WARP;
    d->launch.feeders = is_fed ? INGOT_GPU_FEEDERS : 0;
    ingot_gpu_constant(d, "HEAD", cache->head_size);
    ingot_gpu_tensor(d, "partials", work->partials);
    ingot_gpu_size(d, "splits", splits);
    ingot_gpu_real(d, "scale", args->scale);
    ingot_gpu_pass_attention(work, d, args, group_tokens);
    add_merge(work, args, splits);
    return true;
}
