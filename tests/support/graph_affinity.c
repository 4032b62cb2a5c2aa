#include "support/graph_affinity.h"

static cpu_set_t original;

cpu_set_t test_restrict_cpus(int count) {
    assert_int_equal(sched_getaffinity(0, sizeof original, &original), 0);
    if (CPU_COUNT(&original) < count) {
        print_message("not tested: it needs %d processors\n", count);
        skip();
    }
    cpu_set_t mask = original;
    for (int cpu = 0; CPU_COUNT(&mask) > count; cpu++) {
        CPU_CLR(cpu, &mask);
    }
    assert_int_equal(sched_setaffinity(0, sizeof mask, &mask), 0);
    return mask;
}

int test_restore_cpus(void **state) {
    (void)state;
    return sched_setaffinity(0, sizeof original, &original);
}
