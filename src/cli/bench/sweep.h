/* llama-bench's lists: an option may be repeated, and commas separate several values. */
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

typedef struct bench_sweep_rule {
    const char *option;
    int64_t min;
    int64_t max;
    int64_t fallback; /* the only value if the option is not given */
} bench_sweep_rule;

/* An item is N, FIRST-LAST, FIRST-LAST+STEP or FIRST-LAST*FACTOR. */
ingot_status bench_parse_sweep(const bench_sweep_rule *rule, const cli_texts *texts,
                               bench_sweep *sweep);

/* The same for names, as indices into `choices`, which ends with NULL. The default is the first. */
ingot_status bench_parse_choices(const char *option, const char *const *choices,
                                 const cli_texts *texts, bench_sweep *sweep);

#endif
