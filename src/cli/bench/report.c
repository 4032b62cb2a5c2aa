#include "cli/bench/report.h"

#include "base/cpu.h"
#include "base/size.h"
#include "cli/statistics.h"
#include "cli/terminal.h"
#include "ingot/npu.h"

#include <string.h>
#include <time.h>

/* What a result's row shows beyond the result itself. */
typedef struct summary {
    char model_type[96]; /* "llama 1B NVFP4" */
    char test[96];       /* "pp512", "tg128 @ d512" */
    char time[32];
    const char *backend;
    const char *key_type;
    const char *value_type;
    size_t threads;
    cli_statistics ns;
    cli_statistics rate;
} summary;

static size_t count_threads(const ingot_backend *backend) {
    const ingot_npu_info *npu = ingot_npu_get_info(backend);
    return npu ? npu->cores : ingot_max(ingot_cpu_threads(backend), 1);
}

static double rate_of(const bench_result *result, size_t sample) {
    return (double)(result->test.prompt + result->test.generated) * 1e9 /
           (double)result->samples_ns[sample];
}

static void describe_model(const ingot_model_info *model, char *text, size_t capacity) {
    bool billions = model->parameters >= 950000000;
    snprintf(text, capacity, "%.40s %.0f%s %s", model->architecture,
             (double)model->parameters / (billions ? 1e9 : 1e6), billions ? "B" : "M",
             model->type_label);
}

static void describe_test(const bench_test *test, char *text, size_t capacity) {
    int length = 0;
    if (test->prompt) {
        length += snprintf(text, capacity, "pp%zu%s", test->prompt, test->generated ? "+" : "");
    }
    if (test->generated) {
        length += snprintf(text + length, capacity - (size_t)length, "tg%zu", test->generated);
    }
    if (test->depth) {
        snprintf(text + length, capacity - (size_t)length, " @ d%zu", test->depth);
    }
}

static summary summarize(const bench_result *result) {
    const ingot_backend *backend = result->model->backend;
    const char *name = ingot_backend_get_info(backend)->name;
    summary row = {.backend = strcmp(name, "cpu") == 0 ? "CPU" : name,
                   .key_type = cli_cache_type_names[result->settings->cache.keys],
                   .value_type = cli_cache_type_names[result->settings->cache.values],
                   .threads = count_threads(backend)};
    describe_model(result->model, row.model_type, sizeof row.model_type);
    describe_test(&result->test, row.test, sizeof row.test);
    time_t now = time(NULL);
    strftime(row.time, sizeof row.time, "%FT%TZ", gmtime(&now));
    for (size_t i = 0; i < result->test.repetitions; i++) {
        cli_statistics_add(&row.ns, (double)result->samples_ns[i]);
        cli_statistics_add(&row.rate, rate_of(result, i));
    }
    return row;
}

static void print_markdown_header(bool shows_cache_types) {
    printf("| model                |        size |     params | backend | threads | n_batch | "
           "n_ubatch |%s            test |              t/s |\n",
           shows_cache_types ? " type_k | type_v |" : "");
    printf("| -------------------- | ----------: | ---------: | ------- | ------: | ------: | "
           "-------: |%s --------------: | ---------------: |\n",
           shows_cache_types ? " -----: | -----: |" : "");
}

static void print_markdown(const bench_report *report, const bench_result *result,
                           const summary *row) {
    if (report->rows == 0) {
        print_markdown_header(report->shows_cache_types);
    }
    printf("| %-20s | %7.2f MiB | %8.2f M | %-7s | %7zu | %7zu | %8zu |", row->model_type,
           (double)result->model->weight_bytes / (1 << 20), (double)result->model->parameters / 1e6,
           row->backend, row->threads, result->test.batch, result->model->chunk);
    if (report->shows_cache_types) {
        printf(" %6s | %6s |", row->key_type, row->value_type);
    }
    printf(" %15s | %8.2f ± %5.2f |\n", row->test, row->rate.mean,
           cli_standard_deviation(&row->rate));
}

/* A text, or else a number. */
typedef struct field {
    const char *name;
    const char *text;
    double number;
} field;

static bool is_whole(double number) {
    return number == floor(number);
}

static void print_csv_cell(const field *cell) {
    putchar('"');
    if (!cell->text) {
        printf("%.*f", is_whole(cell->number) ? 0 : 6, cell->number);
    }
    for (const char *character = cell->text; character && *character; character++) {
        if (*character == '"') {
            putchar('"');
        }
        putchar(*character);
    }
    putchar('"');
}

static void print_csv(const field *fields, size_t count, bool first) {
    for (size_t i = 0; first && i < count; i++) {
        printf("%s%c", fields[i].name, i + 1 < count ? ',' : '\n');
    }
    for (size_t i = 0; i < count; i++) {
        print_csv_cell(&fields[i]);
        putchar(i + 1 < count ? ',' : '\n');
    }
}

