/* The driver's functions, with the rules that a real one enforces. Work runs as it is submitted. */
#include "emulator.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    INVALID_VALUE = 1,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719
};

enum {
    DEFAULT_SHARED_BYTES = 48 << 10,
    MOST_PARAMETER_BYTES = 4096,
    MOST_CONTEXT_DEPTH = 8
};

struct CUctx_st {
    int capability;
    int shared_kilobytes;
};

/* Tests know these by their indices. */
static struct CUctx_st devices[] = {{120, 99}, {80, 163}, {75, 64}, {90, 227}, {89, 99}, {70, 96}};

struct CUgraphNode_st {
    kernel_launch launch;
    ingot_cu_node next;
    uint64_t parameters[];
};

struct CUgraph_st {
    ingot_cu_node first;
    ingot_cu_node last;
    size_t users;
};

struct CUstream_st {
    ingot_cu_context context;
};

struct CUevent_st {
    struct timespec time;
};

struct CUfunc_st {
    const emulated_kernel *kernel; /* NULL in a module for a real GPU */
    unsigned shared_limit;
};

struct CUmod_st {
    void *library;
    unsigned *word; /* the copy of its global on the device */
    struct CUfunc_st function;
};

static _Thread_local ingot_cu_context contexts[MOST_CONTEXT_DEPTH];
static _Thread_local size_t depth;

#define REQUIRE(condition, error)                                                                  \
    if (!(condition)) {                                                                            \
        return error;                                                                              \
    }

#define REQUIRE_CONTEXT_OF(stream)                                                                 \
    REQUIRE(depth > 0 && contexts[depth - 1] == (stream)->context, INVALID_CONTEXT)

static void *pointer_to(ingot_cu_address address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

void emulator_log(const char *line) {
    const char *path = getenv("EMULATOR_LOG");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s\n", line);
        fclose(file);
    }
}

/* ---- Devices and contexts ---- */

ingot_cu_result cuInit(unsigned flags) {
    return flags == 0 ? 0 : INVALID_VALUE;
}

ingot_cu_result cuGetErrorString(ingot_cu_result result, const char **text) {
    *text = result == INGOT_CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "refused by the emulator";
    return 0;
}

ingot_cu_result cuDriverGetVersion(int *version) {
    *version = 13000;
    return 0;
}

ingot_cu_result cuDeviceGetCount(int *count) {
    *count = sizeof devices / sizeof *devices;
    return 0;
}

ingot_cu_result cuDeviceGet(int *device, int index) {
    *device = index;
    return 0;
}

ingot_cu_result cuDeviceGetName(char *name, int room, int device) {
    snprintf(name, (size_t)room, "Emulated sm_%d", devices[device].capability);
    return 0;
}

