/* The options of the backends "opencl" and "cuda". docs/gpu.md and docs/cuda.md are the manual.
 *
 * What the device has no kernel for runs on the CPU, so the backend also takes the keys of
 * ingot/cpu.h. A profiler then gets the device's own times. */
#ifndef INGOT_GPU_H
#define INGOT_GPU_H

#include "ingot/cpu.h"

/* The keys of the backend. */
enum {
    /* integer: which device, counting GPUs first. The default is 0. */
    INGOT_GPU_DEVICE = 0x2000,
    /* integer: ingot_gpu_emulation flags, for testing kernels that the device could not run. */
    INGOT_GPU_EMULATE = 0x2001,
};

typedef enum ingot_gpu_emulation {
    INGOT_GPU_EMULATE_HALVES = 1, /* half arithmetic, as floats that are rounded at each step */
    INGOT_GPU_EMULATE_DOTS = 2,   /* integer dot products */
} ingot_gpu_emulation;

/* The keys of a context on this backend. */
enum {
    /* text: a folder that keeps compiled kernels between runs. It is made if it is missing. Its
     * files are code that the driver runs, so only you should be able to write to it. */
    INGOT_GPU_KERNEL_REPOSITORY = 0x1C0,
    /* integer: an ingot_performance_hint. The default is a loaded context binary's, or HIGH. */
    INGOT_GPU_PERFORMANCE_HINT = 0x1C1,
    /* integer: 1 times several tile sizes at the first matmul, unless the best is known. The
     * default is 1 with a repository, which remembers the best, and 0 without. */
    INGOT_GPU_TUNE = 0x1C2,
};

typedef enum ingot_performance_hint {
    INGOT_HINT_HIGH = 0,
    INGOT_HINT_NORMAL = 1,
    INGOT_HINT_LOW = 2,
} ingot_performance_hint;

/* The keys of a graph on this backend. */
enum {
    /* text: the nodes before the first whose name starts with this run on the CPU. If none does,
     * all of them do. */
    INGOT_GPU_GRAPH_FIRST_NODE = 0x2C0,
};

typedef struct ingot_gpu_info {
    const char *name;
    const char *platform;
    const char *driver_version;
    bool is_cpu; /* as PoCL's device is */
    bool has_half_arithmetic;
    bool has_integer_dots;
    uint64_t memory_bytes;
    const char *hint_effects[3]; /* in words, by ingot_performance_hint */
    const char *priority_effect;
    uint32_t tensor_cores; /* ingot_tensor_cores flags, of those that the kernels use */
} ingot_gpu_info;

/* NULL for a backend of another kind. */
INGOT_API const ingot_gpu_info *ingot_gpu_get_info(const ingot_backend *backend);

/* Runs small NVFP4 and FP8 matmuls on the device and on the CPU, and fails if they disagree. */
INGOT_API ingot_status ingot_gpu_check(ingot_backend *backend);

/* From the next execution on. It overrides the hint of any context binary, loaded or to come. */
INGOT_API ingot_status ingot_gpu_set_hint(ingot_context *context, ingot_performance_hint hint);

/* Each graph that is finalized counts each of its kernels once, by where it came from. */
typedef struct ingot_gpu_report {
    size_t struct_size;
    size_t kernels_compiled;
    size_t kernels_reused; /* from the context's memory */
    size_t kernels_loaded; /* from the repository, a context binary or the library itself */
    size_t kernels_tuned;  /* compiled only to be timed; not among the above */
    ingot_performance_hint hint;
    size_t replays;    /* executions that ran as a CUDA graph */
    size_t free_bytes; /* of the device's memory now; zero if the driver does not say */
} ingot_gpu_report;

INGOT_API ingot_status ingot_gpu_get_report(ingot_context *context, ingot_gpu_report *report);

#endif