static void print_object(ingot_json_writer *json, const field *fields, size_t count,
                         const bench_result *result) {
    ingot_json_open_object(json, NULL);
    for (const field *member = fields; member < fields + count; member++) {
        if (member->text) {
            ingot_json_put_text(json, member->name, member->text);
        } else if (is_whole(member->number)) {
            ingot_json_put_integer(json, member->name, (int64_t)member->number);
        } else {
            ingot_json_put_real(json, member->name, member->number);
        }
    }
    ingot_json_open_array(json, "samples_ns");
    for (size_t i = 0; i < result->test.repetitions; i++) {
        ingot_json_put_unsigned(json, NULL, result->samples_ns[i]);
    }
    ingot_json_close_array(json);
    if (result->model) {
        ingot_json_open_array(json, "samples_ts");
        for (size_t i = 0; i < result->test.repetitions; i++) {
            ingot_json_put_real(json, NULL, rate_of(result, i));
        }
        ingot_json_close_array(json);
    }
    ingot_json_close_object(json);
}

static ingot_status print_record(bench_report *report, const field *fields, size_t count,
                                 const bench_result *result) {
    if (report->format == BENCH_CSV) {
        print_csv(fields, count, report->rows == 0);
        return INGOT_OK;
    }
    bool in_array = report->format == BENCH_JSON;
    if (!in_array || report->rows == 0) {
        INGOT_TRY(cli_json_start(&report->json, in_array));
    }
    if (in_array && report->rows == 0) {
        ingot_json_open_array(&report->json, NULL);
    }
    print_object(&report->json, fields, count, result);
    return in_array ? INGOT_OK : cli_json_finish(&report->json);
}

static ingot_status print_fields(bench_report *report, const bench_result *result,
                                 const summary *row) {
    ingot_cpu_name processor = ingot_cpu_brand();
    const char *isa = ingot_cpu_isa(result->model->backend);
    const ingot_gpu_info *gpu = ingot_gpu_get_info(result->model->backend);
    const field fields[] = {
        {"cpu_info", .text = processor.text},
        {"gpu_info", .text = gpu ? gpu->name : ""},
        {"backends", .text = row->backend},
        {"model_filename", .text = result->model_name},
        {"model_type", .text = row->model_type},
        {"model_size", .number = (double)result->model->weight_bytes},
        {"model_n_params", .number = (double)result->model->parameters},
        {"n_batch", .number = (double)result->test.batch},
        {"n_ubatch", .number = (double)result->model->chunk},
        {"n_threads", .number = (double)row->threads},
        {"type_k", .text = row->key_type},
        {"type_v", .text = row->value_type},
        {"n_gpu_layers", .number = (double)result->model->gpu_layers},
        {"flash_attn", .number = 1},
        {"isa", .text = isa ? isa : ""},
        {"act", .text = cli_activation_names[result->model->activations]},
        {"fuse", .number = !result->settings->no_fuse},
        {"n_prompt", .number = (double)result->test.prompt},
        {"n_gen", .number = (double)result->test.generated},
        {"n_depth", .number = (double)result->test.depth},
        {"test_time", .text = row->time},
        {"avg_ns", .number = round(row->ns.mean)},
        {"stddev_ns", .number = round(cli_standard_deviation(&row->ns))},
        {"avg_ts", .number = row->rate.mean},
        {"stddev_ts", .number = cli_standard_deviation(&row->rate)},
    };
    return print_record(report, fields, INGOT_COUNT(fields), result);
}

ingot_status bench_report_add(bench_report *report, const bench_result *result) {
    summary row = summarize(result);
    if (report->format == BENCH_MARKDOWN) {
        print_markdown(report, result, &row);
    } else {
        INGOT_TRY(print_fields(report, result, &row));
    }
    report->rows++;
    return cli_flush_stdout();
}

static void print_latency_markdown(const bench_report *report, const bench_graph *graph,
                                   size_t threads, const cli_statistics *ns) {
    if (report->rows == 0) {
        puts("| graph                    | threads |   load ms |         latency ms |");
        puts("| ------------------------ | ------: | --------: | -----------------: |");
    }
    printf("| %-24s | %7zu | %9.2f | %9.3f ± %6.3f |\n", graph->name, threads,
           (double)graph->load_ns / 1e6, ns->mean / 1e6, cli_standard_deviation(ns) / 1e6);
}

ingot_status bench_report_add_graph(bench_report *report, const bench_result *result,
                                    const bench_graph *graph) {
    cli_statistics ns = {0};
    for (size_t i = 0; i < result->test.repetitions; i++) {
        cli_statistics_add(&ns, (double)result->samples_ns[i]);
    }
    ingot_cpu_name processor = ingot_cpu_brand();
    const char *isa = ingot_cpu_isa(graph->backend);
    size_t threads = count_threads(graph->backend);
    const field fields[] = {
        {"cpu_info", .text = processor.text},
        {"model_filename", .text = result->model_name},
        {"graph", .text = graph->name},
        {"n_threads", .number = (double)threads},
        {"isa", .text = isa ? isa : ""},
        {"load_ns", .number = (double)graph->load_ns},
        {"avg_ns", .number = round(ns.mean)},
        {"stddev_ns", .number = round(cli_standard_deviation(&ns))},
    };
    if (report->format == BENCH_MARKDOWN) {
        print_latency_markdown(report, graph, threads, &ns);
    } else {
        INGOT_TRY(print_record(report, fields, INGOT_COUNT(fields), result));
    }
    report->rows++;
    return cli_flush_stdout();
}

ingot_status bench_report_finish(bench_report *report) {
    if (report->format != BENCH_JSON || report->rows == 0) {
        return INGOT_OK;
    }
    ingot_json_close_array(&report->json);
    return cli_json_finish(&report->json);
}
