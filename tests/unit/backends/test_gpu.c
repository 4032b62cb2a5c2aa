/* What only the GPU backend has: its kernel registry, its precision modes, hints and loans. */
#include "support/graph_constants.h"
#include "support/graph_targets.h"

#include "base/file.h"
#include "ingot/files.h"
#include "ingot/op_package.h"
#include "ingot/tensor_ops.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const ingot_precision all_modes[] = {INGOT_PRECISION_USER, INGOT_PRECISION_FP32,
                                            INGOT_PRECISION_HYBRID, INGOT_PRECISION_FP16};

static const char *driver; /* the backend that is being tested */

static bool is_opencl(void) {
    return strcmp(driver, "opencl") == 0;
}

static void skip_without_device(void) {
    if (is_opencl()) {
        skip_without_opencl();
    }
}

/* A real GPU takes the built-in kernels from the library, and compiles none of them. */
static void skip_if_precompiled(void) {
    if (!is_opencl() && !cuda_is_emulated()) {
        skip();
    }
}

static rig *open_gpu(ingot_precision precision) {
    skip_without_device();
    return rig_open((rig_options){driver, .precision = precision,
                                  .emulations = is_opencl() ? INGOT_GPU_EMULATE_HALVES : 0});
}

static ingot_gpu_report report_of(ingot_context *context) {
    ingot_gpu_report report = {.struct_size = sizeof report};
    assert_ok(ingot_gpu_get_report(context, &report));
    return report;
}

static ingot_tensor *add_input(ingot_context *context, const char *name, ingot_graph **graph) {
    assert_ok(ingot_graph_create(context, name, NULL, graph));
    return ingot_graph_input(*graph, "x", INGOT_TYPE_F32, INGOT_SHAPE(3, 5));
}

static void a_second_model_compiles_only_what_the_first_lacked(void **state) {
    (void)state;
    skip_if_precompiled();
    rig *r = open_gpu(INGOT_PRECISION_USER);
    ingot_context *context;
    ingot_graph *graph;
    assert_ok(ingot_context_create(r->backend, NULL, &context));
    ingot_tensor *x = add_input(context, "A", &graph);
    ingot_graph_output(ingot_softmax(ingot_silu(ingot_mul(ingot_add(x, x), x))), "y");
    assert_ok(ingot_graph_finalize(graph));
    assert_int_equal(report_of(context).kernels_compiled, 3);
    assert_int_equal(report_of(context).kernels_reused, 0);

    x = add_input(context, "B", &graph);
    ingot_graph_output(ingot_transpose(ingot_softmax(x), (int64_t[]){1, 0}), "y");
    assert_ok(ingot_graph_finalize(graph));
    assert_int_equal(report_of(context).kernels_compiled, 4);
    assert_int_equal(report_of(context).kernels_reused, 1);
    ingot_context_free(context);
    rig_close(r);
}

static ingot_tensor *constant_of(rig *r, ingot_shape shape, size_t count, float value) {
    float *data = ingot_arena_alloc(&r->borrowed, count, sizeof *data);
    for (size_t i = 0; i < count; i++) {
        data[i] = value;
    }
    ingot_constant_desc desc = {sizeof desc, "w",          INGOT_TYPE_F32,
                                shape,       .data = data, .bytes = count * sizeof *data};
    return ingot_graph_constant(r->graph, &desc);
}

static void expect_all(rig *r, const char *name, float expected, float tolerance) {
    const ingot_binding *binding = rig_binding(r, name);
    assert_true(binding->bytes > 0);
    for (size_t i = 0; i < binding->bytes / sizeof(float); i++) {
        float found = ((const float *)binding->data)[i];
        require(fabsf(found - expected) <= tolerance, "%s: %s[%zu] is %g", r->label, name, i,
                found);
    }
}

static void an_input_past_the_range_of_halves_is_not_converted(void **state) {
    (void)state;
    static const ingot_dim row_counts[] = {1, 64, 512};
    for (size_t mode = 0; mode < INGOT_COUNT(all_modes); mode++) {
        rig *r = open_gpu(all_modes[mode]);
        ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(rig_tokens(r), 32));
        ingot_tensor *weight = constant_of(r, INGOT_SHAPE(32, 32), 1024, 1.0F / 1024);
        rig_output(r, ingot_matmul(x, weight, false), "product");
        rig_output(r, ingot_linear(x, weight), "linear");
        for (size_t i = 0; i < INGOT_COUNT(row_counts); i++) {
            float *rows = rig_bind(r, "x", INGOT_SHAPE(row_counts[i], 32), NULL);
            for (ingot_dim row = 0; row < row_counts[i]; row++) {
                rows[32 * row] = 131072;
            }
            assert_ok(rig_execute(r));
            expect_all(r, "product", 128, 0);
            expect_all(r, "linear", 128, 0);
        }
        rig_close(r);
    }
}

