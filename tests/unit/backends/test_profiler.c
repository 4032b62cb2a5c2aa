/* The work that the CPU backend reports to a profiler, against counts made by hand. */
#include "support/graph_cache.h"
#include "support/graph_constants.h"

#include "ingot/cpu.h"

#include <stdio.h>

typedef struct observed {
    size_t steps;
    size_t step_count;
    uint64_t end_ns;
    ingot_step_event work; /* the latest matmul or attention; its texts are gone */
    char weight[32];
} observed;

static void observe(void *user, const ingot_step_event *event) {
    observed *seen = user;
    assert_int_equal(event->struct_size, sizeof *event);
    assert_int_equal(event->step, seen->steps++);
    assert_true(event->start_ns >= seen->end_ns);
    seen->end_ns = event->start_ns + event->duration_ns;
    seen->step_count = event->step_count;
    if (event->kind == INGOT_STEP_OTHER) {
        assert_int_equal(event->multiply_adds, 0);
        assert_int_equal(event->ceiling, INGOT_CEILING_NONE);
        return;
    }
    seen->work = *event;
    snprintf(seen->weight, sizeof seen->weight, "%s", event->weight_count ? event->weights[0] : "");
}

static rig *open_observed(observed *seen) {
    ingot_profiler profiler = {sizeof profiler, observe, seen};
    return rig_open((rig_options){.profiler = &profiler});
}

static void execute_and_close(rig *r, const observed *seen) {
    assert_ok(rig_execute(r));
    assert_int_equal(seen->steps, seen->step_count);
    rig_close(r);
}

/* Packing adds a header to each panel. */
static void expect_about_the_file_size(const observed *seen, uint64_t file_bytes) {
    assert_in_range(seen->work.bytes_read, file_bytes, file_bytes + file_bytes / 20);
}

static void a_matmul_reports_its_weight_and_its_work(void **state) {
    (void)state;
    observed seen = {0};
    rig *r = open_observed(&seen);
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 256));
    rig_output(r, ingot_linear(x, rig_weight(r, "w", Q8_0_WEIGHTS, INGOT_SHAPE(64, 256))), "y");
    rig_feed(r, 5);
    execute_and_close(r, &seen);

    assert_string_equal(seen.weight, "w");
    assert_int_equal(seen.work.kind, INGOT_STEP_MATMUL);
    assert_int_equal(seen.work.ceiling, INGOT_CEILING_INT8);
    assert_int_equal(seen.work.rows, 5);
    assert_int_equal(seen.work.multiply_adds, 5 * 64 * 256);
    expect_about_the_file_size(&seen, 64 * 256 / 32 * 34);
}

static void only_the_chosen_experts_are_read(void **state) {
    (void)state;
    enum {
        TOKENS = 300 /* each of the two experts takes two batches */
    };
    int32_t choices[TOKENS][2];
    for (size_t token = 0; token < TOKENS; token++) {
        choices[token][0] = 6;
        choices[token][1] = 1;
    }
    observed seen = {0};
    rig *r = open_observed(&seen);
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 128));
    ingot_tensor *chosen = rig_given(r, "choices", INGOT_TYPE_I32, INGOT_SHAPE(rig_tokens(r), 2));
    ingot_tensor *experts = rig_weight(r, "experts", F32_WEIGHTS, INGOT_SHAPE(8, 32, 128));
    rig_output(r, ingot_expert_linear(x, experts, chosen), "y");
    rig_feed(r, TOKENS);
    rig_bind(r, "choices", INGOT_SHAPE(TOKENS, 2), choices);
    execute_and_close(r, &seen);

    assert_int_equal(seen.work.ceiling, INGOT_CEILING_FP32);
    assert_int_equal(seen.work.multiply_adds, TOKENS * 2 * 32 * 128);
    expect_about_the_file_size(&seen, sizeof(float) * 2 * 32 * 128);
}

static void attention_follows_the_positions(void **state) {
    (void)state;
    observed seen = {0};
    rig *r = open_observed(&seen);
    rig_output(r, rig_attention(r, (head_layout){.heads = 4, .kv_heads = 2, .size = 32}), "y");
    rig_feed(r, 3);
    rig_bind(r, "positions", INGOT_SHAPE(3), (int32_t[]){99, 100, 6});
    rig_bind(r, "sequences", INGOT_SHAPE(3), (int32_t[]){0, 0, 2});
    execute_and_close(r, &seen);

    const size_t keys_and_values = 2;
    assert_int_equal(seen.work.kind, INGOT_STEP_ATTENTION);
    assert_int_equal(seen.work.multiply_adds, keys_and_values * (100 + 101 + 7) * 4 * 32);
    assert_int_equal(seen.work.bytes_read, keys_and_values * (101 + 7) * 2 * 32 * sizeof(uint16_t));
}

static void structs_without_a_size_and_other_backends_are_refused(void **state) {
    (void)state;
    ingot_backend *backend;
    const ingot_profiler profiler = {.on_step = observe};
    const ingot_config configs[] = {{INGOT_CPU_PROFILER, {.pointer = &profiler}}, {0}};
    assert_fails(ingot_backend_create("cpu", configs, &backend), INGOT_BAD_ARGUMENT,
                 "sizeof(ingot_profiler)");

    ingot_cpu_ceilings ceilings = {0};
    assert_ok(ingot_backend_create("reference", NULL, &backend));
    assert_fails(ingot_cpu_measure_ceilings(backend, &ceilings), INGOT_BAD_ARGUMENT, "struct_size");
    ceilings.struct_size = sizeof ceilings;
    assert_fails(ingot_cpu_measure_ceilings(backend, &ceilings), INGOT_BAD_ARGUMENT, "'reference'");
    ingot_backend_free(backend);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matmul_reports_its_weight_and_its_work),
        cmocka_unit_test(only_the_chosen_experts_are_read),
        cmocka_unit_test(attention_follows_the_positions),
        cmocka_unit_test(structs_without_a_size_and_other_backends_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
