/* NVRTC, for the kernels that the build has not compiled. It is loaded only then. */
#include "backends/gpu/cuda/device.h"
#include "base/library.h"
#include "base/memory.h"

#include <stdlib.h>

/* A driver loads the cubins of its own major version, and of older ones. */
static ingot_status find_library(const ingot_cuda_device *device, void **library) {
    const char *name = getenv("INGOT_NVRTC_LIBRARY");
    if (name && name[0]) {
        return ingot_library_search(name, library);
    }
    int version = 0;
    device->cu.cuDriverGetVersion(&version);
    bool is_found =
        (version >= 13000 && ingot_library_search("libnvrtc.so.13", library) == INGOT_OK) ||
        ingot_library_search("libnvrtc.so.12", library) == INGOT_OK;
    return is_found ? INGOT_OK : ingot_library_search("libnvrtc.so", library);
}

static ingot_status load_library(const ingot_cuda_device *device, ingot_nvrtc_api *api) {
    void *library;
    if (find_library(device, &library) != INGOT_OK) {
        return ingot_fail_within(INGOT_UNSUPPORTED,
                                 "compiling it needs NVRTC; install the CUDA toolkit, or name "
                                 "libnvrtc.so in INGOT_NVRTC_LIBRARY");
    }
    INGOT_NVRTC_FUNCTIONS(INGOT_CUDA_LOAD)
    return INGOT_OK;
}

static ingot_status fail_with_log(const ingot_nvrtc_api *api, ingot_nvrtc_program program) {
    size_t size = 0;
    api->nvrtcGetProgramLogSize(program, &size);
    char *log = ingot_alloc(size + 1, 1);
    if (log) {
        api->nvrtcGetProgramLog(program, log);
    }
    int major = 0;
    int minor = 0;
    api->nvrtcVersion(&major, &minor); /* an old one lacks a newer GPU, or its instructions */
    ingot_error_set("it does not compile with NVRTC %d.%d: %.1500s", major, minor, log ? log : "");
    ingot_free(log);
    return INGOT_UNSUPPORTED;
}

static ingot_status take_cubin(const ingot_nvrtc_api *api, ingot_nvrtc_program program,
                               ingot_buffer *cubin) {
    size_t size = 0;
    api->nvrtcGetCUBINSize(program, &size);
    char *bytes = ingot_alloc(size + 1, 1);
    if (!bytes) {
        return ingot_fail_memory();
    }
    ingot_status status = size > 0 && api->nvrtcGetCUBIN(program, bytes) == 0
                              ? ingot_buffer_append(cubin, bytes, size)
                              : ingot_fail(INGOT_IO_ERROR, "NVRTC gave no cubin");
    ingot_free(bytes);
    return status;
}

ingot_status ingot_cuda_compile(const ingot_cuda_device *device, const char *source,
                                ingot_buffer *cubin) {
    ingot_nvrtc_api api;
    ingot_nvrtc_program program;
    INGOT_TRY(load_library(device, &api));
    if (api.nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL) != 0) {
        return ingot_fail_memory();
    }
    const char *const options[] = {device->architecture_option, "--std=c++17",
                                   "--disable-warnings"};
    ingot_status status = api.nvrtcCompileProgram(program, INGOT_COUNT(options), options) == 0
                              ? take_cubin(&api, program, cubin)
                              : fail_with_log(&api, program);
    api.nvrtcDestroyProgram(&program);
    return status;
}
