#include "cli/backend_choice.h"

#include "backends/npu/blob/blob.h"
#include "llm/memory.h"

#include <string.h>

enum {
    WEIGHTS_PERCENT = 80 /* of a GPU's memory; the rest is for the cache and the activations */
};

ingot_status cli_probe_gpu(const char *name, int64_t device, ingot_backend **backend) {
    const ingot_config configs[] = {
        {INGOT_GPU_DEVICE, {.integer = device}}, {INGOT_CPU_THREADS, {.integer = 1}}, {0}};
    return ingot_backend_create(name, configs, backend);
}

/* Zero if it is unknown; loading then says what is wrong. */
static size_t weight_bytes_at(const char *path) {
    ingot_memory_estimate estimate;
    if (ingot_estimate_memory(path, &estimate) == INGOT_OK) {
        return estimate.weight_bytes;
    }
    ingot_mapping file;
    if (ingot_file_map(path, &file) != INGOT_OK) {
        return 0;
    }
    size_t bytes = file.size;
    ingot_file_unmap(&file);
    return bytes;
}

/* With -ngl, the user has said what fits. */
static ingot_status check_cuda(ingot_backend *backend, const char *path,
                               const cli_gpu_settings *settings) {
    const uint64_t memory = ingot_gpu_get_info(backend)->memory_bytes;
    const size_t weights = settings->sets_layers ? 0 : weight_bytes_at(path);
    if (weights > memory / 100 * WEIGHTS_PERCENT) {
        return ingot_fail(INGOT_NO_MEMORY,
                          "the weights take %.1f GB of its %.1f; -ngl gives it some layers",
                          (double)weights / 1e9, (double)memory / 1e9);
    }
    INGOT_TRY_WITHIN(ingot_gpu_check(backend), "it failed a check");
    return INGOT_OK;
}

static bool is_auto(const cli_model_settings *settings) {
    return !settings->backend || strcmp(settings->backend, "auto") == 0;
}

void cli_warn_cuda_is_unused(const char *cause) {
    ingot_logger logger = cli_logger(false);
    ingot_log(&logger, INGOT_LOG_WARNING, "the GPU is not used through CUDA: %s", cause);
}

bool cli_auto_tries_cuda(const char *path, const cli_model_settings *settings) {
    const cli_gpu_settings *gpu = &settings->gpu;
    ingot_backend *backend;
    if (!is_auto(settings) || (gpu->sets_layers && gpu->layers == 0) ||
        cli_probe_gpu("cuda", gpu->device, &backend) != INGOT_OK) {
        return false;
    }
    bool suits = check_cuda(backend, path, gpu) == INGOT_OK;
    if (!suits) {
        cli_warn_cuda_is_unused(ingot_last_error());
    }
    ingot_backend_free(backend);
    return suits;
}

static bool has_opencl_gpu(int64_t device) {
    ingot_backend *backend;
    bool found = cli_probe_gpu("opencl", device, &backend) == INGOT_OK &&
                 !ingot_gpu_get_info(backend)->is_cpu;
    ingot_backend_free(backend);
    return found;
}

const char *cli_choose_backend(const cli_model_settings *settings) {
    if (!is_auto(settings)) {
        return settings->backend;
    }
    return settings->gpu.layers > 0 && has_opencl_gpu(settings->gpu.device) ? "opencl" : "cpu";
}

const char *cli_target_of_blob(const char *path) {
    ingot_mapping file;
    ingot_npu_blob blob;
    if (ingot_path_is_folder(path) || ingot_file_map(path, &file) != INGOT_OK) {
        return NULL;
    }
    bool is_blob = ingot_npu_is_elf(file) && ingot_npu_read_blob(file, &blob) == INGOT_OK;
    ingot_file_unmap(&file);
    return is_blob ? ingot_npu_target_names[ingot_npu_target_of(blob.code.manifest.target)] : NULL;
}