/* Each term is a half, and their sum is not. */
static void a_sum_past_the_range_of_halves_is_kept(void **state) {
    (void)state;
    rig *r = open_gpu(INGOT_PRECISION_FP16);
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(8, 64));
    ingot_tensor *halves = ingot_add(x, constant_of(r, INGOT_SHAPE(1), 1, 30000));
    rig_output(r, ingot_matmul(halves, constant_of(r, INGOT_SHAPE(64, 4), 256, 1), false), "y");
    rig_bind(r, "x", INGOT_SHAPE(8, 64), NULL);
    assert_ok(rig_execute(r));
    expect_all(r, "y", 64 * 30000, 0);
    rig_close(r);
}

/* 2049 is no half, and neither is 2048 + 1. */
static void each_mode_rounds_where_it_says(void **state) {
    (void)state;
    static const float expected[][3] = {
        [INGOT_PRECISION_USER] = {2049, 2048, 2049},
        [INGOT_PRECISION_FP32] = {2049, 2049, 2049},
        [INGOT_PRECISION_HYBRID] = {2048, 2048, 2049},
        [INGOT_PRECISION_FP16] = {2048, 2048, 2048},
    };
    for (size_t i = 0; i < INGOT_COUNT(all_modes); i++) {
        rig *r = open_gpu(all_modes[i]);
        ingot_tensor *odd = rig_floats(r, "odd", INGOT_SHAPE(1), (float[]){2049});
        ingot_tensor *terms = rig_floats(r, "terms", INGOT_SHAPE(1, 2), (float[]){2048, 1});
        ingot_tensor *ones = constant_of(r, INGOT_SHAPE(2, 1), 2, 1);
        rig_output(r, ingot_silu(ingot_silu(odd)), "stored");
        rig_output(r, ingot_round_to_f16(odd), "declared");
        rig_output(r, ingot_matmul(ingot_clip(terms, 0, 4096), ones, false), "summed");
        assert_ok(rig_execute(r));
        expect_all(r, "stored", expected[all_modes[i]][0], 0);
        expect_all(r, "declared", expected[all_modes[i]][1], 0);
        expect_all(r, "summed", expected[all_modes[i]][2], 0);
        rig_close(r);
    }
}

static void a_node_without_a_kernel_runs_on_the_cpu(void **state) {
    (void)state;
    skip_without_device();
    rig_log log;
    ingot_logger logger = rig_logger(&log, INGOT_LOG_WARNING);
    rig *r =
        rig_open((rig_options){driver, .precision = INGOT_PRECISION_HYBRID, .logger = &logger});
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(3), (float[]){2, 8, 18});
    rig_output(r, ingot_add(ingot_sqrt(ingot_add(x, x)), x), "y");
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 0, 4, 12, 24);
    assert_non_null(strstr(log.text, "sqrt: it has no kernel (1, from 'sqrt_1')"));
    rig_close(r);
}

static void a_lent_state_stays_on_the_device(void **state) {
    (void)state;
    rig *r = open_gpu(INGOT_PRECISION_USER);
    ingot_tensor *total = rig_state(r, "total", INGOT_TYPE_F32, INGOT_SHAPE(2));
    assert_non_null(ingot_assign(total, ingot_add(total, total)));
    float *data = rig_bind(r, "total", INGOT_SHAPE(2), (float[]){1, 3});
    assert_ok(ingot_context_lend(r->context, data, 2 * sizeof *data, true));
    assert_ok(rig_execute(r));
    assert_ok(rig_execute(r));
    rig_expect(r, "total", 0, 1, 3);
    assert_ok(ingot_context_reclaim(r->context, data, true));
    rig_expect(r, "total", 0, 4, 12);
    assert_ok(rig_execute(r));
    rig_expect(r, "total", 0, 8, 24);
    rig_close(r);
}

static ingot_status infer_same(const ingot_op_call *call) {
    *call->outputs[0] = *call->inputs[0];
    return INGOT_OK;
}

