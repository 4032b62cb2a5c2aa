/* Matmuls, plain and gated, on every target. Where an input is quantized, both sides round the same
 * floats to the same codes, so int8 activations need no more tolerance than floats. */
#include "support/graph_conformance.h"

#include "ingot/tensor_ops.h"

#include "dtype/dtype.h"

static ingot_tensor *project(rig *r, const conformance_case *test, ingot_tensor *x) {
    return rig_linear(r, x, test->format, test->outputs);
}

static void build_linear(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    rig_output(r, project(r, test, x), "y");
}

static void build_glu(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *gate = ingot_silu(project(r, test, x));
    ingot_tensor *hidden = ingot_mul(gate, project(r, test, x));
    rig_output(r, test->variant ? rig_through_identity(r, hidden) : hidden, "y");
}

/* Activations only have a choice of form where they meet block-quantized weights. */
static void check_each_activation_form(conformance_case test) {
    check_conformance(&test);
    if (ingot_type_has_integer_codes(test.format.type)) {
        test.activations = INGOT_ACTIVATIONS_F32;
        check_conformance(&test);
    }
}

/* 576 inputs end in a short activation group, and 19 outputs fill no panel. */
static void linear_in_every_format(void **state) {
    (void)state;
    conformance_case test = {"linear", build_linear, .outputs = 19};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        test.width = whole_blocks(test.format.type, 576);
        test.tolerance = after_roundings((size_t)test.width);
        check_each_activation_form(test);
    }
}

/* A product of two dot products has the errors of both. */
static void glu_in_every_format(void **state) {
    (void)state;
    conformance_case test = {"glu", build_glu, .outputs = 19};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        test.width = whole_blocks(test.format.type, 192);
        test.tolerance = after_roundings(2 * (size_t)test.width);
        check_each_activation_form(test);
    }
}

static void float_weights_of_any_depth(void **state) {
    (void)state;
    const ingot_dim depths[] = {1, 7, 33, 301};
    const ingot_type types[] = {INGOT_TYPE_F32, INGOT_TYPE_F16, INGOT_TYPE_BF16};
    for (size_t i = 0; i < INGOT_COUNT(depths) * INGOT_COUNT(types); i++) {
        ingot_dim depth = depths[i / INGOT_COUNT(types)];
        check_conformance(&(conformance_case){
            "odd depth", build_linear, after_roundings((size_t)depth + 1), .width = depth,
            .outputs = 19, .format = {types[i % INGOT_COUNT(types)], INGOT_PER_AXIS}});
    }
}

static void check_each_kernel(conformance_case test) {
    const weight_format formats[] = {F32_WEIGHTS, Q8_0_WEIGHTS, NVFP4_WEIGHTS};
    for (size_t i = 0; i < INGOT_COUNT(formats); i++) {
        test.format = formats[i];
        check_conformance(&test);
    }
}

static void more_tokens_than_a_tile(void **state) {
    (void)state;
    check_each_kernel((conformance_case){"long linear", build_linear, after_roundings(576),
                                         .width = 576, .outputs = 19, .long_batch = true});
    check_each_kernel((conformance_case){"long glu", build_glu, after_roundings(2 * 64),
                                         .width = 64, .outputs = 19, .long_batch = true});
}

static void more_outputs_than_a_tile(void **state) {
    (void)state;
    check_each_kernel((conformance_case){"wide linear", build_linear, after_roundings(64),
                                         .width = 64, .outputs = 275});
}

static void more_inputs_than_the_scratch_holds(void **state) {
    (void)state;
    check_each_kernel((conformance_case){"deep linear", build_linear, after_roundings(4160),
                                         .width = 4160, .outputs = 7});
}

/* 160 outputs are a whole group and a short one. */
static void glu_into_int8(void **state) {
    (void)state;
    conformance_case test = {"glu into int8", build_glu,      quantized_after_roundings(2 * 64),
                             .width = 64,     .outputs = 160, .variant = true};
    check_each_kernel(test);
    test.unfused = true;
    check_each_kernel(test);
}

