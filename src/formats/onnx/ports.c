/* The model's inputs, with the shapes and bounds that the caller has set. */
#include "formats/onnx/import.h"
#include "formats/onnx/importer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct setting {
    const char *name;
    ingot_shape sizes;
    bool is_bound;
    bool is_used;
} setting;

typedef struct ports {
    onnx_scope *scope;
    const ingot_config *configs;
    setting *settings;
    size_t setting_count;
    ingot_string_map symbols; /* by name: indices into `sizes` */
    ingot_dim *sizes;
} ports;

/* NAME=1x3x224x224. The name may hold '=' itself. */
static ingot_status parse_setting(ingot_arena *arena, const char *text, setting *parsed) {
    const char *next = text ? strrchr(text, '=') : NULL;
    parsed->name = next ? ingot_arena_text(arena, text, (size_t)(next - text)) : NULL;
    while (parsed->name && *next && parsed->sizes.rank < INGOT_MAX_RANK && strchr("=x,", *next) &&
           next[1] >= '0' && next[1] <= '9') {
        char *end;
        parsed->sizes.dims[parsed->sizes.rank++] = ingot_dim_saturate(strtoll(next + 1, &end, 10));
        next = end;
    }
    if (!parsed->name || *next ||
        (parsed->is_bound && (parsed->sizes.rank != 1 || parsed->sizes.dims[0] == 0))) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %s, found '%s'",
                          parsed->is_bound ? "a bound such as batch=8"
                                           : "a shape such as input=1x3x224x224",
                          text ? text : "");
    }
    return INGOT_OK;
}

static ingot_status parse_settings(ports *self, const ingot_config *configs) {
    ingot_arena *arena = &self->scope->importer->arena;
    size_t count = 0;
    while (configs && configs[count].key != 0) {
        count++;
    }
    self->settings = ingot_arena_alloc(arena, count, sizeof *self->settings);
    for (size_t i = 0; self->settings && i < count; i++) {
        if (configs[i].key == INGOT_LOAD_SHAPE || configs[i].key == INGOT_LOAD_BOUND) {
            setting *parsed = &self->settings[self->setting_count++];
            parsed->is_bound = configs[i].key == INGOT_LOAD_BOUND;
            INGOT_TRY(parse_setting(arena, configs[i].value.text, parsed));
        }
    }
    return self->settings ? INGOT_OK : ingot_fail_memory();
}

/* The last one counts. */
static const ingot_shape *find_setting(ports *self, const char *name, bool is_bound) {
    const ingot_shape *found = NULL;
    for (setting *each = self->settings; each < self->settings + self->setting_count; each++) {
        if (each->is_bound == is_bound && strcmp(each->name, name) == 0) {
            each->is_used = true;
            found = &each->sizes;
        }
    }
    return found;
}

static ingot_status name_size(ports *self, const char *name, ingot_dim size) {
    self->sizes[self->symbols.count] = size;
    return ingot_string_map_put(&self->symbols, ingot_string_of(name),
                                (uint32_t)self->symbols.count);
}

/* A symbol that one input's shape fixes is fixed in the other inputs too. */
static ingot_status fix_symbols(ports *self, const onnx_port *port, const ingot_shape *shape) {
    if (port->has_shape && port->rank != shape->rank) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "its rank is %zu, and the shape given has %zu",
                          port->rank, shape->rank);
    }
    for (size_t axis = 0; axis < port->rank; axis++) {
        const onnx_dim *dim = &port->dims[axis];
        if (dim->value >= 0 && dim->value != shape->dims[axis]) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "the model fixes axis %zu at %lld, and the shape given has %lld",
                              axis, (long long)dim->value, (long long)shape->dims[axis]);
        }
        if (dim->symbol[0] &&
            !ingot_string_map_get(&self->symbols, ingot_string_of(dim->symbol), NULL)) {
            INGOT_TRY(name_size(self, dim->symbol, shape->dims[axis]));
        }
    }
    return INGOT_OK;
}

static bool has_name(const onnx_dim *dim) {
    return dim->symbol[0] && strcmp(dim->symbol, "?") != 0;
}

