#include "support/check.h"

#include "base/cpu.h"
#include "base/memory.h"

#include <stdlib.h>

/* `variable` is the value of INGOT_ISA, or NULL to leave it unset. */
static ingot_status choose(const char *cap, const char *variable, ingot_isa *isa) {
    assert_int_equal(variable ? setenv("INGOT_ISA", variable, 1) : unsetenv("INGOT_ISA"), 0);
    return ingot_isa_choose(cap, isa);
}

static void expect_choice(const char *cap, const char *variable, ingot_isa expected) {
    ingot_isa isa;
    assert_ok(choose(cap, variable, &isa));
    assert_int_equal(isa, expected);
}

static void without_a_cap_the_best_is_chosen(void **state) {
    (void)state;
    expect_choice(NULL, NULL, ingot_isa_detect());
    expect_choice(NULL, "", ingot_isa_detect());
    expect_choice(NULL, ingot_isa_name(INGOT_ISA_COUNT - 1), ingot_isa_detect());
}

static void a_cap_lowers_the_choice_and_never_raises_it(void **state) {
    (void)state;
    ingot_isa best_so_far = INGOT_ISA_SCALAR;
    for (ingot_isa cap = 0; cap < INGOT_ISA_COUNT; cap++) {
        best_so_far = ingot_isa_runs(cap) ? cap : best_so_far;
        expect_choice(ingot_isa_name(cap), NULL, best_so_far);
        expect_choice(NULL, ingot_isa_name(cap), best_so_far);
    }
    assert_int_equal(best_so_far, ingot_isa_detect());
}

static void the_names_are_those_that_users_type(void **state) {
    (void)state;
#if defined(__x86_64__)
    const char *const names[] = {"scalar", "avx2", "avxvnni", "avx512", "avx512vnni", "amx"};
#elif defined(__aarch64__)
    const char *const names[] = {"scalar", "neon", "dotprod", "i8mm"};
#else
    const char *const names[] = {"scalar"};
#endif
    assert_int_equal(INGOT_COUNT(names), INGOT_ISA_COUNT);
    for (ingot_isa isa = 0; isa < INGOT_ISA_COUNT; isa++) {
        assert_string_equal(ingot_isa_name(isa), names[isa]);
    }
}

static void the_option_wins_over_the_environment(void **state) {
    (void)state;
    expect_choice(ingot_isa_name(INGOT_ISA_COUNT - 1), "scalar", ingot_isa_detect());
    expect_choice("scalar", "nonsense", INGOT_ISA_SCALAR);
}

static void an_unknown_name_is_refused_with_its_source(void **state) {
    (void)state;
    ingot_isa isa;
    assert_fails(choose(NULL, "avx", &isa), INGOT_BAD_ARGUMENT,
                 "INGOT_ISA: expected one of scalar, ");
    assert_fails(choose(NULL, "avx2,fma", &isa), INGOT_BAD_ARGUMENT, "found 'avx2,fma'");
    assert_fails(choose("sse", NULL, &isa), INGOT_BAD_ARGUMENT, "instruction set: expected");
}

static void detection_agrees_with_the_compiler(void **state) {
    (void)state;
    assert_true(ingot_isa_runs(INGOT_ISA_SCALAR));
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    assert_int_equal(ingot_isa_runs(INGOT_ISA_AVX2), avx2);
    assert_int_equal(ingot_isa_runs(INGOT_ISA_AVX512), avx512);
    assert_int_equal(ingot_isa_runs(INGOT_ISA_AVX512VNNI),
                     avx512 && __builtin_cpu_supports("avx512vnni"));
#elif defined(__aarch64__)
    assert_true(ingot_isa_runs(INGOT_ISA_NEON));
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_cap_the_best_is_chosen),
        cmocka_unit_test(a_cap_lowers_the_choice_and_never_raises_it),
        cmocka_unit_test(the_names_are_those_that_users_type),
        cmocka_unit_test(the_option_wins_over_the_environment),
        cmocka_unit_test(an_unknown_name_is_refused_with_its_source),
        cmocka_unit_test(detection_agrees_with_the_compiler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
