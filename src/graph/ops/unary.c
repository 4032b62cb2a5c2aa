/* The ops of one operand, element by element. */
#include "dtype/dtype.h"
#include "dtype/minifloat.h"
#include "graph/op.h"
#include "ingot/tensor_ops.h"

#include <math.h>

typedef struct function {
    double (*real)(double x);
    int64_t (*integer)(int64_t x); /* NULL if it takes no integers */
} function;

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const function *details = node->op->details;
    const ingot_tensor *x = node->inputs[0];
    outputs[0].shape = x->shape;
    outputs[0].type = node->op == &ingot_op_is_nan ? INGOT_TYPE_BOOL : ingot_operand_type(x);
    return ingot_expect_types(x, "operand",
                              details && details->integer ? INGOT_NUMBERS : INGOT_FLOATS);
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    const function *details = node->op->details;
    bool is_integer = ingot_type_is_integer(inputs->type);
    for (size_t i = 0; i < outputs->count; i++) {
        if (!is_integer) {
            ingot_set_real(outputs, i, details->real(ingot_real_at(inputs, i)));
            continue;
        }
        int64_t x = ingot_integer_at(inputs, i);
        bool only_looks_negative = x < 0 && inputs->type == INGOT_TYPE_U64;
        ingot_set_integer(outputs, i,
                          only_looks_negative && node->op != &ingot_op_neg
                              ? (node->op == &ingot_op_sign ? 1 : x)
                              : details->integer(x));
    }
    return INGOT_OK;
}

static int64_t negate_integer(int64_t x) {
    return (int64_t)(0 - (uint64_t)x);
}

static int64_t abs_integer(int64_t x) {
    return x < 0 ? negate_integer(x) : x;
}

static int64_t sign_integer(int64_t x) {
    return (x > 0) - (x < 0);
}

static double negate(double x) {
    return -x;
}

static double sign(double x) {
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

static double nearest_f16(double x) {
    return ingot_f16_to_f32(ingot_f32_to_f16((float)x));
}

static double nearest_bf16(double x) {
    return ingot_bf16_to_f32(ingot_f32_to_bf16((float)x));
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

static double silu(double x) {
    return x / (1 + exp(-x));
}

static double gelu(double x) {
    return x * erfc(-x * M_SQRT1_2) / 2;
}

static double gelu_tanh(double x) {
    return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

/* NaN stays. */
static double clamp(double x, double low, double high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

static double hard_swish(double x) {
    return x * clamp(x / 6 + 0.5, 0, 1);
}

static double is_nan(double x) {
    return isnan(x) != 0;
}

#define UNARY(op, ...)                                                                             \
    static const function op##_function = {__VA_ARGS__};                                           \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    1,                                                             \
                                    1,                                                             \
                                    .infer = infer,                                                \
                                    .evaluate = evaluate,                                          \
                                    .details = &op##_function,                                     \
                                    .is_elementwise = true};                                       \
    ingot_tensor *ingot_##op(ingot_tensor *x) {                                                    \
        return ingot_op_apply(&ingot_op_##op, &x, NULL);                                           \
    }

UNARY(abs, fabs, abs_integer)
UNARY(neg, negate, negate_integer)
UNARY(sign, sign, sign_integer)
UNARY(ceil, .real = ceil)
UNARY(floor, .real = floor)
UNARY(round, .real = nearbyint)
UNARY(round_to_f16, .real = nearest_f16)
UNARY(round_to_bf16, .real = nearest_bf16)
UNARY(sqrt, .real = sqrt)
UNARY(exp, .real = exp)
UNARY(ln, .real = log)
UNARY(sin, .real = sin)
UNARY(cos, .real = cos)
UNARY(tan, .real = tan)
UNARY(asin, .real = asin)
UNARY(acos, .real = acos)
UNARY(atan, .real = atan)
UNARY(sinh, .real = sinh)
UNARY(cosh, .real = cosh)
UNARY(tanh, .real = tanh)
UNARY(asinh, .real = asinh)
UNARY(acosh, .real = acosh)
UNARY(atanh, .real = atanh)
UNARY(erf, .real = erf)
UNARY(sigmoid, .real = sigmoid)
UNARY(softplus, .real = softplus)
UNARY(silu, .real = silu)
UNARY(gelu, .real = gelu)
UNARY(gelu_tanh, .real = gelu_tanh)
UNARY(hard_swish, .real = hard_swish)
UNARY(is_nan, .real = is_nan)

static ingot_status evaluate_piecewise(const ingot_node *node, const ingot_value *inputs,
                                       const ingot_value *outputs) {
    double first = node->attributes[0].value.real;
    double last = node->attributes[node->attribute_count - 1].value.real;
    for (size_t i = 0; i < outputs->count; i++) {
        double x = ingot_real_at(inputs, i);
        if (node->op == &ingot_op_leaky_relu) {
            x = x < 0 ? x * first : x;
        } else {
            x = node->op == &ingot_op_clip ? clamp(x, first, last) : clamp(x * first + last, 0, 1);
        }
        ingot_set_real(outputs, i, x);
    }
    return INGOT_OK;
}

#define PIECEWISE(op, ...)                                                                         \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    1,                                                             \
                                    1,                                                             \
                                    .attributes = {__VA_ARGS__},                                   \
                                    .infer = infer,                                                \
                                    .evaluate = evaluate_piecewise,                                \
                                    .is_elementwise = true};

PIECEWISE(clip, INGOT_ATTRIBUTE(REAL, "low"), INGOT_ATTRIBUTE(REAL, "high"))
PIECEWISE(leaky_relu, INGOT_ATTRIBUTE(REAL, "slope"))
PIECEWISE(hard_sigmoid, INGOT_ATTRIBUTE(REAL, "slope"), INGOT_ATTRIBUTE(REAL, "offset"))

ingot_tensor *ingot_clip(ingot_tensor *x, double low, double high) {
    return ingot_op_apply(&ingot_op_clip, &x,
                          (ingot_attribute[]){{.value.real = low}, {.value.real = high}});
}

ingot_tensor *ingot_leaky_relu(ingot_tensor *x, double slope) {
    return ingot_op_apply(&ingot_op_leaky_relu, &x, &(ingot_attribute){.value.real = slope});
}

ingot_tensor *ingot_hard_sigmoid(ingot_tensor *x, double slope, double offset) {
    return ingot_op_apply(&ingot_op_hard_sigmoid, &x,
                          (ingot_attribute[]){{.value.real = slope}, {.value.real = offset}});
}
