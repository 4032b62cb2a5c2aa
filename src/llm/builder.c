#include "llm/builder.h"

#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "graph/graph.h"
#include "ingot/tensor_ops.h"
#include "llm/weight_constants.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ingot_weight_name name_of(const ingot_llm_builder *b, const char *name, const char *suffix) {
    ingot_weight_name full;
    snprintf(full.text, sizeof full.text, "%s%s%s", b->prefix, name, suffix);
    return full;
}

static const ingot_stored_tensor *find(const ingot_llm_builder *b, const char *name) {
    return ingot_tensor_table_find(&b->checkpoint->tensors, name);
}

void ingot_llm_enter_layer(ingot_llm_builder *b, int64_t layer) {
    int length = snprintf(b->prefix, sizeof b->prefix - 1, "blk.%" PRId64, layer);
    ingot_graph_set_scope(b->graph, b->prefix);
    memcpy(b->prefix + length, ".", 2);
    b->layer = layer;
    b->window = ingot_layer_window(b->hyper, layer);
}

void ingot_llm_leave_layers(ingot_llm_builder *b) {
    b->prefix[0] = '\0';
    ingot_graph_set_scope(b->graph, NULL);
}

bool ingot_llm_has_weight(const ingot_llm_builder *b, const char *name) {
    return find(b, name_of(b, name, ".weight").text) != NULL;
}

static ingot_tensor *constant_part(ingot_llm_builder *b, const char *name, const char *suffix,
                                   ingot_shape shape, ingot_llm_part part) {
    ingot_tensor *tensor = NULL;
    ingot_graph_record(
        b->graph, ingot_llm_add_constant(b, name_of(b, name, suffix).text, shape, part, &tensor));
    return tensor;
}

static ingot_llm_part all_of(int64_t count) {
    return (ingot_llm_part){0, count, count};
}

ingot_tensor *ingot_llm_weight(ingot_llm_builder *b, const char *name, ingot_shape shape) {
    return constant_part(b, name, ".weight", shape, all_of(shape.dims[0]));
}

ingot_tensor *ingot_llm_row(ingot_llm_builder *b, const char *name, int64_t width) {
    const ingot_stored_tensor *stored = find(b, name_of(b, name, ".weight").text);
    bool is_matrix = stored && stored->rank == 2;
    return ingot_llm_weight(b, name, is_matrix ? INGOT_SHAPE(1, width) : INGOT_SHAPE(width));
}

ingot_tensor *ingot_llm_tensor(ingot_llm_builder *b, const char *name, ingot_shape shape) {
    return constant_part(b, name, "", shape, all_of(shape.dims[0]));
}

ingot_tensor *ingot_llm_norm(ingot_llm_builder *b, ingot_tensor *x, const char *name) {
    if (!x) {
        return NULL;
    }
    ingot_shape shape = INGOT_SHAPE(ingot_last_dim(x));
    ingot_tensor *weight = ingot_llm_weight(b, name, shape);
    if (!b->checkpoint->architecture->has_layer_norm) {
        return ingot_rms_norm(x, weight, b->hyper->norm_epsilon);
    }
    ingot_tensor *bias = constant_part(b, name, ".bias", shape, all_of(shape.dims[0]));
    return ingot_layer_norm(x, weight, bias, b->hyper->norm_epsilon);
}

/* A bias that the layer before or after has is missing too, and not merely absent. */
static bool needs_bias(const ingot_llm_builder *b, const char *name) {
    const ingot_architecture *architecture = b->checkpoint->architecture;
    if (b->prefix[0] == '\0') {
        return find(b, name_of(b, name, ".bias").text) != NULL;
    }
    bool is_qkv =
        strcmp(name, "attn_q") == 0 || strcmp(name, "attn_k") == 0 || strcmp(name, "attn_v") == 0;
    bool needs = architecture->has_all_biases || (architecture->has_qkv_biases && is_qkv);
    for (int64_t layer = b->layer - 1; layer <= b->layer + 1; layer++) {
        ingot_weight_name bias;
        snprintf(bias.text, sizeof bias.text, "blk.%" PRId64 ".%s.bias", layer, name);
        needs |= layer < b->hyper->layers && find(b, bias.text) != NULL;
    }
    return needs;
}

ingot_tensor *ingot_llm_project_part(ingot_llm_builder *b, ingot_tensor *x, const char *name,
                                     ingot_llm_part part) {
    if (!x) {
        return NULL;
    }
    ingot_tensor *y = ingot_linear(
        x, constant_part(b, name, ".weight", INGOT_SHAPE(part.total, ingot_last_dim(x)), part));
    return needs_bias(b, name)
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
    ingot_tensor *y = ingot_expert_linear(x, ingot_llm_weight(b, name, shape), choices);
    if (!needs_bias(b, name)) {
        return y;
    }
    shape = INGOT_SHAPE(b->hyper->experts, outputs);
    ingot_tensor *biases = constant_part(b, name, ".bias", shape, all_of(shape.dims[0]));
    return ingot_add(y, ingot_take(biases, choices, 0));
}

