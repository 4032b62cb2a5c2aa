/* The options of every command that runs a model, and opening the model with them. */
#ifndef INGOT_CLI_MODEL_OPTIONS_H
#define INGOT_CLI_MODEL_OPTIONS_H

#include "cli/cache_options.h"
#include "cli/command.h"
#include "ingot/gpu.h"
#include "ingot/llm.h"
#include "ingot/npu.h"
#include "llm/hyperparameters.h"

enum {
    CLI_MAX_CONTEXT = INGOT_MAX_MODEL_SIZE,
    CLI_MAX_CONFIGS = 32
};

typedef struct cli_gpu_settings {
    int64_t device;
    const char *kernel_repository;
    int hint; /* an ingot_performance_hint */
    bool sets_hint;
    int tunes;
    bool sets_tuning;
    int64_t layers;
    bool sets_layers;
} cli_gpu_settings;

typedef struct cli_npu_settings {
    const char *target;
    const char *array;
    int64_t columns;
    int band; /* an ingot_npu_band */
    bool sets_band;
    int power_mode; /* an ingot_npu_power_mode */
    bool sets_power_mode;
} cli_npu_settings;

typedef struct cli_model_settings {
    const char *backend;
    int activations; /* an ingot_activations */
    bool sets_activations;
    cli_cache_types cache;
    bool no_fuse;
    int skipped_fusion; /* zero, or one more than the bit of an ingot_fusion */
    bool no_fallback;
    int precision; /* an ingot_precision */
    bool sets_precision;
    cli_gpu_settings gpu;
    cli_npu_settings npu;
    int64_t frames_per_second; /* these two for the backend lowpower */
    int64_t clock_mhz;
    bool is_interactive; /* someone waits at the keyboard */
    bool verbose;
    const char *profile; /* where the trace goes */
    int64_t threads;     /* zero takes the library's default, here and below */
    int64_t chunk;
} cli_model_settings;

/* What the two groups fill. `bench` has its own lists in place of the second. */
extern cli_model_settings cli_model_flags;
extern const cli_option_group cli_backend_options;
extern const cli_option_group cli_work_options;
extern const cli_option_group cli_thread_options; /* the part of it that other graphs have */

extern const char *const cli_activation_names[]; /* by ingot_activations */
extern const char *const cli_hint_names[];       /* by ingot_performance_hint */

/* Prints to stderr: warnings, and with `verbose` what the library chose. */
ingot_logger cli_logger(bool verbose);

/* Its configs point into it. */
typedef struct cli_backend_configs {
    const char *name;
    ingot_config configs[CLI_MAX_CONFIGS];
    size_t count;
    ingot_logger logger;
    ingot_profiler profiler;
} cli_backend_configs;

ingot_status cli_configure_backend(const char *path, const cli_model_settings *settings,
                                   cli_backend_configs *backend);

/* Both return how many they wrote. */
size_t cli_configure_context(const cli_model_settings *settings, const cli_backend_configs *backend,
                             ingot_config *configs);
size_t cli_configure_graph(const cli_model_settings *settings, ingot_config *configs);

/* `name` is anything that CLI_MODEL_HELP lists. */
ingot_status cli_open_model(const char *name, const cli_model_settings *settings,
                            ingot_model **model);

void cli_warn_of_long_context(const ingot_model *model, int64_t context);

/* A `context` of zero is the one that the model was trained for; a longer one gets a warning. */
ingot_status cli_open_session(ingot_model *model, int64_t context, ingot_session **session);

#endif
