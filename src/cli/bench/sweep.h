/* llama-bench's lists: an option may be repeated, and each value may hold several, between commas.
 */
#ifndef INGOT_CLI_BENCH_SWEEP_H
#define INGOT_CLI_BENCH_SWEEP_H

#include "cli/command.h"

enum {
    BENCH_MAX_VALUES = 256
};

typedef struct bench_sweep {
    int64_t values[BENCH_MAX_VALUES];
    size_t count;
} bench_sweep;

/* An item is N, FIRST-LAST, FIRST-LAST+STEP or FIRST-LAST*FACTOR, and at least `min`. Without any
 * text, the sweep has `fallback` alone. */
ingot_status bench_parse_sweep(const char *option, const cli_texts *texts, int64_t min,
                               int64_t fallback, bench_sweep *sweep);

#endif
