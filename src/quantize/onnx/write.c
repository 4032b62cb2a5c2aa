/* The quantized file: the source's own messages, with QuantizeLinear and DequantizeLinear among
 * them. Every float value keeps its name, so the two models compare layer by layer. */
#include "quantize/onnx/quantizer.h"

#include <math.h>

static void put_rounding(qdq_writer *out, qdq_value *value, const char *from, const char *to) {
    qdq_encoded codes =
        qdq_put_encoding(out, value->name, value->bits == 8 ? INGOT_TYPE_U8 : INGOT_TYPE_U16,
                         (ingot_shape){0}, value->scales, &value->zero);
    qdq_put_conversion(out, "QuantizeLinear", (qdq_encoded){{from, codes.names[1], codes.names[2]}},
                       codes.names[0], -1);
    value->rounded_name = qdq_put_conversion(out, "DequantizeLinear", codes, to, -1);
}

static const char *rounded(qdq_writer *out, qdq_value *value) {
    if (!value->rounded_name) {
        put_rounding(out, value, value->name, qdq_new_name(out, value->name, "dequantized"));
    }
    return value->rounded_name;
}

/* The caller reads an output by its name, so a rounded one leaves that name to its rounding. */
static void put_outputs(qdq_writer *out, const onnx_node *node, ingot_proto_writer *message) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        const char *name = node->outputs.items[i];
        qdq_value *value = qdq_find(out->quantizer, name);
        if (value && value->is_output && value->serves_all) {
            name = value->unrounded_name = qdq_new_name(out, name, "unrounded");
        }
        ingot_proto_put_text(message, ONNX_NODE_OUTPUT, name);
    }
}

static void round_outputs(qdq_writer *out, const onnx_node *node) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        qdq_value *value = qdq_find(out->quantizer, node->outputs.items[i]);
        if (value && value->unrounded_name) {
            put_rounding(out, value, value->unrounded_name, value->name);
        }
    }
}

static void put_node(qdq_writer *out, const onnx_node *node) {
    const char *replaced[3] = {NULL};
    bool is_product = qdq_is_product(out->quantizer, node);
    ingot_proto_writer message = {0};
    if (is_product) {
        qdq_put_parameters(out, node, replaced);
    }
    for (size_t i = 0; i < node->inputs.count; i++) {
        qdq_value *value = qdq_find(out->quantizer, node->inputs.items[i]);
        const char *name =
            i < INGOT_COUNT(replaced) && replaced[i] ? replaced[i] : node->inputs.items[i];
        bool is_rounded = value && (value->serves_all || (is_product && i == 0));
        ingot_proto_put_text(&message, ONNX_NODE_INPUT, is_rounded ? rounded(out, value) : name);
    }
    put_outputs(out, node, &message);
    qdq_put_upgraded(out, node, &message);
    round_outputs(out, node);
}

static bool is_dropped(const qdq_quantizer *self, const char *name) {
    const qdq_value *value = qdq_find(self, name);
    return value && value->initializer && value->float_readers == 0;
}

/* A Constant, or an Identity of a weight. */
static bool gives_weight(const qdq_quantizer *self, const onnx_node *node) {
    const qdq_value *value =
        node->outputs.count == 1 ? qdq_find(self, node->outputs.items[0]) : NULL;
    return value && value->initializer;
}

static void release_repeated_weights(qdq_quantizer *self) {
    for (size_t i = self->value_count; i-- > 0;) {
        const qdq_value *value = &self->values[i];
        if (value->repeats && value->float_readers == 0) {
            value->repeats->float_readers--;
        }
    }
}

/* The nodes that give weights go first, but only the others tell which of them are still read. */
static void put_nodes(qdq_writer *out) {
    qdq_quantizer *self = out->quantizer;
    const onnx_graph *graph = self->model.graph;
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (!gives_weight(self, node)) {
            put_node(out, node);
        }
    }
    release_repeated_weights(self);
    ingot_proto_writer others = out->graph;
    out->graph = (ingot_proto_writer){.status = others.status};
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (gives_weight(self, node) && !is_dropped(self, node->outputs.items[0])) {
            put_node(out, node);
        }
    }
    ingot_proto_put_raw(&out->graph, ingot_buffer_view(&others.bytes));
    ingot_buffer_free(&others.bytes);
}

