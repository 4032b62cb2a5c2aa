/* Whatever else runs, was cached or ran out, a request gets the logits of a fresh session. */
#include "toy_model.h"

#include "base/size.h"
#include "llm/scheduler.h"
#include "support/graph_targets.h"

enum {
    CHUNK = 24,
    STEP = 8,
    MOST_REQUESTS = 32
};

static const toy_model dense = {0};
static const toy_model windowed = {.window = 40};
static const toy_model hybrid = {.is_hybrid = true};

typedef struct client {
    ingot_request request;
    size_t length; /* at which it stops */
    float *logits; /* [TOY_CONTEXT, TOY_VOCABULARY] */
    size_t first_row;
    size_t rows;
    bool has_ended;
    ingot_status status;
} client;

typedef struct fixture {
    ingot_model *model;
    ingot_scheduler *scheduler;
    client clients[MOST_REQUESTS];
    size_t count;
    double tolerance;
} fixture;

static ingot_status on_logits(ingot_request *request, size_t position, float *logits) {
    client *own = (client *)request;
    own->first_row = own->rows == 0 ? position : own->first_row;
    assert_int_equal(position, own->first_row + own->rows);
    memcpy(own->logits + own->rows++ * TOY_VOCABULARY, logits, TOY_VOCABULARY * sizeof *logits);
    const bool goes_on = position + 1 == request->tokens.count && position + 1 < own->length;
    return goes_on ? ingot_token_list_append(&request->tokens, (int32_t)(position * 7 % 256))
                   : INGOT_OK;
}

static void on_end(ingot_request *request, ingot_status status) {
    client *own = (client *)request;
    assert_false(own->has_ended);
    own->has_ended = true;
    own->status = status;
}

static fixture *open_fixture(const toy_model *toy, const char *backend, size_t parallel,
                             size_t cache_tokens) {
    ingot_scheduler_options options = {TOY_CONTEXT, parallel, cache_tokens, .step_tokens = STEP};
    fixture *f = ingot_alloc(1, sizeof *f);
    require(f, "out of memory");
    f->tolerance = strcmp(backend, "opencl") == 0 ? 2e-3 : 0;
    f->model = toy_open(toy_write("toy.gguf", toy), backend, CHUNK);
    assert_ok(ingot_scheduler_create(f->model, &options, &f->scheduler));
    return f;
}

/* The prompt is `shared` tokens of `earlier`, and then its own. */
static client *submit(fixture *f, const client *earlier, size_t shared, size_t prompt,
                      size_t answer, bool scores_prompt) {
    client *own = &f->clients[f->count++];
    *own = (client){{.scores_prompt = scores_prompt, .on_logits = on_logits, .on_end = on_end},
                    .length = prompt + answer - 1,
                    .logits = ingot_alloc((size_t)TOY_CONTEXT * TOY_VOCABULARY, sizeof(float))};
    for (size_t i = 0; i < prompt; i++) {
        const int32_t id =
            i < shared ? earlier->request.tokens.ids[i] : (int32_t)((i * i + f->count) % 256);
        assert_ok(ingot_token_list_append(&own->request.tokens, id));
    }
    ingot_scheduler_submit(f->scheduler, &own->request);
    return own;
}

static void step(fixture *f, size_t count) {
    while (count-- > 0) {
        assert_ok(ingot_scheduler_step(f->scheduler));
    }
}

static void run_to_end(fixture *f) {
    for (size_t i = 0, steps = 0; i < f->count; i++) {
        while (!f->clients[i].has_ended) {
            require(steps++ < 10000, "request %zu never ends", i);
            step(f, 1);
        }
    }
}

static void assert_as_fresh(const fixture *f, const client *own) {
    static float expected[TOY_CONTEXT * TOY_VOCABULARY];
    ingot_batch_token batch[TOY_CONTEXT];
    for (size_t i = 0; i < own->first_row + own->rows; i++) {
        batch[i] = (ingot_batch_token){own->request.tokens.ids[i], 0, i >= own->first_row};
    }
    ingot_session *fresh;
    assert_ok(ingot_session_create(f->model, NULL, &fresh));
    assert_ok(ingot_session_decode(fresh, batch, own->first_row + own->rows, expected,
                                   INGOT_COUNT(expected)));
    ingot_session_free(fresh);
    for (size_t i = 0; i < own->rows * TOY_VOCABULARY; i++) {
        require(fabs((double)own->logits[i] - expected[i]) <= f->tolerance,
                "request %td differs at position %zu", own - f->clients,
                own->first_row + i / TOY_VOCABULARY);
    }
}

static void check_and_close(fixture *f) {
    run_to_end(f);
    for (client *own = f->clients; own < f->clients + f->count; own++) {
        if (own->status != INGOT_CANCELLED) {
            assert_ok(own->status);
            assert_int_equal(own->first_row + own->rows, own->length);
        }
        assert_as_fresh(f, own);
        ingot_token_list_free(&own->request.tokens);
        ingot_free(own->logits);
    }
    ingot_scheduler_free(f->scheduler);
    ingot_model_free(f->model);
    ingot_free(f);
}

