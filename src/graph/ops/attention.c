/* Writing to a paged KV cache, and attending to it. */
#include "graph/ops/attention.h"

#include "graph/op.h"
#include "graph/rounding.h"
#include "ingot/ops.h"
#include "kernels/attention/page.h"

#include <math.h>

enum {
    SLOTS = INGOT_PAGE_TOKENS
};

static ingot_status expect_pages(const ingot_tensor *state, const char *role, ingot_shape shape,
                                 size_t head_axis) {
    ingot_type type = state->state && state->type == INGOT_TYPE_Q8_0 ? state->type : INGOT_TYPE_F16;
    INGOT_TRY(ingot_expect(state, role, type, shape));
    ingot_dim size = state->shape.dims[head_axis];
    if (type == INGOT_TYPE_Q8_0 && size % INGOT_Q8_0_BLOCK != 0) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "%s '%s': q8_0 needs a head size that is a multiple of 32, found %s",
                          role, state->name, ingot_dim_format(&state->graph->dims, size).text);
    }
    return INGOT_OK;
}

/* Gives the shape [tokens, kv_heads, head_size]. */
static ingot_status check_cache(const ingot_node *node, ingot_shape *entries) {
    ingot_tensor *const *inputs = node->inputs;
    const ingot_dim any = INGOT_ANY_DIM;
    INGOT_TRY(expect_pages(inputs[INGOT_KV_KEYS], "keys", INGOT_SHAPE(any, any, any, SLOTS), 2));
    const ingot_dim *dims = inputs[INGOT_KV_KEYS]->shape.dims;
    if (!ingot_dim_is_number(dims[1]) || !ingot_dim_is_number(dims[2]) || !dims[1] || !dims[2]) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "the KV heads and their size must be positive numbers");
    }
    INGOT_TRY(expect_pages(inputs[INGOT_KV_VALUES], "values",
                           INGOT_SHAPE(dims[0], dims[1], SLOTS, dims[2]), 3));
    INGOT_TRY(
        ingot_expect(inputs[INGOT_KV_POSITIONS], "positions", INGOT_TYPE_I32, INGOT_SHAPE(any)));
    ingot_dim tokens = ingot_last_dim(inputs[INGOT_KV_POSITIONS]);
    INGOT_TRY(
        ingot_expect(inputs[INGOT_KV_SEQUENCES], "sequences", INGOT_TYPE_I32, INGOT_SHAPE(tokens)));
    INGOT_TRY(ingot_expect(inputs[INGOT_KV_PAGE_TABLE], "page table", INGOT_TYPE_I32,
                           INGOT_SHAPE(any, any)));
    *entries = INGOT_SHAPE(tokens, dims[1], dims[2]);
    return INGOT_OK;
}

/* One head's key or value at one position. */
typedef struct cached_head {
    void *page;
    ingot_type type;
    bool is_key;
    size_t size;
    size_t slot;
} cached_head;

typedef struct cache_entry {
    cached_head key;
    cached_head value;
} cache_entry;

static float saturate(float value, float limit) {
    return fabsf(value) > limit ? copysignf(limit, value) : value;
}

static double load_element(const cached_head *head, size_t element) {
    const uint16_t *halves = head->page;
    size_t index = ingot_page_index(head->is_key, head->size, head->slot, element);
    if (head->type == INGOT_TYPE_F16) {
        return ingot_f16_to_f32(halves[index]);
    }
    double scale =
        ingot_f16_to_f32(halves[ingot_page_scale_index(head->size, head->slot, element)]);
    return ((const int8_t *)head->page)[index] * scale;
}

static void store_head(const cached_head *head, const float *elements) {
    uint16_t *halves = head->page;
    for (size_t i = 0; i < head->size; i++) {
        size_t index = ingot_page_index(head->is_key, head->size, head->slot, i);
        if (head->type == INGOT_TYPE_F16) {
            halves[index] = ingot_f32_to_f16(saturate(elements[i], INGOT_F16_MAX));
            continue;
        }
        const float limit = 127 * INGOT_F16_MAX;
        float peak =
            saturate(ingot_peak(elements + i - i % INGOT_Q8_0_BLOCK, INGOT_Q8_0_BLOCK), limit);
        halves[ingot_page_scale_index(head->size, head->slot, i)] = ingot_f32_to_f16(peak / 127);
        ((int8_t *)head->page)[index] = (int8_t)ingot_int8_code(saturate(elements[i], limit), peak);
    }
}

static cached_head head_in(const ingot_value *inputs, size_t half, size_t part, size_t slot) {
    size_t size = inputs[INGOT_KV_KEYS].shape[2];
    uint8_t *page = (uint8_t *)inputs[half].data + part * ingot_page_bytes(inputs[half].type, size);
    return (cached_head){page, inputs[half].type, half == INGOT_KV_KEYS, size, slot};
}

