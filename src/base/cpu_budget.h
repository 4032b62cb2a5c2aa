/* How many processors this process may keep busy. */
#ifndef INGOT_BASE_CPU_BUDGET_H
#define INGOT_BASE_CPU_BUDGET_H

#include <stddef.h>

typedef struct ingot_cpu_budget {
    size_t affinity; /* processors in the calling thread's mask */
    size_t quota;    /* the tightest cgroup quota in processors, rounded up; zero if none */
    size_t threads;  /* the lesser of the two */
} ingot_cpu_budget;

/* `root` goes before /proc and /sys; it is "" except in tests. */
ingot_cpu_budget ingot_cpu_budget_read(const char *root);

#endif
