/* How much memory this process may fill. */
#ifndef INGOT_BASE_MEMORY_BUDGET_H
#define INGOT_BASE_MEMORY_BUDGET_H

#include <stddef.h>

/* The machine's, or a container's limit if that is less; zero if neither is known. It ignores what
 * is free at the moment, so that choices made from it repeat. `root` is "" except in tests. */
size_t ingot_memory_budget(const char *root);

#endif
