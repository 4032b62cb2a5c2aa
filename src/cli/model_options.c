#include "cli/model_options.h"

#include "backends/npu/driver/driver.h"
#include "backends/npu/protocol/control_code.h"
#include "base/pool.h"
#include "cli/backend_choice.h"
#include "cli/model_path.h"
#include "cli/profile.h"
#include "cli/terminal.h"
#include "ingot/lowpower.h"

#include <string.h>

cli_model_settings cli_model_flags;

const char *const cli_activation_names[] = {[INGOT_ACTIVATIONS_A8] = "a8",
                                            [INGOT_ACTIVATIONS_F32] = "f32",
                                            [INGOT_ACTIVATIONS_A4] = "a4",
                                            [INGOT_ACTIVATIONS_A16] = "a16",
                                            NULL};

const char *const cli_hint_names[] = {"high", "normal", "low", NULL};

static const char *const precision_names[] = {"user", "fp32", "fp16", "hybrid", NULL};
static const char *const switch_names[] = {"off", "on", NULL};

/* After the first, in the order of the ingot_fusion flags. */
static const char *const fusion_names[] = {"none",     "glu",    "quantize", "merge", "write-out",
                                           "patterns", "layout", "integer",  NULL};

static const cli_option backend_options[] = {
    {NULL, "backend", "NAME", "one that `ingot devices` lists (default auto)",
     .text = &cli_model_flags.backend},
    {NULL, "act", NULL,
     "the activations that meet quantized weights (default a8; a4 on FP4 tensor cores if the "
     "file has input scales)",
     .choice = &cli_model_flags.activations, .choices = cli_activation_names,
     .given = &cli_model_flags.sets_activations},
    {NULL, "no-fuse", NULL, "keep every op a step of its own, for comparison",
     .flag = &cli_model_flags.no_fuse},
    {NULL, "skip-fusion", NULL, "leave out one fusion, to see what it gains",
     .choice = &cli_model_flags.skipped_fusion, .choices = fusion_names},
    {NULL, "no-fallback", NULL, "fail unless the backend runs every node itself",
     .flag = &cli_model_flags.no_fallback},
    {NULL, "precision", NULL,
     "a GPU's internal tensors and sums (default user: as the model has them)",
     .choice = &cli_model_flags.precision, .choices = precision_names,
     .given = &cli_model_flags.sets_precision},
    {"ngl", "n-gpu-layers", "N",
     "run a language model's last N layers on a GPU, and the rest on the CPU",
     .integer = &cli_model_flags.gpu.layers, .max = INT32_MAX,
     .given = &cli_model_flags.gpu.sets_layers},
    {NULL, "device", "N", "which of the GPU devices that `ingot devices` lists (default 0)",
     .integer = &cli_model_flags.gpu.device, .max = INT32_MAX},
    {NULL, "kernel-repo", "DIR", "keep a GPU's compiled kernels here for the next run",
     .text = &cli_model_flags.gpu.kernel_repository},
    {NULL, "tune", NULL, "time a GPU's tile sizes once (default: on with --kernel-repo)",
     .choice = &cli_model_flags.gpu.tunes, .choices = switch_names,
     .given = &cli_model_flags.gpu.sets_tuning},
    {NULL, "perf-hint", NULL, "a GPU's speed against its power (default high)",
     .choice = &cli_model_flags.gpu.hint, .choices = cli_hint_names,
     .given = &cli_model_flags.gpu.sets_hint},
    {NULL, "target", "NAME",
     "the kind of NPU: vector, fixed or tile (default: a blob's own, or vector)",
     .text = &cli_model_flags.npu.target},
    {NULL, "array", "4x5|4x8",
     "the tile array that the device must have (default: its own, or 4x8)",
     .text = &cli_model_flags.npu.array},
    {NULL, "columns", "N", "how many of its columns to take (default: all)",
     .integer = &cli_model_flags.npu.columns, .min = 1, .max = INGOT_ARRAY_MOST_COLUMNS},
    {NULL, "band", NULL, "who goes first on a shared NPU (default normal, and focus for a chat)",
     .choice = &cli_model_flags.npu.band, .choices = ingot_npu_band_names,
     .given = &cli_model_flags.npu.sets_band},
    {NULL, "perf-profile", NULL, "an NPU's speed against its power (default high_performance)",
     .choice = &cli_model_flags.npu.power_mode, .choices = ingot_npu_power_mode_names,
     .given = &cli_model_flags.npu.sets_power_mode},
    {NULL, "fps", "N",
     "for lowpower: fail unless N frames a second can be met, by a model of a Cortex-M4",
     .integer = &cli_model_flags.frames_per_second, .min = 1, .max = 1000000},
    {NULL, "clock-mhz", "N", "that processor's clock (default 200)",
     .integer = &cli_model_flags.clock_mhz, .min = 1, .max = 100000},
    {NULL, "profile", "OUT.json", "print where the time goes, and write a trace for Perfetto",
     .text = &cli_model_flags.profile},
    {"v", "verbose", NULL, "show the kernels, threads, fusions and memory chosen",
     .flag = &cli_model_flags.verbose},
    {0},
};

