/* Results worked out from each op's definition, which hold the reference backend to account too.
 * The tolerance is zero where every step is exact in floats, and otherwise that of the digits
 * given. */
#include "support/graph_cache.h"
#include "support/graph_constants.h"
#include "support/graph_targets.h"

#include "dtype/blocks.h"
#include "dtype/dtype.h"

#include <math.h>
#include <string.h>

static void elementwise_ops(rig *r) {
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(2, 2), (float[]){0, 1, -1, -200});
    ingot_tensor *row = rig_floats(r, "row", INGOT_SHAPE(2), (float[]){10, 20});
    rig_output(r, ingot_add(x, row), "sum");
    rig_output(r, ingot_mul(row, x), "product");
    rig_output(r, ingot_silu(x), "silu");
    rig_output(r, ingot_gelu_tanh(x), "gelu");
    assert_ok(rig_execute(r));
    rig_expect(r, "gelu", 1e-6, 0, 0.841192F, -0.158808F, 0);
    rig_expect(r, "sum", 0, 10, 21, 9, -180);
    rig_expect(r, "product", 0, 0, 20, -10, -4000);
    rig_expect(r, "silu", 1e-6, 0, 0.731059F, -0.268941F, 0);
}

static void rms_norm_adds_epsilon_under_the_root(rig *r) {
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(2, 2), (float[]){3, -4, 0, 0});
    ingot_tensor *weight = rig_constant(r, "weight", INGOT_SHAPE(2), (float[]){1, 2});
    rig_output(r, ingot_rms_norm(x, weight, 3.5), "y");
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 0, 0.75F, -2, 0, 0);
}

static void linear_and_gather_read_rows_of_the_weight(rig *r) {
    ingot_tensor *weight = rig_constant(r, "w", INGOT_SHAPE(3, 2), (float[]){1, 2, 3, 4, 5, 6});
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(2), (float[]){10, 1});
    ingot_tensor *indices =
        rig_fixed(r, "indices", INGOT_TYPE_I32, INGOT_SHAPE(2), (int32_t[]){2, 0});
    rig_output(r, ingot_linear(x, weight), "product");
    rig_output(r, ingot_gather(weight, indices), "rows");
    assert_ok(rig_execute(r));
    rig_expect(r, "product", 0, 12, 34, 56);
    rig_expect(r, "rows", 0, 5, 6, 1, 2);
}

static void rope_turns_each_pair_by_its_angle(rig *r) {
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(1, 1, 5), (float[]){1, 2, 3, 4, 5});
    ingot_tensor *position =
        rig_fixed(r, "position", INGOT_TYPE_I32, INGOT_SHAPE(1), &(int32_t){2});
    ingot_tensor *frequencies =
        rig_floats(r, "frequencies", INGOT_SHAPE(2), (float[]){(float)M_PI_4, (float)M_PI_2});
    ingot_tensor *angles = ingot_rotary_angles(position, frequencies);
    rig_output(r, angles, "angles");
    rig_output(r, ingot_rope(x, angles, true), "adjacent");
    rig_output(r, ingot_rope(x, angles, false), "halves");
    assert_ok(rig_execute(r));
    rig_expect(r, "angles", 1e-6, 0, -1, 1, 0);
    rig_expect(r, "adjacent", 1e-6, -2, 1, -3, -4, 5);
    rig_expect(r, "halves", 1e-6, -3, -2, 1, -4, 5);
}

/* Two tokens of one sequence, with heads of one element. */
static void run_attention(rig *r, const float *keys, const float *values) {
    ingot_kv_pages cache = rig_cache(r, (head_layout){2, 1, 1});
    ingot_shape entries = INGOT_SHAPE(rig_tokens(r), 1, 1);
    ingot_tensor *k = rig_given(r, "k", INGOT_TYPE_F32, entries);
    ingot_tensor *v = rig_given(r, "v", INGOT_TYPE_F32, entries);
    ingot_tensor *q = rig_given(r, "q", INGOT_TYPE_F32, INGOT_SHAPE(rig_tokens(r), 2, 1));
    rig_output(r, ingot_attention(ingot_cache_write(cache, k, v), q, log(3)), "y");
    rig_bind(r, "k", INGOT_SHAPE(2, 1, 1), keys);
    rig_bind(r, "v", INGOT_SHAPE(2, 1, 1), values);
    rig_bind(r, "q", INGOT_SHAPE(2, 2, 1), (float[]){1, 0, 1, 0});
    rig_place_tokens(r, 0, 2);
    assert_ok(rig_execute(r));
}

