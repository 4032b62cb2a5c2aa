/* The sampler against distributions worked out by hand. test_sampling.py compares it with
 * transformers on a larger vocabulary. */
#include "support/check.h"

#include "base/status.h"
#include "ingot/llm.h"

#include <math.h>

enum {
    VOCABULARY = 4,
    DRAWS = 20000
};

static ingot_sampler *create(ingot_sampling options) {
    ingot_sampler *sampler;
    options.struct_size = sizeof options;
    assert_ok(ingot_sampler_create(&options, VOCABULARY, &sampler));
    return sampler;
}

static int32_t pick(ingot_sampler *sampler, const float *logits, const int32_t *history,
                    size_t history_count) {
    int32_t token;
    assert_ok(ingot_sampler_pick(sampler, logits, history, history_count, &token));
    assert_in_range(token, 0, VOCABULARY - 1);
    return token;
}

/* Before sampling, the tokens' odds are 2 : 8 : 1 : 4 and their logits are of both signs. */
static void assert_odds(ingot_sampling options, const double odds[VOCABULARY]) {
    const float logits[VOCABULARY] = {0, logf(4), logf(0.5F), logf(2)};
    const int32_t history[] = {2, 1, -1, 3, VOCABULARY, 1}; /* two of them are no tokens */
    ingot_sampler *sampler = create(options);
    size_t counts[VOCABULARY] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        counts[pick(sampler, logits, history, INGOT_COUNT(history))]++;
    }
    ingot_sampler_free(sampler);
    for (size_t token = 0; token < VOCABULARY; token++) {
        double share = odds[token] / (odds[0] + odds[1] + odds[2] + odds[3]);
        double deviation = sqrt(DRAWS * share * (1 - share));
        require(fabs((double)counts[token] - DRAWS * share) <= 4 * deviation,
                "token %zu came %zu times, not about %g", token, counts[token], DRAWS * share);
    }
}

static void temperature_raises_the_odds_to_its_inverse(void **state) {
    (void)state;
    assert_odds((ingot_sampling){.temperature = 1}, (double[]){2, 8, 1, 4});
    assert_odds((ingot_sampling){.temperature = 0.5}, (double[]){4, 64, 1, 16});
    assert_odds((ingot_sampling){.temperature = 1e-300}, (double[]){0, 1, 0, 0});
    assert_odds((ingot_sampling){.temperature = 0}, (double[]){0, 1, 0, 0});
}

static void top_k_keeps_the_likeliest(void **state) {
    (void)state;
    assert_odds((ingot_sampling){.temperature = 1, .top_k = 1}, (double[]){0, 1, 0, 0});
    assert_odds((ingot_sampling){.temperature = 1, .top_k = 3}, (double[]){2, 8, 0, 4});
    assert_odds((ingot_sampling){.temperature = 1, .top_k = 9}, (double[]){2, 8, 1, 4});
}

static void top_p_keeps_the_token_that_crosses_it(void **state) {
    (void)state;
    assert_odds((ingot_sampling){.temperature = 1, .top_p = 1e-9}, (double[]){0, 1, 0, 0});
    assert_odds((ingot_sampling){.temperature = 1, .top_p = 0.79}, (double[]){0, 8, 0, 4});
    assert_odds((ingot_sampling){.temperature = 1, .top_p = 0.81}, (double[]){2, 8, 0, 4});
    assert_odds((ingot_sampling){.temperature = 1, .top_k = 3, .top_p = 0.81},
                (double[]){0, 8, 0, 4});
}

static void min_p_is_relative_to_the_likeliest(void **state) {
    (void)state;
    assert_odds((ingot_sampling){.temperature = 1, .min_p = 0.24}, (double[]){2, 8, 0, 4});
    assert_odds((ingot_sampling){.temperature = 1, .min_p = 0.26}, (double[]){0, 8, 0, 4});
    assert_odds((ingot_sampling){.temperature = 1, .min_p = 1}, (double[]){0, 1, 0, 0});
}

static void penalties_lower_the_tokens_seen(void **state) {
    (void)state;
    assert_odds((ingot_sampling){.temperature = 1, .repeat_penalty = 2},
                (double[]){1, 2, 0.25, sqrt(2)});
    assert_odds((ingot_sampling){.temperature = 1, .presence_penalty = log(2)},
                (double[]){2, 4, 0.5, 2});
    assert_odds((ingot_sampling){.temperature = 1, .frequency_penalty = log(2)},
                (double[]){2, 2, 0.5, 2});
    assert_odds(
        (ingot_sampling){.temperature = 1, .frequency_penalty = log(2), .penalty_window = 3},
        (double[]){2, 4, 1, 2});
    assert_odds((ingot_sampling){.presence_penalty = 10}, (double[]){1, 0, 0, 0});
}

