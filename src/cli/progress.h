/* Progress on stderr: a bar on a terminal, otherwise a line every ten seconds. */
#ifndef INGOT_CLI_PROGRESS_H
#define INGOT_CLI_PROGRESS_H

#include "ingot/core.h"

typedef struct cli_progress {
    const char *label; /* borrowed */
    const char *unit;  /* "weights", "chunks"; NULL for bytes */
    uint64_t total;
    uint64_t done;
    uint64_t done_at_start; /* by an earlier run, so it does not count towards the rate */
    uint64_t start_ns;
    uint64_t shown_ns;
    bool on_terminal;
} cli_progress;

cli_progress cli_progress_start(const char *label, const char *unit, uint64_t done, uint64_t total);

/* Cheap enough to call at every step. */
void cli_progress_update(cli_progress *progress, uint64_t done);

/* Erases the bar. Call it before printing anything else, after a failure too. */
void cli_progress_finish(cli_progress *progress);

#endif
