/* Counting threads in a container, with /proc and /sys made up in a scratch folder. */
#include "support/graph_affinity.h"

#include "base/cpu_budget.h"
#include "base/size.h"

static void expect_quota(const char *root, size_t quota) {
    ingot_cpu_budget budget = ingot_cpu_budget_read(test_path(root));
    assert_int_equal(budget.quota, quota);
    assert_true(budget.affinity >= 1);
    assert_int_equal(budget.threads, quota ? ingot_min(quota, budget.affinity) : budget.affinity);
}

static void version_2_quotas_are_rounded_up(void **state) {
    (void)state;
    const struct {
        const char *text;
        size_t quota;
    } limits[] = {
        {"200000 100000\n", 2}, {"50000 100000\n", 1}, {"250000 100000\n", 3}, {"80000 10000", 8},
        {"max 100000\n", 0},    {"100000 0\n", 0},     {"100000\n", 0},        {"", 0},
    };
    test_write_text("v2/proc/self/cgroup", "0::/\n");
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        test_write_text("v2/sys/fs/cgroup/cpu.max", limits[i].text);
        expect_quota("v2", limits[i].quota);
    }
}

static void the_tightest_ancestor_binds(void **state) {
    (void)state;
    test_write_text("nested/proc/self/cgroup", "0::/pods/pod:1/app\n");
    test_write_text("nested/sys/fs/cgroup/pods/neighbour/cpu.max", "100000 100000\n");
    test_write_text("nested/sys/fs/cgroup/pods/pod:1/cpu.max", "max 100000\n");
    test_write_text("nested/sys/fs/cgroup/pods/pod:1/app/cpu.max", "600000 100000\n");
    test_write_text("nested/sys/fs/cgroup/pods/cpu.max", "900000 100000\n");
    expect_quota("nested", 6);
    test_write_text("nested/sys/fs/cgroup/pods/cpu.max", "400000 100000\n");
    expect_quota("nested", 4);
}

static void version_1_uses_the_group_of_the_cpu_controller(void **state) {
    (void)state;
    test_write_text("v1/proc/self/cgroup",
                    "5:cpuset:/other\n4:cpuacct,cpu:/jobs/a\n1:name=systemd:/other\n0::/other\n");
    test_write_text("v1/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    test_write_text("v1/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    test_write_text("v1/sys/fs/cgroup/cpu/jobs/a/cpu.cfs_quota_us", "-1\n");
    test_write_text("v1/sys/fs/cgroup/cpu/jobs/a/cpu.cfs_period_us", "100000\n");
    expect_quota("v1", 0);
    test_write_text("v1/sys/fs/cgroup/cpu/jobs/a/cpu.cfs_quota_us", "500000\n");
    expect_quota("v1", 5);
    test_write_text("v1/sys/fs/cgroup/cpu/jobs/cpu.cfs_quota_us", "150000\n");
    test_write_text("v1/sys/fs/cgroup/cpu/jobs/cpu.cfs_period_us", "50000\n");
    expect_quota("v1", 3);
}

static void a_group_that_is_mounted_as_the_root_is_found(void **state) {
    (void)state;
    test_write_text("docker/proc/self/cgroup", "3:cpu,cpuacct:/docker/0123abcd\n");
    test_write_text("docker/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    test_write_text("docker/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    expect_quota("docker", 2);
}

static void missing_or_malformed_files_set_no_quota(void **state) {
    (void)state;
    expect_quota("nothing", 0);
    test_write_text("malformed/proc/self/cgroup", "\nnonsense\n0:\n4:cpu\n");
    test_write_text("malformed/sys/fs/cgroup/cpu.max", "100000 100000\n");
    expect_quota("malformed", 0);
}

static void the_lesser_of_the_mask_and_the_quota_wins(void **state) {
    (void)state;
    test_restrict_cpus(2);
    assert_int_equal(ingot_cpu_budget_read(test_path("nothing")).threads, 2);
    test_write_text("both/proc/self/cgroup", "0::/\n");
    test_write_text("both/sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(ingot_cpu_budget_read(test_path("both")).threads, 2);
    test_write_text("both/sys/fs/cgroup/cpu.max", "50000 100000\n");
    assert_int_equal(ingot_cpu_budget_read(test_path("both")).threads, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_quotas_are_rounded_up),
        cmocka_unit_test(the_tightest_ancestor_binds),
        cmocka_unit_test(version_1_uses_the_group_of_the_cpu_controller),
        cmocka_unit_test(a_group_that_is_mounted_as_the_root_is_found),
        cmocka_unit_test(missing_or_malformed_files_set_no_quota),
        cmocka_unit_test_teardown(the_lesser_of_the_mask_and_the_quota_wins, test_restore_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
