#include "base/file.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cli/bench/latency.h"
#include "cli/bench/sweep.h"
#include "cli/graph/network.h"
#include "cli/graph/samples.h"
#include "cli/model_path.h"

#include <string.h>

static struct {
    cli_texts models;
    cli_texts prompts;
    cli_texts generations;
    cli_texts pairs;
    cli_texts depths;
    cli_texts batches;
    cli_texts chunks;
    cli_texts threads;
    cli_texts key_types;
    cli_texts value_types;
    const char *input_list;
    int64_t repetitions;
    double interval_ms;
    int format;
    bool no_warm_up;
    int only_choice; /* of the options that llama-bench has and that leave no choice here */
} settings = {.repetitions = 5};

static const char *const formats[] = {"md", "csv", "json", "jsonl", NULL};
static const char *const always_on[] = {"1", "on", "auto", NULL};

static const cli_option options[] = {
    {"m", "model", "MODEL", CLI_MODEL_HELP, .texts = &settings.models, .required = true},
    {"p", "n-prompt", "N", "tokens in the prefill test; 0 for none (default 512)",
     .texts = &settings.prompts},
    {"n", "n-gen", "N", "tokens in the decode test; 0 for none (default 128)",
     .texts = &settings.generations},
    {"pg", NULL, "PP,TG", "also time a prefill and a decode together", .texts = &settings.pairs},
    {"d", "n-depth", "N", "tokens in the cache before each test (default 0)",
     .texts = &settings.depths},
    {"b", "batch-size", "N", "prompt tokens for each row of logits (default 2048)",
     .texts = &settings.batches},
    {"ub", "ubatch-size", "N", "the most tokens in one step (default 512)",
     .texts = &settings.chunks},
    {"t", "threads", "N", "threads (default: all that affinity and the CPU quota allow)",
     .texts = &settings.threads},
    {"r", "repetitions", "N", "timed runs of each test (default 5)",
     .integer = &settings.repetitions, .min = 1, .max = BENCH_MAX_REPETITIONS},
    {NULL, "interval", "MS", "pause before each timed run, as between a camera's frames",
     .real = &settings.interval_ms, .max = 60000},
    {"o", "output", NULL, "the format (default md)", .choice = &settings.format,
     .choices = formats},
    {NULL, "no-warmup", NULL, "time the first run too", .flag = &settings.no_warm_up},
    {NULL, "input-list", "FILE", "time an ONNX model on this list's first sample, and not on noise",
     .text = &settings.input_list},
    {"ctk", "cache-type-k", "f16|q8_0", "the type of cached keys (default f16)",
     .texts = &settings.key_types},
    {"ctv", "cache-type-v", "f16|q8_0", "the type of cached values (default f16)",
     .texts = &settings.value_types},
    {"fa", "flash-attn", NULL, "attention is always tiled", .choice = &settings.only_choice,
     .choices = always_on},
    {0},
};

static const bench_sweep_rule prompt_rule = {"-p", .max = CLI_MAX_CONTEXT, .fallback = 512};
static const bench_sweep_rule generation_rule = {"-n", .max = CLI_MAX_CONTEXT, .fallback = 128};
static const bench_sweep_rule pair_rule = {"-pg", .max = CLI_MAX_CONTEXT};
static const bench_sweep_rule depth_rule = {"-d", .max = CLI_MAX_CONTEXT};
static const bench_sweep_rule batch_rule = {"-b", .min = 1, .max = CLI_MAX_CONTEXT,
                                            .fallback = 2048};
static const bench_sweep_rule chunk_rule = {"-ub", .min = 1, .max = INGOT_MAX_CHUNK};
static const bench_sweep_rule thread_rule = {"-t", .min = 1, .max = INGOT_MAX_THREADS};

typedef struct benchmark {
    bench_sweep depths;
    bench_sweep batches;
    bench_sweep chunks;
    bench_sweep threads;
    bench_sweep key_types;
    bench_sweep value_types;
    bench_test *tests; /* with only their token counts */
    size_t test_count;
    size_t test_capacity;
    bench_report report;
} benchmark;

static ingot_status add_test(benchmark *bench, int64_t prompt, int64_t generated) {
    if (prompt + generated > 0) {
        INGOT_TRY(INGOT_GROW(bench->tests, bench->test_capacity, bench->test_count + 1));
        bench->tests[bench->test_count++] =
            (bench_test){.prompt = (size_t)prompt, .generated = (size_t)generated};
    }
    return INGOT_OK;
}

static ingot_status list_tests(benchmark *bench) {
    bench_sweep sweep;
    INGOT_TRY(bench_parse_sweep(&prompt_rule, &settings.prompts, &sweep));
    for (size_t i = 0; i < sweep.count; i++) {
        INGOT_TRY(add_test(bench, sweep.values[i], 0));
    }
    INGOT_TRY(bench_parse_sweep(&generation_rule, &settings.generations, &sweep));
    for (size_t i = 0; i < sweep.count; i++) {
        INGOT_TRY(add_test(bench, 0, sweep.values[i]));
    }
    for (size_t i = 0; i < settings.pairs.count; i++) {
        const cli_texts pair = {.items = &settings.pairs.items[i], .count = 1};
        INGOT_TRY(bench_parse_sweep(&pair_rule, &pair, &sweep));
        if (sweep.count != 2) {
            return cli_fail_usage("-pg: expected two numbers, as in 512,128, found '%s'",
                                  pair.items[0]);
        }
        INGOT_TRY(add_test(bench, sweep.values[0], sweep.values[1]));
    }
    return bench->test_count > 0 ? INGOT_OK : cli_fail_usage("-p 0 and -n 0 leave nothing to time");
}

