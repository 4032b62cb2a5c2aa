/* Timing the graphs of an ONNX model or a context binary. */
#ifndef INGOT_CLI_BENCH_LATENCY_H
#define INGOT_CLI_BENCH_LATENCY_H

#include "cli/bench/report.h"

/* Adds a row for each graph. Of `test`, only the repetitions, the warm-up and the input list count.
 */
ingot_status bench_latency(bench_report *report, const char *path,
                           const cli_model_settings *settings, const bench_test *test);

#endif