#define THREADS_OPTION                                                                             \
    {                                                                                              \
        "t", "threads", "N", "CPU threads (default: all that affinity and the quota allow)",       \
            .integer = &cli_model_flags.threads, .min = 1, .max = INGOT_MAX_THREADS                \
    }

static const cli_option thread_options[] = {THREADS_OPTION, {0}};

static const cli_option work_options[] = {
    THREADS_OPTION,
    {"ub", "ubatch-size", "N", "the most tokens in one step of the prefill (default 512)",
     .integer = &cli_model_flags.chunk, .min = 1, .max = INGOT_MAX_CHUNK},
    {0},
};

const cli_option_group cli_backend_options = {"Backend", backend_options};
const cli_option_group cli_thread_options = {"Speed (this changes no result)", thread_options};
const cli_option_group cli_work_options = {"Speed and memory (on the CPU these change no result)",
                                           work_options};

static void write_log(void *user, ingot_log_level level, const char *message) {
    (void)user;
    fputs(level == INGOT_LOG_WARNING ? "ingot: warning: " : "ingot: ", stderr);
    cli_print_escaped(stderr, ingot_string_of(message));
    fputc('\n', stderr);
}

ingot_logger cli_logger(bool verbose) {
    return (ingot_logger){write_log, NULL, verbose ? INGOT_LOG_INFO : INGOT_LOG_WARNING};
}

static bool is_gpu(const cli_backend_configs *backend) {
    return strcmp(backend->name, "opencl") == 0 || strcmp(backend->name, "cuda") == 0;
}

static bool is_npu(const cli_backend_configs *backend) {
    return strcmp(backend->name, "npu") == 0;
}

/* What the user did not set is left out, so that a context binary's own settings hold. */
static size_t add_if(bool is_set, uint32_t key, int64_t value, ingot_config *config) {
    *config = is_set ? (ingot_config){key, {.integer = value}} : (ingot_config){0};
    return is_set;
}

static void configure_npu(const char *path, const cli_npu_settings *npu,
                          cli_backend_configs *backend) {
    ingot_config *next = backend->configs + backend->count;
    *next++ = (ingot_config){INGOT_NPU_TARGET,
                             {.text = npu->target ? npu->target : cli_target_of_blob(path)}};
    *next++ = (ingot_config){INGOT_NPU_ARRAY, {.text = npu->array}};
    next += add_if(npu->columns, INGOT_NPU_COLUMNS, npu->columns, next);
    next += add_if(npu->sets_power_mode, INGOT_NPU_POWER_MODE, npu->power_mode, next);
    backend->count = (size_t)(next - backend->configs);
}

ingot_status cli_configure_backend(const char *path, const cli_model_settings *settings,
                                   cli_backend_configs *backend) {
    *backend = (cli_backend_configs){cli_choose_backend(settings),
                                     {{INGOT_BACKEND_LOGGER, {.pointer = &backend->logger}}},
                                     1,
                                     .logger = cli_logger(settings->verbose)};
    bool has_cpu = is_gpu(backend) || is_npu(backend) || strcmp(backend->name, "cpu") == 0;
    const cli_gpu_settings *gpu = &settings->gpu;
    if (!is_gpu(backend) && (gpu->layers > 0 || gpu->kernel_repository || gpu->sets_hint)) {
        ingot_log(&backend->logger, INGOT_LOG_WARNING,
                  "the backend is %s, so the options for a GPU do nothing", backend->name);
    }
    if (is_npu(backend)) {
        configure_npu(path, &settings->npu, backend);
    } else if (settings->npu.target || settings->npu.sets_band) {
        return cli_fail_usage("--target and --band need --backend npu");
    } else if (settings->npu.sets_power_mode || settings->npu.array || settings->npu.columns) {
        return cli_fail_usage("--perf_profile, --array and --columns need --backend npu");
    }
    if ((settings->frames_per_second || settings->clock_mhz) &&
        strcmp(backend->name, "lowpower") != 0) {
        return cli_fail_usage("--fps and --clock-mhz need --backend lowpower");
    }
    backend->count += add_if(settings->frames_per_second, INGOT_LOWPOWER_FPS,
                             settings->frames_per_second, backend->configs + backend->count);
    backend->count += add_if(settings->clock_mhz, INGOT_LOWPOWER_CLOCK_MHZ, settings->clock_mhz,
                             backend->configs + backend->count);
    backend->count += add_if(settings->threads && has_cpu, INGOT_CPU_THREADS, settings->threads,
                             backend->configs + backend->count);
    backend->count +=
        add_if(is_gpu(backend), INGOT_GPU_DEVICE, gpu->device, backend->configs + backend->count);
    if (settings->profile) {
        if (!has_cpu) {
            return cli_fail_usage(
                "--profile needs the backend cpu, opencl, cuda or npu, found '%s'", backend->name);
        }
        INGOT_TRY(cli_profile_model(path, settings, &backend->profiler));
        backend->configs[backend->count++] =
            (ingot_config){INGOT_CPU_PROFILER, {.pointer = &backend->profiler}};
    }
    return INGOT_OK;
}

