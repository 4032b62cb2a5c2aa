#include "base/random.h"
#include "dtype/decode.h"
#include "dtype/nvfp4.h"
#include "grid.h"
#include "support/check.h"

#include <float.h>

/* The format's own numbers, so that the tests do not follow a mistake in blocks.h. */
enum {
    RUN = 16,
    BLOCK = 64,
    BLOCK_BYTES = 36,
    SCALE_BYTES = 4,
    LAST_SCALE_CODE = 0x7E,
    SCALE_CODE_OF_ONE = 0x38,
    ROUNDS = 2000
};

typedef void (*encoder)(const float *values, void *encoded, size_t count);

static const encoder encoders[] = {ingot_nvfp4_encode_plain, ingot_nvfp4_encode};

static double weight_at(const uint8_t *block, size_t index) {
    size_t run = index / RUN;
    uint8_t byte = block[SCALE_BYTES + 8 * run + index % 8];
    unsigned code = index % RUN < 8 ? byte % 16 : byte / 16;
    double scale = block[run] > LAST_SCALE_CODE ? 0 : grid_value(e4m3_grid, block[run]);
    return (code < 8 ? 1 : -1) * grid_value(e2m1_grid, code % 8) * scale;
}

static double squared_error(const uint8_t *block, const float *values, size_t run) {
    double sum = 0;
    for (size_t i = run * RUN; i < (run + 1) * RUN; i++) {
        sum += pow(weight_at(block, i) - values[i], 2);
    }
    return sum;
}

/* Bell-shaped runs whose sizes span the scales from below the subnormal ones to saturation. */
static void fill_block(ingot_random *random, float *values) {
    for (size_t first = 0; first < BLOCK; first += RUN) {
        double size = exp2(22 * ingot_random_uniform(random) - 10);
        for (size_t i = first; i < first + RUN; i++) {
            double sum = ingot_random_uniform(random);
            sum += ingot_random_uniform(random);
            sum += ingot_random_uniform(random);
            values[i] = (float)(size * (sum - 1.5));
        }
    }
}

static void a_block_has_ggufs_layout(void **state) {
    (void)state;
    uint8_t block[BLOCK_BYTES] = {0x38, 0x40, 0x01, 0x7E};
    block[4] = 0xA1;
    block[13] = 0x55;
    block[20] = 0x07;
    block[35] = 0xF0;
    const float expected[BLOCK] = {
        [0] = 0.5F, [8] = -1, [17] = 6, [25] = 6, [32] = 6.0F / 512, [63] = -2688};
    float values[BLOCK];
    ingot_decode(INGOT_TYPE_NVFP4, block, 0, BLOCK, values);
    for (size_t i = 0; i < BLOCK; i++) {
        require(values[i] == expected[i], "weight %zu is %g", i, values[i]);
    }
}

static void every_scale_and_code_decodes(void **state) {
    (void)state;
    for (unsigned scale = 0; scale <= 0x7F; scale++) {
        for (unsigned first_byte = 0; first_byte < 256; first_byte += 32) {
            uint8_t block[BLOCK_BYTES];
            for (size_t i = 0; i < BLOCK_BYTES; i++) {
                block[i] = (uint8_t)(i < SCALE_BYTES ? (scale + i) % 0x80 : first_byte + i);
            }
            float values[BLOCK];
            ingot_decode(INGOT_TYPE_NVFP4, block, 0, BLOCK, values);
            for (size_t i = 0; i < BLOCK; i++) {
                require(values[i] == weight_at(block, i), "scale 0x%02X, weight %zu", scale, i);
            }
        }
    }
}

static void ties_go_to_the_even_code(void **state) {
    (void)state;
    const float ties[] = {0.25F, 0.75F, 1.25F, 1.75F, 2.5F, 3.5F, 5};
    const double even[] = {0, 1, 1, 2, 2, 4, 4};
    for (unsigned i = 0; i < 7; i++) {
        float values[BLOCK] = {6, ties[i], -ties[i], nextafterf(ties[i], 0),
                               nextafterf(ties[i], 6)};
        uint8_t block[BLOCK_BYTES];
        ingot_nvfp4_encode_plain(values, block, BLOCK);
        assert_int_equal(block[0], SCALE_CODE_OF_ONE);
        assert_true(weight_at(block, 1) == even[i] && weight_at(block, 2) == -even[i]);
        assert_true(weight_at(block, 3) == grid_value(e2m1_grid, i));
        assert_true(weight_at(block, 4) == grid_value(e2m1_grid, i + 1));
    }
}

