#include "dtype/dtype.h"
#include "formats/onnx/terms.h"

#include <float.h>
#include <math.h>

static ingot_tensor *unary(onnx_call *c) {
    return c->operator->unary(input(c, 0));
}

/* From the left, over any number of inputs. */
static ingot_tensor *binary(onnx_call *c) {
    ingot_tensor *result = input(c, 0);
    for (size_t i = 1; i < c->input_count; i++) {
        result = c->operator->binary(result, input(c, i));
    }
    return result;
}

static ingot_tensor *swapped(onnx_call *c) {
    return c->operator->binary(input(c, 1), input(c, 0));
}

static ingot_tensor *mean(onnx_call *c) {
    return ingot_div(binary(c), onnx_like(input(c, 0), (double)c->input_count));
}

static ingot_tensor *reciprocal(ingot_tensor *x) {
    return ingot_div(onnx_like(x, 1), x);
}

static ingot_tensor *invert(ingot_tensor *x) {
    return ingot_bit_xor(x, onnx_like(x, -1));
}

static ingot_tensor *relu(ingot_tensor *x) {
    return ingot_type_is_integer(type_of(x)) ? ingot_maximum(x, onnx_like(x, 0))
                                             : ingot_clip(x, 0, INFINITY);
}

static ingot_tensor *softsign(ingot_tensor *x) {
    return ingot_div(x, ingot_add(ingot_abs(x), onnx_like(x, 1)));
}

static ingot_tensor *mish(ingot_tensor *x) {
    return ingot_mul(x, ingot_tanh(ingot_softplus(x)));
}

static ingot_tensor *is_negative(ingot_tensor *x) {
    return ingot_less(x, onnx_like(x, 0));
}

static ingot_tensor *prelu(ingot_tensor *x, ingot_tensor *slope) {
    if (type_of(x) == INGOT_TYPE_F32) { /* in ops that have kernels */
        return ingot_add(relu(x), ingot_mul(ingot_clip(x, -INFINITY, 0), slope));
    }
    return ingot_where(is_negative(x), ingot_mul(x, slope), x);
}

static ingot_tensor *exponential_unit(ingot_tensor *x, double alpha, double sharpness) {
    ingot_tensor *below = ingot_sub(ingot_exp(onnx_scale(x, sharpness)), onnx_like(x, 1));
    return ingot_where(is_negative(x), onnx_scale(below, alpha), x);
}

static ingot_tensor *elu(onnx_call *c) {
    return exponential_unit(input(c, 0), onnx_real(c, "alpha", 1), 1);
}

static ingot_tensor *celu(onnx_call *c) {
    return exponential_unit(input(c, 0), onnx_real(c, "alpha", 1), 1 / onnx_real(c, "alpha", 1));
}

static ingot_tensor *selu(onnx_call *c) {
    return onnx_scale(exponential_unit(input(c, 0), onnx_real(c, "alpha", 1.6732632423543772), 1),
                      onnx_real(c, "gamma", 1.0507009873554805));
}

static ingot_tensor *leaky_relu(onnx_call *c) {
    return ingot_leaky_relu(input(c, 0), onnx_real(c, "alpha", 0.01));
}

static ingot_tensor *hard_sigmoid(onnx_call *c) {
    return ingot_hard_sigmoid(input(c, 0), onnx_real(c, "alpha", 0.2), onnx_real(c, "beta", 0.5));
}

static ingot_tensor *thresholded_relu(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    return ingot_where(ingot_less(onnx_like(x, onnx_real(c, "alpha", 1)), x), x, onnx_like(x, 0));
}

static ingot_tensor *shrink(onnx_call *c) {
    ingot_tensor *x = onnx_cast(input(c, 0), INGOT_TYPE_F64);
    ingot_tensor *bias = onnx_like(x, onnx_real(c, "bias", 0));
    ingot_tensor *limit = onnx_like(x, onnx_real(c, "lambd", 0.5));
    ingot_tensor *shrunk = ingot_where(ingot_less(limit, x), ingot_sub(x, bias), onnx_like(x, 0));
    shrunk = ingot_where(ingot_less(x, ingot_neg(limit)), ingot_add(x, bias), shrunk);
    return onnx_cast(shrunk, type_of(input(c, 0)));
}

static ingot_tensor *gelu(onnx_call *c) {
    bool is_approximate = onnx_choice(c, "approximate", (const char *[]){"none", "tanh", NULL});
    return (is_approximate ? ingot_gelu_tanh : ingot_gelu)(input(c, 0));
}

static ingot_tensor *swish(onnx_call *c) {
    return ingot_mul(input(c, 0), ingot_sigmoid(onnx_scale(input(c, 0), onnx_real(c, "alpha", 1))));
}