static ingot_status find_size(ports *self, const onnx_port *port, size_t axis, ingot_dim *size) {
    const onnx_dim *dim = &port->dims[axis];
    if (dim->value >= 0) {
        *size = ingot_dim_is_number(dim->value) ? dim->value : INGOT_DIM_LIMIT;
        return INGOT_OK;
    }
    const char *name = has_name(dim) ? dim->symbol
                                     : ingot_arena_format(&self->scope->importer->arena, "%s[%zu]",
                                                          port->name, axis);
    if (!name) {
        return ingot_fail_memory();
    }
    const ingot_shape *fixed = find_setting(self, name, false);
    const ingot_shape *bound = find_setting(self, name, true);
    uint32_t index;
    if (ingot_string_map_get(&self->symbols, ingot_string_of(name), &index)) {
        *size = self->sizes[index];
        return INGOT_OK;
    }
    if (fixed && fixed->rank != 1) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the symbol '%s' takes one number", name);
    }
    *size = fixed ? fixed->dims[0]
                  : ingot_graph_symbol(self->scope->graph, name, bound ? bound->dims[0] : 0);
    return name_size(self, name, *size);
}

/* The two names of INPUT=OUTPUT. They are empty for another key, or without the sign. */
static void split_state(const ingot_config *config, ingot_string names[2]) {
    const char *text = config->key == INGOT_LOAD_STATE ? config->value.text : NULL;
    const char *sign = text ? strchr(text, '=') : NULL;
    names[0] = (ingot_string){sign ? text : "", sign ? (size_t)(sign - text) : 0};
    names[1] = ingot_string_of(sign ? sign + 1 : "");
}

static size_t count_states(const ingot_config *configs, ingot_string input) {
    size_t count = 0;
    for (ingot_string names[2]; configs && configs->key != 0; configs++) {
        split_state(configs, names);
        count += input.size > 0 && ingot_string_equal(names[0], input);
    }
    return count;
}

static bool has_port(const onnx_port *list, size_t count, ingot_string name) {
    while (count > 0 && !ingot_string_is(name, list[count - 1].name)) {
        count--;
    }
    return count > 0;
}

static ingot_status check_states(const ports *self, const onnx_graph *graph) {
    for (const ingot_config *config = self->configs; config && config->key != 0; config++) {
        ingot_string names[2];
        split_state(config, names);
        if (config->key == INGOT_LOAD_STATE &&
            (count_states(self->configs, names[0]) != 1 ||
             !has_port(graph->inputs, graph->input_count, names[0]) ||
             !has_port(graph->outputs, graph->output_count, names[1]))) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "expected a state as INPUT=OUTPUT, with two of the model's names and "
                              "each input once; found '%s'",
                              config->value.text ? config->value.text : "");
        }
    }
    return INGOT_OK;
}

/* Reshaping gives a value with symbols the state's sizes, and checks them when they are known. */
static void assign_state(ingot_tensor *state, ingot_tensor *value) {
    ingot_graph *graph = state->graph;
    if (value && ingot_tensor_count(value, &(size_t){0}) &&
        !ingot_shape_equal(&value->shape, &state->shape)) {
        ingot_graph_record(
            graph, ingot_fail(INGOT_BAD_ARGUMENT, "the state '%s' is %s, and its next value %s",
                              state->name, ingot_shape_format(&graph->dims, &state->shape).text,
                              ingot_shape_format(&graph->dims, &value->shape).text));
    }
    ingot_assign(state, ingot_reshape(value, state->shape));
}

bool onnx_assign_states(ingot_graph *graph, const ingot_config *configs, const char *output,
                        ingot_tensor *value) {
    bool is_state = false;
    for (ingot_string names[2]; configs && configs->key != 0; configs++) {
        split_state(configs, names);
        uint32_t id;
        if (names[0].size > 0 && ingot_string_is(names[1], output) &&
            ingot_string_map_get(&graph->bound_by_name, names[0], &id)) {
            graph->node_name = graph->tensors[id]->name;
            assign_state(graph->tensors[id], value);
            is_state = true;
        }
    }
    return is_state;
}

static ingot_status declare_state(ports *self, const onnx_port *port, ingot_type type,
                                  ingot_shape shape) {
    ingot_graph *graph = self->scope->graph;
    size_t count;
    if (type != INGOT_TYPE_F32 || !ingot_tensor_count(&(ingot_tensor){.shape = shape}, &count)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "a state is float32 of a fixed shape, and this is %s %s",
                          ingot_type_name(type), ingot_shape_format(&graph->dims, &shape).text);
    }
    ingot_tensor *state = ingot_graph_state(graph, port->name, type, shape);
    INGOT_TRY(ingot_graph_status(graph));
    return onnx_define(self->scope, port->name, (onnx_value){.tensor = state});
}

