/* The names, tensors and nodes that the quantized file gains. */
#include "quantize/onnx/quantizer.h"

bool qdq_note(qdq_writer *out, ingot_status status) {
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
    return qdq_note(out,
                    name ? ingot_string_map_put(&self->by_name, ingot_string_of(name), UINT32_MAX)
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

qdq_encoded qdq_put_encoding(qdq_writer *out, const char *base, ingot_type type, ingot_shape shape,
                             const float *scales, const void *zeros) {
    qdq_encoded made = {{qdq_new_name(out, base, "quantized"), qdq_new_name(out, base, "scale"),
                         qdq_new_name(out, base, "zero_point")}};
    qdq_put_tensor(out, made.names[1], INGOT_TYPE_F32, shape, scales);
    qdq_put_tensor(out, made.names[2], type, shape, zeros);
    return made;
}

const char *qdq_put_conversion(qdq_writer *out, const char *op, qdq_encoded inputs,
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
