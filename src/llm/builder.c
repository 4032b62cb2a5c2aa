#include "llm/builder.h"

#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "graph/graph.h"
#include "ingot/tensor_ops.h"
#include "llm/scales.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static ingot_weight_name name_of(const ingot_llm_builder *b, const char *name, const char *suffix) {
    ingot_weight_name full;
    snprintf(full.text, sizeof full.text, "%s%s%s", b->prefix, name, suffix);
    return full;
}

static const ingot_stored_tensor *find(const ingot_llm_builder *b, const char *name) {
    return ingot_tensor_table_find(&b->checkpoint->tensors, name);
}

static void mark_used(ingot_llm_builder *b, const ingot_stored_tensor *tensor) {
    if (tensor) {
        b->used[tensor - b->checkpoint->tensors.items] = true;
    }
}

void ingot_llm_enter_layer(ingot_llm_builder *b, int64_t layer) {
    int length = snprintf(b->prefix, sizeof b->prefix - 1, "blk.%" PRId64, layer);
    ingot_graph_set_scope(b->graph, b->prefix);
    memcpy(b->prefix + length, ".", 2);
    b->window = ingot_layer_window(b->hyper, layer);
}

void ingot_llm_leave_layers(ingot_llm_builder *b) {
    b->prefix[0] = '\0';
    ingot_graph_set_scope(b->graph, NULL);
}

bool ingot_llm_has_weight(const ingot_llm_builder *b, const char *name) {
    return find(b, name_of(b, name, ".weight").text) != NULL;
}

static ingot_status take(ingot_llm_builder *b, const char *name, ingot_shape shape,
                         const ingot_stored_tensor **taken) {
    const ingot_stored_tensor *tensor = find(b, name);
    if (!tensor) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s' is missing",
                          ingot_checkpoint_stored_name(b->checkpoint, name).text);
    }
    INGOT_TRY(ingot_stored_tensor_require_supported(tensor));
    ingot_shape found = {.rank = tensor->rank};
    for (size_t i = 0; i < tensor->rank; i++) {
        found.dims[i] = (ingot_dim)tensor->shape[i];
    }
    if (memcmp(&found, &shape, sizeof shape) != 0 || !ingot_type_is_real(tensor->type)) {
        return ingot_fail(INGOT_BAD_FILE,
                          "tensor '%s': expected real numbers of the shape %s, found %s %s",
                          ingot_checkpoint_stored_name(b->checkpoint, name).text,
                          ingot_shape_format(&b->graph->dims, &shape).text, tensor->type_name,
                          ingot_shape_format(&b->graph->dims, &found).text);
    }
    mark_used(b, tensor);
    *taken = tensor;
    return INGOT_OK;
}

/* `values` has room for a scale for each of the weight's matrices. */
static ingot_encoding encoding_of(const ingot_weight_scales *scales, size_t matrices,
                                  float *values) {
    bool is_scaled = false;
    for (size_t i = 0; i < matrices; i++) {
        values[i] = ingot_weight_scale(scales, i);
        is_scaled |= values[i] != 1;
    }
    if (!is_scaled) {
        return (ingot_encoding){.granularity = INGOT_UNSCALED};
    }
    return (ingot_encoding){.granularity = matrices > 1 ? INGOT_PER_AXIS : INGOT_PER_TENSOR,
                            .scales = values};
}

/* `part` is of the first axis. */
static ingot_status add_constant(ingot_llm_builder *b, const char *name, ingot_shape shape,
                                 ingot_llm_part part, ingot_tensor **tensor) {
    const ingot_stored_tensor *stored = NULL;
    ingot_weight_scales scales;
    INGOT_TRY(take(b, name, shape, &stored));
    INGOT_TRY(ingot_weight_scales_find(&b->checkpoint->tensors, stored, &scales));
    mark_used(b, scales.weight);
    mark_used(b, scales.input);

    bool is_whole = part.count == part.total;
    if (!is_whole && shape.rank == 1 && ingot_type_is_blocked(stored->type)) {
        return ingot_fail(INGOT_UNSUPPORTED, "tensor '%s': expected floats, found %s", name,
                          stored->type_name);
    }
    size_t row_bytes = is_whole ? 0 : stored->bytes / (size_t)part.total;
    ingot_weight_name part_name;
    snprintf(part_name.text, sizeof part_name.text, "%.100s" INGOT_PART_SIGN "%" PRId64, name,
             part.first);
    shape.dims[0] = part.count;

    size_t matrices = ingot_stored_matrix_count(stored);
    float *scale_values = ingot_alloc(matrices, sizeof *scale_values);
    if (!scale_values) {
        return ingot_fail_memory();
    }
    ingot_constant_desc desc = {
        .struct_size = sizeof desc,
        .name = is_whole ? name : part_name.text,
        .type = stored->type,
        .shape = shape,
        .data = (const uint8_t *)stored->data + (size_t)part.first * row_bytes,
        .bytes = is_whole ? stored->bytes : (size_t)part.count * row_bytes,
        .storage = stored->is_copy ? INGOT_BORROW_DATA : INGOT_MAPPED_DATA,
        .encoding = encoding_of(&scales, matrices, scale_values),
        .input_scale = ingot_input_scale(&scales),
    };
    *tensor = ingot_graph_constant(b->graph, &desc);
    ingot_free(scale_values);
    return INGOT_OK;
}