static ingot_status run_tests(benchmark *bench, ingot_model *model, bench_result *result) {
    result->model = ingot_model_get_info(model);
    for (size_t batch = 0; batch < bench->batches.count; batch++) {
        for (size_t depth = 0; depth < bench->depths.count; depth++) {
            for (size_t i = 0; i < bench->test_count; i++) {
                bench_test *test = &result->test;
                *test = bench->tests[i];
                test->batch = (size_t)bench->batches.values[batch];
                test->depth = (size_t)bench->depths.values[depth];
                test->repetitions = (size_t)settings.repetitions;
                test->interval_ms = settings.interval_ms;
                test->warm_up = !settings.no_warm_up;
                INGOT_TRY(bench_measure(model, test, result->samples_ns));
                INGOT_TRY(bench_report_add(&bench->report, result));
            }
        }
    }
    return INGOT_OK;
}

static ingot_status run_with_cache(benchmark *bench, const char *name, cli_cache_types cache) {
    cli_model_settings flags = cli_model_flags;
    flags.cache = cache;
    bench_result result = {.model_name = name, .settings = &flags};
    for (size_t chunk = 0; chunk < bench->chunks.count; chunk++) {
        for (size_t threads = 0; threads < bench->threads.count; threads++) {
            ingot_model *model;
            flags.chunk = bench->chunks.values[chunk];
            flags.threads = bench->threads.values[threads];
            INGOT_TRY(cli_open_model(name, &flags, &model));
            ingot_status status = run_tests(bench, model, &result);
            ingot_model_free(model);
            INGOT_TRY(status);
        }
    }
    return INGOT_OK;
}

static ingot_status run_language_model(benchmark *bench, const char *name) {
    for (size_t key = 0; key < bench->key_types.count; key++) {
        for (size_t value = 0; value < bench->value_types.count; value++) {
            cli_cache_types cache = {(int)bench->key_types.values[key],
                                     (int)bench->value_types.values[value]};
            INGOT_TRY(run_with_cache(bench, name, cache));
        }
    }
    return INGOT_OK;
}

static ingot_status run_network(benchmark *bench, const char *path) {
    bench_test test = {.repetitions = (size_t)settings.repetitions,
                       .interval_ms = settings.interval_ms,
                       .warm_up = !settings.no_warm_up,
                       .input_list = settings.input_list};
    cli_model_settings flags = cli_model_flags;
    for (size_t i = 0; i < bench->threads.count; i++) {
        flags.threads = bench->threads.values[i];
        INGOT_TRY(bench_latency(&bench->report, path, &flags, &test));
    }
    return INGOT_OK;
}

static ingot_status run_model(benchmark *bench, const char *name) {
    ingot_buffer path = {0};
    ingot_status status = cli_resolve_model(name, CLI_NEED_WEIGHTS, &path);
    if (status == INGOT_OK) {
        status = cli_is_network(path.data) ? run_network(bench, path.data)
                                           : run_language_model(bench, name);
    }
    ingot_buffer_free(&path);
    return status;
}

/* Commas separate models, unless the whole text is a path. */
static ingot_status run_models(benchmark *bench, const char *list) {
    const char *separators = ingot_path_exists(list) ? "" : ",";
    ingot_status status;
    do {
        ingot_buffer name = {0};
        size_t length = strcspn(list, separators);
        status = ingot_buffer_append(&name, list, length);
        if (status == INGOT_OK) {
            status = run_model(bench, name.data);
        }
        ingot_buffer_free(&name);
        list += length;
    } while (status == INGOT_OK && *list++ != '\0');
    return status;
}

static ingot_status run_all(benchmark *bench) {
    INGOT_TRY(list_tests(bench));
    INGOT_TRY(bench_parse_sweep(&depth_rule, &settings.depths, &bench->depths));
    INGOT_TRY(bench_parse_sweep(&batch_rule, &settings.batches, &bench->batches));
    INGOT_TRY(bench_parse_sweep(&chunk_rule, &settings.chunks, &bench->chunks));
    INGOT_TRY(bench_parse_sweep(&thread_rule, &settings.threads, &bench->threads));
    INGOT_TRY(
        bench_parse_choices("-ctk", cli_cache_type_names, &settings.key_types, &bench->key_types));
    INGOT_TRY(bench_parse_choices("-ctv", cli_cache_type_names, &settings.value_types,
                                  &bench->value_types));
    bench->report.shows_cache_types = settings.key_types.count + settings.value_types.count > 0;
    for (size_t i = 0; i < settings.models.count; i++) {
        INGOT_TRY(run_models(bench, settings.models.items[i]));
    }
    return INGOT_OK;
}

static ingot_status run(void) {
    benchmark bench = {.report.format = (bench_format)settings.format};
    ingot_status status = run_all(&bench);
    ingot_status finished = bench_report_finish(&bench.report);
    ingot_free(bench.tests);
    return status != INGOT_OK ? status : finished;
}

const cli_command cli_bench_command = {
    .name = "bench",
    .summary = "Time prefill and decode, with llama-bench's flags and output",
    .description =
        "-m, -p, -n, -d, -b, -ub, -t, -ctk and -ctv take lists such as 128,512, and the numbers "
        "ranges such as 1-4, 1-7+2 and 64-512*2. Every combination is timed. No tokenizer is "
        "needed. For an ONNX model or its context binary, it times one execution.",
    .options = options,
    .groups = {&cli_backend_options, &cli_network_options, &cli_input_options},
    .example = "ingot bench -m model.gguf -p 512 -n 128 -t 1,2 -o json",
    .run = run,
};