static void put_graph(qdq_writer *out) {
    qdq_quantizer *self = out->quantizer;
    const onnx_graph *graph = self->model.graph;
    put_nodes(out);
    for (const onnx_tensor *tensor = graph->initializers;
         tensor < graph->initializers + graph->initializer_count; tensor++) {
        ingot_constant_desc desc;
        if (!is_dropped(self, tensor->name) &&
            qdq_note(out, onnx_read_tensor(&self->storage, tensor, &desc))) {
            qdq_put_tensor(out, tensor->name, desc.type, desc.shape,
                           desc.data); /* external data comes inside */
        }
    }
    for (const onnx_port *port = graph->inputs; port < graph->inputs + graph->input_count; port++) {
        if (!is_dropped(self, port->name)) {
            ingot_proto_put_bytes(&out->graph, ONNX_GRAPH_INPUT, port->message);
        }
    }
    bool is_malformed = false;
    ingot_string rest = graph->message;
    for (ingot_proto_field field; ingot_proto_next(&rest, &field, &is_malformed);) {
        if (field.number != ONNX_GRAPH_NODE && field.number != ONNX_GRAPH_INITIALIZER &&
            field.number != ONNX_GRAPH_INPUT) {
            ingot_proto_put_raw(&out->graph, field.whole);
        }
    }
}

static bool is_default_opset(ingot_string entry) {
    bool is_default = true;
    bool is_malformed = false;
    for (ingot_proto_field field; ingot_proto_next(&entry, &field, &is_malformed);) {
        is_default &= field.number != ONNX_OPSET_DOMAIN || field.payload.size == 0 ||
                      ingot_string_is(field.payload, "ai.onnx");
    }
    return is_default;
}

/* Six digits and an exponent, since a decimal point would depend on the locale. */
static void put_number(ingot_buffer *text, float number, ingot_status *status) {
    int exponent = number != 0 ? (int)floor(log10(fabs((double)number))) - 5 : 0;
    long digits = (long)(number / pow(10, exponent));
    *status = *status == INGOT_OK
                  ? ingot_buffer_format(text, "%s%lde%d", text->size ? ", " : "[", digits, exponent)
                  : *status;
}

static void put_ranges(const qdq_quantizer *self, ingot_proto_writer *model) {
    for (const qdq_value *value = self->values; value < self->values + self->value_count; value++) {
        if (!value->extremes.is_known || value->initializer) {
            continue;
        }
        ingot_buffer key = {0};
        ingot_buffer range = {0};
        ingot_status status = ingot_buffer_format(&key, ONNX_RANGE_KEY "%s", value->name);
        put_number(&range, value->extremes.low, &status);
        put_number(&range, value->extremes.high, &status);
        ingot_proto_writer property = {
            .status = status == INGOT_OK ? ingot_buffer_format(&range, "]") : status};
        ingot_proto_put_bytes(&property, ONNX_PROPERTY_KEY, ingot_buffer_view(&key));
        ingot_proto_put_bytes(&property, ONNX_PROPERTY_VALUE, ingot_buffer_view(&range));
        ingot_proto_put_message(model, ONNX_MODEL_PROPERTY, &property);
        ingot_buffer_free(&key);
        ingot_buffer_free(&range);
    }
}

static void put_model(qdq_quantizer *self, ingot_proto_writer *model) {
    qdq_writer out = {.quantizer = self};
    int64_t least_version = self->opset >= 21 ? 10 : 7;
    ingot_proto_put_integer(model, ONNX_MODEL_IR_VERSION,
                            self->model.ir_version > least_version ? self->model.ir_version
                                                                   : least_version);
    put_graph(&out);
    ingot_proto_put_message(model, ONNX_MODEL_GRAPH, &out.graph);
    ingot_proto_writer opset = {0};
    ingot_proto_put_text(&opset, ONNX_OPSET_DOMAIN, "");
    ingot_proto_put_integer(&opset, ONNX_OPSET_VERSION, self->opset);
    ingot_proto_put_message(model, ONNX_MODEL_OPSET, &opset);
    put_ranges(self, model);

    bool is_malformed = false;
    ingot_string rest = {(const char *)self->source.data, self->source.size};
    for (ingot_proto_field field; ingot_proto_next(&rest, &field, &is_malformed);) {
        if (field.number != ONNX_MODEL_IR_VERSION && field.number != ONNX_MODEL_GRAPH &&
            !(field.number == ONNX_MODEL_OPSET && is_default_opset(field.payload))) {
            qdq_copy_field(self, QDQ_MODEL, field, model);
        }
    }
}

ingot_status qdq_write(qdq_quantizer *self) {
    ingot_proto_writer model = {0};
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(self->settings.destination, &file));
    put_model(self, &model);
    if (model.status == INGOT_OK && model.bytes.size > INT32_MAX) {
        model.status =
            ingot_fail(INGOT_LIMIT, "the quantized model would exceed the 2 GiB of an ONNX file");
    }
    ingot_status status =
        ingot_output_finish(file, model.status == INGOT_OK
                                      ? ingot_output_write(file, model.bytes.data, model.bytes.size)
                                      : model.status);
    ingot_buffer_free(&model.bytes);
    return status;
}
