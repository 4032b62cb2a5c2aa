/* NVFP4 activations on every target: how they round, and which nodes round them. */
#include "support/graph_fusion.h"

#include <math.h>

enum {
    WIDTH = 64
};

#define PER_TOKEN 0.0F

/* It suits magnitudes up to 2688 times itself. */
#define STATIC_SCALE 0.0013F

static void use_a4(rig *r) {
    r->options.activations = INGOT_ACTIVATIONS_A4;
    rig_restart(r);
}

/* Leaves in "y" the rows as a matmul receives them. */
static void round_rows(rig *r, ingot_dim rows, const float *values, float input_scale) {
    use_a4(r);
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(rows, WIDTH), values);
    rig_output(r, rig_through_nvfp4_identity(r, x, input_scale), "y");
    assert_ok(rig_execute(r));
}

/* ---- Worked answers ---- */

/* Elements are 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and ties go to the even code. Under a global scale of
 * 0.5, the four runs have the scales:
 *   6 / 3 = 2, so an element counts 1;
 *   3.3 / 3 = 1.1, which rounds to 1.125 and counts 0.5625;
 *   3000 / 3, which saturates at 448 and counts 224;
 *   2^-10 / 3, which rises to the least scale, 2^-9, and counts 2^-10. */
static void a_static_scale_rounds_each_run_of_16(rig *r) {
    const float x[WIDTH] = {6,           5,  -3.5F,       2.5F, 0.25F,           0.75F,   1.3F,
                            [16] = 3.3F, -1, [32] = 3000, 100,  [48] = 0x1p-10F, 0x1p-13F};
    const float rounded[WIDTH] = {
        6, 4, -4, 2, 0, 1, 1.5F, [16] = 3.375F, -1.125F, [32] = 1344, 112, [48] = 0x1p-10F, 0};
    round_rows(r, 1, x, 0.5F);
    rig_expect_floats(r, "y", rounded, WIDTH, 0);
}

/* A peak of 6 * 448 gives a global scale of 1, and the second run's 6.6 / 6 rounds to 1.125. The
 * second token is 2^-20 of the first, and keeps its digits. The third is all zeros. */
static void without_one_each_token_has_its_own(rig *r) {
    float x[3 * WIDTH] = {2688, -1000, 100, [16] = 6.6F, 2};
    float rounded[3 * WIDTH] = {2688, -896, 0, [16] = 6.75F, 2.25F};
    for (size_t i = 0; i < WIDTH; i++) {
        x[WIDTH + i] = x[i] * 0x1p-20F;
        rounded[WIDTH + i] = rounded[i] * 0x1p-20F;
    }
    round_rows(r, 3, x, PER_TOKEN);
    rig_expect_floats(r, "y", rounded, INGOT_COUNT(rounded), 0);
}

/* 5376 is clipped to 6 * 448 * the scale, unless that is 2 or the token has its own, also 2. */
static void readers_share_the_largest_scale_or_none(rig *r) {
    const struct {
        float scales[2];
        float rounded;
    } cases[] = {{{0.25F, 1}, 2688},
                 {{0.5F, 0.25F}, 1344},
                 {{0.25F, PER_TOKEN}, 5376},
                 {{PER_TOKEN, 1}, 5376}};
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        const float rounded[WIDTH] = {cases[i].rounded};
        use_a4(r);
        ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(WIDTH), (float[WIDTH]){5376});
        rig_output(r, rig_through_nvfp4_identity(r, x, cases[i].scales[0]), "first");
        rig_output(r, rig_through_nvfp4_identity(r, x, cases[i].scales[1]), "second");
        expect_ops(r, "quantize projections");
        assert_ok(rig_execute(r));
        rig_expect_floats(r, "first", rounded, WIDTH, 0);
        rig_expect_floats(r, "second", rounded, WIDTH, 0);
    }
}

/* 127 / 6 rounds to the scale 22, so NVFP4 has steps of 11 where int8 has steps of 1. */
static void other_block_weights_still_get_int8(rig *r) {
    use_a4(r);
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(WIDTH), (float[WIDTH]){127, 9.25F});
    rig_output(r, rig_through_identity(r, x), "int8");
    rig_output(r, rig_through_nvfp4_identity(r, x, 1), "nvfp4");
    expect_ops(r, "quantize linear quantize linear");
    assert_ok(rig_execute(r));
    rig_expect_floats(r, "int8", (float[WIDTH]){127, 9}, WIDTH, 0);
    rig_expect_floats(r, "nvfp4", (float[WIDTH]){132, 11}, WIDTH, 0);
}

static void a_nan_or_an_infinity_is_not_rounded_away(rig *r) {
    for (size_t i = 0; i < 4; i++) {
        const float x[WIDTH] = {1, i % 2 ? NAN : INFINITY};
        round_rows(r, 1, x, i / 2 ? STATIC_SCALE : PER_TOKEN);
        assert_true(isnan(((float *)rig_data(r, "y"))[1]));
    }
}

