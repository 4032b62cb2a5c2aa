/* The part of CUDA's driver API and of NVRTC that the backend uses. Both libraries are loaded at
 * run time, and building needs neither's header. A test holds this file against them. */
#ifndef INGOT_BACKENDS_GPU_CUDA_API_H
#define INGOT_BACKENDS_GPU_CUDA_API_H

#include <stddef.h>

typedef unsigned ingot_cu_result; /* zero for success, in both libraries */
typedef unsigned long long ingot_cu_address;
typedef struct CUctx_st *ingot_cu_context;
typedef struct CUstream_st *ingot_cu_stream;
typedef struct CUevent_st *ingot_cu_event;
typedef struct CUmod_st *ingot_cu_module;
typedef struct CUfunc_st *ingot_cu_function;
typedef struct CUgraph_st *ingot_cu_graph;
typedef struct CUgraphNode_st *ingot_cu_node;
typedef struct CUgraphExec_st *ingot_cu_runnable_graph;
typedef struct _nvrtcProgram *ingot_nvrtc_program;

/* CUDA_KERNEL_NODE_PARAMS_v2 */
typedef struct ingot_cu_launch {
    ingot_cu_function function;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    void **parameters;
    void *unused[3];
} ingot_cu_launch;

/* clang-format off */
#define INGOT_CUDA_CONSTANTS(ROW) \
    ROW(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    ROW(CUDA_ERROR_NO_DEVICE, 100) \
    ROW(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
    ROW(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    ROW(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    ROW(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    ROW(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    ROW(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
    ROW(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    ROW(CU_STREAM_NON_BLOCKING, 1)

/* A function, the suffix of its symbol, and its parameters. */
#define INGOT_CUDA_FUNCTIONS(ROW) \
    ROW(cuInit, , unsigned) \
    ROW(cuGetErrorString, , ingot_cu_result, const char **) \
    ROW(cuDriverGetVersion, , int *) \
    ROW(cuDeviceGetCount, , int *) \
    ROW(cuDeviceGet, , int *, int) \
    ROW(cuDeviceGetName, , char *, int, int) \
    ROW(cuDeviceGetAttribute, , int *, unsigned, int) \
    ROW(cuDeviceTotalMem, _v2, size_t *, int) \
    ROW(cuDevicePrimaryCtxRetain, , ingot_cu_context *, int) \
    ROW(cuDevicePrimaryCtxRelease, _v2, int) \
    ROW(cuCtxPushCurrent, _v2, ingot_cu_context) \
    ROW(cuCtxPopCurrent, _v2, ingot_cu_context *) \
    ROW(cuCtxGetStreamPriorityRange, , int *, int *) \
    ROW(cuStreamCreateWithPriority, , ingot_cu_stream *, unsigned, int) \
    ROW(cuStreamDestroy, _v2, ingot_cu_stream) \
    ROW(cuStreamSynchronize, , ingot_cu_stream) \
    ROW(cuMemGetInfo, _v2, size_t *, size_t *) \
    ROW(cuMemAlloc, _v2, ingot_cu_address *, size_t) \
    ROW(cuMemFree, _v2, ingot_cu_address) \
    ROW(cuMemcpyHtoDAsync, _v2, ingot_cu_address, const void *, size_t, ingot_cu_stream) \
    ROW(cuMemcpyDtoHAsync, _v2, void *, ingot_cu_address, size_t, ingot_cu_stream) \
    ROW(cuModuleLoadData, , ingot_cu_module *, const void *) \
    ROW(cuModuleUnload, , ingot_cu_module) \
    ROW(cuModuleGetFunction, , ingot_cu_function *, ingot_cu_module, const char *) \
    ROW(cuModuleGetGlobal, _v2, ingot_cu_address *, size_t *, ingot_cu_module, const char *) \
    ROW(cuFuncGetAttribute, , int *, unsigned, ingot_cu_function) \
    ROW(cuFuncSetAttribute, , ingot_cu_function, unsigned, int) \
    ROW(cuLaunchKernel, , ingot_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, \
        unsigned, unsigned, ingot_cu_stream, void **, void **) \
    ROW(cuEventCreate, , ingot_cu_event *, unsigned) \
    ROW(cuEventDestroy, _v2, ingot_cu_event) \
    ROW(cuEventRecord, , ingot_cu_event, ingot_cu_stream) \
    ROW(cuEventElapsedTime, , float *, ingot_cu_event, ingot_cu_event) \
    ROW(cuGraphCreate, , ingot_cu_graph *, unsigned) \
    ROW(cuGraphAddKernelNode, _v2, ingot_cu_node *, ingot_cu_graph, const ingot_cu_node *, size_t, \
        const ingot_cu_launch *) \
    ROW(cuGraphInstantiateWithFlags, , ingot_cu_runnable_graph *, ingot_cu_graph, \
        unsigned long long) \
    ROW(cuGraphLaunch, , ingot_cu_runnable_graph, ingot_cu_stream) \
    ROW(cuGraphExecDestroy, , ingot_cu_runnable_graph) \
    ROW(cuGraphDestroy, , ingot_cu_graph)

#define INGOT_NVRTC_FUNCTIONS(ROW) \
    ROW(nvrtcVersion, , int *, int *) \
    ROW(nvrtcCreateProgram, , ingot_nvrtc_program *, const char *, const char *, int, \
        const char *const *, const char *const *) \
    ROW(nvrtcDestroyProgram, , ingot_nvrtc_program *) \
    ROW(nvrtcCompileProgram, , ingot_nvrtc_program, int, const char *const *) \
    ROW(nvrtcGetProgramLogSize, , ingot_nvrtc_program, size_t *) \
    ROW(nvrtcGetProgramLog, , ingot_nvrtc_program, char *) \
    ROW(nvrtcGetCUBINSize, , ingot_nvrtc_program, size_t *) \
    ROW(nvrtcGetCUBIN, , ingot_nvrtc_program, char *)
/* clang-format on */

#define INGOT_CUDA_CONSTANT(name, value) INGOT_##name = (value),
enum {
    INGOT_CUDA_CONSTANTS(INGOT_CUDA_CONSTANT)
};

#define INGOT_CUDA_POINTER(name, suffix, ...) ingot_cu_result (*name)(__VA_ARGS__); /* NOLINT */

typedef struct ingot_cuda_api {
    INGOT_CUDA_FUNCTIONS(INGOT_CUDA_POINTER)
} ingot_cuda_api;

typedef struct ingot_nvrtc_api {
    INGOT_NVRTC_FUNCTIONS(INGOT_CUDA_POINTER)
} ingot_nvrtc_api;

/* A statement for each row, in a function that has `api` and `library`. */
#define INGOT_CUDA_LOAD(name, suffix, ...)                                                         \
    if (!(api->name = (__typeof__(api->name))ingot_library_function(library, #name #suffix))) {    \
        return ingot_fail(INGOT_UNSUPPORTED, "CUDA's library lacks %s", #name #suffix);            \
    }

#endif
