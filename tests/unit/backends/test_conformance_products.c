/* The ops of vision models and encoders. The tokens are an image's height, or a sentence. */
#include "support/graph_conformance.h"

#include "ingot/tensor_ops.h"

typedef struct conv_form {
    ingot_dim channels;
    ingot_dim outputs;
    ingot_dim side;
    int64_t groups;
    int64_t stride;
    int64_t dilation;
} conv_form;

static const conv_form conv_forms[] = {
    {3, 70, 3, 1, 2, 1}, {20, 9, 3, 1, 1, 2},   {72, 35, 1, 1, 1, 1},
    {8, 12, 2, 2, 1, 1}, {19, 19, 3, 19, 2, 1},
};

static ingot_tensor *weight_of(rig *r, const char *name, ingot_shape shape) {
    return rig_weight(r, name, F32_WEIGHTS, shape);
}

/* An internal tensor, which a precision mode may convert. */
static ingot_tensor *internal_input(rig *r, ingot_shape shape) {
    return ingot_clip(rig_input(r, "x", shape), -0.75, 0.75);
}

static void build_conv(rig *r, const conformance_case *test) {
    conv_form form = conv_forms[test->choice];
    ingot_dim padding = form.side / 2 * form.dilation;
    ingot_window window = {.strides = {form.stride, form.stride},
                           .dilations = {form.dilation, form.dilation},
                           .before = {padding, padding},
                           .after = {padding, padding}};
    ingot_tensor *x = internal_input(r, INGOT_SHAPE(2, rig_tokens(r), 11, form.channels));
    ingot_shape shape =
        INGOT_SHAPE(form.outputs, form.channels / form.groups, form.side, form.side);
    ingot_tensor *sums = ingot_conv(x, weight_of(r, "w", shape), window, form.groups);
    rig_output(r, ingot_silu(ingot_add(sums, weight_of(r, "b", INGOT_SHAPE(form.outputs)))), "y");
}

static void convolutions(void **state) {
    (void)state;
    for (size_t i = 0; i < INGOT_COUNT(conv_forms); i++) {
        check_conformance(
            &(conformance_case){"conv", build_conv, after_roundings(9 * 20 + 12), .choice = i});
    }
}

static void build_pools(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *x = internal_input(r, INGOT_SHAPE(1, rig_tokens(r), 7, 21));
    ingot_window window = {.kernel = {3, 3}, .strides = {2, 2}, .before = {1, 1}, .after = {1, 1}};
    rig_output(r, ingot_max_pool(x, window), "largest");
    rig_output(r, ingot_sum_pool(x, window), "sum");
    rig_output(r, ingot_reduce_mean(x, INGOT_SHAPE(1, 1, 1, 21)), "mean");
}

static void pooling(void **state) {
    (void)state;
    check_conformance(&(conformance_case){"pools", build_pools, .tolerance = after_roundings(63)});
}

/* With `variant` the weights are a result too, which keeps the attention from fusing. */
static void build_encoder(rig *r, const conformance_case *test) {
    ingot_tensor *x = internal_input(r, INGOT_SHAPE(3, rig_tokens(r), 24));
    ingot_tensor *gain = weight_of(r, "gain", INGOT_SHAPE(24));
    ingot_tensor *weights = ingot_softmax(ingot_matmul(x, x, true));
    rig_output(r, ingot_layer_norm(ingot_matmul(weights, x, false), gain, gain, 1e-5), "y");
    if (test->variant) {
        rig_output(r, weights, "weights");
    }
}

static void attention_and_layer_norm(void **state) {
    (void)state;
    for (int variant = 0; variant < 2; variant++) {
        check_conformance(&(conformance_case){"encoder", build_encoder,
                                              after_roundings(2 * 24 + 257), .long_batch = true,
                                              .variant = variant});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions),
        cmocka_unit_test(pooling),
        cmocka_unit_test(attention_and_layer_norm),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
