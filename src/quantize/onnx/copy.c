/* Copying the source's messages. External data comes inside, since the result may lie elsewhere. */
#include "quantize/onnx/quantizer.h"

enum {
    TENSOR_EXTERNAL_DATA = 13,
    TENSOR_LOCATION = 14
};

/* The fields that can lead to a tensor. The parser has limited how deep they nest. */
static const struct {
    qdq_message outer;
    uint32_t number;
    qdq_message inner;
} ways[] = {
    {QDQ_MODEL, 25, QDQ_FUNCTION},
    {QDQ_FUNCTION, 7, QDQ_NODE},
    {QDQ_FUNCTION, 11, QDQ_ATTRIBUTE},
    {QDQ_GRAPH, ONNX_GRAPH_NODE, QDQ_NODE},
    {QDQ_GRAPH, ONNX_GRAPH_INITIALIZER, QDQ_TENSOR},
    {QDQ_NODE, ONNX_NODE_ATTRIBUTE, QDQ_ATTRIBUTE},
    {QDQ_ATTRIBUTE, 5, QDQ_TENSOR},
    {QDQ_ATTRIBUTE, 6, QDQ_GRAPH},
};

static ingot_status put_external_data(qdq_quantizer *self, ingot_string message,
                                      ingot_proto_writer *out) {
    onnx_tensor tensor;
    ingot_constant_desc desc;
    INGOT_TRY(onnx_parse_tensor(
        &self->files.arena, (ingot_mapping){(const uint8_t *)message.data, message.size}, &tensor));
    if (!tensor.location) {
        return INGOT_OK;
    }
    if (onnx_is_narrow(tensor.type)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is already quantized", tensor.name);
    }
    INGOT_TRY(onnx_read_tensor(&self->storage, &tensor, &desc));
    ingot_proto_put_bytes(out, ONNX_TENSOR_RAW, (ingot_string){desc.data, desc.bytes});
    return out->status;
}

static void copy_message(qdq_quantizer *self, qdq_message kind, ingot_proto_field whole,
                         ingot_proto_writer *out) {
    ingot_proto_writer copy = {0};
    bool is_malformed = false;
    ingot_string rest = whole.payload;
    for (ingot_proto_field field; ingot_proto_next(&rest, &field, &is_malformed);) {
        if (kind != QDQ_TENSOR ||
            (field.number != TENSOR_EXTERNAL_DATA && field.number != TENSOR_LOCATION)) {
            qdq_copy_field(self, kind, field, &copy);
        }
    }
    if (kind == QDQ_TENSOR && copy.status == INGOT_OK &&
        ingot_proto_count(whole.payload, TENSOR_EXTERNAL_DATA) > 0) {
        copy.status = put_external_data(self, whole.payload, &copy);
    }
    ingot_proto_put_message(out, whole.number, &copy);
}

void qdq_copy_field(qdq_quantizer *self, qdq_message outer, ingot_proto_field field,
                    ingot_proto_writer *out) {
    for (size_t i = 0; field.is_delimited && i < INGOT_COUNT(ways); i++) {
        if (ways[i].outer == outer && ways[i].number == field.number) {
            copy_message(self, ways[i].inner, field, out);
            return;
        }
    }
    ingot_proto_put_raw(out, field.whole);
}
