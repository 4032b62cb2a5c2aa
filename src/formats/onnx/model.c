/* The numbers in the switches are those of the fields in onnx.proto. */
#include "formats/onnx/model.h"

#include "formats/protobuf.h"
#include "formats/sniff.h"
#include "graph/graph.h"

#include <string.h>

/* After a failure it reads no more fields, so only the outermost call checks. */
typedef struct parser {
    ingot_arena *arena;
    size_t depth;
    bool is_malformed;
    ingot_status status;
} parser;

static bool next(parser *self, ingot_string *message, ingot_proto_field *field) {
    return self->status == INGOT_OK && !self->is_malformed &&
           ingot_proto_next(message, field, &self->is_malformed);
}

#define FOR_FIELDS(message, field)                                                                 \
    for (ingot_proto_field field; next(self, &(message), &(field));) /* NOLINT */

static void *allocate(parser *self, size_t count, size_t size) {
    if (self->status == INGOT_OK &&
        self->arena->total_bytes + count * size > ONNX_MAX_DESCRIPTION_BYTES) {
        self->status = ingot_fail(INGOT_LIMIT, "its description exceeds %d MB",
                                  ONNX_MAX_DESCRIPTION_BYTES >> 20);
    }
    void *memory = self->status == INGOT_OK ? ingot_arena_alloc(self->arena, count, size) : NULL;
    if (!memory && self->status == INGOT_OK) {
        self->status = ingot_fail_memory();
    }
    return memory;
}

/* Makes room in `items` for every field of this number. */
#define RESERVE(items, message, number)                                                            \
    ((items) = allocate(self, ingot_proto_count(message, number), sizeof *(items)))

static const char *text_of(parser *self, ingot_string bytes) {
    char *text = allocate(self, bytes.size + 1, 1);
    return text ? memcpy(text, bytes.data, bytes.size) : "";
}

static const char *domain_of(parser *self, ingot_string bytes) {
    return ingot_string_is(bytes, "ai.onnx") ? "" : text_of(self, bytes);
}

static ingot_integers read_integers(parser *self, ingot_string message, uint32_t number) {
    size_t most = 0;
    ingot_string counted = message;
    FOR_FIELDS(counted, field) {
        most += field.number == number ? field.payload.size : 0;
    }
    int64_t *items = allocate(self, most, sizeof *items);
    size_t count = 0;
    FOR_FIELDS(message, field) {
        for (uint64_t value;
             field.number == number &&
             ingot_proto_next_varint(&field.payload, &value, &self->is_malformed);) {
            items[count++] = (int64_t)value;
        }
    }
    return (ingot_integers){items, count};
}

static ingot_reals read_reals(parser *self, ingot_string message, uint32_t number) {
    size_t bytes = 0;
    ingot_string counted = message;
    FOR_FIELDS(counted, field) {
        bytes += field.number == number ? field.payload.size : 0;
    }
    char *items = allocate(self, bytes, 1);
    bytes = 0;
    FOR_FIELDS(message, field) {
        if (field.number == number) {
            memcpy(items + bytes, field.payload.data, field.payload.size);
            bytes += field.payload.size;
        }
    }
    return (ingot_reals){(const float *)items, bytes / sizeof(float)};
}

static onnx_names read_names(parser *self, ingot_string message, uint32_t number) {
    onnx_names names = {0};
    RESERVE(names.items, message, number);
    FOR_FIELDS(message, field) {
        if (field.number == number) {
            names.items[names.count++] = text_of(self, field.payload);
        }
    }
    return names;
}

/* The last field of this number; zeroed if there is none. */
static ingot_proto_field find_field(parser *self, ingot_string message, uint32_t number) {
    ingot_proto_field found = {.payload = {"", 0}};
    FOR_FIELDS(message, field) {
        found = field.number == number ? field : found;
    }
    return found;
}

/* Protobuf would merge the pieces of a message that is given twice. No writer of ONNX does that. */
static ingot_proto_field find_message(parser *self, ingot_string message, uint32_t number) {
    if (self->status == INGOT_OK && ingot_proto_count(message, number) > 1) {
        self->status = ingot_fail(INGOT_UNSUPPORTED, "a graph, a tensor or a type is given in "
                                                     "several pieces, as when files are joined");
    }
    return find_field(self, message, number);
}

static const char *find_text(parser *self, ingot_string message, uint32_t number) {
    return text_of(self, find_field(self, message, number).payload);
}

