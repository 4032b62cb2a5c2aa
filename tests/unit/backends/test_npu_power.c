/* The performance interface, and the cores that each of its modes leaves at work. */
#include "support/graph_constants.h"

#include "ingot/npu.h"

#include <string.h>

enum {
    CORES = 4,
    TOKENS = 1024,
    WIDTH = 256,
    MOST_TRIES = 2000
};

static void note_cores(void *user, const ingot_step_event *event) {
    for (size_t i = 0; i < event->activity_count; i++) {
        *(unsigned *)user |= 1U << event->activities[i].core;
    }
}

/* A core that wakes late may find no task left, so executions are added up. */
static void expect_cores(rig *r, unsigned *seen, unsigned expected) {
    *seen = 0;
    for (size_t i = 0; i < 5 || (*seen != expected && i < MOST_TRIES); i++) {
        assert_ok(rig_execute(r));
    }
    assert_int_equal(*seen, expected);
}

static void a_mode_holds_from_the_next_execution_and_changes_no_bit(void **state) {
    (void)state;
    const struct {
        ingot_npu_power_mode mode;
        unsigned cores; /* a bit for each */
    } cases[] = {
        {INGOT_NPU_LOW_POWER_SAVER, 0x1},
        {INGOT_NPU_BALANCED, 0xF},
        {INGOT_NPU_POWER_SAVER, 0x3},
        {INGOT_NPU_BURST, 0xF},
    };
    unsigned seen = 0;
    ingot_profiler profiler = {sizeof profiler, note_cores, &seen};
    rig *r = rig_open((rig_options){"npu", .profiler = &profiler, .extra_threads = CORES - 1});
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), WIDTH));
    rig_output(r, ingot_linear(x, rig_weight(r, "w", F32_WEIGHTS, INGOT_SHAPE(512, WIDTH))), "y");
    rig_feed(r, TOKENS);

    const ingot_npu_performance *performance = ingot_npu_get_performance(r->backend);
    assert_int_equal(performance->struct_size, sizeof *performance);
    assert_int_equal(performance->get_power_mode(r->backend), INGOT_NPU_HIGH_PERFORMANCE);
    expect_cores(r, &seen, 0xF);
    size_t bytes = rig_binding(r, "y")->bytes;
    void *first = memcpy(test_malloc(bytes), rig_data(r, "y"), bytes);

    for (size_t i = 0; i < INGOT_COUNT(cases); i++) {
        assert_ok(performance->set_power_mode(r->backend, cases[i].mode));
        assert_int_equal(performance->get_power_mode(r->backend), cases[i].mode);
        expect_cores(r, &seen, cases[i].cores);
        assert_memory_equal(rig_data(r, "y"), first, bytes);
    }
    test_free(first);
    rig_close(r);
}

static void only_an_npu_has_modes_and_only_the_listed_ones(void **state) {
    (void)state;
    rig *npu = rig_open((rig_options){.backend = "npu"});
    rig *cpu = rig_open((rig_options){.backend = "cpu"});
    const ingot_npu_performance *performance = ingot_npu_get_performance(npu->backend);
    assert_null(ingot_npu_get_performance(cpu->backend));
    assert_fails(performance->set_power_mode(cpu->backend, INGOT_NPU_BURST), INGOT_BAD_ARGUMENT,
                 "expected an NPU backend");
    assert_fails(performance->set_power_mode(npu->backend, INGOT_NPU_LOW_POWER_SAVER + 1),
                 INGOT_BAD_ARGUMENT, "ingot_npu_power_mode");
    assert_int_equal(performance->get_power_mode(npu->backend), INGOT_NPU_HIGH_PERFORMANCE);
    rig_close(npu);
    rig_close(cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mode_holds_from_the_next_execution_and_changes_no_bit),
        cmocka_unit_test(only_an_npu_has_modes_and_only_the_listed_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