static void the_seed_decides_the_draws(void **state) {
    (void)state;
    const float logits[VOCABULARY] = {0};
    const uint64_t seeds[] = {11, 11, 12};
    int32_t draws[INGOT_COUNT(seeds)][64];
    for (size_t i = 0; i < INGOT_COUNT(seeds); i++) {
        ingot_sampler *sampler = create((ingot_sampling){.temperature = 1, .seed = seeds[i]});
        for (size_t j = 0; j < INGOT_COUNT(draws[i]); j++) {
            draws[i][j] = pick(sampler, logits, NULL, 0);
        }
        ingot_sampler_free(sampler);
    }
    assert_memory_equal(draws[0], draws[1], sizeof draws[0]);
    assert_memory_not_equal(draws[0], draws[2], sizeof draws[0]);
}

static void greedy_ties_go_to_the_lower_id(void **state) {
    (void)state;
    ingot_sampler *sampler;
    assert_ok(ingot_sampler_create(NULL, VOCABULARY, &sampler));
    assert_int_equal(pick(sampler, (float[]){-INFINITY, 3, 1, 3}, NULL, 0), 1);
    ingot_sampler_free(sampler);
}

static void masked_tokens_never_come_and_huge_logits_do_not_overflow(void **state) {
    (void)state;
    const float logits[VOCABULARY] = {-INFINITY, -3e38F, 3e38F, -INFINITY};
    ingot_sampler *sampler = create((ingot_sampling){.temperature = 2, .top_k = 3, .top_p = 0.99});
    for (size_t i = 0; i < 100; i++) {
        assert_int_equal(pick(sampler, logits, NULL, 0), 2);
    }
    ingot_sampler_free(sampler);
}

static void logits_that_are_no_distribution_are_refused(void **state) {
    (void)state;
    const struct {
        float logits[VOCABULARY];
        const char *message;
    } cases[] = {
        {{NAN, 1, 2, 3}, "token 0 is nan"},
        {{1, NAN, 2, 3}, "token 1 is nan"},
        {{3, 2, 1, NAN}, "token 3 is nan"},
        {{1, 2, INFINITY, 3}, "token 2 is inf"},
        {{-INFINITY, -INFINITY, -INFINITY, -INFINITY}, "is -inf"},
    };
    for (int temperature = 0; temperature <= 1; temperature++) {
        ingot_sampler *sampler = create((ingot_sampling){.temperature = temperature});
        for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
            int32_t token;
            assert_fails(ingot_sampler_pick(sampler, cases[i].logits, NULL, 0, &token),
                         INGOT_BAD_ARGUMENT, cases[i].message);
        }
        ingot_sampler_free(sampler);
    }
}

static void wrong_options_are_named(void **state) {
    (void)state;
    struct {
        ingot_sampling options;
        const char *message;
    } cases[] = {
        {{.temperature = -1}, "temperature"},
        {{.temperature = NAN}, "temperature"},
        {{.top_p = 1.5}, "top_p"},
        {{.min_p = -0.1}, "min_p"},
        {{.repeat_penalty = -1}, "repeat_penalty"},
        {{.frequency_penalty = INFINITY}, "frequency_penalty"},
        {{.presence_penalty = NAN}, "presence_penalty"},
    };
    ingot_sampler *sampler;
    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        cases[i].options.struct_size = sizeof(ingot_sampling);
        assert_fails(ingot_sampler_create(&cases[i].options, VOCABULARY, &sampler),
                     INGOT_BAD_ARGUMENT, cases[i].message);
        assert_null(sampler);
    }
    assert_fails(ingot_sampler_create(NULL, 0, &sampler), INGOT_BAD_ARGUMENT, "vocabulary");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(temperature_raises_the_odds_to_its_inverse),
        cmocka_unit_test(top_k_keeps_the_likeliest),
        cmocka_unit_test(top_p_keeps_the_token_that_crosses_it),
        cmocka_unit_test(min_p_is_relative_to_the_likeliest),
        cmocka_unit_test(penalties_lower_the_tokens_seen),
        cmocka_unit_test(the_seed_decides_the_draws),
        cmocka_unit_test(greedy_ties_go_to_the_lower_id),
        cmocka_unit_test(masked_tokens_never_come_and_huge_logits_do_not_overflow),
        cmocka_unit_test(logits_that_are_no_distribution_are_refused),
        cmocka_unit_test(wrong_options_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
