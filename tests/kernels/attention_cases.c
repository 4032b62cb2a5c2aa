/* Cases for the kernels of src/kernels/attention. */
#include "dtype/dtype.h"
#include "kernels/case.h"

void make_rotary_angles(kernel_case *self) {
    ingot_rotary_angles_args *args = &self->args.rotary_angles;
    args->rows = case_tokens(self, 40);
    args->pairs = case_size(self, 32, 70);
    int32_t *positions = case_alloc(self, args->rows * sizeof *positions);
    for (size_t i = 0; i < args->rows; i++) {
        positions[i] = (int32_t)case_below(self, 1 << 20);
    }
    args->positions = positions;
    args->frequencies = case_floats(self, args->pairs);
    args->output = case_output(self, args->rows * 2 * args->pairs * sizeof(float));
    case_set_grid(self, args->rows, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu pairs", args->rows, args->pairs);
}

void make_rope(kernel_case *self) {
    ingot_rope_args *args = &self->args.rope;
    args->rows = case_tokens(self, 40);
    args->heads = case_size(self, 32, 5);
    args->rotation.pairs = case_size(self, 32, 70);
    args->rotation.adjacent = case_flag(self, true);
    args->head_size = 2 * args->rotation.pairs + case_size(self, 1, 4) - 1;
    size_t count = args->rows * args->heads * args->head_size;
    args->input = case_floats(self, count);
    args->rotation.angles = case_floats(self, args->rows * 2 * args->rotation.pairs);
    args->output = case_output(self, count * sizeof(float));
    case_set_grid(self, args->rows, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu heads of %zu%s", args->rows, args->heads, args->head_size,
                  args->rotation.adjacent ? ", adjacent" : "");
}

/* Stretches of tokens from a few sequences, each after some history, in pages that lie in reverse.
 * When timing there is one sequence, which ends at position 2047. */
static ingot_paged_cache place_tokens(kernel_case *self, size_t tokens, size_t kv_heads,
                                      size_t head_size) {
    ingot_paged_cache cache = {.tokens = tokens, .kv_heads = kv_heads, .head_size = head_size};
    cache.table_rows = case_size(self, 1, 3);
    size_t history = case_size(self, 2049 - cache.tokens, 200) - 1;
    cache.table_width = ingot_ceil_div(history + cache.tokens, INGOT_PAGE_SLOTS);
    cache.pages = cache.table_rows * cache.table_width;

    int32_t *positions = case_alloc(self, cache.tokens * sizeof *positions);
    int32_t *sequences = case_alloc(self, cache.tokens * sizeof *sequences);
    int32_t *table = case_alloc(self, cache.pages * sizeof *table);
    size_t sequence = 0;
    for (size_t token = 0; token < cache.tokens; token++) {
        sequence = case_below(self, 8) == 0 ? case_below(self, cache.table_rows) : sequence;
        sequences[token] = (int32_t)sequence;
        positions[token] = (int32_t)(history + token);
    }
    for (size_t page = 0; page < cache.pages; page++) {
        table[page] = (int32_t)(cache.pages - 1 - page);
    }
    cache.positions = positions;
    cache.sequences = sequences;
    cache.page_table = table;
    cache.keys.type = head_size % INGOT_Q8_0_BLOCK == 0 && case_flag(self, false) ? INGOT_TYPE_Q8_0
                                                                                  : INGOT_TYPE_F16;
    cache.values.type = head_size % INGOT_Q8_0_BLOCK == 0 && case_flag(self, false)
                            ? INGOT_TYPE_Q8_0
                            : INGOT_TYPE_F16;
    if (self->timed_weights == INGOT_TYPE_Q8_0) {
        cache.keys.type = cache.values.type = INGOT_TYPE_Q8_0;
    }
    return cache;
}

static size_t half_bytes(const ingot_paged_cache *cache, ingot_type type) {
    return cache->pages * cache->kv_heads * ingot_page_bytes(type, cache->head_size);
}

ingot_paged_cache case_cache(kernel_case *self, size_t tokens, size_t kv_heads, size_t head_size) {
    ingot_paged_cache cache = place_tokens(self, tokens, kv_heads, head_size);
    cache.keys.data = case_output(self, half_bytes(&cache, cache.keys.type));
    cache.values.data = case_output(self, half_bytes(&cache, cache.values.type));
    return cache;
}

static ingot_paged_cache choose_sizes(kernel_case *self) {
    ingot_paged_cache sizes = {.tokens = case_tokens(self, 80)};
    sizes.kv_heads = case_size(self, 8, 3);
    sizes.head_size = case_flag(self, true) ? 32 * case_size(self, 2, 4) : case_size(self, 0, 100);
    return sizes;
}

/* Small F16 values also serve as Q8_0's scales, and their bytes as its codes. */
static void fill_half(kernel_case *self, const ingot_paged_cache *cache, ingot_cache_half *half) {
    size_t halves = half_bytes(cache, half->type) / sizeof(uint16_t);
    float *values = case_floats(self, halves);
    for (size_t i = 0; half->type == INGOT_TYPE_Q8_0 && i < halves; i++) {
        values[i] /= 64;
    }
    half->data = case_alloc(self, halves * sizeof(uint16_t));
    ingot_type_encoder(INGOT_TYPE_F16)(values, half->data, halves);
}

void make_cache_write(kernel_case *self) {
    ingot_cache_write_args *args = &self->args.cache_write;
    ingot_paged_cache *cache = &args->cache;
    *cache = choose_sizes(self);
    *cache = case_cache(self, cache->tokens, cache->kv_heads, cache->head_size);
    size_t count = cache->tokens * cache->kv_heads * cache->head_size;
    float *keys = case_floats(self, count);
    keys[0] = -1e6F; /* beyond F16 */
    args->keys = keys;
    args->values = case_floats(self, count);
    case_set_grid(self, cache->tokens, INGOT_PAGE_SLOTS, 1);
    case_describe(self, "%zu x %zu heads of %zu", cache->tokens, cache->kv_heads, cache->head_size);
}

void make_attention(kernel_case *self) {
    ingot_attention_args *args = &self->args.attention;
    ingot_paged_cache *cache = &args->cache;
    *cache = choose_sizes(self);
    *cache = place_tokens(self, cache->tokens, cache->kv_heads, cache->head_size);
    fill_half(self, cache, &cache->keys);
    fill_half(self, cache, &cache->values);
    args->queries_per_kv = case_size(self, 4, 5);
    args->scale = 0.03F;
    bool has_window = case_size(self, 1, 2) == 2; /* never in a benchmark */
    args->window = has_window ? 1 + case_below(self, (size_t)2 * INGOT_PAGE_SLOTS) : 0;
    size_t stretch = args->queries_per_kv * cache->head_size;
    size_t width = cache->kv_heads * stretch;
    args->queries = case_floats(self, cache->tokens * width);
    args->sinks = case_flag(self, false) ? case_floats(self, width / cache->head_size) : NULL;
    args->output = case_output_rows(self, cache->tokens, width, case_row_form(self, stretch));

    self->scratch =
        case_alloc(self, ingot_attention_scratch_bytes(args->queries_per_kv, cache->head_size));
    for (size_t token = 0; token < cache->tokens; token++) {
        self->multiply_adds += 2.0 * (cache->positions[token] + 1) * (double)width;
    }
    case_set_grid(self, cache->tokens, INGOT_TILE_ROWS, cache->kv_heads);
    case_describe(self, "%zu x %zu heads of %zu, up to %d", cache->tokens, width / cache->head_size,
                  cache->head_size, cache->positions[cache->tokens - 1]);
}
