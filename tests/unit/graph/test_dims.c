/* Symbolic sizes. */
#include "support/check.h"

#include "base/random.h"
#include "graph/dims.h"

#include <string.h>

enum {
    SYMBOLS = 3,
    MAX_FORMULAS = 512
};

/* Each test starts with a table of these three symbols. */
static ingot_dims dims;
static ingot_dim n;
static ingot_dim m;
static ingot_dim k;

static int make_symbols(void **state) {
    (void)state;
    dims = (ingot_dims){0};
    assert_ok(ingot_dims_symbol(&dims, "n", 0, &n));
    assert_ok(ingot_dims_symbol(&dims, "m", 0, &m));
    assert_ok(ingot_dims_symbol(&dims, "k", 0, &k));
    return 0;
}

static int free_symbols(void **state) {
    (void)state;
    ingot_dims_free(&dims);
    return 0;
}

static ingot_dim add(ingot_dim a, ingot_dim b) {
    assert_ok(ingot_dims_add(&dims, a, b, &a));
    return a;
}

static ingot_dim mul(ingot_dim a, ingot_dim b) {
    assert_ok(ingot_dims_mul(&dims, a, b, &a));
    return a;
}

static ingot_dim subtract(ingot_dim a, ingot_dim b) {
    return add(a, mul(b, -1));
}

static ingot_dim divide(ingot_dim a, int64_t divisor) {
    assert_ok(ingot_dims_div(&dims, a, divisor, &a));
    return a;
}

static ingot_dim cap(ingot_dim a, int64_t most) {
    assert_ok(ingot_dims_apply(&dims, INGOT_FORMULA_MINIMUM, (ingot_dim[3]){a, most}, &a));
    return a;
}

/* `values` [MAX_FORMULAS] starts with those of n, m and k. */
static ingot_status evaluate(int64_t *values) {
    require(dims.count <= MAX_FORMULAS, "too many formulas");
    return ingot_dims_evaluate(&dims, values);
}

static void numbers_stay_numbers(void **state) {
    (void)state;
    assert_int_equal(add(2, 3), 5);
    assert_int_equal(add(2, -2), 0);
    assert_int_equal(mul(4, 6), 24);
    assert_int_equal(divide(7, 2), 3);
    assert_int_equal(divide(1, 2), 0);
    assert_int_equal(divide(-1, 2), -1);
    assert_int_equal(dims.count, SYMBOLS);
}

static void equal_polynomials_are_one_value(void **state) {
    (void)state;
    assert_int_equal(add(n, 0), n);
    assert_int_equal(mul(n, 1), n);
    assert_int_equal(mul(n, 0), 0);
    assert_int_equal(add(n, n), mul(2, n));
    assert_int_equal(add(add(n, 5), -5), n);
    assert_int_equal(add(add(n, 5), mul(n, -1)), 5);
    assert_int_equal(mul(add(n, 1), add(n, -1)), add(mul(n, n), -1));
    assert_int_not_equal(mul(n, m), mul(n, k));
    assert_int_not_equal(mul(n, n), n);
}

static void exact_quotients_are_polynomials(void **state) {
    (void)state;
    assert_int_equal(divide(n, 1), n);
    assert_int_equal(divide(mul(n, 8), 4), mul(n, 2));
    assert_int_equal(divide(add(mul(n, 8), 7), 8), n);
    assert_int_equal(divide(add(mul(n, 8), -1), 8), add(n, -1));
    assert_int_equal(divide(add(n, 7), 8), divide(add(7, n), 8));
    assert_int_not_equal(mul(divide(n, 2), 2), n);
}

typedef struct sample {
    ingot_dim dim;
    int64_t value; /* by plain arithmetic on the symbols' values */
} sample;

static sample random_formula(ingot_random *random, const int64_t *symbols, int depth) {
    int64_t number = (int64_t)ingot_random_below(random, 9);
    if (depth == 0) {
        const ingot_dim names[SYMBOLS] = {n, m, k};
        return number < 6 ? (sample){names[number % SYMBOLS], symbols[number % SYMBOLS]}
                          : (sample){3 * (number - 6), 3 * (number - 6)};
    }
    sample a = random_formula(random, symbols, depth - 1);
    sample b = random_formula(random, symbols, (int)ingot_random_below(random, depth));
    switch (ingot_random_below(random, 4)) {
    case 0:
        return (sample){add(a.dim, b.dim), a.value + b.value};
    case 1:
        return (sample){mul(a.dim, b.dim), a.value * b.value};
    case 2:
        return (sample){divide(a.dim, number + 1), a.value / (number + 1)};
    default:
        return a.value >= b.value ? (sample){subtract(a.dim, b.dim), a.value - b.value}
                                  : (sample){subtract(b.dim, a.dim), b.value - a.value};
    }
}

