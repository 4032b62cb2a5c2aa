#include "llm/model.h"

#include "backends/backend.h"
#include "base/config.h"
#include "base/memory_budget.h"
#include "base/size.h"
#include "dtype/dtype.h"
#include "formats/sniff.h"
#include "ingot/gpu.h"
#include "llm/binary.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_CONFIGS = 64
};

/* A model's options, by the object that they are for. */
typedef struct sorted_configs {
    ingot_config model[MAX_CONFIGS + 1];
    ingot_config graph[MAX_CONFIGS + 2];
    ingot_config context[MAX_CONFIGS + 1];
    ingot_config backend[MAX_CONFIGS + 1];
} sorted_configs;

static bool same_family(uint32_t key, uint32_t other) {
    return key >> 8 == other >> 8;
}

static ingot_status sort_configs(const ingot_config *configs, sorted_configs *sorted) {
    ingot_config *model = sorted->model;
    ingot_config *graph = sorted->graph;
    ingot_config *context = sorted->context;
    ingot_config *backend = sorted->backend;
    for (size_t i = 0; configs && configs[i].key != 0; i++) {
        if (i == MAX_CONFIGS) {
            return ingot_fail(INGOT_LIMIT, "a model takes at most %d options", MAX_CONFIGS);
        }
        if (same_family(configs[i].key, INGOT_MODEL_BACKEND)) {
            *model++ = configs[i];
        } else if (same_family(configs[i].key, INGOT_GRAPH_FUSE)) {
            *graph++ = configs[i];
        } else if (same_family(configs[i].key, INGOT_CONTEXT_PRIORITY) &&
                   configs[i].key >= INGOT_CONTEXT_PRIORITY) {
            *context++ = configs[i];
        } else {
            *backend++ = configs[i];
        }
    }
    return INGOT_OK;
}

/* llama-quantize writes NVFP4 only by overriding some preset, whose name the file then keeps. */
static const char *type_label(const ingot_gguf *file, ingot_type main_type) {
    int64_t file_type;
    const char *mix = NULL;
    if (file && main_type != INGOT_TYPE_NVFP4 &&
        ingot_gguf_get_integer(file, "general.file_type", &file_type) == INGOT_OK) {
        mix = ingot_gguf_mix_name(file_type);
    }
    if (mix) {
        return mix;
    }
    return ingot_type_is_fp8(main_type) ? "FP8" : ingot_gguf_type_for(main_type)->name;
}

static void describe(ingot_model *model, size_t chunk) {
    const ingot_checkpoint *checkpoint = &model->checkpoint;
    ingot_model_info *info = &model->info;
    *info = (ingot_model_info){
        .architecture = checkpoint->architecture->name,
        .vocabulary = (size_t)checkpoint->hyper.vocabulary,
        .context = (size_t)checkpoint->hyper.context,
        .chunk = chunk,
        .backend = model->backend,
    };
    uint64_t parameters_by_type[INGOT_TYPE_COUNT] = {0};
    for (size_t i = 0; i < checkpoint->tensors.count; i++) {
        const ingot_stored_tensor *tensor = &checkpoint->tensors.items[i];
        ingot_type type = tensor->supported ? tensor->type : info->type;
        info->parameters += tensor->elements;
        info->weight_bytes += tensor->bytes;
        parameters_by_type[type] += tensor->elements;
        info->type = parameters_by_type[type] > parameters_by_type[info->type] ? type : info->type;
    }
    info->type_label = type_label(checkpoint->gguf, info->type);
}

/* Gives F32, which no cache has, if the key was not set. */
static ingot_status read_cache_type(const char *key, int64_t value, ingot_type *type) {
    *type = value < 0 ? INGOT_TYPE_F32 : (ingot_type)value;
    if (value >= 0 && *type != INGOT_TYPE_F16 && *type != INGOT_TYPE_Q8_0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: expected f16 or q8_0, found %s", key,
                          ingot_type_name(*type));
    }
    return INGOT_OK;
}

static ingot_status read_configs(const ingot_config *configs, const char **backend,
                                 ingot_llm_options *options) {
    int64_t key_type = -1;
    int64_t value_type = -1;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_MODEL_BACKEND), .text = backend},
        {INGOT_KEY(INGOT_MODEL_CHUNK), .integer = &options->chunk, .min = 1,
         .max = INGOT_MAX_CHUNK},
        {INGOT_KEY(INGOT_MODEL_KEY_TYPE), .integer = &key_type, .max = INGOT_TYPE_COUNT - 1},
        {INGOT_KEY(INGOT_MODEL_VALUE_TYPE), .integer = &value_type, .max = INGOT_TYPE_COUNT - 1},
        {INGOT_KEY(INGOT_MODEL_GPU_LAYERS), .integer = &options->gpu_layers, .max = INT64_MAX},
        {0},
    };
    INGOT_TRY(ingot_config_read(configs, rules, "a model"));
    INGOT_TRY(read_cache_type("INGOT_MODEL_KEY_TYPE", key_type, &options->key_type));
    return read_cache_type("INGOT_MODEL_VALUE_TYPE", value_type, &options->value_type);
}

