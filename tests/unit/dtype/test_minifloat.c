#include "dtype/minifloat.h"
#include "grid.h"
#include "support/check.h"

#include <float.h>

enum {
    SIGN = 0x8000,
    F16_INFINITY = 0x7C00,
    BF16_INFINITY = 0x7F80
};

typedef struct half_format {
    float_grid grid;
    unsigned infinity;
    float (*decode)(uint16_t);
    uint16_t (*encode)(float);
} half_format;

typedef struct rounding_case {
    float value;
    unsigned code;
} rounding_case;

enum {
    CASES_PER_STEP = 6
};

/* Both ends of the step from `code` to the next, and its midpoint with the floats around it. */
static void list_cases(float_grid grid, unsigned code, rounding_case cases[CASES_PER_STEP]) {
    double low = grid_value(grid, code);
    double high = grid_value(grid, code + 1);
    float midpoint = (float)((low + high) / 2); /* exact */
    cases[0] = (rounding_case){(float)low, code};
    cases[1] = (rounding_case){nextafterf((float)low, INFINITY), code};
    cases[2] = (rounding_case){nextafterf(midpoint, 0), code};
    cases[3] = (rounding_case){midpoint, code + code % 2};
    cases[4] = (rounding_case){nextafterf(midpoint, INFINITY), code + 1};
    cases[5] = (rounding_case){high > FLT_MAX ? FLT_MAX : nextafterf((float)high, 0), code + 1};
}

static void check_decoding(half_format format) {
    for (unsigned code = 0; code <= UINT16_MAX; code++) {
        float value = format.decode((uint16_t)code);
        unsigned magnitude = code % SIGN;
        double expected =
            magnitude == format.infinity ? INFINITY : grid_value(format.grid, magnitude);
        bool right = magnitude > format.infinity ? isnan(value) : fabsf(value) == expected;
        require(right && (signbit(value) != 0) == (code >= SIGN), "0x%04X gave %a", code, value);
    }
}

static void check_encodes_to(half_format format, float value, unsigned code) {
    require(format.encode(value) == code && format.encode(-value) == SIGN + code,
            "%a gave 0x%04X, expected 0x%04X", value, format.encode(value), code);
}

static void check_encoding(half_format format) {
    for (unsigned code = 0; code < format.infinity; code++) {
        rounding_case cases[CASES_PER_STEP];
        list_cases(format.grid, code, cases);
        for (size_t i = 0; i < CASES_PER_STEP; i++) {
            check_encodes_to(format, cases[i].value, cases[i].code);
        }
    }
    check_encodes_to(format, FLT_MAX, format.infinity);
    check_encodes_to(format, INFINITY, format.infinity);
    for (unsigned bit = 0; bit < 23; bit++) { /* also payloads that the narrow format drops */
        uint32_t nan_bits = 0x7F800000U | 1U << bit;
        assert_true(format.encode(ingot_f32_from_bits(nan_bits)) % SIGN > format.infinity);
    }
    assert_true(format.encode(ingot_f32_from_bits(UINT32_MAX)) % SIGN > format.infinity);
}

static void f16_has_every_code_and_rounding_boundary_right(void **state) {
    (void)state;
    half_format format = {f16_grid, F16_INFINITY, ingot_f16_to_f32, ingot_f32_to_f16};
    check_decoding(format);
    check_encoding(format);
    check_encodes_to(format, 0x1p16F, F16_INFINITY);
    assert_true(grid_value(f16_grid, F16_INFINITY - 1) == INGOT_F16_MAX);
}

static void bf16_has_every_code_and_rounding_boundary_right(void **state) {
    (void)state;
    half_format format = {bf16_grid, BF16_INFINITY, ingot_bf16_to_f32, ingot_f32_to_bf16};
    check_decoding(format);
    check_encoding(format);
}

static void e4m3_has_every_code_and_rounding_boundary_right(void **state) {
    (void)state;
    for (unsigned code = 0; code <= INGOT_E4M3_MAX_CODE; code++) {
        assert_true(ingot_e4m3_to_f32((uint8_t)code) == grid_value(e4m3_grid, code));
        assert_true(ingot_e4m3_units((uint8_t)code) == 512 * grid_value(e4m3_grid, code));
    }
    for (unsigned code = 0; code < INGOT_E4M3_MAX_CODE; code++) {
        rounding_case cases[CASES_PER_STEP];
        list_cases(e4m3_grid, code, cases);
        for (size_t i = 0; i < CASES_PER_STEP; i++) {
            assert_int_equal(ingot_f32_to_e4m3(cases[i].value), cases[i].code);
        }
    }
}

static void e4m3_saturates_and_reads_nan_as_zero(void **state) {
    (void)state;
    const float too_large[] = {448, 464, 480, FLT_MAX, INFINITY};
    for (size_t i = 0; i < sizeof too_large / sizeof *too_large; i++) {
        assert_true(ingot_e4m3_to_f32(ingot_f32_to_e4m3(too_large[i])) == 448);
    }
    assert_true(ingot_e4m3_to_f32(0x7F) == 0);
}

static void e2m1_has_every_code_right(void **state) {
    (void)state;
    for (unsigned code = 0; code < 8; code++) {
        assert_true(ingot_e2m1_doubled(code) == 2 * grid_value(e2m1_grid, code));
        assert_true(ingot_e2m1_doubled(code + 8) == -2 * grid_value(e2m1_grid, code));
    }
}

static void round_even_agrees_with_libm(void **state) {
    (void)state;
    const float starts[] = {-0x1p22F + 1, -500, 0x1p22F - 1001};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        for (int quarters = 0; quarters < 4000; quarters++) {
            float value = starts[i] + (float)quarters / 4;
            require(ingot_round_even(value) == nearbyintf(value), "at %a", value);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f16_has_every_code_and_rounding_boundary_right),
        cmocka_unit_test(bf16_has_every_code_and_rounding_boundary_right),
        cmocka_unit_test(e4m3_has_every_code_and_rounding_boundary_right),
        cmocka_unit_test(e4m3_saturates_and_reads_nan_as_zero),
        cmocka_unit_test(e2m1_has_every_code_right),
        cmocka_unit_test(round_even_agrees_with_libm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