/* So few multiprocessors let small tests reach what a large model does on a large GPU. */
ingot_cu_result cuDeviceGetAttribute(int *value, unsigned what, int device) {
    const int values[] = {
        [INGOT_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [INGOT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [INGOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = devices[device].capability / 10,
        [INGOT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = devices[device].capability % 10,
        [INGOT_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] =
            devices[device].shared_kilobytes << 10,
    };
    REQUIRE(what < sizeof values / sizeof *values, INVALID_VALUE)
    *value = values[what];
    return 0;
}

ingot_cu_result cuDeviceTotalMem_v2(size_t *bytes, int device) {
    (void)device;
    *bytes = device_capacity();
    return 0;
}

ingot_cu_result cuDevicePrimaryCtxRetain(ingot_cu_context *context, int device) {
    *context = &devices[device];
    return 0;
}

ingot_cu_result cuDevicePrimaryCtxRelease_v2(int device) {
    (void)device;
    return 0;
}

ingot_cu_result cuCtxPushCurrent_v2(ingot_cu_context context) {
    REQUIRE(context && depth < MOST_CONTEXT_DEPTH, INVALID_CONTEXT)
    contexts[depth++] = context;
    return 0;
}

ingot_cu_result cuCtxPopCurrent_v2(ingot_cu_context *context) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    *context = contexts[--depth];
    return 0;
}

/* ---- Streams and events ---- */

ingot_cu_result cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    *least = 0;
    *greatest = -5;
    return 0;
}

ingot_cu_result cuStreamCreateWithPriority(ingot_cu_stream *stream, unsigned flags, int priority) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    REQUIRE(flags <= INGOT_CU_STREAM_NON_BLOCKING && priority <= 0, INVALID_VALUE)
    REQUIRE(*stream = malloc(sizeof **stream), INGOT_CUDA_ERROR_OUT_OF_MEMORY)
    (*stream)->context = contexts[depth - 1];
    return 0;
}

ingot_cu_result cuStreamDestroy_v2(ingot_cu_stream stream) {
    free(stream);
    return 0;
}

ingot_cu_result cuStreamSynchronize(ingot_cu_stream stream) {
    REQUIRE_CONTEXT_OF(stream)
    return 0;
}

ingot_cu_result cuEventCreate(ingot_cu_event *event, unsigned flags) {
    REQUIRE(depth > 0 && flags == 0, INVALID_CONTEXT)
    *event = calloc(1, sizeof **event);
    return *event ? 0 : INGOT_CUDA_ERROR_OUT_OF_MEMORY;
}

ingot_cu_result cuEventDestroy_v2(ingot_cu_event event) {
    free(event);
    return 0;
}

ingot_cu_result cuEventRecord(ingot_cu_event event, ingot_cu_stream stream) {
    REQUIRE_CONTEXT_OF(stream)
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    return 0;
}

ingot_cu_result cuEventElapsedTime(float *milliseconds, ingot_cu_event start, ingot_cu_event end) {
    *milliseconds = (float)(end->time.tv_sec - start->time.tv_sec) * 1e3F +
                    (float)(end->time.tv_nsec - start->time.tv_nsec) / 1e6F;
    return 0;
}

/* ---- Memory ---- */

ingot_cu_result cuMemGetInfo_v2(size_t *unused, size_t *total) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    *unused = device_free_bytes();
    *total = device_capacity();
    return 0;
}

ingot_cu_result cuMemAlloc_v2(ingot_cu_address *address, size_t bytes) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    REQUIRE(bytes > 0, INVALID_VALUE)
    *address = (uintptr_t)device_allocate(bytes);
    return *address ? 0 : INGOT_CUDA_ERROR_OUT_OF_MEMORY;
}

ingot_cu_result cuMemFree_v2(ingot_cu_address address) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    return device_free(pointer_to(address)) ? 0 : INVALID_VALUE;
}

ingot_cu_result cuMemcpyHtoDAsync_v2(ingot_cu_address target, const void *source, size_t bytes,
                                     ingot_cu_stream stream) {
    REQUIRE_CONTEXT_OF(stream)
    REQUIRE(device_holds(pointer_to(target), bytes), INVALID_VALUE)
    memcpy(pointer_to(target), source, bytes);
    return 0;
}

ingot_cu_result cuMemcpyDtoHAsync_v2(void *target, ingot_cu_address source, size_t bytes,
                                     ingot_cu_stream stream) {
    REQUIRE_CONTEXT_OF(stream)
    REQUIRE(device_holds(pointer_to(source), bytes), INVALID_VALUE)
    memcpy(target, pointer_to(source), bytes);
    return 0;
}

/* ---- Modules, each of one kernel and one global ---- */

