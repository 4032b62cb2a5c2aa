/* Sliding windows and recurrent states forget. Whatever a session has been through, its logits are
 * still those of a fresh one, and it computes no more again than it must. */
#include "toy_model.h"

#include "base/size.h"
#include "llm/session.h"
#include "support/graph_targets.h"

enum {
    SEQUENCES = 2,
    CHUNK = 24,
    WINDOW = 40,
    RING_PAGES = 2,
    LONGEST_RUN = 90
};

static const toy_model windowed = {.window = WINDOW};
static const toy_model hybrid = {.is_hybrid = true};

typedef struct fixture {
    ingot_model *model;
    ingot_session *session;
    ingot_model
        *plain; /* on the CPU, with one chunk for the context, so that no ring comes round */
    double tolerance;
    ingot_random random;
} fixture;

static fixture open_fixture(const toy_model *toy, const char *backend) {
    const char *path = toy_write("toy.gguf", toy);
    fixture f = {toy_open(path, backend, CHUNK), .plain = toy_open(path, "cpu", TOY_CONTEXT),
                 .tolerance = strcmp(backend, "opencl") == 0 ? 2e-3 : 0};
    const ingot_config configs[] = {{INGOT_SESSION_SEQUENCES, {.integer = SEQUENCES}}, {0}};
    assert_ok(ingot_session_create(f.model, configs, &f.session));
    return f;
}

static void close_fixture(fixture *f) {
    ingot_session_free(f->session);
    ingot_model_free(f->model);
    ingot_model_free(f->plain);
}

static size_t computed(const fixture *f, int32_t sequence) {
    return f->session->sequences[sequence].progress.now.length;
}

static void assert_as_fresh(const fixture *f, int32_t sequence, const float *logits) {
    const ingot_token_list *history = &f->session->sequences[sequence].history;
    ingot_batch_token batch[TOY_CONTEXT];
    for (size_t i = 0; i < history->count; i++) {
        batch[i] = (ingot_batch_token){history->ids[i], 0, i + 1 == history->count};
    }
    float expected[TOY_VOCABULARY];
    ingot_session *fresh;
    assert_ok(ingot_session_create(f->plain, NULL, &fresh));
    assert_ok(ingot_session_decode(fresh, batch, history->count, expected, TOY_VOCABULARY));
    ingot_session_free(fresh);
    for (size_t i = 0; i < TOY_VOCABULARY; i++) {
        require(fabs((double)logits[i] - expected[i]) <= f->tolerance,
                "logit %zu after %zu tokens is %g, not %g", i, history->count, logits[i],
                expected[i]);
    }
}

/* With random tokens. Without room for the logits it fails, but only in its last chunk. */
static void extend(fixture *f, int32_t sequence, size_t count, bool fails) {
    ingot_batch_token batch[TOY_CONTEXT];
    for (size_t i = 0; i < count; i++) {
        int32_t id = (int32_t)ingot_random_below(&f->random, TOY_VOCABULARY);
        batch[i] = (ingot_batch_token){id, sequence, i + 1 == count};
    }
    float logits[TOY_VOCABULARY];
    size_t before = ingot_session_length(f->session, sequence);
    ingot_status status =
        ingot_session_decode(f->session, batch, count, logits, fails ? 1 : TOY_VOCABULARY);
    assert_int_equal(status, fails ? INGOT_BAD_ARGUMENT : INGOT_OK);
    assert_int_equal(ingot_session_length(f->session, sequence), before + (fails ? 0 : count));
    if (!fails) {
        assert_as_fresh(f, sequence, logits);
    }
}