/* A long batch takes the loops that unpack a slab once for many tokens. */
static void every_type_in_a_long_batch(void **state) {
    (void)state;
    conformance_case test = {"long linear", build_linear, after_roundings(256),
                             .width = 256,  .outputs = 7, .long_batch = true};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        if (test.format.granularity == INGOT_PER_AXIS) {
            check_conformance(&test);
        }
    }
}

static void build_spread_scales(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_shape shape = INGOT_SHAPE(test->outputs, test->width);
    ingot_tensor *y = ingot_linear(x, rig_spread_weight(r, shape, 96));
    if (test->activation) {
        y = ingot_mul(test->activation(y), ingot_linear(x, rig_spread_weight(r, shape, 160)));
    }
    rig_output(r, y, "y");
}

/* On the CPU some panels then take a second plane, beside others that do not. */
static void nvfp4_scales_of_many_binades(void **state) {
    (void)state;
    conformance_case test = {"spread scales",   build_spread_scales, after_roundings(192),
                             .width = 192,      .outputs = 160,      .format = NVFP4_WEIGHTS,
                             .long_batch = true};
    check_conformance(&test);
    test.activation = ingot_silu;
    test.tolerance = after_roundings(2 * 192);
    check_conformance(&test);
}

static void build_mixed_glu(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *gate = test->activation(project(r, test, x));
    rig_output(r, ingot_mul(gate, rig_linear(r, x, test->other_format, test->outputs)), "y");
}

static void build_mixed_projections(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *bias = rig_input(r, "bias", INGOT_SHAPE(test->outputs));
    ingot_tensor *residual = rig_input(r, "residual", INGOT_SHAPE(rig_tokens(r), 5));
    rig_output(r, ingot_add(project(r, test, x), bias), "q");
    rig_output(r, ingot_add(residual, rig_linear(r, x, test->other_format, 5)), "k");
    rig_output(r, project(r, test, x), "v");
}

/* Each type meets the one before it and the one after it. 35 outputs reach a second panel, whose
 * place depends on the sizes of both. */
static void check_mixed_types(conformance_case test) {
    test.width = 256;
    test.outputs = 35;
    test.other_format = (weight_format){INGOT_TYPE_Q6_K, INGOT_PER_TENSOR};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        if (test.format.granularity == INGOT_PER_AXIS) {
            test.activation = test.activation == ingot_silu        ? ingot_gelu_tanh
                              : test.activation == ingot_gelu_tanh ? ingot_gelu
                                                                   : ingot_silu;
            check_each_activation_form(test);
            test.other_format = test.format;
        }
    }
}

static void glu_of_mixed_types_with_silu_and_gelu(void **state) {
    (void)state;
    check_mixed_types(
        (conformance_case){"mixed glu", build_mixed_glu, .tolerance = after_roundings(2 * 256)});
}

static void projections_of_mixed_types(void **state) {
    (void)state;
    check_mixed_types((conformance_case){"mixed projections", build_mixed_projections,
                                         .tolerance = after_roundings(256 + 1)});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        cmocka_unit_test(linear_in_every_format),
        cmocka_unit_test(glu_in_every_format),
        cmocka_unit_test(float_weights_of_any_depth),
        cmocka_unit_test(more_tokens_than_a_tile),
        cmocka_unit_test(more_outputs_than_a_tile),
        cmocka_unit_test(more_inputs_than_the_scratch_holds),
        cmocka_unit_test(glu_into_int8),
        cmocka_unit_test(every_type_in_a_long_batch),
        cmocka_unit_test(nvfp4_scales_of_many_binades),
        cmocka_unit_test(glu_of_mixed_types_with_silu_and_gelu),
        cmocka_unit_test(projections_of_mixed_types),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