/* Quotients are single precision here, as in the definition. */
static void assert_nearest_elements(const uint8_t *block, const float *values) {
    for (size_t i = 0; i < BLOCK; i++) {
        assert_in_range(block[i / RUN], 1, LAST_SCALE_CODE);
        float scale = (float)grid_value(e4m3_grid, block[i / RUN]);
        unsigned code = grid_nearest(e2m1_grid, 7, fabsf(values[i]) / scale);
        double expected = copysign(grid_value(e2m1_grid, code) * scale, values[i]);
        require(weight_at(block, i) == expected, "%a became %a at scale %a", values[i],
                weight_at(block, i), scale);
    }
}

static void plain_rounding_follows_the_definition(void **state) {
    (void)state;
    ingot_random random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        float values[BLOCK];
        fill_block(&random, values);
        uint8_t block[BLOCK_BYTES];
        ingot_nvfp4_encode_plain(values, block, BLOCK);
        for (size_t run = 0; run < BLOCK / RUN; run++) {
            float peak = 0;
            for (size_t i = 0; i < RUN; i++) {
                peak = fmaxf(peak, fabsf(values[run * RUN + i]));
            }
            assert_int_equal(block[run],
                             grid_nearest(e4m3_grid, LAST_SCALE_CODE, fmaxf(peak / 6, 0x1p-9F)));
        }
        assert_nearest_elements(block, values);
    }
}

static void the_search_is_never_worse_and_mostly_better(void **state) {
    (void)state;
    ingot_random random = {2};
    size_t better = 0;
    for (int round = 0; round < ROUNDS; round++) {
        float values[BLOCK];
        fill_block(&random, values);
        uint8_t plain[BLOCK_BYTES];
        uint8_t searched[BLOCK_BYTES];
        ingot_nvfp4_encode_plain(values, plain, BLOCK);
        ingot_nvfp4_encode(values, searched, BLOCK);
        assert_nearest_elements(searched, values);
        for (size_t run = 0; run < BLOCK / RUN; run++) {
            double gain = squared_error(plain, values, run) - squared_error(searched, values, run);
            require(gain >= 0, "round %d, run %zu: worse by %g", round, run, -gain);
            better += gain > 0;
        }
    }
    assert_true(better > ROUNDS * (BLOCK / RUN) / 2);
}

static void the_search_finds_a_scale_that_puts_the_peak_on_four(void **state) {
    (void)state;
    const float values[BLOCK] = {4, 3, -3, 0.5F};
    uint8_t block[BLOCK_BYTES];
    ingot_nvfp4_encode_plain(values, block, BLOCK);
    assert_true(squared_error(block, values, 0) > 0);
    ingot_nvfp4_encode(values, block, BLOCK);
    assert_true(squared_error(block, values, 0) == 0);
}

static void extreme_values_saturate_or_vanish(void **state) {
    (void)state;
    const float values[BLOCK] = {[0] = FLT_MAX, [1] = -INFINITY, [16] = FLT_TRUE_MIN, [32] = NAN};
    for (size_t i = 0; i < 2; i++) {
        uint8_t block[BLOCK_BYTES];
        encoders[i](values, block, BLOCK);
        assert_true(weight_at(block, 0) == 2688 && weight_at(block, 1) == -2688);
        assert_true(weight_at(block, 16) == 0 && weight_at(block, 48) == 0);
        assert_in_range(block[2], 1, LAST_SCALE_CODE); /* NaN must not spoil its neighbours */
        assert_true(weight_at(block, 33) == 0);
    }
}

static void the_tensor_scale_puts_the_peak_on_the_largest_weight(void **state) {
    (void)state;
    assert_true(ingot_nvfp4_tensor_scale(672) == 0.25F);
    assert_true(ingot_nvfp4_tensor_scale(0) == 1);
    assert_true(ingot_nvfp4_tensor_scale(FLT_MIN) == 1);
    const float values[BLOCK] = {0.037F / ingot_nvfp4_tensor_scale(0.037F)};
    uint8_t block[BLOCK_BYTES];
    ingot_nvfp4_encode(values, block, BLOCK);
    assert_true(weight_at(block, 0) == 2688);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_has_ggufs_layout),
        cmocka_unit_test(every_scale_and_code_decodes),
        cmocka_unit_test(ties_go_to_the_even_code),
        cmocka_unit_test(plain_rounding_follows_the_definition),
        cmocka_unit_test(the_search_is_never_worse_and_mostly_better),
        cmocka_unit_test(the_search_finds_a_scale_that_puts_the_peak_on_four),
        cmocka_unit_test(extreme_values_saturate_or_vanish),
        cmocka_unit_test(the_tensor_scale_puts_the_peak_on_the_largest_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
