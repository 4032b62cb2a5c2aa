/* The quantized file: the source's own messages, with QuantizeLinear and DequantizeLinear among
 * them. Every float value keeps its name, so the two models compare layer by layer. */
#include "quantize/onnx/quantizer.h"

#include <math.h>
#include <string.h>

static bool note(qdq_writer *out, ingot_status status) {
    out->graph.status = out->graph.status == INGOT_OK ? status : out->graph.status;
    return out->graph.status == INGOT_OK;
}

const char *qdq_new_name(qdq_writer *out, const char *base, const char *suffix) {
    qdq_quantizer *self = out->quantizer;
    const char *name = ingot_arena_format(&self->files.arena, "%s_%s", base, suffix);
    for (size_t number = 2;
         name && ingot_string_map_get(&self->by_name, ingot_string_of(name), NULL); number++) {
        name = ingot_arena_format(&self->files.arena, "%s_%s_%zu", base, suffix, number);
    }
    return note(out, name ? ingot_string_map_put(&self->by_name, ingot_string_of(name), UINT32_MAX)
                          : ingot_fail_memory())
               ? name
               : "";
}

void qdq_put_tensor(qdq_writer *out, const char *name, ingot_type type, ingot_shape shape,
                    const void *data) {
    ingot_proto_writer tensor = {0};
    size_t bytes = ingot_type_size(type);
    for (size_t axis = 0; axis < shape.rank; axis++) {
        ingot_proto_put_integer(&tensor, ONNX_TENSOR_DIMS, shape.dims[axis]);
        bytes *= (size_t)shape.dims[axis];
    }
    ingot_proto_put_integer(&tensor, ONNX_TENSOR_TYPE, onnx_number_of(type));
    ingot_proto_put_text(&tensor, ONNX_TENSOR_NAME, name);
    ingot_proto_put_bytes(&tensor, ONNX_TENSOR_RAW, (ingot_string){data, bytes});
    ingot_proto_put_message(&out->graph, ONNX_GRAPH_INITIALIZER, &tensor);
}

void qdq_put_integer_attribute(ingot_proto_writer *node, const char *name, int64_t value) {
    ingot_proto_writer attribute = {0};
    ingot_proto_put_text(&attribute, ONNX_ATTRIBUTE_NAME, name);
    ingot_proto_put_integer(&attribute, ONNX_ATTRIBUTE_INTEGER, value);
    ingot_proto_put_integer(&attribute, ONNX_ATTRIBUTE_TYPE, ONNX_INT);
    ingot_proto_put_message(node, ONNX_NODE_ATTRIBUTE, &attribute);
}

/* The names of a tensor's codes, scales and zero points. */
typedef struct encoded {
    const char *names[3];
} encoded;

static encoded put_encoding(qdq_writer *out, const char *base, ingot_type type, ingot_shape shape,
                            const float *scales, const void *zeros) {
    encoded made = {{qdq_new_name(out, base, "quantized"), qdq_new_name(out, base, "scale"),
                     qdq_new_name(out, base, "zero_point")}};
    qdq_put_tensor(out, made.names[1], INGOT_TYPE_F32, shape, scales);
    qdq_put_tensor(out, made.names[2], type, shape, zeros);
    return made;
}

/* `axis` is negative for one scale. */
static const char *put_conversion(qdq_writer *out, const char *op, encoded inputs,
                                  const char *output, int64_t axis) {
    ingot_proto_writer node = {0};
    for (size_t i = 0; i < INGOT_COUNT(inputs.names); i++) {
        ingot_proto_put_text(&node, ONNX_NODE_INPUT, inputs.names[i]);
    }
    ingot_proto_put_text(&node, ONNX_NODE_OUTPUT, output);
    ingot_proto_put_text(&node, ONNX_NODE_NAME, qdq_new_name(out, output, op));
    ingot_proto_put_text(&node, ONNX_NODE_OP, op);
    if (axis >= 0) {
        qdq_put_integer_attribute(&node, "axis", axis);
    }
    ingot_proto_put_message(&out->graph, ONNX_GRAPH_NODE, &node);
    return output;
}

static void put_rounding(qdq_writer *out, qdq_value *value, const char *from, const char *to) {
    encoded codes =
        put_encoding(out, value->name, value->bits == 8 ? INGOT_TYPE_U8 : INGOT_TYPE_U16,
                     (ingot_shape){0}, value->scales, &value->zero);
    put_conversion(out, "QuantizeLinear", (encoded){{from, codes.names[1], codes.names[2]}},
                   codes.names[0], -1);
    value->rounded_name = put_conversion(out, "DequantizeLinear", codes, to, -1);
}

static const char *rounded(qdq_writer *out, qdq_value *value) {
    if (!value->rounded_name) {
        put_rounding(out, value, value->name, qdq_new_name(out, value->name, "dequantized"));
    }
    return value->rounded_name;
}

/* A weight or a bias, as [outer, channels, inner]. */
typedef struct parameter {
    qdq_value *value;
    ingot_constant_desc desc;
    size_t axis;
    size_t channels;
    size_t inner;
} parameter;

