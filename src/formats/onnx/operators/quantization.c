/* The quantized operators, as float ops between dequantizing and quantizing. A pass has them work
 * on the codes. */
#include "base/size.h"
#include "formats/onnx/terms.h"
#include "graph/ops/product.h"

/* A scale or a zero point, shaped to broadcast to x. */
static ingot_tensor *laid_along(onnx_call *c, ingot_tensor *setting, const ingot_tensor *x,
                                int64_t axis) {
    if (!setting || ingot_has_one_element(setting)) {
        return onnx_reshape(setting, (ingot_shape){0});
    }
    size_t own = onnx_axis(c, axis, rank_of(x));
    ingot_dim block = onnx_integer(c, "block_size", 0);
    if (block > 0) {
        return ingot_take(setting,
                          ingot_div(ingot_iota(c->graph, dim_of(x, (int64_t)own)),
                                    onnx_size_scalar(c->graph, block)),
                          (int64_t)own);
    }
    return rank_of(setting) == 1 ? onnx_along(setting, own, rank_of(x)) : setting;
}

static ingot_tensor *zero_point(onnx_call *c, size_t index, const ingot_tensor *x, int64_t axis,
                                ingot_type otherwise) {
    return input(c, index) ? laid_along(c, input(c, index), x, axis)
                           : ingot_graph_scalar(c->graph, otherwise, 0);
}

/* The codes, the scale and the zero point are the inputs from `first` on. */
static ingot_tensor *decode(onnx_call *c, size_t first, int64_t axis) {
    ingot_tensor *x = input(c, first);
    return ingot_dequantize_linear(x, laid_along(c, input(c, first + 1), x, axis),
                                   zero_point(c, first + 2, x, axis, type_of(x)));
}

static ingot_tensor *encode(onnx_call *c, ingot_tensor *x, size_t scale, int64_t axis,
                            ingot_type otherwise) {
    return ingot_quantize_linear(onnx_cast(x, INGOT_TYPE_F32),
                                 laid_along(c, input(c, scale), x, axis),
                                 zero_point(c, scale + 1, x, axis, otherwise));
}

/* Since opset 23 it divides in the scale's type, unless it names another. */
static ingot_tensor *quantize_linear(onnx_call *c) {
    int64_t axis = onnx_integer(c, "axis", 1);
    c->half = c->opset >= 23 ? c->inputs[1].half : INGOT_TYPE_F32;
    onnx_type_attribute(c, "precision", INGOT_TYPE_F32);
    ingot_type precision = c->half;
    ingot_type type = onnx_type_attribute(c, "output_dtype", INGOT_TYPE_U8);
    if (precision == INGOT_TYPE_F32) {
        return encode(c, input(c, 0), 1, axis, type);
    }
    ingot_tensor *x = onnx_round_to(onnx_cast(input(c, 0), INGOT_TYPE_F32), precision);
    ingot_tensor *scale = onnx_round_to(laid_along(c, input(c, 1), x, axis), precision);
    return ingot_quantize_linear(onnx_round_to(ingot_div(x, scale), precision), onnx_like(x, 1),
                                 zero_point(c, 2, x, axis, type));
}

static ingot_tensor *dequantize_linear(onnx_call *c) {
    onnx_type_attribute(c, "output_dtype", INGOT_TYPE_F32);
    return decode(c, 0, onnx_integer(c, "axis", 1));
}

typedef struct coded {
    ingot_tensor *codes;
    ingot_tensor *scale;
    ingot_tensor *zero;
} coded;

static coded encode_by_range(onnx_call *c, ingot_tensor *x) {
    ingot_shape all = onnx_collapsed(x, 0, INGOT_MAX_RANK);
    ingot_tensor *low =
        ingot_minimum(ingot_reshape(ingot_reduce_min(x, all), (ingot_shape){0}), onnx_like(x, 0));
    ingot_tensor *high =
        ingot_maximum(ingot_reshape(ingot_reduce_max(x, all), (ingot_shape){0}), onnx_like(x, 0));
    ingot_tensor *scale = ingot_where(ingot_equal(low, high), onnx_like(x, 1),
                                      ingot_div(ingot_sub(high, low), onnx_like(x, UINT8_MAX)));
    ingot_tensor *zero = ingot_quantize_linear(ingot_neg(low), scale,
                                               ingot_graph_scalar(c->graph, INGOT_TYPE_U8, 0));
    return (coded){ingot_quantize_linear(x, scale, zero), scale, zero};
}