/* The second token weighs the values 1 : 3 with its first head, and evenly with its second. */
static void attention_is_causal(rig *r) {
    run_attention(r, (float[]){0, 1}, (float[]){1, 2});
    rig_expect(r, "y", 1e-6, 1, 1, 1.75F, 1.5F);
}

static void the_cache_saturates(rig *r) {
    run_attention(r, (float[]){-1e9F, INFINITY}, (float[]){-INFINITY, 1e9F});
    rig_expect(r, "y", 0, -65504, -65504, 65504, 0);
}

/* With a peak of 127 the step is 1, and with 254 it is 2. Ties go to the even code. */
static void activations_are_rounded_in_groups_of_128(rig *r) {
    const float x[160] = {127, 0.4F, 2.5F, [127] = -3.6F, [128] = -254, [159] = 4.9F};
    const float rounded[160] = {127, 0, 2, [127] = -4, [128] = -254, [159] = 4};
    rig_output(r, rig_through_identity(r, rig_floats(r, "x", INGOT_SHAPE(160), x)), "y");
    assert_ok(rig_execute(r));
    rig_expect_floats(r, "y", rounded, 160, 0);
}

/* 127 divided by this peak is past the largest float. */
static void vanishing_activations_stay_finite(rig *r) {
    const float x[32] = {1e-38F};
    rig_output(r, rig_through_identity(r, rig_floats(r, "x", INGOT_SHAPE(32), x)), "y");
    assert_ok(rig_execute(r));
    rig_expect_floats(r, "y", x, 32, x[0]);
}

static void a_nan_survives_quantization(rig *r) {
    const float x[32] = {1, NAN};
    rig_output(r, rig_through_identity(r, rig_floats(r, "x", INGOT_SHAPE(32), x)), "y");
    assert_ok(rig_execute(r));
    assert_true(isnan(((float *)rig_data(r, "y"))[1]));
}

static void with_each_activation_form(rig *r, void (*check)(rig *r)) {
    check(r);
    r->options.activations = INGOT_ACTIVATIONS_F32;
    rig_restart(r);
    check(r);
}

/* 16 weights of 3.0 * 2.0 * 0.25 times ones; dividing by the tensor's scale would give 384. The
 * scales of the other three runs are zero. */
static void check_nvfp4_scale_direction(rig *r) {
    ingot_nvfp4_block block = {.scales = {0x40}};
    memset(block.codes, 0x55, sizeof block.codes);
    ingot_constant_desc weight = {
        .struct_size = sizeof weight,
        .type = INGOT_TYPE_NVFP4,
        .shape = INGOT_SHAPE(1, INGOT_NVFP4_BLOCK),
        .data = &block,
        .bytes = sizeof block,
        .encoding = {INGOT_PER_TENSOR, .scales = &(float){0.25F}},
    };
    float ones[INGOT_NVFP4_BLOCK];
    for (size_t i = 0; i < INGOT_NVFP4_BLOCK; i++) {
        ones[i] = 1;
    }
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(1, INGOT_NVFP4_BLOCK), ones);
    rig_output(r, ingot_linear(x, ingot_graph_constant(r->graph, &weight)), "y");
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 1e-5, 24);
}

static void an_nvfp4_tensor_scale_multiplies(rig *r) {
    with_each_activation_form(r, check_nvfp4_scale_direction);
}

static ingot_tensor *uniform_weight(rig *r, ingot_type type, float value) {
    float values[32];
    uint8_t encoded[sizeof values];
    for (size_t i = 0; i < INGOT_COUNT(values); i++) {
        values[i] = value;
    }
    ingot_constant_desc desc = {sizeof desc, .type = type, .shape = INGOT_SHAPE(1, 32)};
    assert_true(ingot_type_bytes(type, 32, &desc.bytes));
    ingot_type_encoder(type)(values, encoded, 32);
    desc.data = encoded;
    return ingot_graph_constant(r->graph, &desc);
}

/* 131072 is past the largest F16. Q8_0 holds 1/1024 only roughly: its scale is an F16 subnormal of
 * 129 steps, so the result may be off by half a step, which is 0.5. */
