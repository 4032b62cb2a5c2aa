#include "base/memory_budget.h"

#include "base/cgroup.h"

#include <unistd.h>

static size_t limit_of_folder(const char *folder, bool unified) {
    long long bytes;
    ingot_cgroup_numbers(folder, unified ? "memory.max" : "memory.limit_in_bytes", &bytes, 1);
    return bytes > 0 ? (size_t)bytes : 0;
}

size_t ingot_memory_budget(const char *root) {
    static const ingot_cgroup_controller memory = {"memory", limit_of_folder};
    long pages = sysconf(_SC_PHYS_PAGES);
    size_t installed = pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : 0;
    return ingot_tighter_limit(installed, ingot_cgroup_limit(root, &memory));
}