static double largest_finite(const onnx_call *c) {
    return type_of(input(c, 0)) == INGOT_TYPE_F64 ? DBL_MAX
           : c->half == INGOT_TYPE_F16            ? 0x1.FFCp15
           : c->half == INGOT_TYPE_BF16           ? 0x1.FEp127
                                                  : FLT_MAX;
}

/* A bound that is absent still stops an infinity. */
static ingot_tensor *clip(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    bool is_float = !ingot_type_is_integer(type_of(x));
    double low = onnx_real(c, "min", -largest_finite(c));
    double high = onnx_real(c, "max", largest_finite(c));
    if (is_float && (!input(c, 1) || ingot_is_scalar(input(c, 1), &low)) &&
        (!input(c, 2) || ingot_is_scalar(input(c, 2), &high))) {
        return ingot_clip(x, low, high);
    }
    if (input(c, 1) || is_float) {
        x = ingot_maximum(x, input(c, 1) ? input(c, 1) : onnx_like(x, low));
    }
    if (input(c, 2) || is_float) {
        x = ingot_minimum(x, input(c, 2) ? input(c, 2) : onnx_like(x, high));
    }
    return x;
}

static ingot_tensor *power(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_tensor *exponent = input(c, 1);
    double fixed;
    if (ingot_is_scalar(exponent, &fixed) && rank_of(exponent) <= rank_of(x) &&
        (fixed == 2 || fixed == 3)) {
        return fixed == 2 ? ingot_mul(x, x) : ingot_mul(ingot_mul(x, x), x);
    }
    bool is_whole = ingot_type_is_integer(type_of(x)) && ingot_type_is_integer(type_of(exponent));
    ingot_type common = type_of(x) == type_of(exponent) ? type_of(x)
                        : is_whole                      ? INGOT_TYPE_I64
                                                        : INGOT_TYPE_F64;
    return onnx_cast(ingot_pow(onnx_cast(x, common), onnx_cast(exponent, common)), type_of(x));
}

static ingot_tensor *mod(onnx_call *c) {
    return (onnx_integer(c, "fmod", 0) ? ingot_fmod : ingot_mod)(input(c, 0), input(c, 1));
}

static ingot_tensor *bit_shift(onnx_call *c) {
    bool is_right = onnx_choice(c, "direction", (const char *[]){"LEFT", "RIGHT", NULL});
    return (is_right ? ingot_shift_right : ingot_shift_left)(input(c, 0), input(c, 1));
}

static ingot_tensor *is_inf(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    double positive = onnx_integer(c, "detect_positive", 1) ? INFINITY : NAN;
    double negative = onnx_integer(c, "detect_negative", 1) ? -INFINITY : NAN;
    return ingot_bit_or(ingot_equal(x, onnx_like(x, positive)),
                        ingot_equal(x, onnx_like(x, negative)));
}

static ingot_tensor *where(onnx_call *c) {
    return ingot_where(input(c, 0), input(c, 1), input(c, 2));
}

static ingot_tensor *convert(onnx_call *c, ingot_type type) {
    ingot_tensor *x = onnx_cast(input(c, 0), type);
    return type != INGOT_TYPE_F32 || c->inputs[0].half == c->half ? x : onnx_round_to(x, c->half);
}

static ingot_tensor *cast(onnx_call *c) {
    return convert(c, onnx_type_attribute(c, "to", type_of(input(c, 0))));
}

static ingot_tensor *cast_like(onnx_call *c) {
    c->half = c->inputs[1].half;
    return convert(c, type_of(input(c, 1)));
}

static ingot_tensor *bit_cast(onnx_call *c) {
    ingot_tensor *x = c->half == INGOT_TYPE_F32 ? input(c, 0) : ingot_cast(input(c, 0), c->half);
    ingot_type type = onnx_type_attribute(c, "to", type_of(x));
    return onnx_cast(ingot_bit_cast(x, c->half == INGOT_TYPE_F32 ? type : c->half), type);
}

static ingot_tensor *identity(onnx_call *c) {
    return input(c, 0);
}

static ingot_tensor *dropout(onnx_call *c) {
    if (input(c, 2)) {
        ingot_tensor *drops =
            input(c, 1) ? ingot_bit_and(input(c, 2), ingot_cast(input(c, 1), INGOT_TYPE_BOOL))
                        : input(c, 2);
        onnx_demand(c, onnx_size_of(c, drops), 0,
                    "training_mode is not supported, and must be off");
    }
    if (wants_output(c, 1)) {
        ingot_type type = c->opset < 10 ? type_of(input(c, 0)) : INGOT_TYPE_BOOL;
        c->outputs[1].tensor =
            ingot_expand(ingot_graph_scalar(c->graph, type, 1), input(c, 0)->shape);
    }
    return input(c, 0);
}