static ingot_status compute_frequencies(ingot_llm_builder *b, const ingot_rope_settings *rope,
                                        const char *divisors_name, float *frequencies) {
    const size_t pairs = (size_t)b->hyper->rotary_size / 2;
    const ingot_stored_tensor *divisors = NULL;
    if (rope->scaling == INGOT_ROPE_LONG || find(b, divisors_name)) {
        INGOT_TRY(ingot_llm_take(b, divisors_name, INGOT_SHAPE((ingot_dim)pairs), &divisors));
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

ingot_tensor *ingot_llm_number(ingot_llm_builder *b, const char *name, double value) {
    return add_floats(b, name, "", &(float){(float)value}, 1);
}

ingot_tensor *ingot_llm_scale(ingot_llm_builder *b, ingot_tensor *x, const char *name,
                              double factor) {
    return factor == 1 ? x : ingot_mul(x, ingot_llm_number(b, name, factor));
}

/* LongRoPE has two sets of frequencies, and a session's context chooses between their angles. */
ingot_tensor *ingot_llm_rotary_angles(ingot_llm_builder *b, const ingot_rope_settings *rope,
                                      const char *name) {
    const bool has_two = rope->scaling == INGOT_ROPE_LONG;
    const char *const divisors[] = {has_two ? INGOT_ROPE_SHORT_DIVISORS : INGOT_ROPE_DIVISORS,
                                    INGOT_ROPE_LONG_DIVISORS};
    const size_t sets = has_two ? 2 : 1;
    const size_t pairs = (size_t)b->hyper->rotary_size / 2;
    float *frequencies = ingot_alloc(sets * pairs, sizeof *frequencies);
    for (size_t i = 0; i < sets; i++) {
        ingot_graph_record(b->graph, frequencies ? compute_frequencies(b, rope, divisors[i],
                                                                       frequencies + i * pairs)
                                                 : ingot_fail_memory());
    }
    ingot_tensor *table = add_floats(b, name, "_frequencies", frequencies, sets * pairs);
    ingot_free(frequencies);
    ingot_tensor *angles = ingot_rotary_angles(b->ports.positions, table);
    if (has_two) {
        ingot_dim tokens = ingot_tensor_shape(angles).dims[0];
        angles = ingot_reshape(angles, INGOT_SHAPE(tokens, 2, 2, (ingot_dim)pairs));
        b->ports.is_long = ingot_graph_input(b->graph, "is_long", INGOT_TYPE_I32, (ingot_shape){0});
        angles = ingot_take(angles, b->ports.is_long, 2);
    }
    return ingot_llm_scale(b, angles, name, ingot_rope_magnitude(rope));
}

static ingot_tensor *add_state(ingot_llm_builder *b, const char *name, ingot_type type,
                               ingot_shape shape) {
    return ingot_graph_state(b->graph, name_of(b, name, "").text, type, shape);
}

ingot_kv_pages ingot_llm_cache(ingot_llm_builder *b) {
    ingot_llm_ports *ports = &b->ports;
    const bool slides = b->window != 0;
    ingot_dim *pages = slides ? &b->window_pages : &b->pages;
    if (*pages == 0) {
        *pages = ingot_graph_symbol(b->graph, slides ? "window_pages" : "pages", 0);
    }
    if (slides && !ports->window_table) {
        ports->window_table = ingot_graph_input(b->graph, "window_table", INGOT_TYPE_I32,
                                                ingot_tensor_shape(ports->page_table));
    }
    const int64_t heads = b->hyper->kv_heads;
    const int64_t size = b->hyper->head_size;
    ingot_kv_pages cache = {.positions = ports->positions,
                            .sequences = ports->sequences,
                            .page_table = slides ? ports->window_table : ports->page_table};
    cache.keys = add_state(b, "keys", b->options->key_type,
                           INGOT_SHAPE(*pages, heads, size, INGOT_PAGE_TOKENS));
    cache.values = add_state(b, "values", b->options->value_type,
                             INGOT_SHAPE(*pages, heads, INGOT_PAGE_TOKENS, size));
    return cache;
}

ingot_recurrence ingot_llm_recurrence(ingot_llm_builder *b, const char *name, ingot_shape shape) {
    shape.dims[0] = ingot_tensor_shape(b->ports.page_table).dims[0];
    return (ingot_recurrence){add_state(b, name, INGOT_TYPE_F32, shape), b->ports.positions,
                              b->ports.sequences};
}

static void declare_inputs(ingot_llm_builder *b) {
    int64_t chunk = b->options->chunk;
    ingot_graph *graph = b->graph;
    ingot_dim tokens = ingot_graph_symbol(graph, "tokens", chunk);
    ingot_dim logit_rows = ingot_graph_symbol(graph, "logit_rows", chunk);
    ingot_dim sequences = ingot_graph_symbol(graph, "sequences", 0);
    ingot_dim table_width = ingot_graph_symbol(graph, "table_width", 0);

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

/* Some GGUF files end with layers that draft further tokens, which Ingot does not run. */
static bool is_for_drafts(const ingot_hyperparameters *hyper, const char *name) {
    if (!ingot_string_starts_with(ingot_string_of(name), "blk.")) {
        return false;
    }
    int64_t layer = strtoll(name + strlen("blk."), NULL, 10);
    return layer >= hyper->layers && layer - hyper->layers < hyper->draft_layers;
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
        const char *name = checkpoint->tensors.items[i].name;
        if (!b->used[i] && !is_for_drafts(b->hyper, name)) {
            return ingot_fail(INGOT_UNSUPPORTED, "tensor '%s' is no part of the architecture '%s'",
                              ingot_checkpoint_stored_name(checkpoint, name).text,
                              checkpoint->architecture->name);
        }
    }
    b->ports.short_context = (int64_t)fmin(b->hyper->rope.original_context, INGOT_MAX_MODEL_SIZE);
    return ingot_llm_find_ports(b->graph, &b->ports);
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
