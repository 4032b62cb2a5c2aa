/* Timing one test as llama-bench does: random tokens, no tokenizing and no sampling. */
#ifndef INGOT_CLI_BENCH_MEASURE_H
#define INGOT_CLI_BENCH_MEASURE_H

#include "ingot/llm.h"

enum {
    BENCH_MAX_REPETITIONS = 1000
};

typedef struct bench_test {
    size_t prompt;    /* tokens that arrive together */
    size_t generated; /* tokens that then arrive one by one */
    size_t depth;     /* tokens in the cache before the clock starts */
    size_t batch;     /* the prompt yields one row of logits for each this many tokens */
    size_t repetitions;
    double interval_ms; /* a pause before each, which is not timed */
    bool warm_up;
    const char *input_list; /* for graphs other than language models; may be NULL */
} bench_test;

/* `samples_ns` has room for the repetitions. */
ingot_status bench_measure(ingot_model *model, const bench_test *test, uint64_t *samples_ns);

#endif
