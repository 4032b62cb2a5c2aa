/* What the passes do to a graph, as ingot_graph_node shows it. That they keep its meaning is the
 * conformance suite's to show. */
#include "support/graph_fusion.h"

#include "ingot/tensor_ops.h"

#include "dtype/dtype.h"

enum {
    WIDTH = 64
};

static ingot_tensor *input(rig *r, const char *name) {
    return rig_input(r, name, INGOT_SHAPE(rig_tokens(r), WIDTH));
}

static ingot_tensor *project(rig *r, ingot_tensor *x, weight_format format) {
    return rig_linear(r, x, format, WIDTH);
}

typedef struct glu {
    ingot_tensor *gate;
    ingot_tensor *activated;
    ingot_tensor *up;
} glu;

static glu glu_of(rig *r, ingot_tensor *x, weight_format format) {
    glu parts = {.gate = project(r, x, format)};
    parts.activated = ingot_silu(parts.gate);
    parts.up = project(r, x, format);
    return parts;
}

static ingot_tensor *product(glu parts) {
    return ingot_mul(parts.activated, parts.up);
}

/* rig_weight gives the two projections different scales. */
static void a_glu_fuses_in_every_format_and_order(rig *r) {
    weight_format format;
    for (size_t i = 0; weight_format_at(i / 2, &format); i++) {
        ingot_shape shape = INGOT_SHAPE(rig_tokens(r), whole_blocks(format.type, WIDTH));
        glu parts = glu_of(r, rig_input(r, "x", shape), format);
        rig_output(r, i % 2 ? ingot_mul(parts.up, parts.activated) : product(parts), "y");
        expect_ops(r, ingot_type_has_integer_codes(format.type) ? "quantize gated_linear"
                                                                : "gated_linear");
        rig_restart(r);
    }
}

/* silu(100 * 1) * (0.5 * 1); with the roles swapped it would be 31.1. */
static void each_projection_keeps_its_role_and_its_scale(rig *r) {
    ingot_constant_desc one = {sizeof one, .shape = INGOT_SHAPE(1, 1), .data = &(float){1},
                               .bytes = sizeof(float)};
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(1));
    one.encoding = (ingot_encoding){INGOT_PER_TENSOR, .scales = &(float){0.5F}};
    ingot_tensor *up = ingot_linear(x, ingot_graph_constant(r->graph, &one));
    one.encoding = (ingot_encoding){INGOT_PER_AXIS, .scales = &(float){100}};
    ingot_tensor *gate = ingot_linear(x, ingot_graph_constant(r->graph, &one));
    rig_output(r, ingot_mul(up, ingot_silu(gate)), "y");
    expect_ops(r, "gated_linear");
    rig_bind(r, "x", INGOT_SHAPE(1), &(float){1});
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 0, 50);
}

static void a_glu_whose_parts_are_needed_does_not_fuse(rig *r) {
    for (size_t i = 0; i < 6; i++) {
        glu parts = glu_of(r, input(r, "x"), F32_WEIGHTS);
        ingot_tensor *needed = (ingot_tensor *[]){parts.gate, parts.activated, parts.up}[i / 2];
        bool is_output = i % 2 == 0;
        rig_output(r, product(parts), "y");
        rig_output(r, is_output ? needed : ingot_add(needed, needed), "z");
        expect_ops(r, is_output ? "linear silu linear mul" : "linear silu linear mul add");
        rig_restart(r);
    }
}

static void what_only_resembles_a_glu_does_not_fuse(rig *r) {
    ingot_tensor *activated = ingot_silu(project(r, input(r, "x"), F32_WEIGHTS));
    rig_output(r, ingot_mul(activated, project(r, input(r, "other input"), F32_WEIGHTS)), "y");
    expect_ops(r, "linear silu linear mul");

    rig_restart(r);
    glu parts = glu_of(r, input(r, "x"), F32_WEIGHTS);
    rig_output(r, ingot_add(parts.activated, parts.up), "y");
    expect_ops(r, "linear silu projections");

    rig_restart(r);
    ingot_tensor *shared = project(r, input(r, "x"), F32_WEIGHTS);
    rig_output(r, ingot_mul(ingot_silu(shared), shared), "y");
    expect_ops(r, "linear silu mul");
}

static void a_fused_glu_reads_a_state_before_it_is_overwritten(rig *r) {
    ingot_tensor *state = rig_state(r, "s", INGOT_TYPE_F32, INGOT_SHAPE(rig_tokens(r), WIDTH));
    glu parts = glu_of(r, state, F32_WEIGHTS);
    ingot_assign(state, input(r, "x"));
    rig_output(r, product(parts), "y");
    expect_ops(r, "gated_linear assign");
}

static void build_feed_forward(rig *r, weight_format format) {
    ingot_tensor *hidden = product(glu_of(r, rig_norm(r, input(r, "x")), format));
    rig_output(r, project(r, hidden, format), "y");
}

static void quantization_folds_into_the_norm_and_the_glu(rig *r) {
    build_feed_forward(r, NVFP4_WEIGHTS);
    expect_ops(r, "rms_norm gated_linear linear");
    assert_string_equal(ingot_graph_node(r->graph, 0)->name, "rms_norm_0+quantize");
    assert_string_equal(ingot_graph_node(r->graph, 1)->name,
                        "linear_1+silu_2+linear_3+mul_4+quantize");
    assert_string_equal(ingot_graph_node(r->graph, 2)->name, "linear_5");
}

static void build_attention(rig *r, head_layout heads) {
    rig_output(r, rig_through_identity(r, rig_attention(r, heads)), "y");
}