ingot_status ingot_model_split(ingot_model *model, int64_t layers, int64_t gpu_layers,
                               ingot_config *configs) {
    const ingot_gpu_info *gpu = ingot_gpu_get_info(model->backend);
    model->layers = (size_t)layers;
    model->memory_budget = ingot_memory_budget("");
    if (!gpu) {
        return INGOT_OK;
    }
    model->gpu_layers = (size_t)(gpu_layers < layers ? gpu_layers : layers);
    if (!gpu->is_cpu && gpu_layers > 0) { /* it holds its layers' share of everything */
        size_t whole = gpu->memory_bytes / model->gpu_layers * (size_t)layers;
        model->memory_budget = gpu_layers < layers ? ingot_min(model->memory_budget, whole) : whole;
    }
    if (gpu_layers >= layers) {
        return INGOT_OK;
    }
    while (configs->key != 0) {
        configs++;
    }
    const char *scope =
        ingot_arena_format(&model->checkpoint.arena, "blk.%" PRId64 "/", layers - gpu_layers);
    *configs = (ingot_config){INGOT_GPU_GRAPH_FIRST_NODE, {.text = scope}};
    return scope ? INGOT_OK : ingot_fail_memory();
}

static ingot_status build(const char *path, ingot_config *configs, ingot_llm_options options,
                          ingot_model *model) {
    options.chunk = options.chunk ? options.chunk : INGOT_DEFAULT_CHUNK;
    options.key_type = options.key_type == INGOT_TYPE_F32 ? INGOT_TYPE_F16 : options.key_type;
    options.value_type = options.value_type == INGOT_TYPE_F32 ? INGOT_TYPE_F16 : options.value_type;
    INGOT_TRY(ingot_checkpoint_open(path, &model->checkpoint));
    INGOT_TRY(
        ingot_model_split(model, model->checkpoint.hyper.layers, options.gpu_layers, configs));
    INGOT_TRY(ingot_graph_create(model->context, "model", configs, &model->graph));
    INGOT_TRY(ingot_llm_build(&model->checkpoint, model->graph, &options, &model->ports));
    describe(model, (size_t)options.chunk);
    if (model->memory_budget > 0 && model->info.weight_bytes > model->memory_budget) {
        ingot_log(&model->backend->logger, INGOT_LOG_WARNING,
                  "%s: its weights take %.1f GB, and there are %.1f GB of memory; "
                  "`ingot quantize` makes a model smaller",
                  path, (double)model->info.weight_bytes / 1e9, (double)model->memory_budget / 1e9);
    }
    INGOT_TRY_WITHIN(ingot_graph_finalize(model->graph), "%s", path);
    return INGOT_OK;
}

static ingot_status load(const char *path, const ingot_config *configs, ingot_model *model) {
    sorted_configs sorted = {0};
    const char *backend = NULL;
    ingot_llm_options options = {.gpu_layers = INT64_MAX};
    ingot_file_kind kind = INGOT_FILE_UNKNOWN;
    INGOT_TRY(sort_configs(configs, &sorted));
    INGOT_TRY(read_configs(sorted.model, &backend, &options));
    INGOT_TRY(ingot_backend_create(backend, sorted.backend, &model->backend));
    INGOT_TRY(ingot_context_create(model->backend, sorted.context, &model->context));
    ingot_sniff_path(path, &kind); /* opening it says what is wrong */
    INGOT_TRY(kind == INGOT_FILE_CONTEXT
                  ? ingot_model_load_binary(model, path, sorted.graph, &options)
                  : build(path, sorted.graph, options, model));
    model->info.gpu_layers = model->gpu_layers;
    model->info.activations = ingot_runnable_of(model->graph)->options.activations;
    model->tokenizer_status = ingot_checkpoint_tokenizer(&model->checkpoint, &model->tokenizer);
    snprintf(model->tokenizer_error, sizeof model->tokenizer_error, "%s", ingot_last_error());
    return INGOT_OK;
}

ingot_status ingot_model_open(const char *path, const ingot_config *configs, ingot_model **opened) {
    ingot_model *model = ingot_alloc(1, sizeof *model);
    ingot_status status = model ? load(path, configs, model) : ingot_fail_memory();
    if (status != INGOT_OK) {
        ingot_model_free(model);
    }
    *opened = status == INGOT_OK ? model : NULL;
    return status;
}

void ingot_model_free(ingot_model *model) {
    if (!model) {
        return;
    }
    ingot_tokenizer_free(model->tokenizer);
    ingot_free(model->ports.caches);
    ingot_context_free(model->context);
    ingot_backend_free(model->backend);
    ingot_checkpoint_close(&model->checkpoint);
    ingot_free(model);
}

const ingot_model_info *ingot_model_get_info(const ingot_model *model) {
    return &model->info;
}

ingot_status ingot_model_tokenizer(const ingot_model *model, const ingot_tokenizer **tokenizer) {
    *tokenizer = model->tokenizer;
    if (model->tokenizer_status != INGOT_OK) {
        return ingot_fail(model->tokenizer_status, "%s", model->tokenizer_error);
    }
    return INGOT_OK;
}
