/* An ONNX file's messages, as far as Ingot reads them. Tensors' data stays in the mapped file. */
#ifndef INGOT_FORMATS_ONNX_MODEL_H
#define INGOT_FORMATS_ONNX_MODEL_H

#include "base/file.h"
#include "base/memory.h"
#include "ingot/graph.h"

enum {
    ONNX_OLDEST_OPSET = 7,
    ONNX_NEWEST_OPSET = 27,
    ONNX_MAX_DESCRIPTION_BYTES = 200 << 20 /* of a model in memory, without its tensors' data */
};

/* The numbers of the fields that are both read and written. */
enum {
    ONNX_MODEL_IR_VERSION = 1,
    ONNX_MODEL_GRAPH = 7,
    ONNX_MODEL_OPSET = 8,
    ONNX_MODEL_PROPERTY = 14,
    ONNX_PROPERTY_KEY = 1,
    ONNX_PROPERTY_VALUE = 2,
    ONNX_OPSET_DOMAIN = 1,
    ONNX_OPSET_VERSION = 2,
    ONNX_GRAPH_NODE = 1,
    ONNX_GRAPH_INITIALIZER = 5,
    ONNX_GRAPH_INPUT = 11,
    ONNX_NODE_INPUT = 1,
    ONNX_NODE_OUTPUT = 2,
    ONNX_NODE_NAME = 3,
    ONNX_NODE_OP = 4,
    ONNX_NODE_ATTRIBUTE = 5,
    ONNX_NODE_DOMAIN = 7,
    ONNX_ATTRIBUTE_NAME = 1,
    ONNX_ATTRIBUTE_INTEGER = 3,
    ONNX_ATTRIBUTE_TEXT = 4,
    ONNX_ATTRIBUTE_TYPE = 20,
    ONNX_TENSOR_DIMS = 1,
    ONNX_TENSOR_TYPE = 2,
    ONNX_TENSOR_NAME = 8,
    ONNX_TENSOR_RAW = 9,
};

typedef struct onnx_tensor {
    const char *name;
    int64_t type; /* in ONNX's numbering */
    ingot_integers dims;
    ingot_string message;
    ingot_string raw;
    const char *location; /* of external data, or NULL; then these two may be set: */
    const char *offset;
    const char *length;
} onnx_tensor;

typedef enum onnx_attribute_type {
    ONNX_FLOAT = 1,
    ONNX_INT = 2,
    ONNX_STRING = 3,
    ONNX_TENSOR = 4,
    ONNX_GRAPH = 5,
    ONNX_FLOATS = 6,
    ONNX_INTS = 7,
    ONNX_STRINGS = 8,
} onnx_attribute_type;

typedef struct onnx_names {
    const char **items;
    size_t count;
} onnx_names;

typedef struct onnx_attribute {
    const char *name;
    const char *reference; /* inside a function: the caller's attribute that it stands for */
    int64_t type;
    float real;
    int64_t integer;
    const char *text;
    const onnx_tensor *tensor;
    const struct onnx_graph *graph;
    ingot_reals reals;
    ingot_integers integers;
    onnx_names texts;
    ingot_string message;
} onnx_attribute;

typedef struct onnx_attributes {
    onnx_attribute *items;
    size_t count;
} onnx_attributes;

/* An absent input or output is "". So is the default domain. */
typedef struct onnx_node {
    const char *name;
    const char *op;
    const char *domain;
    const char *overload;
    onnx_names inputs;
    onnx_names outputs;
    onnx_attributes attributes;
    ingot_string message;
} onnx_node;

typedef struct onnx_dim {
    int64_t value; /* negative if it is not fixed */
    const char *symbol;
} onnx_dim;

typedef struct onnx_port {
    const char *name;
    const char *other_kind; /* such as "a sequence"; NULL for a tensor */
    int64_t type;
    bool has_shape;
    onnx_dim *dims;
    size_t rank;
    ingot_string message;
} onnx_port;

typedef struct onnx_graph {
    onnx_node *nodes;
    size_t node_count;
    onnx_tensor *initializers;
    size_t initializer_count;
    onnx_port *inputs;
    size_t input_count;
    onnx_port *outputs;
    size_t output_count;
    bool has_sparse_initializers;
    ingot_string message;
} onnx_graph;

typedef struct onnx_function {
    onnx_node head;  /* its op, domain, overload, inputs, outputs and default attributes */
    onnx_graph body; /* with only nodes */
    int64_t opset;
} onnx_function;

/* An entry of metadata_props. Under this key and a value's name stands its range, as "[-1, 25e-1]".
 */
#define ONNX_RANGE_KEY "ingot.range:"

typedef struct onnx_property {
    ingot_string key;
    ingot_string value;
} onnx_property;

typedef struct onnx_model {
    int64_t ir_version;
    int64_t opset; /* of the default domain; zero if it has none */
    const char *producer;
    const onnx_graph *graph;
    onnx_function *functions;
    size_t function_count;
    onnx_property *properties;
    size_t property_count;
} onnx_model;

/* The results live in `arena` and in the file. */
ingot_status onnx_parse_model(ingot_arena *arena, ingot_mapping file, onnx_model *model);
ingot_status onnx_parse_tensor(ingot_arena *arena, ingot_mapping file, onnx_tensor *tensor);

/* NULL if there is none. */
const onnx_attribute *onnx_find_attribute(onnx_attributes attributes, const char *name);

#endif
