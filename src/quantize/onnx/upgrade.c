/* Scales by channel need opset 13, and 16-bit codes 21. These are the changes between opsets that
 * an older model's other nodes must follow. */
#include "quantize/onnx/quantizer.h"

#include <string.h>

typedef enum remedy {
    NONE,
    ATTRIBUTE_TO_INPUT,
    DROP_ATTRIBUTE,
    LAST_AXIS, /* the op took all the axes from `axis` on */
    COUNT_OUTPUTS,
    IMPOSSIBLE,
} remedy;

typedef struct change {
    const char *op; /* a trailing '*' matches any ending */
    int64_t opset;
    remedy remedy;
    const char *attribute;
} change;

static const change changes[] = {
    {"Dropout", 12, DROP_ATTRIBUTE, "ratio"},
    {"Squeeze", 13, ATTRIBUTE_TO_INPUT, "axes"},
    {"Unsqueeze", 13, ATTRIBUTE_TO_INPUT, "axes"},
    {"ReduceSum", 13, ATTRIBUTE_TO_INPUT, "axes"},
    {"Split", 13, ATTRIBUTE_TO_INPUT, "split"},
    {"Softmax", 13, LAST_AXIS, "axis"},
    {"LogSoftmax", 13, LAST_AXIS, "axis"},
    {"Hardmax", 13, LAST_AXIS, "axis"},
    {"RoiAlign", 16, IMPOSSIBLE, ""},
    {"Reduce*", 18, ATTRIBUTE_TO_INPUT, "axes"},
    {"Split", 18, COUNT_OUTPUTS, ""},
    {"GridSample", 20, IMPOSSIBLE, ""},
    {"GroupNormalization", 21, IMPOSSIBLE, ""},
};

static change change_of(const qdq_quantizer *self, const onnx_node *node) {
    for (const change *row = changes; !node->domain[0] && row < changes + INGOT_COUNT(changes);
         row++) {
        size_t length = strcspn(row->op, "*");
        bool matches =
            strncmp(row->op, node->op, length) == 0 && (row->op[length] || !node->op[length]);
        bool has_attribute = onnx_find_attribute(node->attributes, row->attribute);
        bool applies = row->remedy == COUNT_OUTPUTS ? node->inputs.count == 1
                                                    : row->remedy >= LAST_AXIS || has_attribute;
        if (matches && applies && self->model.opset < row->opset && self->opset >= row->opset) {
            return *row;
        }
    }
    return (change){.attribute = ""};
}

static bool is_along_last_axis(const qdq_quantizer *self, const onnx_node *node) {
    const onnx_attribute *given = onnx_find_attribute(node->attributes, "axis");
    const qdq_value *result =
        node->outputs.count > 0 ? qdq_find(self, node->outputs.items[0]) : NULL;
    int64_t axis = given ? given->integer : 1;
    return axis == -1 || (result && result->is_seen && (size_t)axis + 1 == result->rank);
}

static ingot_status check_graph(const qdq_quantizer *self, const onnx_graph *graph) {
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        remedy needed = change_of(self, node).remedy;
        if (needed == IMPOSSIBLE || (needed != NONE && graph != self->model.graph) ||
            (needed == LAST_AXIS && !is_along_last_axis(self, node))) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "the result needs opset %lld, which changes the %s node '%s'; export "
                              "the model with that opset",
                              (long long)self->opset, node->op, node->name);
        }
        for (size_t i = 0; i < node->attributes.count; i++) {
            INGOT_TRY(node->attributes.items[i].graph
                          ? check_graph(self, node->attributes.items[i].graph)
                          : INGOT_OK);
        }
    }
    return INGOT_OK;
}

ingot_status qdq_check_upgrade(const qdq_quantizer *self) {
    if (self->opset > self->model.opset &&
        (self->model.opset < 11 || self->model.function_count > 0)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the result needs opset %lld, and a model %s cannot be raised to it; "
                          "export it with that opset",
                          (long long)self->opset,
                          self->model.opset < 11 ? "older than opset 11" : "with functions");
    }
    return check_graph(self, self->model.graph);
}

void qdq_put_upgraded(qdq_writer *out, const onnx_node *node, ingot_proto_writer *message) {
    change needed = change_of(out->quantizer, node);
    const onnx_attribute *changed = onnx_find_attribute(node->attributes, needed.attribute);
    if (needed.remedy == ATTRIBUTE_TO_INPUT && changed) {
        const char *name = qdq_new_name(out, node->outputs.count > 0 ? node->outputs.items[0] : "",
                                        needed.attribute);
        qdq_put_tensor(out, name, INGOT_TYPE_I64, INGOT_SHAPE((ingot_dim)changed->integers.count),
                       changed->integers.items);
        ingot_proto_put_text(message, ONNX_NODE_INPUT, name);
    } else if (needed.remedy == COUNT_OUTPUTS) {
        qdq_put_integer_attribute(message, "num_outputs", (int64_t)node->outputs.count);
    }
    bool is_malformed = false;
    ingot_string rest = node->message;
    for (ingot_proto_field field; ingot_proto_next(&rest, &field, &is_malformed);) {
        if (field.number != ONNX_NODE_INPUT && field.number != ONNX_NODE_OUTPUT &&
            !(changed && field.payload.data == changed->message.data)) {
            qdq_copy_field(out->quantizer, QDQ_NODE, field, message);
        }
    }
    ingot_proto_put_message(&out->graph, ONNX_GRAPH_NODE, message);
}
