#include "base/cpu_budget.h"

#include "base/size.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_affinity(void) {
    cpu_set_t masks[8]; /* the kernel refuses a mask narrower than the machine */
    if (sched_getaffinity(0, sizeof masks, masks) != 0) {
        return 1;
    }
    return (size_t)CPU_COUNT_S(sizeof masks, masks);
}

/* The numbers on a file's first line. What is missing or no number, such as "max", reads as 0. */
static void read_numbers(const char *folder, const char *name, long long *numbers, size_t count) {
    char path[PATH_MAX];
    char line[64] = "";
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    FILE *file = fits ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(line, sizeof line, file)) {
            line[0] = '\0';
        }
        fclose(file);
    }
    char *rest = line;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = strtoll(rest, &rest, 10);
    }
}

static size_t quota_of_folder(const char *folder, bool unified) {
    long long quota_and_period[2];
    if (unified) {
        read_numbers(folder, "cpu.max", quota_and_period, 2);
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", &quota_and_period[0], 1);
        read_numbers(folder, "cpu.cfs_period_us", &quota_and_period[1], 1);
    }
    if (quota_and_period[0] <= 0 || quota_and_period[1] <= 0) {
        return 0;
    }
    return ingot_ceil_div((size_t)quota_and_period[0], (size_t)quota_and_period[1]);
}

static size_t tighter(size_t a, size_t b) {
    return a == 0 || (b != 0 && b < a) ? b : a;
}

/* Every ancestor's quota binds too. Going up also finds a container's own group, which is mounted
 * as the root though /proc may give the host's path for it. */
static size_t quota_of_group(const char *root, const char *group, bool unified) {
    char folder[PATH_MAX];
    const char *mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= (int)sizeof folder) {
        return 0;
    }
    char *below_mount = folder + strlen(root) + strlen(mount);
    size_t quota = quota_of_folder(folder, unified);
    for (char *slash = strrchr(below_mount, '/'); slash; slash = strrchr(below_mount, '/')) {
        *slash = '\0';
        quota = tighter(quota, quota_of_folder(folder, unified));
    }
    return quota;
}

static bool lists_cpu(char *controllers) {
    for (char *name = strsep(&controllers, ","); name; name = strsep(&controllers, ",")) {
        if (strcmp(name, "cpu") == 0) {
            return true;
        }
    }
    return false;
}

/* Lines are "ID:CONTROLLERS:GROUP"; version 2 has one, with no controllers. */
static size_t read_quota(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file) {
        return 0;
    }
    size_t quota = 0;
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        bool unified = controllers && controllers[0] == '\0';
        if (group && (unified || lists_cpu(controllers))) {
            quota = tighter(quota, quota_of_group(root, group, unified));
        }
    }
    fclose(file);
    return quota;
}

ingot_cpu_budget ingot_cpu_budget_read(const char *root) {
    ingot_cpu_budget budget = {.affinity = count_affinity(), .quota = read_quota(root)};
    budget.threads = tighter(budget.affinity, budget.quota);
    return budget;
}