static void a_random_crowd(void **state) {
    fixture *f = open_fixture(*state, "cpu", 3, TOY_CONTEXT + 64);
    ingot_random random = {1};
    submit(f, NULL, 0, 100, 10, false);
    while (f->count < MOST_REQUESTS) {
        client *earlier =
            &f->clients[f->count - 1 - ingot_random_below(&random, ingot_min(f->count, 4))];
        const size_t most = ingot_min(earlier->request.tokens.count, 150);
        const size_t shared = ingot_min(most, ingot_random_below(&random, 2 * most));
        const size_t prompt = ingot_max(shared + ingot_random_below(&random, 30), 1);
        submit(f, earlier, shared, prompt, 1 + ingot_random_below(&random, 70), f->count % 9 == 0);
        step(f, ingot_random_below(&random, 40));
        earlier->request.is_cancelled = ingot_random_below(&random, 6) == 0;
    }
    check_and_close(f);
}

static void requests_that_outgrow_the_cache_take_turns(void **state) {
    fixture *f = open_fixture(*state, "cpu", 2, TOY_CONTEXT);
    submit(f, NULL, 0, 40, 110, false);
    submit(f, NULL, 0, 40, 110, false);
    run_to_end(f);
    assert_true(ingot_scheduler_count(f->scheduler).preemptions > 0);
    check_and_close(f);
}

/* The second shares with a running request, and the third follows it up. */
static void share_a_prompt(const toy_model *toy, const char *backend) {
    fixture *f = open_fixture(toy, backend, 2, 0);
    const client *first = submit(f, NULL, 0, 90, 8, false);
    const client *second = submit(f, first, 80, 85, 3, false);
    run_to_end(f);
    const client *third = submit(f, first, first->length, 100, 2, false);
    run_to_end(f);
    assert_in_range(second->request.reused_tokens, 72, 80);
    assert_int_equal(third->request.reused_tokens, first->length);
    check_and_close(f);
}

static void prompts_are_shared(void **state) {
    share_a_prompt(*state, "cpu");
    share_a_prompt(*state, "npu");
}

static void prompts_are_shared_on_a_gpu(void **state) {
    skip_without_opencl();
    share_a_prompt(*state, "opencl");
}

static void a_long_prompt_holds_up_no_answer_and_no_short_prompt(void **state) {
    fixture *f = open_fixture(*state, "cpu", 3, 0);
    const client *answering = submit(f, NULL, 0, 4, 20, false);
    step(f, 1);
    submit(f, NULL, 0, 200, 1, false);
    step(f, 3);
    assert_int_equal(answering->rows, 4);
    assert_int_equal(ingot_scheduler_count(f->scheduler).computed_tokens, 4 + 3 * (1 + STEP));
    for (size_t i = 0; i < 4; i++) { /* more answers to it wait, and block nobody */
        submit(f, &f->clients[1], 200, 200, 1, false);
    }
    const client *brief = submit(f, NULL, 0, 2 * STEP, 1, false);
    step(f, 4);
    assert_true(brief->has_ended);
    check_and_close(f);
}

static void many_answers_compute_one_prompt_and_evict_nobody(void **state) {
    fixture *f = open_fixture(*state, "cpu", 2, 8 * TOY_CONTEXT);
    const client *earlier = submit(f, NULL, 0, 100, 1, false);
    run_to_end(f);
    const client *first = submit(f, NULL, 0, 20, 70, false);
    for (size_t i = 0; i < 10; i++) {
        submit(f, first, 20, 20, 70, false)->request.is_spare = true;
    }
    run_to_end(f);
    assert_int_equal(ingot_scheduler_count(f->scheduler).computed_tokens, 100 + 19 + 11 * 70);
    const client *later = submit(f, earlier, 100, 110, 1, false);
    run_to_end(f);
    assert_int_equal(later->request.reused_tokens, 100);
    check_and_close(f);
}

static void a_cancelled_request_takes_no_further_step(void **state) {
    fixture *f = open_fixture(*state, "cpu", 2, 0);
    submit(f, NULL, 0, 4, 100, false);
    submit(f, NULL, 0, 200, 1, false);
    submit(f, NULL, 0, 4, 1, false);
    step(f, 2);
    const ingot_scheduler_counts before = ingot_scheduler_count(f->scheduler);
    assert_true(before.running == 2 && before.waiting == 1);
    for (size_t i = 0; i < f->count; i++) {
        f->clients[i].request.is_cancelled = true;
    }
    step(f, 1);
    for (size_t i = 0; i < f->count; i++) {
        assert_int_equal(f->clients[i].status, INGOT_CANCELLED);
    }
    assert_int_equal(ingot_scheduler_count(f->scheduler).computed_tokens, before.computed_tokens);
    check_and_close(f);
}

#define WITH(test, toy) cmocka_unit_test_prestate(test, (void *)&(toy))

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH(a_random_crowd, dense),
        WITH(a_random_crowd, windowed),
        WITH(a_random_crowd, hybrid),
        WITH(requests_that_outgrow_the_cache_take_turns, dense),
        WITH(requests_that_outgrow_the_cache_take_turns, hybrid),
        WITH(prompts_are_shared, dense),
        WITH(prompts_are_shared, windowed),
        WITH(prompts_are_shared, hybrid),
        WITH(prompts_are_shared_on_a_gpu, hybrid),
        WITH(a_long_prompt_holds_up_no_answer_and_no_short_prompt, dense),
        WITH(many_answers_compute_one_prompt_and_evict_nobody, dense),
        WITH(a_cancelled_request_takes_no_further_step, dense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