static ingot_tensor *dynamic_quantize_linear(onnx_call *c) {
    coded result = encode_by_range(c, input(c, 0));
    c->outputs[1].tensor = result.scale;
    c->outputs[2].tensor = result.zero;
    return result.codes;
}

static coded coded_input(onnx_call *c, size_t index, size_t scale, size_t zero, int64_t axis) {
    ingot_tensor *x = input(c, index);
    return (coded){x, laid_along(c, input(c, scale), x, axis),
                   zero_point(c, zero, x, axis, type_of(x))};
}

/* In the form that exporters write out. */
static ingot_tensor *scaled_product(onnx_call *c, coded a, coded b, ingot_tensor *bias) {
    ingot_tensor *scale = ingot_mul(a.scale, b.scale);
    ingot_tensor *sums = onnx_matmul(c, a.codes, b.codes, a.zero, b.zero);
    return onnx_add_if(ingot_mul(ingot_cast(sums, INGOT_TYPE_F32), scale), bias);
}

static ingot_tensor *dynamic_quantize_matmul(onnx_call *c) {
    coded a = encode_by_range(c, input(c, 0));
    return scaled_product(c, a, coded_input(c, 1, 2, 3, -1), input(c, 4));
}

static ingot_tensor *matmul_integer_to_float(onnx_call *c) {
    coded a = coded_input(c, 0, 2, 4, -2);
    return scaled_product(c, a, coded_input(c, 1, 3, 5, -1), input(c, 6));
}

static ingot_tensor *matmul_integer(onnx_call *c) {
    ingot_tensor *a = input(c, 0);
    ingot_tensor *b = input(c, 1);
    return onnx_matmul(c, a, b, zero_point(c, 2, a, -2, type_of(a)),
                       zero_point(c, 3, b, -1, type_of(b)));
}

static ingot_tensor *conv_integer(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_tensor *weight = input(c, 1);
    return onnx_conv(c, x, ingot_center(weight, zero_point(c, 3, weight, 0, type_of(weight))),
                     zero_point(c, 2, x, 1, type_of(x)), NULL);
}

/* A bias is in steps of the two operands' scales. */
static ingot_tensor *decode_bias(onnx_call *c, size_t index) {
    ingot_tensor *bias = input(c, index);
    return bias ? ingot_mul(ingot_cast(bias, INGOT_TYPE_F32), ingot_mul(input(c, 1), input(c, 4)))
                : NULL;
}

static ingot_tensor *qlinear_matmul(onnx_call *c) {
    return encode(c, onnx_matmul(c, decode(c, 0, -2), decode(c, 3, -1), NULL, NULL), 6, -2,
                  INGOT_TYPE_U8);
}

static ingot_tensor *qlinear_conv(onnx_call *c) {
    return encode(c, onnx_conv(c, decode(c, 0, 1), decode(c, 3, 0), NULL, decode_bias(c, 8)), 6, 1,
                  INGOT_TYPE_U8);
}

static ingot_tensor *qgemm(onnx_call *c) {
    ingot_tensor *bias = onnx_scale(decode_bias(c, 6), onnx_real(c, "alpha", 1));
    ingot_tensor *product =
        onnx_gemm(c, decode(c, 0, 0), decode(c, 3, onnx_integer(c, "transB", 0) ? 0 : 1), bias);
    return input(c, 7) ? encode(c, product, 7, 0, INGOT_TYPE_U8) : product;
}

static ingot_tensor *qlinear_binary(onnx_call *c) {
    return encode(c, c->operator->binary(decode(c, 0, 0), decode(c, 3, 0)), 6, 0,
                  type_of(input(c, 0)));
}

static ingot_tensor *qlinear_global_average_pool(onnx_call *c) {
    ingot_tensor *x = decode(c, 0, 0);
    size_t shift = onnx_integer(c, "channels_last", 0) != 0;
    return encode(c, ingot_reduce_mean(x, onnx_collapsed(x, 2 - shift, rank_of(x) - shift)), 3, 0,
                  INGOT_TYPE_U8);
}