const onnx_operator onnx_elementwise_operators[] = {
    {"Abs", 1, unary, true, .unary = ingot_abs},
    {"Acos", 1, unary, .unary = ingot_acos},
    {"Acosh", 1, unary, .unary = ingot_acosh},
    {"Add", 2, binary, .binary = ingot_add},
    {"And", 2, binary, .binary = ingot_bit_and},
    {"Asin", 1, unary, .unary = ingot_asin},
    {"Asinh", 1, unary, .unary = ingot_asinh},
    {"Atan", 1, unary, .unary = ingot_atan},
    {"Atanh", 1, unary, .unary = ingot_atanh},
    {"BitCast", 1, bit_cast, .is_exact = true},
    {"BitShift", 2, .translate = bit_shift},
    {"BitwiseAnd", 2, binary, .binary = ingot_bit_and},
    {"BitwiseNot", 1, unary, .unary = invert},
    {"BitwiseOr", 2, binary, .binary = ingot_bit_or},
    {"BitwiseXor", 2, binary, .binary = ingot_bit_xor},
    {"Cast", 1, cast, .is_exact = true},
    {"CastLike", 2, cast_like, .is_exact = true},
    {"Ceil", 1, unary, true, .unary = ingot_ceil},
    {"Celu", 1, .translate = celu},
    {"Clip", 1, clip, .is_exact = true},
    {"Cos", 1, unary, .unary = ingot_cos},
    {"Cosh", 1, unary, .unary = ingot_cosh},
    {"Div", 2, binary, .binary = ingot_div},
    {"Dropout", 1, dropout, .is_exact = true},
    {"Elu", 1, .translate = elu},
    {"Equal", 2, binary, .binary = ingot_equal},
    {"Erf", 1, unary, .unary = ingot_erf},
    {"Exp", 1, unary, .unary = ingot_exp},
    {"Floor", 1, unary, true, .unary = ingot_floor},
    {"Gelu", 1, .translate = gelu},
    {"Greater", 2, swapped, .binary = ingot_less},
    {"GreaterOrEqual", 2, swapped, .binary = ingot_less_equal},
    {"HardSigmoid", 1, .translate = hard_sigmoid},
    {"HardSwish", 1, unary, .unary = ingot_hard_swish},
    {"Identity", 1, identity, .is_exact = true},
    {"IsInf", 1, .translate = is_inf},
    {"IsNaN", 1, unary, .unary = ingot_is_nan},
    {"LeakyRelu", 1, .translate = leaky_relu},
    {"Less", 2, binary, .binary = ingot_less},
    {"LessOrEqual", 2, binary, .binary = ingot_less_equal},
    {"Log", 1, unary, .unary = ingot_ln},
    {"Max", 1, binary, true, .binary = ingot_maximum},
    {"Mean", 1, mean, .binary = ingot_add},
    {"Min", 1, binary, true, .binary = ingot_minimum},
    {"Mish", 1, unary, .unary = mish},
    {"Mod", 2, .translate = mod},
    {"Mul", 2, binary, .binary = ingot_mul},
    {"Neg", 1, unary, true, .unary = ingot_neg},
    {"Not", 1, unary, .unary = invert},
    {"Or", 2, binary, .binary = ingot_bit_or},
    {"PRelu", 2, binary, .binary = prelu},
    {"Pow", 2, .translate = power},
    {"Reciprocal", 1, unary, .unary = reciprocal},
    {"Relu", 1, unary, true, .unary = relu},
    {"Round", 1, unary, true, .unary = ingot_round},
    {"Selu", 1, .translate = selu},
    {"Shrink", 1, .translate = shrink},
    {"Sigmoid", 1, unary, .unary = ingot_sigmoid},
    {"Sign", 1, unary, true, .unary = ingot_sign},
    {"Sin", 1, unary, .unary = ingot_sin},
    {"Sinh", 1, unary, .unary = ingot_sinh},
    {"Softplus", 1, unary, .unary = ingot_softplus},
    {"Softsign", 1, unary, .unary = softsign},
    {"Sqrt", 1, unary, .unary = ingot_sqrt},
    {"Sub", 2, binary, .binary = ingot_sub},
    {"Sum", 1, binary, .binary = ingot_add},
    {"Swish", 1, .translate = swish},
    {"Tan", 1, unary, .unary = ingot_tan},
    {"Tanh", 1, unary, .unary = ingot_tanh},
    {"ThresholdedRelu", 1, thresholded_relu, .is_exact = true},
    {"Where", 3, where, .is_exact = true},
    {"Xor", 2, binary, .binary = ingot_bit_xor},
    {"com.microsoft.Gelu", 1, unary, .unary = ingot_gelu},
    {0},
};