static ingot_tensor *constant_part(ingot_llm_builder *b, const char *name, const char *suffix,
                                   ingot_shape shape, ingot_llm_part part) {
    ingot_tensor *tensor = NULL;
    ingot_graph_record(b->graph,
                       add_constant(b, name_of(b, name, suffix).text, shape, part, &tensor));
    return tensor;
}

static ingot_llm_part all_of(int64_t count) {
    return (ingot_llm_part){0, count, count};
}

ingot_tensor *ingot_llm_weight(ingot_llm_builder *b, const char *name, ingot_shape shape) {
    return constant_part(b, name, ".weight", shape, all_of(shape.dims[0]));
}

ingot_tensor *ingot_llm_norm(ingot_llm_builder *b, ingot_tensor *x, const char *name) {
    if (!x) {
        return NULL;
    }
    ingot_shape shape = INGOT_SHAPE(ingot_last_dim(x));
    ingot_tensor *weight = ingot_llm_weight(b, name, shape);
    if (!b->checkpoint->architecture->learns_positions) {
        return ingot_rms_norm(x, weight, b->hyper->norm_epsilon);
    }
    ingot_tensor *bias = constant_part(b, name, ".bias", shape, all_of(shape.dims[0]));
    return ingot_layer_norm(x, weight, bias, b->hyper->norm_epsilon);
}

ingot_tensor *ingot_llm_project_part(ingot_llm_builder *b, ingot_tensor *x, const char *name,
                                     ingot_llm_part part) {
    if (!x) {
        return NULL;
    }
    ingot_tensor *y = ingot_linear(
        x, constant_part(b, name, ".weight", INGOT_SHAPE(part.total, ingot_last_dim(x)), part));
    return find(b, name_of(b, name, ".bias").text)
               ? ingot_add(y, constant_part(b, name, ".bias", INGOT_SHAPE(part.total), part))
               : y;
}

ingot_tensor *ingot_llm_project(ingot_llm_builder *b, ingot_tensor *x, const char *name,
                                int64_t outputs) {
    return ingot_llm_project_part(b, x, name, all_of(outputs));
}

ingot_tensor *ingot_llm_heads(ingot_llm_builder *b, ingot_tensor *x, const char *name,
                              int64_t heads) {
    ingot_tensor *flat = ingot_llm_project(b, x, name, heads * b->hyper->head_size);
    return ingot_reshape(flat,
                         INGOT_SHAPE(ingot_tensor_shape(x).dims[0], heads, b->hyper->head_size));
}

ingot_tensor *ingot_llm_experts(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *choices,
                                const char *name, int64_t outputs) {
    if (!x) {
        return NULL;
    }
    ingot_shape shape = INGOT_SHAPE(b->hyper->experts, outputs, ingot_last_dim(x));
    return ingot_expert_linear(x, ingot_llm_weight(b, name, shape), choices);
}

static ingot_status compute_frequencies(ingot_llm_builder *b, const ingot_rope_settings *rope,
                                        float *frequencies, size_t pairs) {
    const ingot_stored_tensor *divisors = NULL;
    if (find(b, INGOT_ROPE_DIVISORS)) {
        INGOT_TRY(take(b, INGOT_ROPE_DIVISORS, INGOT_SHAPE((ingot_dim)pairs), &divisors));
        ingot_decode(divisors->type, divisors->data, 0, pairs, frequencies);
    }
    for (size_t i = 0; i < pairs; i++) {
        frequencies[i] =
            (float)(ingot_rope_frequency(rope, i, pairs) / (divisors ? frequencies[i] : 1));
        if (!isfinite(frequencies[i])) {
            return ingot_fail(INGOT_BAD_FILE, "RoPE's frequency %zu comes to %g", i,
                              frequencies[i]);
        }
    }
    return INGOT_OK;
}

static ingot_tensor *add_floats(ingot_llm_builder *b, const char *name, const char *suffix,
                                const float *values, size_t count) {
    ingot_weight_name full = name_of(b, name, suffix);
    ingot_constant_desc desc = {
        .struct_size = sizeof desc,
        .name = full.text,
        .shape = INGOT_SHAPE((ingot_dim)count),
        .data = values,
        .bytes = count * sizeof *values,
    };
    return ingot_graph_constant(b->graph, &desc);
}

ingot_tensor *ingot_llm_scale(ingot_llm_builder *b, ingot_tensor *x, const char *name,
                              double factor) {
    return factor == 1 ? x : ingot_mul(x, add_floats(b, name, "", &(float){(float)factor}, 1));
}

