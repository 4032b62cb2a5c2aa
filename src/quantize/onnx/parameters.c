/* A product's weight and bias as codes, with a scale for each output channel. */
#include "quantize/onnx/quantizer.h"

#include <math.h>
#include <string.h>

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
    if (!qdq_note(out,
                  onnx_read_tensor(&out->quantizer->storage, value->initializer, &read->desc))) {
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
    if (qdq_note(out, codes && zeros ? INGOT_OK : ingot_fail_memory()) && codes) {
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
        qdq_encoded made = qdq_put_encoding(out, self->value->name, type,
                                            INGOT_SHAPE((ingot_dim)self->channels), scales, zeros);
        qdq_put_tensor(out, made.names[0], type, self->desc.shape, codes);
        name = qdq_put_conversion(out, "DequantizeLinear", made,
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

void qdq_put_parameters(qdq_writer *out, const onnx_node *node, const char *names[3]) {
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
    if (!qdq_note(out, scales ? choose_scales(&weight, has_bias ? &bias : NULL, input_scale, scales)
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