static ingot_status find_entry(const ingot_value *inputs, size_t token, int32_t position,
                               size_t head, cache_entry *entry) {
    const ingot_value *keys = &inputs[INGOT_KV_KEYS];
    const ingot_value *table = &inputs[INGOT_KV_PAGE_TABLE];
    size_t sequence = (size_t)((const int32_t *)inputs[INGOT_KV_SEQUENCES].data)[token];
    size_t column = (size_t)position / SLOTS;
    if (sequence >= table->shape[0] || column >= table->shape[1]) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a %s lies outside the page table",
                          sequence >= table->shape[0] ? "sequence" : "position");
    }
    size_t page = (size_t)((const int32_t *)table->data)[sequence * table->shape[1] + column];
    if (page >= keys->shape[0]) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a page lies outside the cache");
    }
    size_t part = page * keys->shape[1] + head;
    entry->key = head_in(inputs, INGOT_KV_KEYS, part, (size_t)position % SLOTS);
    entry->value = head_in(inputs, INGOT_KV_VALUES, part, (size_t)position % SLOTS);
    return INGOT_OK;
}

static ingot_status infer_write(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    (void)outputs;
    ingot_shape entries;
    INGOT_TRY(check_cache(node, &entries));
    if (node->inputs[INGOT_KV_KEYS] == node->inputs[INGOT_KV_VALUES]) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the keys and the values are one state");
    }
    INGOT_TRY(ingot_expect(node->inputs[INGOT_KV_NEW_KEYS], "new keys", INGOT_TYPE_F32, entries));
    return ingot_expect(node->inputs[INGOT_KV_NEW_VALUES], "new values", INGOT_TYPE_F32, entries);
}

static ingot_status evaluate_write(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    (void)node;
    (void)outputs;
    const int32_t *positions = inputs[INGOT_KV_POSITIONS].data;
    const size_t *shape = inputs[INGOT_KV_NEW_KEYS].shape;
    const float *key = inputs[INGOT_KV_NEW_KEYS].data;
    const float *value = inputs[INGOT_KV_NEW_VALUES].data;
    for (size_t token = 0; token < shape[0]; token++) {
        for (size_t head = 0; head < shape[1]; head++) {
            cache_entry entry;
            INGOT_TRY(find_entry(inputs, token, positions[token], head, &entry));
            size_t start = (token * shape[1] + head) * shape[2];
            store_head(&entry.key, key + start);
            store_head(&entry.value, value + start);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_cache_write = {
    "cache_write", 7, 2, .states = 2, .infer = infer_write, .evaluate = evaluate_write};

ingot_kv_pages ingot_cache_write(ingot_kv_pages cache, ingot_tensor *keys, ingot_tensor *values) {
    ingot_tensor *inputs[] = {cache.keys,       cache.values, cache.positions, cache.sequences,
                              cache.page_table, keys,         values};
    cache.keys = ingot_op_apply(&ingot_op_cache_write, inputs, NULL);
    cache.values = cache.keys && cache.values ? cache.values->state->latest : NULL;
    return cache;
}

static ingot_status infer_attention(ingot_graph *graph, const ingot_node *node,
                                    ingot_tensor *outputs) {
    if (node->input_count != INGOT_KV_SINKS && node->input_count != INGOT_KV_SINKS + 1) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %d or %d inputs, found %zu", INGOT_KV_SINKS,
                          INGOT_KV_SINKS + 1, node->input_count);
    }
    const ingot_tensor *queries = node->inputs[INGOT_KV_QUERIES];
    double scale = node->attributes[INGOT_ATTENTION_SCALE].value.real;
    if (!isfinite(scale)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the scale is %g", scale);
    }
    if (ingot_integer_attribute(node, INGOT_ATTENTION_WINDOW) < 0 ||
        ingot_integer_attribute(node, INGOT_ATTENTION_WINDOW) > INT32_MAX) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the window must be 0 to 2^31 - 1");
    }
    ingot_shape entries;
    INGOT_TRY(check_cache(node, &entries));
    INGOT_TRY(ingot_expect(queries, "queries", INGOT_TYPE_F32,
                           INGOT_SHAPE(entries.dims[0], INGOT_ANY_DIM, entries.dims[2])));
    ingot_dim heads = queries->shape.dims[1];
    if (!ingot_dim_is_number(heads) || heads == 0 || heads % entries.dims[1] != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s heads are no multiple of %zu KV heads",
                          ingot_dim_format(&graph->dims, heads).text, (size_t)entries.dims[1]);
    }
    if (node->input_count > INGOT_KV_SINKS) {
        INGOT_TRY(ingot_expect(node->inputs[INGOT_KV_SINKS], "sinks", INGOT_TYPE_F32,
                               INGOT_SHAPE(heads)));
    }
    outputs[0].shape = INGOT_SHAPE(entries.dims[0], 0);
    return ingot_dims_mul(&graph->dims, heads, entries.dims[2], &outputs[0].shape.dims[1]);
}

