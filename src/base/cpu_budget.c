#include "base/cpu_budget.h"

#include "base/cgroup.h"
#include "base/size.h"

#include <sched.h>

static size_t count_affinity(void) {
    cpu_set_t masks[8]; /* the kernel refuses a mask narrower than the machine */
    if (sched_getaffinity(0, sizeof masks, masks) != 0) {
        return 1;
    }
    return (size_t)CPU_COUNT_S(sizeof masks, masks);
}

static size_t quota_of_folder(const char *folder, bool unified) {
    long long quota_and_period[2];
    if (unified) {
        ingot_cgroup_numbers(folder, "cpu.max", quota_and_period, 2);
    } else {
        ingot_cgroup_numbers(folder, "cpu.cfs_quota_us", &quota_and_period[0], 1);
        ingot_cgroup_numbers(folder, "cpu.cfs_period_us", &quota_and_period[1], 1);
    }
    if (quota_and_period[0] <= 0 || quota_and_period[1] <= 0) {
        return 0;
    }
    return ingot_ceil_div((size_t)quota_and_period[0], (size_t)quota_and_period[1]);
}

ingot_cpu_budget ingot_cpu_budget_read(const char *root) {
    static const ingot_cgroup_controller cpu = {"cpu", quota_of_folder};
    ingot_cpu_budget budget = {.affinity = count_affinity(),
                               .quota = ingot_cgroup_limit(root, &cpu)};
    budget.threads = ingot_tighter_limit(budget.affinity, budget.quota);
    return budget;
}
