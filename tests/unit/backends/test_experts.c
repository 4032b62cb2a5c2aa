/* Mixtures of experts on every target: against the reference, and against worked answers. */
#include "support/graph_fusion.h"

#include <math.h>

enum {
    EXPERTS = 5,
    USED = 3
};

static ingot_tensor *project(rig *r, ingot_tensor *x, weight_format format, ingot_dim outputs,
                             ingot_tensor *choices) {
    ingot_shape shape = ingot_tensor_shape(x);
    ingot_shape weights = INGOT_SHAPE(EXPERTS, outputs, shape.dims[shape.rank - 1]);
    return ingot_expert_linear(x, rig_weight(r, "experts", format, weights), choices);
}

/* Drawn independently, so a token often chooses one expert twice. */
static ingot_tensor *random_choices(rig *r, int32_t bound) {
    return rig_indices(r, "choices", INGOT_SHAPE(rig_tokens(r), USED), bound);
}

/* The variant has an input for each slot. A long batch chooses only two experts, which then have
 * more slots than a tile holds. */
static void build_linear(rig *r, const conformance_case *test) {
    ingot_shape shape = test->variant ? INGOT_SHAPE(rig_tokens(r), USED, test->width)
                                      : INGOT_SHAPE(rig_tokens(r), test->width);
    ingot_tensor *x = rig_input(r, "x", shape);
    ingot_tensor *choices = random_choices(r, test->long_batch ? 2 : EXPERTS);
    rig_output(r, project(r, x, test->format, test->outputs, choices), "y");
}

/* A scale on axis 0 is one for each expert. 35 outputs leave each expert a short last panel. */
static void experts_of_every_type_with_their_own_scales(void **state) {
    (void)state;
    conformance_case test = {"experts", build_linear, .outputs = 35};
    for (size_t i = 0; weight_format_at(i, &test.format); i++) {
        test.width = whole_blocks(test.format.type, 45);
        test.tolerance = after_roundings((size_t)test.width);
        test.variant = i % 2;
        bool in_floats = test.format.granularity == INGOT_PER_TENSOR;
        test.activations = in_floats ? INGOT_ACTIVATIONS_F32 : INGOT_ACTIVATIONS_A8;
        check_conformance(&test);
    }
}

static void crowded_and_unused_experts(void **state) {
    (void)state;
    const ingot_activations forms[] = {INGOT_ACTIVATIONS_A8, INGOT_ACTIVATIONS_F32,
                                       INGOT_ACTIVATIONS_A4};
    for (size_t i = 0; i < 2 * INGOT_COUNT(forms); i++) {
        check_conformance(&(conformance_case){
            "crowded", build_linear, after_roundings(64), .activations = forms[i / 2],
            .format = {INGOT_TYPE_NVFP4, INGOT_PER_AXIS}, .width = 64, .outputs = 19,
            .variant = i % 2, .long_batch = true});
    }
}

/* The sorted slots of one matmul do not suit another with more experts. */
static void build_two_expert_counts(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *choices = random_choices(r, 2);
    ingot_tensor *pair = rig_weight(r, "pair", F32_WEIGHTS, INGOT_SHAPE(2, 7, test->width));
    rig_output(r, project(r, x, F32_WEIGHTS, 7, choices), "of five");
    rig_output(r, ingot_expert_linear(x, pair, choices), "of two");
    rig_output(r, project(r, x, F32_WEIGHTS, 7, choices), "of five again");
}

static void one_choice_serves_different_numbers_of_experts(void **state) {
    (void)state;
    check_conformance(&(conformance_case){"two counts", build_two_expert_counts,
                                          after_roundings(16), .width = 16});
}

static ingot_tensor *gated(rig *r, const conformance_case *test, ingot_tensor *x,
                           ingot_tensor *choices) {
    ingot_tensor *gate = test->activation(project(r, x, test->format, test->outputs, choices));
    return ingot_mul(gate, project(r, x, test->other_format, test->outputs, choices));
}

static void build_glu(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *hidden = gated(r, test, x, random_choices(r, EXPERTS));
    rig_output(r, test->variant ? rig_through_identity(r, hidden) : hidden, "y");
}