ingot_tensor *ingot_llm_rotary_angles(ingot_llm_builder *b, const ingot_rope_settings *rope,
                                      const char *name) {
    size_t pairs = (size_t)b->hyper->rotary_size / 2;
    float *frequencies = ingot_alloc(pairs, sizeof *frequencies);
    ingot_graph_record(b->graph, frequencies ? compute_frequencies(b, rope, frequencies, pairs)
                                             : ingot_fail_memory());
    ingot_tensor *table = add_floats(b, name, "_frequencies", frequencies, pairs);
    ingot_free(frequencies);
    ingot_tensor *angles = ingot_rotary_angles(b->ports.positions, table);
    return ingot_llm_scale(b, angles, name, ingot_rope_magnitude(rope));
}

static ingot_tensor *add_cache(ingot_llm_builder *b, const char *name, ingot_type type,
                               ingot_shape shape) {
    ingot_llm_ports *ports = &b->ports;
    ingot_graph_record(b->graph,
                       INGOT_GROW(ports->caches, ports->cache_capacity, ports->cache_count + 1));
    ingot_tensor *state = ingot_graph_state(b->graph, name_of(b, name, "").text, type, shape);
    if (state) {
        ports->caches[ports->cache_count++] = state;
    }
    return state;
}

ingot_kv_pages ingot_llm_cache(ingot_llm_builder *b) {
    int64_t heads = b->hyper->kv_heads;
    int64_t size = b->hyper->head_size;
    ingot_kv_pages cache = {.positions = b->ports.positions,
                            .sequences = b->ports.sequences,
                            .page_table = b->ports.page_table};
    cache.keys = add_cache(b, "keys", b->options->key_type,
                           INGOT_SHAPE(b->pages, heads, size, INGOT_PAGE_TOKENS));
    cache.values = add_cache(b, "values", b->options->value_type,
                             INGOT_SHAPE(b->pages, heads, INGOT_PAGE_TOKENS, size));
    return cache;
}

static void declare_inputs(ingot_llm_builder *b) {
    int64_t chunk = b->options->chunk;
    ingot_graph *graph = b->graph;
    ingot_dim tokens = ingot_graph_symbol(graph, "tokens", chunk);
    ingot_dim logit_rows = ingot_graph_symbol(graph, "logit_rows", chunk);
    ingot_dim sequences = ingot_graph_symbol(graph, "sequences", 0);
    ingot_dim table_width = ingot_graph_symbol(graph, "table_width", 0);
    b->pages = ingot_graph_symbol(graph, "pages", 0);

    const ingot_type type = INGOT_TYPE_I32;
    b->ports.tokens = ingot_graph_input(graph, "tokens", type, INGOT_SHAPE(tokens));
    b->ports.positions = ingot_graph_input(graph, "positions", type, INGOT_SHAPE(tokens));
    b->ports.sequences = ingot_graph_input(graph, "sequences", type, INGOT_SHAPE(tokens));
    b->ports.page_table =
        ingot_graph_input(graph, "page_table", type, INGOT_SHAPE(sequences, table_width));
    b->ports.logit_rows = ingot_graph_input(graph, "logit_rows", type, INGOT_SHAPE(logit_rows));
}

static ingot_status check_cache_type(const ingot_llm_builder *b, ingot_type type) {
    size_t block = ingot_type_lookup(type)->block_elements;
    if ((size_t)b->hyper->head_size % block != 0) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "a %s cache needs a head size that is a multiple of %zu, found %" PRId64,
                          ingot_type_name(type), block, b->hyper->head_size);
    }
    return INGOT_OK;
}

static ingot_status build(ingot_llm_builder *b) {
    const ingot_checkpoint *checkpoint = b->checkpoint;
    INGOT_TRY(check_cache_type(b, b->options->key_type));
    INGOT_TRY(check_cache_type(b, b->options->value_type));
    declare_inputs(b);
    b->ports.logits = ingot_graph_output(checkpoint->architecture->build(b), "logits");
    INGOT_TRY(ingot_graph_status(b->graph));

    /* Running without a tensor that the model was trained with would be silently wrong. */
    for (size_t i = 0; i < checkpoint->tensors.count; i++) {
        if (!b->used[i]) {
            const char *name = checkpoint->tensors.items[i].name;
            return ingot_fail(INGOT_UNSUPPORTED, "tensor '%s' is no part of the architecture '%s'",
                              ingot_checkpoint_stored_name(checkpoint, name).text,
                              checkpoint->architecture->name);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_llm_build(const ingot_checkpoint *checkpoint, ingot_graph *graph,
                             const ingot_llm_options *options, ingot_llm_ports *ports) {
    ingot_llm_builder builder = {
        .graph = graph, .checkpoint = checkpoint, .hyper = &checkpoint->hyper, .options = options};
    builder.used = ingot_alloc(checkpoint->tensors.count, sizeof *builder.used);
    ingot_status status = builder.used ? build(&builder) : ingot_fail_memory();
    ingot_free(builder.used);
    *ports = builder.ports;
    return status == INGOT_OK ? INGOT_OK : ingot_fail_within(status, "%s", checkpoint->path);
}