static void check_inputs_past_f16(rig *r) {
    const ingot_type types[] = {INGOT_TYPE_F32, INGOT_TYPE_F16, INGOT_TYPE_BF16, INGOT_TYPE_Q8_0};
    const ingot_dim row_counts[] = {1, 64, 512};
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(rig_tokens(r), 32));
    for (size_t i = 0; i < INGOT_COUNT(types); i++) {
        rig_output(r, ingot_linear(x, uniform_weight(r, types[i], 1.0F / 1024)),
                   ingot_type_name(types[i]));
    }
    float expected[512];
    for (size_t count = 0; count < INGOT_COUNT(row_counts); count++) {
        size_t rows = (size_t)row_counts[count];
        float *inputs = rig_bind(r, "x", INGOT_SHAPE(row_counts[count], 32), NULL);
        for (size_t row = 0; row < rows; row++) {
            inputs[row * 32] = 131072;
            expected[row] = 128;
        }
        assert_ok(rig_execute(r));
        for (size_t i = 0; i < INGOT_COUNT(types); i++) {
            rig_expect_floats(r, ingot_type_name(types[i]), expected, rows,
                              types[i] == INGOT_TYPE_Q8_0 ? 0.5 : 0);
        }
    }
}

static void inputs_past_the_largest_f16_do_not_overflow(rig *r) {
    with_each_activation_form(r, check_inputs_past_f16);
}

/* One token attends only to itself, so "y" is its value as the cache holds it. */
static void pass_through_q8_0_cache(rig *r, const float *value) {
    r->options.cache = (cache_types){true, true};
    rig_restart(r);
    ingot_kv_pages cache = rig_cache(r, (head_layout){1, 1, 64});
    ingot_shape entries = INGOT_SHAPE(rig_tokens(r), 1, 64);
    ingot_tensor *k = rig_input(r, "k", entries);
    ingot_tensor *v = rig_given(r, "v", INGOT_TYPE_F32, entries);
    rig_output(r, ingot_attention(ingot_cache_write(cache, k, v), k, 1), "y");
    rig_bind(r, "v", INGOT_SHAPE(1, 1, 64), value);
    rig_run_tokens(r, 0, 1);
}

/* The two blocks have steps of 1 and 2. Ties go to the even code. */
static void a_q8_0_cache_rounds_in_blocks_of_32(rig *r) {
    const float value[64] = {127, 0.4F, 2.5F, [31] = -3.6F, -254, [63] = 4.9F};
    const float rounded[64] = {127, 0, 2, [31] = -4, -254, [63] = 4};
    pass_through_q8_0_cache(r, value);
    rig_expect_floats(r, "y", rounded, 64, 0);
}

static void a_q8_0_cache_saturates(rig *r) {
    const float largest = 127 * INGOT_F16_MAX;
    pass_through_q8_0_cache(r, (float[64]){1e9F, [32] = -1e30F});
    rig_expect_floats(r, "y", (float[64]){largest, [32] = -largest}, 64, 0);
}

/* One infinity in the cache would turn every later token into NaN. */
static void a_q8_0_cache_keeps_a_nan_but_no_infinity(rig *r) {
    pass_through_q8_0_cache(r, (float[64]){1, INFINITY, [32] = 1, NAN});
    const float *y = rig_data(r, "y");
    assert_true(y[0] == 0 && y[1] == 127 * 65504.0F);
    assert_true(isnan(y[33]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_is_a_target),
        every_target_test(elementwise_ops),
        every_target_test(rms_norm_adds_epsilon_under_the_root),
        every_target_test(linear_and_gather_read_rows_of_the_weight),
        every_target_test(rope_turns_each_pair_by_its_angle),
        every_target_test(attention_is_causal),
        every_target_test(the_cache_saturates),
        every_target_test(activations_are_rounded_in_groups_of_128),
        every_target_test(vanishing_activations_stay_finite),
        every_target_test(a_nan_survives_quantization),
        every_target_test(an_nvfp4_tensor_scale_multiplies),
        every_target_test(inputs_past_the_largest_f16_do_not_overflow),
        every_target_test(a_q8_0_cache_rounds_in_blocks_of_32),
        every_target_test(a_q8_0_cache_saturates),
        every_target_test(a_q8_0_cache_keeps_a_nan_but_no_infinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