static ingot_status refuse(const ingot_op_call *call) {
    return (call->fail)("it ran on the host");
}

/* The package is registered only once the context exists. */
static ingot_gpu_report run_packaged_op(const char *folder) {
    static const ingot_custom_op twice = {
        sizeof twice,
        "test",
        "Twice",
        infer_same,
        refuse,
        .gpu_kernel = "DEVICE void run(const arguments *a, uint i) {\n"
                      "    store(a->output0, i, 2 * load(a->input0, i));\n}"};
    static const ingot_custom_op *const ops[] = {&twice};
    static const ingot_op_package package = {sizeof package, INGOT_OP_INTERFACE, "doubler", ops, 1};
    rig *r = rig_open((rig_options){driver, .kernel_repository = folder});
    assert_ok(ingot_backend_add_op_package(r->backend, &package));
    ingot_tensor *x = rig_floats(r, "x", INGOT_SHAPE(2), (float[]){1, 4});
    ingot_node_desc node = {sizeof node, "test.Twice", .inputs = &x, .input_count = 1};
    ingot_tensor *y;
    assert_ok(ingot_graph_add_node(r->graph, &node, &y, 1));
    rig_output(r, y, "y");
    assert_ok(rig_execute(r));
    rig_expect(r, "y", 0, 2, 8);
    ingot_gpu_report report = report_of(r->context);
    rig_close(r);
    return report;
}

static void a_packages_kernels_are_read_when_it_is_registered(void **state) {
    (void)state;
    skip_without_device();
    char folder[] = "/tmp/ingot-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(run_packaged_op(folder).kernels_compiled, 1);
    ingot_gpu_report second = run_packaged_op(folder);
    assert_int_equal(second.kernels_compiled, 0);
    assert_int_equal(second.kernels_loaded, 1);
    char path[64];
    snprintf(path, sizeof path, "%s/gpukernelcache.doubler", folder);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

static ingot_performance_hint hint_after_loading(ingot_backend *backend, const char *path,
                                                 bool sets_it_before) {
    ingot_context *context;
    assert_ok(ingot_context_create(backend, NULL, &context));
    assert_int_equal(report_of(context).hint, INGOT_HINT_HIGH);
    assert_ok(sets_it_before ? ingot_gpu_set_hint(context, INGOT_HINT_NORMAL) : INGOT_OK);
    assert_ok(ingot_context_load(context, path, NULL));
    ingot_gpu_report report = report_of(context);
    assert_int_equal(report.kernels_compiled, 0);
    assert_int_equal(report.kernels_loaded, 1);
    assert_ok(ingot_gpu_set_hint(context, INGOT_HINT_HIGH));
    assert_int_equal(report_of(context).hint, INGOT_HINT_HIGH);
    ingot_context_free(context);
    return report.hint;
}

static void a_context_binary_holds_the_kernels_and_the_hint(void **state) {
    (void)state;
    rig *r = open_gpu(INGOT_PRECISION_USER);
    char path[] = "/tmp/ingot-test-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    rig_output(r, ingot_silu(rig_input(r, "x", INGOT_SHAPE(4))), "y");
    rig_finalize(r);
    assert_ok(ingot_gpu_set_hint(r->context, INGOT_HINT_LOW));
    assert_ok(ingot_context_save(r->context, path));
    assert_int_equal(hint_after_loading(r->backend, path, false), INGOT_HINT_LOW);
    assert_int_equal(hint_after_loading(r->backend, path, true), INGOT_HINT_NORMAL);
    assert_int_equal(unlink(path), 0);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_model_compiles_only_what_the_first_lacked),
        cmocka_unit_test(an_input_past_the_range_of_halves_is_not_converted),
        cmocka_unit_test(a_sum_past_the_range_of_halves_is_kept),
        cmocka_unit_test(each_mode_rounds_where_it_says),
        cmocka_unit_test(a_node_without_a_kernel_runs_on_the_cpu),
        cmocka_unit_test(a_lent_state_stays_on_the_device),
        cmocka_unit_test(a_packages_kernels_are_read_when_it_is_registered),
        cmocka_unit_test(a_context_binary_holds_the_kernels_and_the_hint),
    };
    driver = "opencl";
    int failures = cmocka_run_group_tests_name(driver, tests, NULL, NULL);
    driver = "cuda";
    return failures + cmocka_run_group_tests_name(driver, tests, NULL, NULL);
}