static void formulas_agree_with_plain_arithmetic(void **state) {
    ingot_random random = {1};
    for (int round = 0; round < 3000; round++) {
        int64_t values[MAX_FORMULAS];
        for (size_t i = 0; i < SYMBOLS; i++) {
            values[i] = (int64_t)ingot_random_below(&random, 30);
        }
        sample formula = random_formula(&random, values, 3);
        assert_ok(evaluate(values));
        assert_int_equal(ingot_dim_value(values, formula.dim), formula.value);
        free_symbols(state);
        make_symbols(state);
    }
}

static void no_value_exceeds_its_bound(void **state) {
    ingot_random random = {3};
    for (int round = 0; round < 3000; round++) {
        int64_t values[MAX_FORMULAS];
        int64_t bounds[MAX_FORMULAS];
        for (size_t i = 0; i < SYMBOLS; i++) {
            values[i] = (int64_t)ingot_random_below(&random, 30);
            bounds[i] = values[i] + (int64_t)ingot_random_below(&random, 10);
        }
        sample formula = random_formula(&random, values, 3);
        assert_ok(ingot_dims_bound(&dims, bounds));
        assert_in_range(formula.value, 0, ingot_dim_value(bounds, formula.dim));
        free_symbols(state);
        make_symbols(state);
    }
}

static void formulas_obey_the_laws_of_a_ring(void **state) {
    (void)state;
    ingot_random random = {2};
    const int64_t symbols[SYMBOLS] = {9, 9, 9};
    for (int round = 0; round < 1000; round++) {
        ingot_dim a = random_formula(&random, symbols, 2).dim;
        ingot_dim b = random_formula(&random, symbols, 1).dim;
        ingot_dim c = random_formula(&random, symbols, 1).dim;
        assert_int_equal(add(a, b), add(b, a));
        assert_int_equal(mul(a, b), mul(b, a));
        assert_int_equal(add(add(a, b), c), add(a, add(b, c)));
        assert_int_equal(mul(mul(a, b), c), mul(a, mul(b, c)));
        assert_int_equal(mul(a, add(b, c)), add(mul(a, b), mul(a, c)));
        assert_int_equal(divide(mul(a, 6), 6), a);
    }
}

static void large_numbers_are_refused(void **state) {
    (void)state;
    const int64_t largest = INGOT_DIM_LIMIT - 1;
    ingot_dim result;
    assert_int_equal(add(largest - 1, 1), largest);
    assert_fails(ingot_dims_add(&dims, largest, 1, &result), INGOT_LIMIT, "2^48");
    assert_fails(ingot_dims_add(&dims, INT64_MIN, 1, &result), INGOT_LIMIT, "2^48");
    assert_fails(ingot_dims_mul(&dims, largest, largest, &result), INGOT_LIMIT, "2^48");
    assert_fails(ingot_dims_mul(&dims, mul(n, largest), 2, &result), INGOT_LIMIT, "2^48");
}

static void bad_operands_are_refused(void **state) {
    (void)state;
    ingot_dim result;
    assert_fails(ingot_dims_add(&dims, k + 1, 1, &result), INGOT_BAD_ARGUMENT, "no formula");
    assert_fails(ingot_dims_div(&dims, n, 0, &result), INGOT_BAD_ARGUMENT, "divisor");
    assert_fails(ingot_dims_div(&dims, n, -2, &result), INGOT_BAD_ARGUMENT, "divisor");
    assert_fails(ingot_dims_div(&dims, n, m, &result), INGOT_BAD_ARGUMENT, "divisor");
    assert_fails(ingot_dims_symbol(&dims, NULL, 0, &result), INGOT_BAD_ARGUMENT, "name");
    assert_fails(ingot_dims_symbol(&dims, "j", -1, &result), INGOT_BAD_ARGUMENT, "bound");
    assert_fails(ingot_dims_symbol(&dims, "n", 0, &result), INGOT_BAD_ARGUMENT, "found 'n'");
}

static void long_formulas_are_refused(void **state) {
    (void)state;
    ingot_dim result;
    ingot_dim power = 1;
    for (int i = 0; i < INGOT_MAX_FACTORS; i++) {
        power = mul(power, n);
    }
    assert_fails(ingot_dims_mul(&dims, power, m, &result), INGOT_LIMIT, "8 factors");

    ingot_dim sum = 0;
    for (int i = 0; i < INGOT_MAX_TERMS; i++) {
        sum = add(sum, divide(n, i + 1));
    }
    assert_ok(ingot_dims_add(&dims, sum, 1, &result)); /* the long sum is kept whole */
}

