#include "backends/gpu/cuda/device.h"

#include "base/library.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    OLDEST_CAPABILITY = 75
};

ingot_status ingot_cuda_check(const ingot_cuda_api *cu, ingot_cu_result result, const char *doing) {
    if (result == 0) {
        return INGOT_OK;
    }
    const char *text = NULL;
    cu->cuGetErrorString(result, &text);
    return ingot_fail(result == INGOT_CUDA_ERROR_OUT_OF_MEMORY ? INGOT_NO_MEMORY : INGOT_IO_ERROR,
                      "CUDA gave error %u while %s: %s", result, doing, text ? text : "unknown");
}

/* Pushing fails only for a context that is gone, and the calls that follow then say so. */
ingot_cuda_queue *ingot_cuda_enter(ingot_gpu_queue *queue) {
    ingot_cuda_queue *self = (ingot_cuda_queue *)queue;
    self->cu->cuCtxPushCurrent(self->context);
    return self;
}

ingot_status ingot_cuda_leave(const ingot_cuda_queue *self, ingot_cu_result result,
                              const char *doing) {
    ingot_cu_context left;
    self->cu->cuCtxPopCurrent(&left);
    return ingot_cuda_check(self->cu, result, doing);
}

/* It is never unloaded, since the driver leaves threads and exit handlers behind. */
static ingot_status load_library(ingot_cuda_api *api) {
    const char *name = getenv("INGOT_CUDA_LIBRARY");
    void *library;
    if (ingot_library_search(name && name[0] ? name : "libcuda.so.1", &library) != INGOT_OK) {
        return ingot_fail_within(INGOT_UNSUPPORTED, "there is no CUDA; install NVIDIA's driver");
    }
    INGOT_CUDA_FUNCTIONS(INGOT_CUDA_LOAD)
    return INGOT_OK;
}

static ingot_status find_device(ingot_cuda_device *self, size_t index) {
    const ingot_cuda_api *cu = &self->cu;
    int count = 0;
    ingot_cu_result result = cu->cuInit(0);
    result = result ? result : cu->cuDeviceGetCount(&count);
    if (result == INGOT_CUDA_ERROR_NO_DEVICE || (result == 0 && count == 0)) {
        return ingot_fail(INGOT_UNSUPPORTED, "CUDA has no device");
    }
    INGOT_TRY(ingot_cuda_check(cu, result, "starting"));
    if (index >= (size_t)count) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "there is no CUDA device %zu; the last is %d", index,
                          count - 1);
    }
    return ingot_cuda_check(cu, cu->cuDeviceGet(&self->id, (int)index), "finding the device");
}

static ingot_status read_attribute(const ingot_cuda_device *self, unsigned what, size_t *value) {
    int found = 0;
    ingot_cu_result result = self->cu.cuDeviceGetAttribute(&found, what, self->id);
    *value = (size_t)found;
    return ingot_cuda_check(&self->cu, result, "describing the device");
}

/* sm_100 reaches its FP8 and FP4 cores only by instructions that the kernels lack. */
static uint32_t tensor_cores_of(size_t capability) {
    return INGOT_CORES_INT8 | INGOT_CORES_F16 | (capability >= 80 ? INGOT_CORES_BF16 : 0) |
           (capability == 89 ? INGOT_CORES_FP8 : 0) |
           (capability == 90 ? INGOT_CORES_FP8 | INGOT_CORES_WARP_GROUPS : 0) |
           (capability / 10 == 12 ? INGOT_CORES_FP8 | INGOT_CORES_NVFP4 : 0);
}

static ingot_status describe_architecture(ingot_cuda_device *self) {
    size_t major;
    size_t minor;
    INGOT_TRY(read_attribute(self, INGOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    INGOT_TRY(read_attribute(self, INGOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    const unsigned capability = (unsigned)(10 * major + minor);
    if (capability < OLDEST_CAPABILITY) {
        return ingot_fail(INGOT_LIMIT, "%s is sm_%u; the kernels need sm_%d or later", self->name,
                          capability, OLDEST_CAPABILITY);
    }
    const uint32_t cores = self->base.info.tensor_cores = tensor_cores_of(capability);
    snprintf(self->platform, sizeof self->platform, "CUDA sm_%u", capability);
    snprintf(self->architecture_option, sizeof self->architecture_option,
             "--gpu-architecture=sm_%u%s", capability,
             cores & (INGOT_CORES_NVFP4 | INGOT_CORES_WARP_GROUPS) ? "a" : "");
    return INGOT_OK;
}

static ingot_status describe(ingot_cuda_device *self) {
    const ingot_cuda_api *cu = &self->cu;
    ingot_gpu_device *base = &self->base;
    size_t memory_bytes = 0;
    int version = 0;
    ingot_cu_result result = cu->cuDeviceGetName(self->name, sizeof self->name - 1, self->id);
    result = result ? result : cu->cuDeviceTotalMem(&memory_bytes, self->id);
    result = result ? result : cu->cuDriverGetVersion(&version);
    INGOT_TRY(ingot_cuda_check(cu, result, "describing the device"));
    snprintf(self->driver_version, sizeof self->driver_version, "%d.%d", version / 1000,
             version % 1000 / 10);
    base->build_options = self->architecture_option;
    base->info = (ingot_gpu_info){
        .name = self->name,
        .platform = self->platform,
        .driver_version = self->driver_version,
        .has_half_arithmetic = true,
        .has_integer_dots = true,
        .memory_bytes = memory_bytes,
        .hint_effects = {"nothing", "nothing", "nothing"},
        .priority_effect = "sets the stream's priority",
    };
    INGOT_TRY(
        read_attribute(self, INGOT_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &base->most_items));
    INGOT_TRY(read_attribute(self, INGOT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                             &base->multiprocessors));
    INGOT_TRY(read_attribute(self, INGOT_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                             &base->local_bytes));
    return describe_architecture(self);
}

ingot_status ingot_cuda_open_device(size_t index, ingot_gpu_device **opened) {
    ingot_cuda_device *self = ingot_alloc(1, sizeof *self);
    if (!self) {
        return ingot_fail_memory();
    }
    ingot_status status = load_library(&self->cu);
    status = status == INGOT_OK ? find_device(self, index) : status;
    status = status == INGOT_OK ? describe(self) : status;
    if (status != INGOT_OK) {
        ingot_free(self);
        return status;
    }
    *opened = &self->base;
    return INGOT_OK;
}

void ingot_cuda_close_device(ingot_gpu_device *device) {
    ingot_free(device);
}