static void quantization_folds_into_attention_if_its_groups_fit_the_heads(rig *r) {
    build_attention(r, (head_layout){9, 3, 64});
    expect_ops(r, "cache_write attention linear");
    assert_string_equal(ingot_graph_node(r->graph, 1)->name, "attention_1+quantize");

    rig_restart(r);
    build_attention(r, (head_layout){4, 2, 24});
    expect_ops(r, "cache_write attention quantize linear");
}

static void quantization_stays_apart_if_the_floats_are_needed(rig *r) {
    ingot_tensor *normed = rig_norm(r, input(r, "x"));
    rig_output(r, ingot_add(project(r, normed, Q8_0_WEIGHTS), normed), "y");
    expect_ops(r, "rms_norm quantize projections");

    rig_restart(r);
    ingot_tensor *hidden = product(glu_of(r, input(r, "x"), F32_WEIGHTS));
    rig_output(r, project(r, hidden, Q8_0_WEIGHTS), "quantized");
    rig_output(r, project(r, hidden, F32_WEIGHTS), "float");
    expect_ops(r, "gated_linear quantize linear linear");

    rig_restart(r);
    ingot_tensor *mixed = rig_attention(r, (head_layout){1, 1, WIDTH});
    rig_output(r, project(r, mixed, Q8_0_WEIGHTS), "y");
    rig_output(r, mixed, "mixed");
    expect_ops(r, "cache_write attention quantize linear");
}

static void a_tensor_is_quantized_once_for_all_its_matmuls(rig *r) {
    ingot_tensor *x = ingot_silu(input(r, "x"));
    rig_output(r, project(r, x, Q8_0_WEIGHTS), "a");
    rig_output(r, project(r, x, NVFP4_WEIGHTS), "b");
    expect_ops(r, "silu quantize projections");
    assert_string_equal(ingot_graph_node(r->graph, 1)->name, "quantize(silu_0)");
}

static void float_activations_are_not_quantized(rig *r) {
    r->options.activations = INGOT_ACTIVATIONS_F32;
    rig_restart(r);
    build_feed_forward(r, NVFP4_WEIGHTS);
    expect_ops(r, "rms_norm gated_linear linear");
    assert_string_equal(ingot_graph_node(r->graph, 0)->name, "rms_norm_0");
    assert_string_equal(ingot_graph_node(r->graph, 1)->name, "linear_1+silu_2+linear_3+mul_4");
}

static void without_fusion_every_op_is_a_node(rig *r) {
    r->options.unfused = true;
    rig_restart(r);
    build_feed_forward(r, NVFP4_WEIGHTS);
    expect_ops(r, "rms_norm quantize linear silu linear mul quantize linear");

    rig_restart(r);
    build_attention(r, (head_layout){9, 3, 64});
    expect_ops(r, "cache_write attention quantize linear");
}

static void dead_nodes_go_and_hinder_no_fusion(rig *r) {
    ingot_tensor *normed = rig_norm(r, input(r, "x"));
    glu parts = glu_of(r, normed, Q8_0_WEIGHTS);
    assert_non_null(ingot_silu(ingot_add(parts.gate, normed)));
    rig_output(r, product(parts), "y");
    expect_ops(r, "rms_norm gated_linear");
}

static void writing_a_state_keeps_a_node_alive(rig *r) {
    assert_non_null(rig_attention(r, (head_layout){1, 1, 8}));
    ingot_tensor *state = rig_state(r, "s", INGOT_TYPE_F32, INGOT_SHAPE(4));
    assert_non_null(ingot_assign(state, ingot_silu(state)));
    expect_ops(r, "cache_write silu assign");
}

static void build_mixed_glu(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 256));
    ingot_tensor *up = project(r, x, test->other_format);
    rig_output(r, ingot_mul(up, test->activation(project(r, x, test->format))), "y");
}

static void a_glu_of_mixed_types_fuses(void **state) {
    (void)state;
    conformance_case test = {"mixed glu",
                             build_mixed_glu,
                             .format = {INGOT_TYPE_Q4_K, INGOT_UNSCALED},
                             .other_format = NVFP4_WEIGHTS,
                             .activation = ingot_gelu_tanh,
                             .mixes_types = true};
    check_fusion(&test, "quantize gated_linear");
    test.other_format.type = INGOT_TYPE_F16;
    test.activation = ingot_silu;
    check_fusion(&test, "quantize gated_linear");
    test.other_format = NVFP4_WEIGHTS;
    test.activation = ingot_gelu;
    test.activations = INGOT_ACTIVATIONS_A4;
    check_fusion(&test, "quantize quantize gated_linear");
    test.activations = INGOT_ACTIVATIONS_F32;
    check_fusion(&test, "gated_linear");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(a_glu_fuses_in_every_format_and_order),
        every_target_test(each_projection_keeps_its_role_and_its_scale),
        rig_test(a_glu_whose_parts_are_needed_does_not_fuse),
        rig_test(what_only_resembles_a_glu_does_not_fuse),
        rig_test(a_fused_glu_reads_a_state_before_it_is_overwritten),
        rig_test(quantization_folds_into_the_norm_and_the_glu),
        rig_test(quantization_folds_into_attention_if_its_groups_fit_the_heads),
        rig_test(quantization_stays_apart_if_the_floats_are_needed),
        rig_test(a_tensor_is_quantized_once_for_all_its_matmuls),
        rig_test(float_activations_are_not_quantized),
        rig_test(without_fusion_every_op_is_a_node),
        rig_test(dead_nodes_go_and_hinder_no_fusion),
        rig_test(writing_a_state_keeps_a_node_alive),
        cmocka_unit_test(a_glu_of_mixed_types_fuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
