/* Backends, contexts and graphs: versions, options, names and logs. */
#include "support/graph_targets.h"

#include "ingot/cpu.h"

#include <string.h>

static void the_library_has_the_version_of_its_headers(void **state) {
    (void)state;
    ingot_version version = ingot_library_version();
    assert_int_equal(version.major, INGOT_VERSION_MAJOR);
    assert_int_equal(version.minor, INGOT_VERSION_MINOR);
    assert_int_equal(version.patch, INGOT_VERSION_PATCH);
}

static const ingot_backend_info *info_after_creating(const char *name) {
    ingot_backend *backend;
    assert_ok(ingot_backend_create(name, NULL, &backend));
    const ingot_backend_info *info = ingot_backend_get_info(backend);
    bool is_cpu = strcmp(info->name, "cpu") == 0;
    assert_int_equal(ingot_cpu_threads(backend) > 0, is_cpu);
    assert_int_equal(ingot_cpu_isa(backend) != NULL, is_cpu);
    ingot_backend_free(backend);
    return info;
}

static void every_listed_backend_can_be_created(void **state) {
    (void)state;
    skip_without_opencl();
    for (size_t i = 0; ingot_backend_list(i); i++) {
        const ingot_backend_info *info = ingot_backend_list(i);
        assert_ptr_equal(info_after_creating(info->name), info);
        assert_true(strlen(info->summary) > 0);
        assert_true(info->version.major > 0 || info->version.minor > 0);
    }
    assert_string_equal(info_after_creating(NULL)->name, "cpu");
    assert_string_equal(info_after_creating("auto")->name, "cpu");
}

static ingot_status refused_backend(const char *name, ingot_config config) {
    ingot_backend *backend;
    ingot_status status = ingot_backend_create(name, (ingot_config[]){config, {0}}, &backend);
    assert_null(backend);
    return status;
}

static void bad_backend_options_are_refused(void **state) {
    (void)state;
    assert_fails(refused_backend("abacus", (ingot_config){0}), INGOT_UNSUPPORTED, "'abacus'");
    assert_fails(refused_backend("cpu", (ingot_config){.key = 0x777}), INGOT_BAD_ARGUMENT,
                 "the cpu backend has no option with the key 0x777");
    assert_fails(refused_backend("reference", (ingot_config){.key = INGOT_CPU_THREADS}),
                 INGOT_BAD_ARGUMENT, "the reference backend has no option");
    assert_fails(refused_backend("cpu", (ingot_config){INGOT_CPU_THREADS, {.integer = -1}}),
                 INGOT_BAD_ARGUMENT, "INGOT_CPU_THREADS: expected 0 to 1024, found -1");
    assert_fails(refused_backend("cpu", (ingot_config){INGOT_CPU_THREADS, {.integer = 1025}}),
                 INGOT_BAD_ARGUMENT, "found 1025");
    assert_fails(refused_backend("cpu", (ingot_config){INGOT_CPU_ISA, {.text = "mmx"}}),
                 INGOT_BAD_ARGUMENT, "found 'mmx'");
}

static ingot_status refused_graph(rig *r, const char *name, ingot_config config) {
    ingot_graph *graph;
    ingot_status status =
        ingot_graph_create(r->context, name, (ingot_config[]){config, {0}}, &graph);
    assert_null(graph);
    return status;
}

static void bad_context_and_graph_options_are_refused(rig *r) {
    ingot_context *context;
    const ingot_config of_a_graph[] = {{.key = INGOT_GRAPH_FUSE}, {0}};
    assert_fails(ingot_context_create(r->backend, of_a_graph, &context), INGOT_BAD_ARGUMENT,
                 "a context has no option");
    assert_null(context);
    assert_fails(refused_graph(r, "g", (ingot_config){.key = INGOT_CPU_THREADS}),
                 INGOT_BAD_ARGUMENT, "a graph has no option");
    assert_fails(refused_graph(r, "g", (ingot_config){INGOT_GRAPH_FUSE, {.integer = 2}}),
                 INGOT_BAD_ARGUMENT, "INGOT_GRAPH_FUSE: expected 0 to 1, found 2");
    assert_fails(refused_graph(r, "g", (ingot_config){INGOT_GRAPH_ACTIVATIONS, {.integer = 9}}),
                 INGOT_BAD_ARGUMENT, "INGOT_GRAPH_ACTIVATIONS");
    assert_fails(refused_graph(r, NULL, (ingot_config){0}), INGOT_BAD_ARGUMENT, "needs a name");
    assert_fails(refused_graph(r, "test", (ingot_config){0}), INGOT_BAD_ARGUMENT, "found 'test'");
}

/* The leak checker sees to it that the context frees the two that are left. */
static void a_context_owns_its_graphs(rig *r) {
    ingot_graph *first;
    ingot_graph *second;
    ingot_graph *third;
    assert_ok(ingot_graph_create(r->context, "first", NULL, &first));
    assert_ok(ingot_graph_create(r->context, "second", NULL, &second));
    assert_ok(ingot_graph_create(r->context, "third", NULL, &third));
    assert_ok(ingot_graph_finalize(third));
    assert_ptr_equal(ingot_context_find_graph(r->context, "second"), second);
    ingot_graph_free(second);
    assert_null(ingot_context_find_graph(r->context, "second"));
    assert_null(ingot_context_find_graph(r->context, NULL));
    assert_ptr_equal(ingot_context_find_graph(r->context, "first"), first);
    assert_ptr_equal(ingot_context_find_graph(r->context, "third"), third);

    ingot_graph_free(NULL);
    ingot_context_free(NULL);
    ingot_backend_free(NULL);
}

static void run_logged(rig_log *log, ingot_log_level level) {
    ingot_logger logger = rig_logger(log, level);
    rig *r = rig_open((rig_options){.isa = "scalar", .extra_threads = 2, .logger = &logger});
    logger = (ingot_logger){0}; /* the backend has a copy */
    rig_output(r, ingot_silu(rig_input(r, "x", INGOT_SHAPE(4))), "y");
    rig_feed(r, 0);
    assert_ok(rig_execute(r));
    assert_int_equal(ingot_cpu_threads(r->backend), 3);
    rig_close(r);
}

static void logs_reach_the_callback_up_to_its_level(void **state) {
    (void)state;
    rig_log log;
    run_logged(&log, INGOT_LOG_WARNING);
    assert_string_equal(log.text, "");
    run_logged(&log, INGOT_LOG_INFO);
    assert_non_null(strstr(log.text, "cpu: scalar kernels, 3 threads"));
    assert_non_null(strstr(log.text, "graph 'test'"));
    assert_null(strstr(log.text, "silu_0"));
    run_logged(&log, INGOT_LOG_DEBUG);
    assert_non_null(strstr(log.text, "silu_0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_has_the_version_of_its_headers),
        cmocka_unit_test(every_listed_backend_can_be_created),
        cmocka_unit_test(bad_backend_options_are_refused),
        rig_test(bad_context_and_graph_options_are_refused),
        rig_test(a_context_owns_its_graphs),
        cmocka_unit_test(logs_reach_the_callback_up_to_its_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