static void read_tensor(parser *self, ingot_string message, onnx_tensor *tensor) {
    *tensor = (onnx_tensor){
        .name = "", .dims = read_integers(self, message, ONNX_TENSOR_DIMS), .message = message};
    bool is_external = false;
    FOR_FIELDS(message, field) {
        const char *key = field.number == 13 ? find_text(self, field.payload, 1) : "";
        const char **setting = strcmp(key, "location") == 0 ? &tensor->location
                               : strcmp(key, "offset") == 0 ? &tensor->offset
                               : strcmp(key, "length") == 0 ? &tensor->length
                                                            : NULL;
        if (setting) {
            *setting = find_text(self, field.payload, 2);
        } else if (field.number == ONNX_TENSOR_TYPE) {
            tensor->type = (int64_t)field.integer;
        } else if (field.number == ONNX_TENSOR_NAME) {
            tensor->name = text_of(self, field.payload);
        } else if (field.number == ONNX_TENSOR_RAW) {
            tensor->raw = field.payload;
        } else if (field.number == 14) {
            is_external = field.integer == 1;
        }
    }
    tensor->location = !is_external ? NULL : tensor->location ? tensor->location : "";
}

static const onnx_graph *read_graph(parser *self, ingot_string message);

static void read_attribute(parser *self, ingot_string message, onnx_attribute *attribute) {
    *attribute = (onnx_attribute){
        .name = find_text(self, message, ONNX_ATTRIBUTE_NAME),
        .text = find_text(self, message, ONNX_ATTRIBUTE_TEXT),
        .reals = read_reals(self, message, 7),
        .integers = read_integers(self, message, 8),
        .texts = read_names(self, message, 9),
        .message = message,
    };
    ingot_proto_field stored = find_message(self, message, 5);
    onnx_tensor *tensor = stored.number ? allocate(self, 1, sizeof *tensor) : NULL;
    if (tensor) {
        read_tensor(self, stored.payload, tensor);
        attribute->tensor = tensor;
    }
    ingot_proto_field graph = find_message(self, message, 6);
    attribute->graph = graph.number ? read_graph(self, graph.payload) : NULL;
    FOR_FIELDS(message, field) {
        if (field.number == 2 && field.payload.size == sizeof(float)) {
            memcpy(&attribute->real, field.payload.data, sizeof(float));
        } else if (field.number == ONNX_ATTRIBUTE_INTEGER) {
            attribute->integer = (int64_t)field.integer;
        } else if (field.number == ONNX_ATTRIBUTE_TYPE) {
            attribute->type = (int64_t)field.integer;
        } else if (field.number == 21 && field.payload.size > 0) {
            attribute->reference = text_of(self, field.payload);
        }
    }
}

/* Nodes and functions have the same parts, in different fields. */
typedef struct node_fields {
    uint32_t op;
    uint32_t domain;
    uint32_t overload;
    uint32_t input;
    uint32_t output;
    uint32_t attribute;
} node_fields;

static void read_head(parser *self, ingot_string message, node_fields fields, onnx_node *node) {
    node->message = message;
    node->op = find_text(self, message, fields.op);
    node->domain = domain_of(self, find_field(self, message, fields.domain).payload);
    node->overload = find_text(self, message, fields.overload);
    node->inputs = read_names(self, message, fields.input);
    node->outputs = read_names(self, message, fields.output);
    RESERVE(node->attributes.items, message, fields.attribute);
    FOR_FIELDS(message, field) {
        if (field.number == fields.attribute) {
            read_attribute(self, field.payload, &node->attributes.items[node->attributes.count++]);
        }
    }
}

static void read_nodes(parser *self, ingot_string message, uint32_t number, onnx_graph *graph) {
    const node_fields fields = {ONNX_NODE_OP,    ONNX_NODE_DOMAIN, 8,
                                ONNX_NODE_INPUT, ONNX_NODE_OUTPUT, ONNX_NODE_ATTRIBUTE};
    RESERVE(graph->nodes, message, number);
    FOR_FIELDS(message, field) {
        if (field.number == number) {
            onnx_node *node = &graph->nodes[graph->node_count++];
            node->name = find_text(self, field.payload, ONNX_NODE_NAME);
            read_head(self, field.payload, fields, node);
        }
    }
}

static void read_port(parser *self, ingot_string message, onnx_port *port) {
    static const char *const other_kinds[] = {
        [4] = "a sequence", [5] = "a map", [8] = "a sparse tensor", [9] = "an optional"};
    ingot_string type = find_message(self, message, 2).payload;
    ingot_string tensor = find_message(self, type, 1).payload;
    ingot_proto_field shape = find_message(self, tensor, 2);
    *port = (onnx_port){.name = find_text(self, message, 1),
                        .type = (int64_t)find_field(self, tensor, 1).integer,
                        .has_shape = shape.number != 0,
                        .message = message};
    FOR_FIELDS(type, field) {
        if (field.number < INGOT_COUNT(other_kinds) && other_kinds[field.number]) {
            port->other_kind = other_kinds[field.number];
        }
    }
    RESERVE(port->dims, shape.payload, 1);
    FOR_FIELDS(shape.payload, field) {
        if (field.number == 1) {
            ingot_proto_field value = find_field(self, field.payload, 1);
            port->dims[port->rank++] = (onnx_dim){value.number ? (int64_t)value.integer : -1,
                                                  find_text(self, field.payload, 2)};
        }
    }
}