ingot_cu_result cuModuleLoadData(ingot_cu_module *module, const void *image) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    const size_t length = strlen(EMULATOR_IMAGE_MAGIC);
    void *library = NULL;
    if (strncmp(image, EMULATOR_IMAGE_MAGIC, length) == 0) {
        Dl_info own; /* the kernel takes its symbols from this library */
        dladdr(devices, &own);
        dlclose(dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL));
        library = dlopen((const char *)image + length, RTLD_NOW);
    }
    REQUIRE(library || getenv("EMULATOR_SKIPS_KERNELS"), NO_BINARY_FOR_GPU)
    REQUIRE(*module = malloc(sizeof **module), INGOT_CUDA_ERROR_OUT_OF_MEMORY)
    **module = (struct CUmod_st){library, .function.shared_limit = DEFAULT_SHARED_BYTES};
    return 0;
}

ingot_cu_result cuModuleUnload(ingot_cu_module module) {
    if (module->library) {
        dlclose(module->library);
    }
    device_free(module->word);
    free(module);
    return 0;
}

ingot_cu_result cuModuleGetFunction(ingot_cu_function *function, ingot_cu_module module,
                                    const char *name) {
    char symbol[128];
    snprintf(symbol, sizeof symbol, "emulated_%s", name);
    REQUIRE(!module->library || (module->function.kernel = dlsym(module->library, symbol)),
            NOT_FOUND)
    *function = &module->function;
    return 0;
}

ingot_cu_result cuModuleGetGlobal_v2(ingot_cu_address *address, size_t *bytes,
                                     ingot_cu_module module, const char *name) {
    const unsigned *word = module->library ? dlsym(module->library, name) : &(unsigned){0};
    REQUIRE(word, NOT_FOUND)
    REQUIRE(module->word = device_allocate(sizeof *word), INGOT_CUDA_ERROR_OUT_OF_MEMORY)
    *module->word = *word;
    *address = (uintptr_t)module->word;
    *bytes = sizeof *word;
    return 0;
}

ingot_cu_result cuFuncGetAttribute(int *value, unsigned what, ingot_cu_function function) {
    REQUIRE(what == INGOT_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, INVALID_VALUE)
    *value = function->kernel ? (int)function->kernel->most_threads : 1024;
    return 0;
}

ingot_cu_result cuFuncSetAttribute(ingot_cu_function function, unsigned what, int value) {
    REQUIRE(depth > 0, INVALID_CONTEXT)
    REQUIRE(what == INGOT_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE)
    REQUIRE(value <= contexts[depth - 1]->shared_kilobytes << 10, INVALID_VALUE)
    function->shared_limit = (unsigned)value;
    return 0;
}

/* ---- Launches and graphs ---- */

static ingot_cu_result run(const kernel_launch *launch) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool has_run = !launch->kernel || run_launch(launch);
    pthread_mutex_unlock(&lock);
    return has_run ? 0 : LAUNCH_FAILED;
}

/* `checked` has no kernel if kernels are skipped. */
static ingot_cu_result check_launch(const ingot_cu_launch *given, kernel_launch *checked) {
    const unsigned *grid = given->grid;
    const unsigned threads = given->block[0];
    REQUIRE(depth > 0, INVALID_CONTEXT)
    REQUIRE(grid[0] > 0 && grid[1] > 0 && grid[2] > 0, INVALID_VALUE)
    REQUIRE(grid[0] <= INT32_MAX && grid[1] <= UINT16_MAX && grid[2] <= UINT16_MAX, INVALID_VALUE)
    REQUIRE(threads % WARP_LANES == 0 && given->block[1] == 1 && given->block[2] == 1,
            INVALID_VALUE)
    REQUIRE(!given->unused[0] && !given->unused[1] && !given->unused[2], INVALID_VALUE)
    REQUIRE(given->shared_bytes <= given->function->shared_limit, INVALID_VALUE)
    *checked = (kernel_launch){0};
    if (getenv("EMULATOR_SKIPS_KERNELS")) {
        return 0;
    }
    const emulated_kernel *kernel = given->function->kernel;
    REQUIRE(threads <= kernel->most_threads && kernel->parameter_bytes <= MOST_PARAMETER_BYTES,
            INVALID_VALUE)
    *checked = (kernel_launch){
        .kernel = kernel,
        .grid = {grid[0], grid[1], grid[2]},
        .threads = threads,
        .shared_bytes = given->shared_bytes,
        .capability = (unsigned)contexts[depth - 1]->capability,
        .parameters = given->parameters[0],
    };
    return 0;
}