static void any_history_gives_a_fresh_sessions_bits(void **state) {
    fixture f = open_fixture(*state, "cpu");
    for (size_t step = 0; step < 150; step++) {
        int32_t sequence = (int32_t)ingot_random_below(&f.random, SEQUENCES);
        size_t length = ingot_session_length(f.session, sequence);
        size_t action = ingot_random_below(&f.random, 8);
        size_t count = 1 + ingot_random_below(&f.random, LONGEST_RUN);
        if (action == 0) {
            assert_ok(ingot_session_mark(f.session, sequence));
        } else if (action <= 2 || length + count > TOY_CONTEXT) {
            assert_ok(ingot_session_rewind(f.session, sequence, length - ingot_min(length, count)));
        } else {
            extend(&f, sequence, count, action == 3);
        }
    }
    close_fixture(&f);
}

static void a_window_takes_a_ring_and_goes_back_within_it(void **state) {
    (void)state;
    fixture f = open_fixture(&windowed, "cpu");
    assert_int_equal(f.session->caches.bindings[0].shape.dims[0], SEQUENCES * RING_PAGES);
    extend(&f, 1, 200, false); /* the ring holds the pages from position 128 on */
    assert_ok(ingot_session_rewind(f.session, 1, 128 + WINDOW - 1));
    assert_int_equal(computed(&f, 1), 128 + WINDOW - 1);
    extend(&f, 1, 1, false);
    assert_ok(ingot_session_rewind(f.session, 1, 128 + WINDOW - 2));
    assert_int_equal(computed(&f, 1), 0);
    extend(&f, 1, 1, false);
    close_fixture(&f);
}

static void return_to_a_mark(const toy_model *toy, const char *backend) {
    fixture f = open_fixture(toy, backend);
    extend(&f, 0, 9, false);
    extend(&f, 1, 70, false);
    assert_ok(ingot_session_mark(f.session, 1));
    for (size_t round = 0; round < 2; round++) {
        extend(&f, 1, 130, false);
        assert_ok(ingot_session_rewind(f.session, 1, 75));
        assert_int_equal(computed(&f, 1), 70);
        extend(&f, 1, 1, false);
    }
    extend(&f, 0, 1, false);
    close_fixture(&f);
}

static void a_mark_saves_the_tokens_before_it(void **state) {
    return_to_a_mark(*state, "cpu");
    return_to_a_mark(*state, "npu");
}

static void a_mark_on_a_gpu(void **state) {
    skip_without_opencl();
    return_to_a_mark(*state, "opencl");
}

/* As when a chat's template drops the last turn's reasoning. */
static void a_prompt_that_differs_near_its_end_is_mostly_reused(void **state) {
    fixture f = open_fixture(*state, "cpu");
    int32_t prompt[100] = {0};
    ingot_generation request = {sizeof request, .prompt = prompt,
                                .prompt_count = INGOT_COUNT(prompt), .max_tokens = 120};
    assert_ok(ingot_session_generate(f.session, &request));
    assert_int_equal(ingot_session_report(f.session)->generated_tokens, request.max_tokens);
    prompt[95] = 1;
    request.max_tokens = 1;
    assert_ok(ingot_session_generate(f.session, &request));
    assert_int_equal(ingot_session_report(f.session)->reused_tokens, 84);
    extend(&f, 0, 1, false);
    close_fixture(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(any_history_gives_a_fresh_sessions_bits, (void *)&windowed),
        cmocka_unit_test_prestate(any_history_gives_a_fresh_sessions_bits, (void *)&hybrid),
        cmocka_unit_test(a_window_takes_a_ring_and_goes_back_within_it),
        cmocka_unit_test_prestate(a_mark_saves_the_tokens_before_it, (void *)&windowed),
        cmocka_unit_test_prestate(a_mark_saves_the_tokens_before_it, (void *)&hybrid),
        cmocka_unit_test_prestate(a_mark_on_a_gpu, (void *)&hybrid),
        cmocka_unit_test_prestate(a_prompt_that_differs_near_its_end_is_mostly_reused,
                                  (void *)&windowed),
        cmocka_unit_test_prestate(a_prompt_that_differs_near_its_end_is_mostly_reused,
                                  (void *)&hybrid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
