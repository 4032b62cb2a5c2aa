#include "base/random.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "support/check.h"

#include <float.h>
#include <math.h>

enum {
    BLOCK = 32,
    BLOCK_BYTES = 34
};

static void encode(const float *values, uint8_t *block) {
    ingot_type_encoder(INGOT_TYPE_Q8_0)(values, block, BLOCK);
}

static void a_block_has_ggufs_layout(void **state) {
    (void)state;
    const uint8_t expected[BLOCK_BYTES] = {0x00, 0x38 /* 0.5 */, 127, 0xFF, [33] = 0x81};
    const float values[BLOCK] = {63.5F, -0.5F, [31] = -63.5F};
    uint8_t block[BLOCK_BYTES];
    encode(values, block);
    assert_memory_equal(block, expected, sizeof block);
    float decoded[BLOCK];
    ingot_decode(INGOT_TYPE_Q8_0, expected, 0, BLOCK, decoded);
    assert_memory_equal(decoded, values, sizeof values);
}

static void ties_go_away_from_zero_as_in_ggml(void **state) {
    (void)state;
    const float values[BLOCK] = {127, 0.5F, 2.5F, -2.5F};
    const int8_t expected[BLOCK] = {127, 1, 3, -3};
    uint8_t block[BLOCK_BYTES];
    encode(values, block);
    assert_memory_equal(block + 2, expected, sizeof expected);
}

static void a_block_too_small_for_a_scale_is_zero(void **state) {
    (void)state;
    const float peaks[] = {0, FLT_TRUE_MIN, FLT_MIN};
    const uint8_t zeros[BLOCK_BYTES] = {0};
    for (size_t i = 0; i < sizeof peaks / sizeof *peaks; i++) {
        const float values[BLOCK] = {peaks[i]};
        uint8_t block[BLOCK_BYTES];
        encode(values, block);
        assert_memory_equal(block, zeros, sizeof block);
    }
}

static void the_error_is_half_a_step_plus_the_scales_rounding(void **state) {
    (void)state;
    ingot_random random = {3};
    for (int round = 0; round < 2000; round++) {
        double size = exp2(24 * ingot_random_uniform(&random) - 5); /* the scale is a normal F16 */
        float values[BLOCK];
        double peak = 0;
        for (size_t i = 0; i < BLOCK; i++) {
            values[i] = (float)(size * (2 * ingot_random_uniform(&random) - 1));
            peak = fmax(peak, fabsf(values[i]));
        }
        uint8_t block[BLOCK_BYTES];
        encode(values, block);
        float decoded[BLOCK];
        ingot_decode(INGOT_TYPE_Q8_0, block, 0, BLOCK, decoded);
        for (size_t i = 0; i < BLOCK; i++) {
            require(fabsf(decoded[i] - values[i]) <= peak / 254 + peak * 0x1p-11,
                    "round %d: %a became %a", round, values[i], decoded[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_has_ggufs_layout),
        cmocka_unit_test(ties_go_away_from_zero_as_in_ggml),
        cmocka_unit_test(a_block_too_small_for_a_scale_is_zero),
        cmocka_unit_test(the_error_is_half_a_step_plus_the_scales_rounding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