static void a_glu_of_experts_in_mixed_types(void **state) {
    (void)state;
    conformance_case test = {"expert glu",
                             build_glu,
                             after_roundings(2 * 256),
                             .format = {INGOT_TYPE_Q4_K, INGOT_PER_AXIS},
                             .other_format = {INGOT_TYPE_Q6_K, INGOT_PER_AXIS},
                             .mixes_types = true,
                             .activation = ingot_silu,
                             .width = 256,
                             .outputs = 35};
    check_conformance(&test);
    check_fusion(&test, "quantize gated_linear");

    conformance_case two_forms = test;
    two_forms.other_format.type = INGOT_TYPE_F16;
    check_conformance(&two_forms);
    check_fusion(&two_forms, "quantize gated_linear");

    test.activation = ingot_gelu_tanh;
    test.variant = true;
    test.outputs = 160;
    test.tolerance = quantized_after_roundings(2 * 256);
    check_conformance(&test);
    check_fusion(&test, "quantize gated_linear linear");
}

static void build_glu_of_two_choices(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *others = rig_indices(r, "others", INGOT_SHAPE(rig_tokens(r), USED), EXPERTS);
    ingot_tensor *gate = ingot_silu(project(r, x, F32_WEIGHTS, 7, random_choices(r, EXPERTS)));
    rig_output(r, ingot_mul(gate, project(r, x, F32_WEIGHTS, 7, others)), "y");
}

static void a_glu_of_different_choices_does_not_fuse(void **state) {
    (void)state;
    check_fusion(&(conformance_case){"two choices", build_glu_of_two_choices, .width = 16},
                 "expert_linear silu expert_linear mul");
}

/* The logits are an input, so that both sides choose alike. */
static void build_layer(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *logits = rig_input(r, "logits", INGOT_SHAPE(rig_tokens(r), EXPERTS));
    ingot_routing routing = ingot_route(logits, USED);
    ingot_tensor *hidden = gated(r, test, x, routing.choices);
    ingot_tensor *results = project(r, hidden, test->format, test->width, routing.choices);
    rig_output(r, ingot_add(x, ingot_mix(results, routing.weights)), "y");
}

/* check_fusion also runs it with no tokens. */
static void a_whole_layer(void **state) {
    (void)state;
    conformance_case test = {"layer",
                             build_layer,
                             after_roundings(3 * 64),
                             .activations = INGOT_ACTIVATIONS_F32,
                             .format = NVFP4_WEIGHTS,
                             .other_format = NVFP4_WEIGHTS,
                             .activation = ingot_silu,
                             .width = 64,
                             .outputs = 64};
    check_conformance(&test);
    check_fusion(&test, "route gated_linear expert_linear mix_add");
    test.activations = INGOT_ACTIVATIONS_A8;
    test.long_batch = true;
    check_fusion(&test, "route quantize gated_linear expert_linear mix_add");
}

static void build_route(rig *r, const conformance_case *test) {
    ingot_tensor *logits = rig_input(r, "logits", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_routing routing = ingot_route(logits, test->outputs);
    rig_output(r, routing.weights, "weights");
    rig_output(r, routing.choices, "choices");
}

/* An exponential's eight roundings, a sum and a quotient. */
static void route_uses_one_some_or_all(void **state) {
    (void)state;
    const ingot_dim sizes[][2] = {{1, 1}, {7, 1}, {7, 7}, {128, 8}};
    for (size_t i = 0; i < INGOT_COUNT(sizes); i++) {
        check_conformance(
            &(conformance_case){"route", build_route, after_roundings(9 + (size_t)sizes[i][1]),
                                .width = sizes[i][0], .outputs = sizes[i][1], .long_batch = true});
    }
}

static void build_mix(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), USED, test->width));
    rig_output(r, ingot_mix(x, rig_input(r, "weights", INGOT_SHAPE(rig_tokens(r), USED))), "y");
}

static void mix(void **state) {
    (void)state;
    check_conformance(&(conformance_case){"mix", build_mix, after_roundings(USED), .width = 131,
                                          .long_batch = true});
}

/* ---- Worked answers ---- */

static void run_route(rig *r, ingot_shape shape, const float *logits, int64_t used) {
    ingot_routing routing = ingot_route(rig_floats(r, "logits", shape, logits), used);
    rig_output(r, routing.weights, "weights");
    rig_output(r, routing.choices, "choices");
    assert_ok(rig_execute(r));
}

static void route_prefers_the_lower_index_among_equals(rig *r) {
    const float logits[][4] = {{0, logf(3), 0, -1},
                               {7, 7, 7, 7},
                               {-5, 1000, 2, 1000},
                               {-INFINITY, -INFINITY, 3, -INFINITY}};
    const int32_t choices[] = {1, 0, 0, 1, 1, 3, 2, 0};
    run_route(r, INGOT_SHAPE(4, 4), (const float *)logits, 2);
    assert_memory_equal(rig_data(r, "choices"), choices, sizeof choices);
    rig_expect(r, "weights", 1e-6, 0.75F, 0.25F, 0.5F, 0.5F, 0.5F, 0.5F, 1, 0);
}