static ingot_status declare(ports *self, const onnx_port *port) {
    const ingot_shape *fixed = find_setting(self, port->name, false);
    ingot_shape shape = fixed ? *fixed : (ingot_shape){.rank = port->rank};
    ingot_type type;
    if (!onnx_type_of(port->type, &type)) {
        return ingot_fail(INGOT_BAD_FILE, "it has no type");
    }
    if (!fixed && !port->has_shape) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the model does not say its rank, so give its shape");
    }
    if (shape.rank > INGOT_MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "rank %zu exceeds %d", shape.rank, INGOT_MAX_RANK);
    }
    for (size_t axis = 0; !fixed && axis < shape.rank; axis++) {
        INGOT_TRY(find_size(self, port, axis, &shape.dims[axis]));
    }
    if (count_states(self->configs, ingot_string_of(port->name)) > 0) {
        return declare_state(self, port, type, shape);
    }
    onnx_value value = {.tensor = ingot_graph_input(self->scope->graph, port->name, type, shape)};
    if (type == INGOT_TYPE_F16 || type == INGOT_TYPE_BF16) {
        value = (onnx_value){ingot_cast(value.tensor, INGOT_TYPE_F32), .half = type};
    }
    INGOT_TRY(ingot_graph_status(self->scope->graph));
    return onnx_define(self->scope, port->name, value);
}

/* `weights` holds the initializers' names. Older models list those as inputs too. */
static ingot_status declare_all(ports *self, const onnx_graph *graph, ingot_string_map *weights) {
    for (size_t i = 0; i < graph->initializer_count; i++) {
        INGOT_TRY(ingot_string_map_put(weights, ingot_string_of(graph->initializers[i].name), 0));
    }
    for (size_t pass = 0; pass < 2; pass++) {
        for (const onnx_port *port = graph->inputs; port < graph->inputs + graph->input_count;
             port++) {
            if (!ingot_string_map_get(weights, ingot_string_of(port->name), NULL)) {
                const ingot_shape *fixed = find_setting(self, port->name, false);
                INGOT_TRY_WITHIN(pass == 1 ? declare(self, port)
                                 : fixed   ? fix_symbols(self, port, fixed)
                                           : INGOT_OK,
                                 "input '%s'", port->name);
            }
        }
    }
    for (const setting *each = self->settings; each < self->settings + self->setting_count;
         each++) {
        if (!each->is_used) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the model has no %s '%s'",
                              each->is_bound ? "free symbol" : "input or free symbol", each->name);
        }
    }
    return INGOT_OK;
}

ingot_status onnx_declare_inputs(onnx_scope *scope, const ingot_config *configs) {
    const onnx_graph *graph = scope->importer->model.graph;
    ports self = {scope, configs,
                  .sizes =
                      ingot_arena_alloc(&scope->importer->arena,
                                        graph->input_count * INGOT_MAX_RANK, sizeof(ingot_dim))};
    ingot_string_map weights = {0};
    INGOT_TRY(self.sizes ? parse_settings(&self, configs) : ingot_fail_memory());
    INGOT_TRY(check_states(&self, graph));
    ingot_status status = declare_all(&self, graph, &weights);
    ingot_string_map_free(&weights);
    ingot_string_map_free(&self.symbols);
    return status;
}

static bool names_size(const onnx_port *port, size_t axis, ingot_string name) {
    const onnx_dim *dim = &port->dims[axis];
    if (dim->value >= 0 || has_name(dim)) {
        return dim->value < 0 && ingot_string_is(name, dim->symbol);
    }
    char index[32];
    snprintf(index, sizeof index, "[%zu]", axis);
    return name.size == strlen(port->name) + strlen(index) &&
           ingot_string_starts_with(name, port->name) && ingot_string_ends_with(name, index);
}

bool onnx_takes_setting(const onnx_graph *graph, ingot_config config) {
    const char *sign = strrchr(config.value.text, '=');
    ingot_string name = {config.value.text, sign ? (size_t)(sign - config.value.text) : 0};
    bool found = false;
    for (const onnx_port *port = graph->inputs; port < graph->inputs + graph->input_count; port++) {
        found |= config.key == INGOT_LOAD_SHAPE && ingot_string_is(name, port->name);
        for (size_t axis = 0; axis < port->rank; axis++) {
            found |= names_size(port, axis, name);
        }
    }
    return found;
}
