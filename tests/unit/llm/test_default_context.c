/* Choosing a context from a machine's or a container's memory. */
#include "support/check.h"

#include "base/memory_budget.h"
#include "llm/memory.h"

static void a_container_lowers_the_budget(void **state) {
    (void)state;
    size_t installed = ingot_memory_budget(test_path("nothing"));
    test_write_text("v2/proc/self/cgroup", "0::/job\n");
    test_write_text("v2/sys/fs/cgroup/job/memory.max", "max\n");
    assert_int_equal(ingot_memory_budget(test_path("v2")), installed);
    test_write_text("v2/sys/fs/cgroup/memory.max", "1048576\n");
    assert_int_equal(ingot_memory_budget(test_path("v2")), 1048576);

    test_write_text("v1/proc/self/cgroup", "4:cpu:/other\n5:memory:/\n");
    test_write_text("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(ingot_memory_budget(test_path("v1")), installed);
    test_write_text("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    assert_int_equal(ingot_memory_budget(test_path("v1")), 4096);
}

static void the_context_is_what_fits(void **state) {
    (void)state;
    const size_t gigabyte = 1000000000;
    ingot_memory_estimate model = {5 * gigabyte, 131072, .trained_context = 131072};
    assert_int_equal(ingot_context_that_fits(&model, 64 * gigabyte), 131072);
    assert_int_equal(ingot_context_that_fits(&model, 8 * gigabyte), 16768); /* in 2.2 GB */
    assert_int_equal(ingot_context_that_fits(&model, 4 * gigabyte), 4096);
    assert_int_equal(ingot_context_that_fits(&model, 0), 131072);
    model.state_bytes = gigabyte;
    assert_int_equal(ingot_context_that_fits(&model, 9 * gigabyte), 16000); /* in 2.1 GB */
    model.trained_context = 1000;
    assert_int_equal(ingot_context_that_fits(&model, 4 * gigabyte), 1000);
}

static void windows_that_do_not_fit_shorten_it(void **state) {
    (void)state;
    const size_t gigabyte = 1000000000;
    const size_t rings = 2 * (size_t)32768 * 131072; /* 8.6 GB */
    const ingot_memory_estimate model = {5 * gigabyte, 0, 1 << 20, rings, rings, 32768};
    assert_int_equal(ingot_context_that_fits(&model, 16 * gigabyte), 1 << 20);
    assert_int_equal(ingot_context_that_fits(&model, 12 * gigabyte), 32768);
    assert_int_equal(ingot_context_that_fits(&model, 8 * gigabyte), 16768);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_lowers_the_budget),
        cmocka_unit_test(the_context_is_what_fits),
        cmocka_unit_test(windows_that_do_not_fit_shorten_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