/* The result of an op whose inputs are codes, their encoding and then its own. */
static ingot_tensor *encode_result(onnx_call *c, ingot_tensor *result) {
    return encode(c, result, 3, 0, type_of(input(c, 0)));
}

static ingot_tensor *qlinear_average_pool(onnx_call *c) {
    ingot_tensor *x = decode(c, 0, 0);
    size_t channels = onnx_integer(c, "channels_last", 0) && rank_of(x) > 2 ? rank_of(x) - 1 : 1;
    return encode_result(
        c, onnx_move_axis(onnx_average_pool(c, onnx_move_axis(x, channels, 1)), 1, channels));
}

static ingot_tensor *qlinear_sigmoid(onnx_call *c) {
    return encode_result(c, ingot_sigmoid(decode(c, 0, 0)));
}

static ingot_tensor *qlinear_leaky_relu(onnx_call *c) {
    return encode_result(c, ingot_leaky_relu(decode(c, 0, 0), onnx_real(c, "alpha", 0.01)));
}

/* An attribute says which opset's Softmax it stands for. */
static ingot_tensor *qlinear_softmax(onnx_call *c) {
    ingot_tensor *x = decode(c, 0, 0);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", -1), rank_of(x));
    ingot_tensor *lines =
        onnx_integer(c, "opset", 13) < 13 ? onnx_merge_axes(c, x, axis, rank_of(x)) : x;
    return encode_result(c, onnx_reshape(onnx_softmax_along(lines, axis), ingot_tensor_shape(x)));
}

/* The result's encoding comes first, and then each part with its own. */
static ingot_tensor *qlinear_concat(onnx_call *c) {
    size_t count = (c->input_count - 2) / 3;
    ingot_tensor **parts = onnx_allocate(c, count, sizeof *parts);
    if (!parts || c->input_count != 2 + 3 * count) {
        return onnx_refuse(c, "each part must have a scale and a zero point");
    }
    for (size_t i = 0; i < count; i++) {
        parts[i] = decode(c, 2 + 3 * i, 0);
    }
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(parts[0]));
    return encode(c, ingot_concat(parts, count, (int64_t)axis), 0, 0, INGOT_TYPE_U8);
}

/* ---- MatMulNBits ---- */

typedef struct packed_weights {
    size_t rows;
    size_t depth;
    size_t bits;
    size_t block;
    size_t blocks; /* in a row */
    const ingot_tensor *codes;
    const ingot_tensor *scales;
    const ingot_tensor *zeros; /* packed like the codes, or floats, or NULL */
} packed_weights;

static unsigned packed_at(const ingot_tensor *packed, size_t row, size_t row_length, size_t index,
                          size_t bits) {
    const uint8_t *bytes =
        (const uint8_t *)packed->data + row * ingot_ceil_div(row_length * bits, 8);
    return (bytes[index * bits / 8] >> index * bits % 8) & ((1U << bits) - 1);
}

static bool holds(const ingot_tensor *x, bool of_bytes, size_t rows, size_t row_size) {
    return x->kind == INGOT_TENSOR_CONSTANT &&
           type_of(x) == (of_bytes ? INGOT_TYPE_U8 : INGOT_TYPE_F32) &&
           ingot_tensor_elements(x, NULL) == rows * row_size;
}

static bool are_consistent(const packed_weights *self) {
    bool has_packed_zeros = type_of(self->zeros) == INGOT_TYPE_U8;
    return holds(self->codes, true, self->rows, self->blocks * self->block * self->bits / 8) &&
           holds(self->scales, false, self->rows, self->blocks) &&
           (!self->zeros ||
            holds(self->zeros, has_packed_zeros, self->rows,
                  has_packed_zeros ? ingot_ceil_div(self->blocks * self->bits, 8) : self->blocks));
}

