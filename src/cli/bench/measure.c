#include "cli/bench/measure.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/size.h"

typedef struct workload {
    ingot_session *session;
    ingot_random random;
    size_t vocabulary;
    ingot_batch_token *tokens;
    float *logits; /* [vocabulary] */
} workload;

static ingot_status feed(workload *work, size_t total, size_t batch) {
    for (size_t done = 0; done < total; done += batch) {
        size_t count = ingot_min(batch, total - done);
        for (size_t i = 0; i < count; i++) {
            int32_t id = (int32_t)ingot_random_below(&work->random, work->vocabulary);
            work->tokens[i] = (ingot_batch_token){id, 0, i + 1 == count};
        }
        INGOT_TRY(ingot_session_decode(work->session, work->tokens, count, work->logits,
                                       work->vocabulary));
    }
    return INGOT_OK;
}

static ingot_status repeat(workload *work, const bench_test *test, uint64_t *samples_ns) {
    INGOT_TRY(feed(work, test->depth, test->batch));
    INGOT_TRY(ingot_session_mark(work->session, 0));
    if (test->warm_up) {
        INGOT_TRY(feed(work, test->prompt, test->batch));
        INGOT_TRY(feed(work, ingot_min(test->generated, 1), 1));
    }
    for (size_t i = 0; i < test->repetitions; i++) {
        INGOT_TRY(ingot_session_rewind(work->session, 0, test->depth));
        ingot_pause_ms(test->interval_ms);
        uint64_t start = ingot_clock_ns();
        INGOT_TRY(feed(work, test->prompt, test->batch));
        INGOT_TRY(feed(work, test->generated, 1));
        samples_ns[i] = ingot_clock_ns() - start;
    }
    return INGOT_OK;
}

ingot_status bench_measure(ingot_model *model, const bench_test *test, uint64_t *samples_ns) {
    size_t context = test->depth + test->prompt + test->generated;
    workload work = {.vocabulary = ingot_model_get_info(model)->vocabulary};
    const ingot_config configs[] = {{INGOT_SESSION_CONTEXT, {.integer = (int64_t)context}}, {0}};
    INGOT_TRY(ingot_session_create(model, configs, &work.session));
    work.tokens = ingot_alloc(ingot_min(test->batch, context), sizeof *work.tokens);
    work.logits = ingot_alloc(work.vocabulary, sizeof *work.logits);
    ingot_status status =
        work.tokens && work.logits ? repeat(&work, test, samples_ns) : ingot_fail_memory();
    ingot_free(work.logits);
    ingot_free(work.tokens);
    ingot_session_free(work.session);
    return status;
}
