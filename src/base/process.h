/* Starting another of Ingot's programs. */
#ifndef INGOT_BASE_PROCESS_H
#define INGOT_BASE_PROCESS_H

#include "base/status.h"

enum {
    INGOT_INHERITED_FILE = 3
};

/* `arguments[0]` is a path, or a name that is looked for beside this program and then in PATH. The
 * child gets `file` as INGOT_INHERITED_FILE and shares only stderr. It has its own process group,
 * so a terminal's Ctrl-C does not reach it. */
ingot_status ingot_process_start(const char *const *arguments, int file, int *process);

void ingot_process_await(int process);

#endif