static void unpack_block(const packed_weights *self, size_t row, size_t block, float *values) {
    size_t index = row * self->blocks + block;
    float scale = (float)ingot_constant_real(self->scales, index);
    float zero = !self->zeros ? (float)(1U << (self->bits - 1))
                 : self->zeros->type == INGOT_TYPE_U8
                     ? (float)packed_at(self->zeros, row, self->blocks, block, self->bits)
                     : (float)ingot_constant_real(self->zeros, index);
    for (size_t k = block * self->block; k < ingot_min((block + 1) * self->block, self->depth);
         k++) {
        values[row * self->depth + k] =
            ((float)packed_at(self->codes, row, self->blocks * self->block, k, self->bits) - zero) *
            scale;
    }
}

/* Its scales are F32, which no block format of ours holds, so the weights become floats. */
static ingot_tensor *matmul_n_bits(onnx_call *c) {
    packed_weights self = {(size_t)onnx_integer(c, "N", 0),
                           (size_t)onnx_integer(c, "K", 0),
                           (size_t)onnx_integer(c, "bits", 4),
                           (size_t)onnx_integer(c, "block_size", 0),
                           0,
                           input(c, 1),
                           input(c, 2),
                           input(c, 3)};
    if ((self.bits != 2 && self.bits != 4 && self.bits != 8) || input(c, 4) ||
        onnx_integer(c, "weight_prepacked", 0)) {
        return onnx_refuse(c, "only 2, 4 and 8 bits are supported, without g_idx or prepacking");
    }
    bool has_sizes = self.rows - 1 < INT32_MAX && self.depth - 1 < INT32_MAX &&
                     self.block - 1 < INT32_MAX && self.block % 8 == 0;
    self.blocks = has_sizes ? ingot_ceil_div(self.depth, self.block) : 0;
    if (!has_sizes || !are_consistent(&self)) {
        return onnx_refuse(
            c,
            "the weights, scales and zero points must be constants that fit N, K and block_size");
    }
    float *values = ingot_arena_alloc(&c->graph->arena, self.rows * self.depth, sizeof *values);
    if (!values) {
        ingot_graph_record(c->graph, ingot_fail_memory());
        return NULL;
    }
    for (size_t i = 0; i < self.rows * self.blocks; i++) {
        unpack_block(&self, i / self.blocks, i % self.blocks, values);
    }
    ingot_constant_desc desc = {sizeof desc,
                                self.codes->name,
                                INGOT_TYPE_F32,
                                INGOT_SHAPE((ingot_dim)self.rows, (ingot_dim)self.depth),
                                values,
                                self.rows * self.depth * sizeof *values,
                                .storage = INGOT_BORROW_DATA};
    return onnx_add_if(ingot_matmul(input(c, 0), ingot_graph_constant(c->graph, &desc), true),
                       input(c, 5));
}

const onnx_operator onnx_quantization_operators[] = {
    {"ConvInteger", 2, .translate = conv_integer},
    {"DequantizeLinear", 2, .translate = dequantize_linear},
    {"DynamicQuantizeLinear", 1, .translate = dynamic_quantize_linear},
    {"MatMulInteger", 2, .translate = matmul_integer},
    {"QLinearConv", 8, .translate = qlinear_conv},
    {"QLinearMatMul", 8, .translate = qlinear_matmul},
    {"QuantizeLinear", 2, .translate = quantize_linear},
    {"com.microsoft.DequantizeLinear", 2, .translate = dequantize_linear},
    {"com.microsoft.DynamicQuantizeMatMul", 3, .translate = dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", 4, .translate = matmul_integer_to_float},
    {"com.microsoft.MatMulNBits", 3, .translate = matmul_n_bits},
    {"com.microsoft.QGemm", 6, .translate = qgemm},
    {"com.microsoft.QLinearAdd", 2, qlinear_binary, .binary = ingot_add},
    {"com.microsoft.QLinearAveragePool", 2, .translate = qlinear_average_pool},
    {"com.microsoft.QLinearConcat", 5, .translate = qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", 5, .translate = qlinear_global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", 2, .translate = qlinear_leaky_relu},
    {"com.microsoft.QLinearMul", 2, qlinear_binary, .binary = ingot_mul},
    {"com.microsoft.QLinearSigmoid", 2, .translate = qlinear_sigmoid},
    {"com.microsoft.QLinearSoftmax", 2, .translate = qlinear_softmax},
    {"com.microsoft.QuantizeLinear", 2, .translate = quantize_linear},
    {0},
};