size_t cli_configure_context(const cli_model_settings *settings, const cli_backend_configs *backend,
                             ingot_config *configs) {
    const cli_gpu_settings *gpu = &settings->gpu;
    if (is_npu(backend)) {
        return add_if(settings->npu.sets_band || settings->is_interactive, INGOT_NPU_BAND,
                      settings->npu.sets_band ? settings->npu.band : INGOT_NPU_FOCUS, configs);
    }
    if (!is_gpu(backend)) {
        return 0;
    }
    configs[0] = (ingot_config){INGOT_GPU_KERNEL_REPOSITORY, {.text = gpu->kernel_repository}};
    size_t count = 1 + add_if(gpu->sets_hint, INGOT_GPU_PERFORMANCE_HINT, gpu->hint, configs + 1);
    return count + add_if(gpu->sets_tuning, INGOT_GPU_TUNE, gpu->tunes, configs + count);
}

size_t cli_configure_graph(const cli_model_settings *settings, ingot_config *configs) {
    size_t count = add_if(settings->sets_activations || settings->activations,
                          INGOT_GRAPH_ACTIVATIONS, settings->activations, configs);
    count += add_if(settings->no_fuse, INGOT_GRAPH_FUSE, 0, configs + count);
    count += add_if(settings->no_fallback, INGOT_GRAPH_FALLBACK, 0, configs + count);
    count += add_if(settings->sets_precision, INGOT_GRAPH_PRECISION, settings->precision,
                    configs + count);
    return count + add_if(settings->skipped_fusion, INGOT_GRAPH_SKIP_FUSIONS,
                          (1 << settings->skipped_fusion) >> 1, configs + count);
}

static ingot_status open_path(const char *path, const cli_model_settings *settings,
                              ingot_model **model) {
    cli_backend_configs all;
    INGOT_TRY(cli_configure_backend(path, settings, &all));
    ingot_config *next = all.configs + all.count;
    next += cli_configure_context(settings, &all, next);
    next += cli_configure_graph(settings, next);
    next += add_if(settings->cache.keys, INGOT_MODEL_KEY_TYPE, cli_cache_type(settings->cache.keys),
                   next);
    next += add_if(settings->cache.values, INGOT_MODEL_VALUE_TYPE,
                   cli_cache_type(settings->cache.values), next);
    next += add_if(settings->chunk, INGOT_MODEL_CHUNK, settings->chunk, next);
    next += add_if(settings->gpu.sets_layers, INGOT_MODEL_GPU_LAYERS, settings->gpu.layers, next);
    *next = (ingot_config){INGOT_MODEL_BACKEND, {.text = all.name}};
    return ingot_model_open(path, all.configs, model);
}

/* A model that fails on the CPU too is at fault itself, and that is the error. */
static ingot_status open_on_cuda_if_possible(const char *path, const cli_model_settings *settings,
                                             ingot_model **model) {
    cli_model_settings chosen = *settings;
    chosen.backend = "cuda";
    if (open_path(path, &chosen, model) == INGOT_OK) {
        return INGOT_OK;
    }
    char cause[512];
    snprintf(cause, sizeof cause, "%s", ingot_last_error());
    chosen.backend = "cpu";
    INGOT_TRY(open_path(path, &chosen, model));
    cli_warn_cuda_is_unused(cause);
    return INGOT_OK;
}

ingot_status cli_open_model(const char *name, const cli_model_settings *settings,
                            ingot_model **model) {
    ingot_buffer path = {0};
    ingot_status status = cli_resolve_model(name, CLI_NEED_WEIGHTS, &path);
    if (status == INGOT_OK) {
        status = cli_auto_tries_cuda(path.data, settings)
                     ? open_on_cuda_if_possible(path.data, settings, model)
                     : open_path(path.data, settings, model);
    }
    ingot_buffer_free(&path);
    return status;
}

void cli_warn_of_long_context(const ingot_model *model, int64_t context) {
    size_t trained = ingot_model_get_info(model)->context;
    if ((size_t)context > trained) {
        ingot_logger logger = cli_logger(false);
        ingot_log(&logger, INGOT_LOG_WARNING,
                  "the model was trained for %zu tokens, and predicts badly beyond them; -c is %zu",
                  trained, (size_t)context);
    }
}

ingot_status cli_open_session(ingot_model *model, int64_t context, ingot_session **session) {
    const ingot_config configs[] = {{INGOT_SESSION_CONTEXT, {.integer = context}}, {0}};
    cli_warn_of_long_context(model, context);
    return ingot_session_create(model, context ? configs : NULL, session);
}