ingot_cu_result cuLaunchKernel(ingot_cu_function function, unsigned x, unsigned y, unsigned z,
                               unsigned threads, unsigned threads_y, unsigned threads_z,
                               unsigned shared_bytes, ingot_cu_stream stream, void **parameters,
                               void **extra) {
    REQUIRE_CONTEXT_OF(stream)
    const ingot_cu_launch given = {function,     {x, y, z},  {threads, threads_y, threads_z},
                                   shared_bytes, parameters, {extra}};
    kernel_launch launch;
    ingot_cu_result result = check_launch(&given, &launch);
    return result ? result : run(&launch);
}

ingot_cu_result cuGraphCreate(ingot_cu_graph *graph, unsigned flags) {
    REQUIRE(flags == 0, INVALID_VALUE)
    REQUIRE(*graph = calloc(1, sizeof **graph), INGOT_CUDA_ERROR_OUT_OF_MEMORY)
    (*graph)->users = 1;
    return 0;
}

/* A GPU would run a node at any time that its dependencies allow, so only a chain is taken. */
ingot_cu_result cuGraphAddKernelNode_v2(ingot_cu_node *node, ingot_cu_graph graph,
                                        const ingot_cu_node *dependencies, size_t count,
                                        const ingot_cu_launch *given) {
    REQUIRE(count == (graph->last ? 1 : 0), INVALID_VALUE)
    REQUIRE(count == 0 || dependencies[0] == graph->last, INVALID_VALUE)
    kernel_launch launch;
    ingot_cu_result result = check_launch(given, &launch);
    REQUIRE(result == 0, result)
    const size_t bytes = launch.kernel ? launch.kernel->parameter_bytes : 0;
    REQUIRE(*node = calloc(1, sizeof **node + bytes), INGOT_CUDA_ERROR_OUT_OF_MEMORY)
    launch.parameters = memcpy((*node)->parameters, given->parameters[0], bytes);
    (*node)->launch = launch;
    *(graph->last ? &graph->last->next : &graph->first) = *node;
    graph->last = *node;
    return 0;
}

ingot_cu_result cuGraphInstantiateWithFlags(ingot_cu_runnable_graph *runnable, ingot_cu_graph graph,
                                            unsigned long long flags) {
    REQUIRE(depth > 0 && flags == 0, INVALID_CONTEXT)
    REQUIRE(!getenv("EMULATOR_REFUSES_GRAPHS"), INGOT_CUDA_ERROR_OUT_OF_MEMORY)
    graph->users++;
    *runnable = (ingot_cu_runnable_graph)graph;
    return 0;
}

ingot_cu_result cuGraphLaunch(ingot_cu_runnable_graph runnable, ingot_cu_stream stream) {
    REQUIRE_CONTEXT_OF(stream)
    const struct CUgraph_st *graph = (ingot_cu_graph)runnable;
    emulator_log("graph");
    for (ingot_cu_node node = graph->first; node; node = node->next) {
        REQUIRE(run(&node->launch) == 0, LAUNCH_FAILED)
    }
    return 0;
}

ingot_cu_result cuGraphDestroy(ingot_cu_graph graph) {
    if (--graph->users == 0) {
        while (graph->first) {
            ingot_cu_node node = graph->first;
            graph->first = node->next;
            free(node);
        }
        free(graph);
    }
    return 0;
}

ingot_cu_result cuGraphExecDestroy(ingot_cu_runnable_graph runnable) {
    return cuGraphDestroy((ingot_cu_graph)runnable);
}
