/* The limits that Linux's control groups, of either version, set on this process. Zero is none. */
#ifndef INGOT_BASE_CGROUP_H
#define INGOT_BASE_CGROUP_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ingot_cgroup_controller {
    const char *name;
    size_t (*limit_of_folder)(const char *folder, bool unified); /* `unified` is version 2 */
} ingot_cgroup_controller;

/* The tightest of the process's groups. `root` goes before /proc and /sys. */
size_t ingot_cgroup_limit(const char *root, const ingot_cgroup_controller *controller);

/* The numbers on a file's first line. What is missing or no number, such as "max", reads as 0. */
void ingot_cgroup_numbers(const char *folder, const char *name, long long *numbers, size_t count);

size_t ingot_tighter_limit(size_t a, size_t b);

#endif
