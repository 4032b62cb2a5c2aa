/* The causal convolution and the delta net, on every target, over sequences that interleave. */
#include "support/graph_conformance.h"

#include <math.h>

/* Full of NaN, so that a sequence that does not start from zeros shows. */
static ingot_recurrence rig_recurrence(rig *r, ingot_shape shape) {
    ingot_recurrence recurrence = {
        rig_state(r, "state", INGOT_TYPE_F32, shape),
        rig_given(r, "positions", INGOT_TYPE_I32, INGOT_SHAPE(rig_tokens(r))),
        rig_given(r, "sequences", INGOT_TYPE_I32, INGOT_SHAPE(rig_tokens(r))),
    };
    float *state = rig_bind(r, "state", shape, NULL);
    for (size_t i = 0; i < rig_binding(r, "state")->bytes / sizeof *state; i++) {
        state[i] = NAN;
    }
    return recurrence;
}

static void build_conv(rig *r, const conformance_case *test) {
    ingot_dim taps = (ingot_dim)test->choice;
    ingot_recurrence past = rig_recurrence(r, INGOT_SHAPE(CACHE_SEQUENCES, taps - 1, test->width));
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), test->width));
    ingot_tensor *weight = rig_input(r, "weight", INGOT_SHAPE(taps, test->width));
    rig_output(r, ingot_causal_conv(past, x, weight, test->variant), "y");
}

static void convolutions_of_any_width(void **state) {
    (void)state;
    const ingot_dim widths[] = {3, 67, 530};
    for (size_t i = 0; i < INGOT_COUNT(widths); i++) {
        check_conformance(&(conformance_case){"causal_conv", build_conv, after_roundings(16),
                                              .width = widths[i], .choice = 2 + i,
                                              .variant = i != 1, .long_batch = i == 1});
    }
}

static void build_delta_net(rig *r, const conformance_case *test) {
    const head_layout heads = test->heads;
    const ingot_dim strips = (test->width + INGOT_DELTA_STRIP - 1) / INGOT_DELTA_STRIP;
    const ingot_dim width = 2 * heads.kv_heads * heads.size + heads.heads * test->width;
    const float rates[] = {-0.05F, -1, -100, -0.3F, -4, -0.1F};
    ingot_recurrence memory = rig_recurrence(
        r, INGOT_SHAPE(CACHE_SEQUENCES, heads.heads, strips, heads.size, INGOT_DELTA_STRIP));
    ingot_tensor *qkv = rig_input(r, "qkv", INGOT_SHAPE(rig_tokens(r), width));
    ingot_delta_gates gates = {.rates = rig_floats(r, "rates", INGOT_SHAPE(heads.heads), rates)};
    gates.steps = rig_input(r, "steps", INGOT_SHAPE(rig_tokens(r), heads.heads));
    gates.strengths = rig_input(r, "strengths", INGOT_SHAPE(rig_tokens(r), heads.heads));
    rig_output(r, ingot_delta_net(memory, qkv, gates, heads.kv_heads, test->variant), "y");
}

/* Three sums over a key, and at the slowest rate a state that remembers some 30 tokens. */
static void delta_nets_of_any_size_and_grouping(void **state) {
    (void)state;
    const head_layout layouts[] = {{6, 2, 19}, {6, 2, 19}, {2, 1, 64}};
    const ingot_dim value_sizes[] = {5, 70, 64};
    for (size_t i = 0; i < INGOT_COUNT(layouts); i++) {
        check_conformance(&(conformance_case){
            "delta_net", build_delta_net, after_roundings(3 * (size_t)layouts[i].size + 4 * 30),
            .heads = layouts[i], .width = value_sizes[i], .variant = i == 1, .long_batch = i == 0});
    }
}

static void a_sequence_outside_the_state_is_refused(void **state) {
    (void)state;
    const conformance_case tests[] = {
        {.build = build_conv, .width = 3, .choice = 2},
        {.build = build_delta_net, .heads = {6, 2, 19}, .width = 5},
    };
    for (size_t i = 0; i < INGOT_COUNT(tests); i++) {
        rig_options options = {"reference", .shares_context = true};
        size_t next = 0;
        do {
            rig *r = rig_open(options);
            tests[i].build(r, &tests[i]);
            rig_feed(r, 2);
            rig_bind(r, "positions", INGOT_SHAPE(2), NULL);
            rig_bind(r, "sequences", INGOT_SHAPE(2), (int32_t[]){0, i ? -1 : CACHE_SEQUENCES});
            assert_fails(rig_execute(r), INGOT_BAD_ARGUMENT, "a sequence lies outside the state");
            rig_close(r);
        } while (target_at(next++, &options));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions_of_any_width),
        cmocka_unit_test(delta_nets_of_any_size_and_grouping),
        cmocka_unit_test(a_sequence_outside_the_state_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