static void values_that_overflow_are_refused(void **state) {
    (void)state;
    ingot_dim product = mul(n, m);
    int64_t values[MAX_FORMULAS] = {1 << 24, (1 << 24) - 1};
    assert_ok(evaluate(values));
    assert_int_equal(ingot_dim_value(values, product), INGOT_DIM_LIMIT - (1 << 24));
    values[1] = 1 << 24;
    assert_fails(evaluate(values), INGOT_LIMIT, "2^48");
    values[0] = values[1] = (int64_t)1 << 32; /* the product wraps to zero */
    assert_fails(evaluate(values), INGOT_LIMIT, "2^48");
}

static void negative_values_are_refused(void **state) {
    (void)state;
    ingot_dim windows = divide(add(n, -3), 2);
    int64_t values[MAX_FORMULAS] = {3};
    assert_ok(evaluate(values));
    assert_int_equal(ingot_dim_value(values, windows), 0);
    values[0] = 2;
    assert_fails(evaluate(values), INGOT_BAD_ARGUMENT, "the size n - 3 comes to -1");
}

static void expect_text(ingot_shape shape, const char *expected) {
    ingot_shape_text found = ingot_shape_format(&dims, &shape);
    assert_string_equal(found.text, expected);
}

static void shapes_read_as_they_are_written(void **state) {
    (void)state;
    expect_text((ingot_shape){0}, "[]");
    expect_text(INGOT_SHAPE(n, 3, -1), "[n, 3, -1]");
    expect_text(INGOT_SHAPE(add(mul(n, 2), 1)), "[2*n + 1]");
    expect_text(INGOT_SHAPE(add(n, -1)), "[n - 1]");
    expect_text(INGOT_SHAPE(add(mul(n, -1), 8)), "[-n + 8]");
    expect_text(INGOT_SHAPE(mul(m, add(n, -2))), "[m*n - 2*m]");
    expect_text(INGOT_SHAPE(mul(divide(add(n, 7), 8), 8)), "[8*div(n + 7, 8)]");
    expect_text(INGOT_SHAPE(cap(mul(n, 2), 8)), "[min(2*n, 8)]");
}

static void a_long_text_is_cut(void **state) {
    (void)state;
    ingot_dim nested = n;
    for (int i = 0; i < 1000; i++) {
        nested = divide(nested, 2);
    }
    ingot_shape_text found = ingot_dim_format(&dims, nested);
    assert_int_equal(strlen(found.text), sizeof found.text - 1);
}

#define dims_test(body) cmocka_unit_test_setup_teardown(body, make_symbols, free_symbols)

static void a_capped_size_stops_growing(void **state) {
    (void)state;
    assert_int_equal(cap(3, 8), 3);
    assert_int_equal(cap(9, 8), 8);
    assert_int_equal(cap(n, 8), cap(n, 8));
    assert_int_not_equal(cap(n, 8), cap(n, 9));
    ingot_dim size = add(mul(cap(mul(n, 3), 8), 10), divide(n, 4));
    for (int64_t value = 0; value < 10; value++) {
        int64_t expected = (value < 3 ? 30 * value : 80) + value / 4;
        int64_t values[MAX_FORMULAS] = {value};
        assert_ok(evaluate(values));
        assert_int_equal(ingot_dim_value(values, size), expected);
        assert_ok(ingot_dims_bound(&dims, values));
        assert_int_equal(ingot_dim_value(values, size), expected);
    }
}

static void a_function_takes_only_known_formulas(void **state) {
    (void)state;
    ingot_dim result;
    assert_fails(ingot_dims_apply(&dims, INGOT_FORMULA_MINIMUM, (ingot_dim[3]){k + 1, 8}, &result),
                 INGOT_BAD_ARGUMENT, "no formula");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        dims_test(numbers_stay_numbers),
        dims_test(equal_polynomials_are_one_value),
        dims_test(exact_quotients_are_polynomials),
        dims_test(formulas_agree_with_plain_arithmetic),
        dims_test(no_value_exceeds_its_bound),
        dims_test(formulas_obey_the_laws_of_a_ring),
        dims_test(large_numbers_are_refused),
        dims_test(bad_operands_are_refused),
        dims_test(long_formulas_are_refused),
        dims_test(values_that_overflow_are_refused),
        dims_test(negative_values_are_refused),
        dims_test(shapes_read_as_they_are_written),
        dims_test(a_long_text_is_cut),
        dims_test(a_capped_size_stops_growing),
        dims_test(a_function_takes_only_known_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
