/* The targets that tests run on: every backend, and the CPU once for each instruction set that this
 * processor has. */
#ifndef INGOT_TESTS_GRAPH_TARGETS_H
#define INGOT_TESTS_GRAPH_TARGETS_H

#include "support/graph_rig.h"

/* Sets the backend, the instruction set and the threads, by index; false after the last. With
 * `shares_context`, a GPU is a target in each of its precision modes. */
bool target_at(size_t index, rig_options *options);

/* A cmocka test that is skipped, with their names, if this processor lacks instruction sets. */
void every_instruction_set_is_a_target(void **state);

void skip_without_opencl(void);

typedef struct rig_test_body {
    void (*run)(rig *r);
} rig_test_body;

void run_on_default_target(void **state);
void run_on_every_target(void **state);
int close_rig_after_failure(void **state);

#define RIG_TEST(runner, body)                                                                     \
    ((struct CMUnitTest){#body, runner, NULL, close_rig_after_failure, &(rig_test_body){body}})

/* Rows of a cmocka table, for a function that takes an open rig. */
#define rig_test(body) RIG_TEST(run_on_default_target, body)
#define every_target_test(body) RIG_TEST(run_on_every_target, body)

#endif
