/* Results on stdout, under llama-bench's labels and field names, each as soon as it is known. */
#ifndef INGOT_CLI_BENCH_REPORT_H
#define INGOT_CLI_BENCH_REPORT_H

#include "cli/bench/measure.h"
#include "cli/json_output.h"
#include "cli/model_options.h"

typedef enum bench_format {
    BENCH_MARKDOWN,
    BENCH_CSV,
    BENCH_JSON,
    BENCH_JSON_LINES,
} bench_format;

/* Start from the first two fields alone. */
typedef struct bench_report {
    bench_format format;
    bool shows_cache_types; /* in Markdown; the other formats always do */
    size_t rows;
    ingot_json_writer json;
} bench_report;

typedef struct bench_result {
    const char *model_name;
    const ingot_model_info *model;
    const cli_model_settings *settings;
    bench_test test;
    uint64_t samples_ns[BENCH_MAX_REPETITIONS];
} bench_result;

ingot_status bench_report_add(bench_report *report, const bench_result *result);

typedef struct bench_graph {
    const char *name;
    const ingot_backend *backend;
    uint64_t load_ns; /* until the file's graphs were ready to execute */
} bench_graph;

/* A row of latency, for a result without a model. */
ingot_status bench_report_add_graph(bench_report *report, const bench_result *result,
                                    const bench_graph *graph);

/* Call it after a failure too: what was printed stays well formed. */
ingot_status bench_report_finish(bench_report *report);

#endif