static bool read_parameter(qdq_writer *out, qdq_value *value, size_t axis, parameter *read) {
    *read = (parameter){value, .axis = axis, .inner = 1};
    if (!note(out, onnx_read_tensor(&out->quantizer->storage, value->initializer, &read->desc))) {
        return false;
    }
    for (size_t i = axis + 1; i < read->desc.shape.rank; i++) {
        read->inner *= (size_t)read->desc.shape.dims[i];
    }
    read->channels = (size_t)read->desc.shape.dims[axis];
    return true;
}

static float element_of(const parameter *self, size_t index) {
    float element;
    memcpy(&element, (const uint8_t *)self->desc.data + index * sizeof element, sizeof element);
    return element;
}

static const char *put_parameter(qdq_writer *out, const parameter *self, ingot_type type,
                                 const float *scales) {
    size_t count = self->desc.bytes / sizeof(float);
    void *codes = ingot_alloc(count, ingot_type_size(type));
    void *zeros = ingot_alloc(self->channels, ingot_type_size(type));
    const char *name = "";
    if (note(out, codes && zeros ? INGOT_OK : ingot_fail_memory()) && codes) {
        double limit = type == INGOT_TYPE_I8 ? INT8_MAX : INT32_MAX;
        for (size_t i = 0; i < count; i++) {
            double code = fmin(fmax(nearbyint((double)element_of(self, i) /
                                              scales[i / self->inner % self->channels]),
                                    -limit),
                               limit);
            if (type == INGOT_TYPE_I8) {
                ((int8_t *)codes)[i] = (int8_t)code;
            } else {
                ((int32_t *)codes)[i] = (int32_t)code;
            }
        }
        encoded made = put_encoding(out, self->value->name, type,
                                    INGOT_SHAPE((ingot_dim)self->channels), scales, zeros);
        qdq_put_tensor(out, made.names[0], type, self->desc.shape, codes);
        name = put_conversion(out, "DequantizeLinear", made,
                              qdq_new_name(out, self->value->name, "dequantized"),
                              (int64_t)self->axis);
        self->value->float_readers--;
    }
    ingot_free(codes);
    ingot_free(zeros);
    return name;
}

/* A channel whose weights are all but zero still needs a scale at which its bias fits 32 bits. */
static ingot_status choose_scales(const parameter *weight, const parameter *bias, float input_scale,
                                  float *scales) {
    const qdq_value *value = weight->value;
    if (value->has_axis && value->axis != (double)weight->axis) {
        return ingot_fail(
            INGOT_UNSUPPORTED,
            "the overrides give '%s' scales along axis %g, and its output channels are axis %zu",
            value->name, value->axis, weight->axis);
    }
    if (value->scales && value->scale_count != 1 && value->scale_count != weight->channels) {
        return ingot_fail(INGOT_BAD_FILE,
                          "the overrides give '%s' %zu scales, and it has %zu channels",
                          value->name, value->scale_count, weight->channels);
    }
    for (size_t i = 0; i < weight->desc.bytes / sizeof(float); i++) {
        float *scale = &scales[i / weight->inner % weight->channels];
        if (!isfinite(element_of(weight, i))) {
            return ingot_fail(INGOT_BAD_FILE, "the weight '%s' holds %g", value->name,
                              element_of(weight, i));
        }
        *scale = fmaxf(*scale, fabsf(element_of(weight, i)) / INT8_MAX);
    }
    for (size_t i = 0; i < weight->channels; i++) {
        float least = bias ? fabsf(element_of(bias, i)) / input_scale * 0x1p-30F : 0;
        scales[i] = value->scales ? value->scales[i % value->scale_count]
                                  : fmaxf(fmaxf(scales[i], least), 0x1p-60F);
    }
    return INGOT_OK;
}

/* Gives the names to read in place of the weight and the bias. */
static void put_parameters(qdq_writer *out, const onnx_node *node, const char *names[3]) {
    qdq_quantizer *self = out->quantizer;
    const onnx_attribute *transposed = onnx_find_attribute(node->attributes, "transB");
    qdq_value *bias_value = node->inputs.count > 2 ? qdq_find(self, node->inputs.items[2]) : NULL;
    float input_scale = qdq_find(self, node->inputs.items[0])->scales[0];
    parameter weight;
    parameter bias;
    if (!read_parameter(out, qdq_find(self, node->inputs.items[1]),
                        strcmp(node->op, "Conv") != 0 && !(transposed && transposed->integer),
                        &weight)) {
        return;
    }
    bool has_bias = bias_value && bias_value->initializer && !bias_value->stays_float &&
                    bias_value->initializer->dims.count == 1 &&
                    read_parameter(out, bias_value, 0, &bias) && bias.channels == weight.channels &&
                    bias.desc.type == INGOT_TYPE_F32;
    float *scales = ingot_arena_alloc(&self->files.arena, weight.channels, sizeof *scales);
    if (!note(out, scales ? choose_scales(&weight, has_bias ? &bias : NULL, input_scale, scales)
                          : ingot_fail_memory()) ||
        !scales) {
        return;
    }
    /* Each product has its own codes: onnxruntime fails on shared ones in its exact 8-bit mode. */
    names[1] = put_parameter(out, &weight, INGOT_TYPE_I8, scales);
    for (size_t i = 0; i < weight.channels; i++) {
        scales[i] *= input_scale;
    }
    names[2] = has_bias ? put_parameter(out, &bias, INGOT_TYPE_I32, scales) : NULL;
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
        put_parameters(out, node, replaced);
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
            note(out, onnx_read_tensor(&self->storage, tensor, &desc))) {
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