/* ---- Against the reference, and with the rounding folded into its producer ---- */

/* Values of few digits often fall on ties, where the order of the divisions decides. */
static void build_coarse_input(rig *r, const conformance_case *test) {
    float values[WIDTH * WIDTH];
    for (size_t i = 0; i < INGOT_COUNT(values); i++) {
        size_t row = i / WIDTH;
        values[i] = roundf(24 * rig_random_float(r)) * (float)(1 + row) / 1024;
    }
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(WIDTH, WIDTH), values);
    rig_output(r, rig_through_nvfp4_identity(r, x, test->input_scale), "y");
}

static void build_linear(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 576));
    ingot_tensor *weight = rig_calibrated_weight(r, INGOT_SHAPE(19, 576), test->input_scale);
    rig_output(r, ingot_linear(x, weight), "y");
}

static void build_norm(rig *r, const conformance_case *test) {
    ingot_tensor *normed = rig_norm(r, rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 192)));
    rig_output(r, rig_through_nvfp4_identity(r, normed, test->input_scale), "y");
}

/* 320 outputs are more than a tile has. */
static void build_glu(rig *r, const conformance_case *test) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), WIDTH));
    ingot_tensor *gate = ingot_silu(rig_linear(r, x, F32_WEIGHTS, 320));
    ingot_tensor *hidden = ingot_mul(gate, rig_linear(r, x, F32_WEIGHTS, 320));
    rig_output(r, rig_through_nvfp4_identity(r, hidden, test->input_scale), "y");
}

static void build_attention(rig *r, const conformance_case *test) {
    ingot_tensor *mixed = rig_attention(r, test->heads);
    rig_output(r, rig_through_nvfp4_identity(r, mixed, test->input_scale), "y");
}

static void check_both_scales(conformance_case test, const char *static_ops,
                              const char *per_token_ops) {
    test.activations = INGOT_ACTIVATIONS_A4;
    test.input_scale = STATIC_SCALE;
    check_conformance(&test);
    check_fusion(&test, static_ops);
    test.input_scale = PER_TOKEN;
    check_conformance(&test);
    check_fusion(&test, per_token_ops);
}

static void the_same_floats_round_to_the_same_codes(void **state) {
    (void)state;
    check_both_scales((conformance_case){"ties", build_coarse_input, .tolerance = EXACT},
                      "quantize linear", "quantize linear");
    check_both_scales((conformance_case){"linear", build_linear, .tolerance = after_roundings(576)},
                      "quantize linear", "quantize linear");
}

static void a_norm_has_whole_rows_so_it_rounds_under_either_scale(void **state) {
    (void)state;
    conformance_case test = {"norm", build_norm, .tolerance = nvfp4_after_roundings(192 + 4)};
    check_both_scales(test, "rms_norm linear", "rms_norm linear");
}

static void a_glu_rounds_only_under_a_static_scale(void **state) {
    (void)state;
    conformance_case test = {"glu", build_glu, .tolerance = nvfp4_after_roundings(2 * WIDTH)};
    check_both_scales(test, "gated_linear linear", "gated_linear quantize linear");
}

/* The heads of one KV head span 48 outputs, which is whole runs, and then 24. */
static void attention_rounds_only_whole_runs_under_a_static_scale(void **state) {
    (void)state;
    const char *apart = "cache_write attention quantize linear";
    conformance_case test = {"attention", build_attention,
                             nvfp4_after_roundings(24 + INGOT_PAGE_TOKENS), .heads = {8, 4, 24}};
    check_both_scales(test, "cache_write attention linear", apart);
    test.heads.kv_heads = 8;
    check_both_scales(test, apart, apart);
}

static void build_half_nvfp4_glu(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *x = rig_norm(r, rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), WIDTH)));
    ingot_tensor *gate = ingot_silu(rig_linear(r, x, NVFP4_WEIGHTS, WIDTH));
    rig_output(r, ingot_mul(gate, rig_linear(r, x, Q8_0_WEIGHTS, WIDTH)), "y");
}

static void a_glu_may_read_two_forms(void **state) {
    (void)state;
    conformance_case test = {"two forms", build_half_nvfp4_glu, .activations = INGOT_ACTIVATIONS_A4,
                             .mixes_types = true};
    check_fusion(&test, "rms_norm rms_norm gated_linear");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        every_target_test(a_static_scale_rounds_each_run_of_16),
        every_target_test(without_one_each_token_has_its_own),
        every_target_test(readers_share_the_largest_scale_or_none),
        every_target_test(other_block_weights_still_get_int8),
        every_target_test(a_nan_or_an_infinity_is_not_rounded_away),
        cmocka_unit_test(the_same_floats_round_to_the_same_codes),
        cmocka_unit_test(a_norm_has_whole_rows_so_it_rounds_under_either_scale),
        cmocka_unit_test(a_glu_rounds_only_under_a_static_scale),
        cmocka_unit_test(attention_rounds_only_whole_runs_under_a_static_scale),
        cmocka_unit_test(a_glu_may_read_two_forms),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