static const onnx_graph *read_graph(parser *self, ingot_string message) {
    if (self->depth > INGOT_MAX_NESTING) {
        self->status =
            ingot_fail(INGOT_LIMIT, "subgraphs are nested more than %d deep", INGOT_MAX_NESTING);
    }
    onnx_graph *graph = allocate(self, 1, sizeof *graph);
    if (!graph) {
        return NULL;
    }
    graph->message = message;
    self->depth++;
    read_nodes(self, message, ONNX_GRAPH_NODE, graph);
    self->depth--;
    RESERVE(graph->initializers, message, ONNX_GRAPH_INITIALIZER);
    RESERVE(graph->inputs, message, ONNX_GRAPH_INPUT);
    RESERVE(graph->outputs, message, 12);
    FOR_FIELDS(message, field) {
        if (field.number == ONNX_GRAPH_INITIALIZER) {
            read_tensor(self, field.payload, &graph->initializers[graph->initializer_count++]);
        } else if (field.number == ONNX_GRAPH_INPUT) {
            read_port(self, field.payload, &graph->inputs[graph->input_count++]);
        } else if (field.number == 12) {
            read_port(self, field.payload, &graph->outputs[graph->output_count++]);
        }
        graph->has_sparse_initializers |= field.number == 15;
    }
    return graph;
}

/* Of several, the highest holds. */
static int64_t read_opset(parser *self, ingot_string message, uint32_t number) {
    int64_t version = 0;
    FOR_FIELDS(message, field) {
        if (field.number == number &&
            !domain_of(self, find_field(self, field.payload, ONNX_OPSET_DOMAIN).payload)[0]) {
            int64_t own = (int64_t)find_field(self, field.payload, ONNX_OPSET_VERSION).integer;
            version = own > version ? own : version;
        }
    }
    return version;
}

static void read_model(parser *self, ingot_string message, onnx_model *model) {
    *model = (onnx_model){
        .ir_version = (int64_t)find_field(self, message, ONNX_MODEL_IR_VERSION).integer,
        .opset = read_opset(self, message, ONNX_MODEL_OPSET),
        .producer = find_text(self, message, 2),
    };
    ingot_proto_field graph = find_message(self, message, ONNX_MODEL_GRAPH);
    model->graph = graph.number ? read_graph(self, graph.payload) : NULL;
    RESERVE(model->functions, message, 25);
    RESERVE(model->properties, message, ONNX_MODEL_PROPERTY);
    FOR_FIELDS(message, field) {
        if (field.number == ONNX_MODEL_PROPERTY) {
            model->properties[model->property_count++] =
                (onnx_property){find_field(self, field.payload, ONNX_PROPERTY_KEY).payload,
                                find_field(self, field.payload, ONNX_PROPERTY_VALUE).payload};
        } else if (field.number == 25) {
            onnx_function *function = &model->functions[model->function_count++];
            read_head(self, field.payload, (node_fields){1, 10, 13, 4, 5, 11}, &function->head);
            read_nodes(self, field.payload, 7, &function->body);
            function->opset = read_opset(self, field.payload, 9);
        }
    }
}

ingot_status onnx_parse_model(ingot_arena *arena, ingot_mapping file, onnx_model *model) {
    parser self = {.arena = arena};
    if (ingot_sniff(file) != INGOT_FILE_ONNX) {
        return ingot_fail_wrong_kind(file, "an ONNX model or a context binary");
    }
    read_model(&self, (ingot_string){(const char *)file.data, file.size}, model);
    INGOT_TRY(self.status);
    if (self.is_malformed || !model->graph) {
        return ingot_fail(INGOT_BAD_FILE,
                          "its %zu bytes are no whole ONNX model: it is truncated or damaged",
                          file.size);
    }
    return INGOT_OK;
}

ingot_status onnx_parse_tensor(ingot_arena *arena, ingot_mapping file, onnx_tensor *tensor) {
    parser self = {.arena = arena};
    read_tensor(&self, (ingot_string){(const char *)file.data, file.size}, tensor);
    INGOT_TRY(self.status);
    return self.is_malformed || tensor->type == 0 ? ingot_fail_wrong_kind(file, "an ONNX tensor")
                                                  : INGOT_OK;
}

const onnx_attribute *onnx_find_attribute(onnx_attributes attributes, const char *name) {
    for (size_t i = 0; i < attributes.count; i++) {
        if (strcmp(attributes.items[i].name, name) == 0) {
            return &attributes.items[i];
        }
    }
    return NULL;
}