static double score(const float *query, const cache_entry *entry, size_t size, double scale) {
    double sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum += query[i] * load_element(&entry->key, i);
    }
    return sum * scale;
}

static ingot_status attend(const ingot_node *node, const ingot_value *inputs, size_t token,
                           size_t head, float *results) {
    double scale = node->attributes[INGOT_ATTENTION_SCALE].value.real;
    int64_t window = ingot_integer_attribute(node, INGOT_ATTENTION_WINDOW);
    const size_t *shape = inputs[INGOT_KV_QUERIES].shape;
    size_t size = shape[2];
    size_t kv_head = head / (shape[1] / inputs[INGOT_KV_KEYS].shape[1]);
    const float *query =
        (const float *)inputs[INGOT_KV_QUERIES].data + (token * shape[1] + head) * size;
    int32_t last = ((const int32_t *)inputs[INGOT_KV_POSITIONS].data)[token];
    cache_entry entry;
    INGOT_TRY(find_entry(inputs, token, last, kv_head, &entry));

    int64_t first = window == 0 || window > last ? 0 : last - window + 1;
    bool has_sinks = node->input_count > INGOT_KV_SINKS;
    double sink = has_sinks ? ((const float *)inputs[INGOT_KV_SINKS].data)[head] : -INFINITY;
    double peak = sink;
    for (int32_t position = last; position >= first; position--) {
        INGOT_TRY(find_entry(inputs, token, position, kv_head, &entry));
        peak = fmax(peak, score(query, &entry, size, scale));
    }
    double total = exp(sink - peak);
    for (size_t i = 0; i < size; i++) {
        results[i] = 0;
    }
    for (int32_t position = last; position >= first; position--) {
        INGOT_TRY(find_entry(inputs, token, position, kv_head, &entry));
        double weight = exp(score(query, &entry, size, scale) - peak);
        total += weight;
        for (size_t i = 0; i < size; i++) {
            results[i] += (float)(weight * load_element(&entry.value, i));
        }
    }
    for (size_t i = 0; i < size; i++) {
        results[i] /= (float)total;
    }
    return INGOT_OK;
}

static ingot_status evaluate_attention(const ingot_node *node, const ingot_value *inputs,
                                       const ingot_value *outputs) {
    const size_t *shape = inputs[INGOT_KV_QUERIES].shape;
    for (size_t row = 0; row < shape[0] * shape[1]; row++) {
        INGOT_TRY(attend(node, inputs, row / shape[1], row % shape[1],
                         (float *)outputs[0].data + row * shape[2]));
    }
    return INGOT_OK;
}

/* The heads that share a KV head are computed together. */
static size_t attention_stretch(const ingot_node *node) {
    return (size_t)(ingot_last_dim(node->outputs[0]) / node->inputs[INGOT_KV_KEYS]->shape.dims[1]);
}

const ingot_op ingot_op_attention = {
    .name = "attention",
    .inputs = INGOT_ANY_COUNT,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(REAL, "scale"), INGOT_ATTRIBUTE(INTEGER, "window")},
    .optional_attributes = 1,
    .infer = infer_attention,
    .evaluate = evaluate_attention,
    .output_stretch = attention_stretch,
};

ingot_tensor *ingot_attention_with_sinks(ingot_kv_pages cache, ingot_tensor *queries,
                                         ingot_tensor *sinks, double scale, int64_t window) {
    ingot_tensor *inputs[] = {
        cache.keys, cache.values, cache.positions, cache.sequences, cache.page_table,
        queries,    sinks};
    const size_t count = INGOT_COUNT(inputs) - (sinks == NULL);
    const ingot_attribute attributes[] = {{.value.real = scale}, {.value.integer = window}};
    ingot_tensor *output;
    ingot_op_emit(ingot_graph_of(inputs, count), &ingot_op_attention, inputs, count, attributes,
                  &output, 1);
    return output;
}

ingot_tensor *ingot_windowed_attention(ingot_kv_pages cache, ingot_tensor *queries, double scale,
                                       int64_t window) {
    return ingot_attention_with_sinks(cache, queries, NULL, scale, window);
}

ingot_tensor *ingot_attention(ingot_kv_pages cache, ingot_tensor *queries, double scale) {
    return ingot_windowed_attention(cache, queries, scale, 0);
}