static void route_chooses_distinct_experts_among_nans(rig *r) {
    run_route(r, INGOT_SHAPE(1, 4), (float[]){NAN, 1, NAN, 2}, 3);
    const int32_t *choices = rig_data(r, "choices");
    for (size_t i = 0; i < 3; i++) {
        assert_in_range(choices[i], 0, 3);
        assert_int_not_equal(choices[i], choices[(i + 1) % 3]);
    }
}

/* Three experts of one row each, which with their scales are (1, 2), (30, 40) and (500, 600). */
static void build_small_mixture(rig *r, const int32_t *chosen) {
    const float rows[] = {1, 2, 3, 4, 5, 6};
    ingot_constant_desc desc = {sizeof desc, .shape = INGOT_SHAPE(3, 1, 2), .data = rows,
                                .bytes = sizeof rows,
                                .encoding = {INGOT_PER_AXIS, .scales = (float[]){1, 10, 100}}};
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(2, 2), (float[]){1, 1, 2, 0});
    ingot_tensor *choices = rig_fixed(r, "choices", INGOT_TYPE_I32, INGOT_SHAPE(2, 2), chosen);
    ingot_tensor *weights = rig_floats(r, "weights", INGOT_SHAPE(2, 2), (float[]){0.5F, 2, 1, 3});
    ingot_tensor *slots = ingot_expert_linear(x, ingot_graph_constant(r->graph, &desc), choices);
    rig_output(r, slots, "slots");
    rig_output(r, ingot_mix(slots, weights), "mixed");
}

static void each_slot_gets_its_experts_matrix_and_scale(rig *r) {
    build_small_mixture(r, (int32_t[]){2, 0, 1, 1});
    assert_ok(rig_execute(r));
    rig_expect(r, "slots", 0, 1100, 3, 60, 60);
    rig_expect(r, "mixed", 0, 556, 240);
}

static void a_choice_out_of_range_is_refused(rig *r) {
    const int32_t wrong[] = {3, -1, INT32_MAX, INT32_MIN};
    build_small_mixture(r, (int32_t[]){2, 0, 1, 1});
    int32_t *choices = rig_data(r, "choices");
    for (size_t i = 0; i < INGOT_COUNT(wrong); i++) {
        choices[3] = wrong[i];
        assert_fails(rig_execute(r), INGOT_BAD_ARGUMENT,
                     "node 'expert_linear_0': a choice lies outside the experts");
    }
    choices[3] = 0;
    assert_ok(rig_execute(r));
    rig_expect(r, "slots", 0, 1100, 3, 60, 2);
}

/* The second matmul must not reuse the order that was found for the first. */
static void overwritten_choices_are_sorted_again(rig *r) {
    ingot_shape one = INGOT_SHAPE(1, 1);
    ingot_tensor *experts = rig_constant(r, "experts", INGOT_SHAPE(2, 1, 1), (float[]){3, 5});
    ingot_tensor *x = rig_floats(r, "x", one, &(float){1});
    ingot_tensor *choice = rig_state(r, "choice", INGOT_TYPE_I32, one);
    rig_bind(r, "choice", one, &(int32_t){0});
    rig_output(r, ingot_expert_linear(x, experts, choice), "before");
    choice = ingot_assign(choice, rig_fixed(r, "next", INGOT_TYPE_I32, one, &(int32_t){1}));
    rig_output(r, ingot_expert_linear(x, experts, choice), "after");
    assert_ok(rig_execute(r));
    rig_expect(r, "before", 0, 3);
    rig_expect(r, "after", 0, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        cmocka_unit_test(experts_of_every_type_with_their_own_scales),
        cmocka_unit_test(crowded_and_unused_experts),
        cmocka_unit_test(one_choice_serves_different_numbers_of_experts),
        cmocka_unit_test(a_glu_of_experts_in_mixed_types),
        cmocka_unit_test(a_glu_of_different_choices_does_not_fuse),
        cmocka_unit_test(a_whole_layer),
        cmocka_unit_test(route_uses_one_some_or_all),
        cmocka_unit_test(mix),
        every_target_test(route_prefers_the_lower_index_among_equals),
        every_target_test(route_chooses_distinct_experts_among_nans),
        every_target_test(each_slot_gets_its_experts_matrix_and_scale),
        every_target_test(a_choice_out_of_range_is_refused),
        every_target_test(overwritten_choices_are_sorted_again),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
