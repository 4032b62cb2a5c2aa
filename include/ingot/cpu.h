/* The options of the backend "cpu". */
#ifndef INGOT_CPU_H
#define INGOT_CPU_H

#include "ingot/graph.h"
#include "ingot/profile.h"

enum {
    /* integer: threads, counting the caller's. The default, zero, takes as many as the affinity
     * mask and the cgroup's CPU quota allow. */
    INGOT_CPU_THREADS = 0x1000,
    /* text: the highest instruction set to use. In rising order, "scalar", then on x86-64 "avx2",
     * "avxvnni", "avx512", "avx512vnni" and "amx", and on AArch64 "neon", "dotprod" and "i8mm". The
     * default is the environment variable INGOT_ISA, or no cap.
     *
     * "amx" asks Linux to let the whole process use tiles, which needs larger signal stacks, and
     * leaves the calling thread's tiles unconfigured. A program with AMX code of its own that
     * configures them only once should cap this at "avx512vnni". */
    INGOT_CPU_ISA = 0x1001,
    /* pointer: an ingot_profiler, copied. Without one, no clock is read and no work is counted. */
    INGOT_CPU_PROFILER = 0x1002,
};

/* One output of a node that has just run. All of it lasts until the callback returns. */
typedef struct ingot_debug_output {
    size_t struct_size;
    const char *node;
    const char *op;
    const char *name;     /* of the tensor; in an ONNX model, the value's */
    bool is_intermediate; /* an imported op became several nodes, and this is not its result */
    ingot_type type;
    ingot_shape shape;
    const void *data;
    size_t bytes;
} ingot_debug_output;

typedef struct ingot_debug_callback {
    size_t struct_size;
    /* Runs on the thread that executes the graph, and must not use the graph. Returning false ends
     * the execution with INGOT_CANCELLED. */
    bool (*on_output)(void *user, const ingot_debug_output *output);
    void *user;
} ingot_debug_callback;

/* The keys of a graph on this backend. The backend "reference" takes them too. */
enum {
    /* pointer: an ingot_debug_callback, copied. It sees every node's outputs but states and what
     * lies inside subgraphs. Nothing is fused, so each op's result exists, in the model's layout.
     */
    INGOT_CPU_GRAPH_DEBUG = 0x280,
};

/* What the backend chose; zero and NULL for a backend of another kind. */
INGOT_API size_t ingot_cpu_threads(const ingot_backend *backend);
INGOT_API const char *ingot_cpu_isa(const ingot_backend *backend);

/* The most that a backend's threads can do in a second with its instruction set. "scalar" gets the
 * figures of SSE2 or NEON, which the compiler may use for plain C. */
typedef struct ingot_cpu_ceilings {
    size_t struct_size;
    double fp32_multiply_adds;
    /* On the vector units. Where x86-64 lacks VNNI, this is the multiplier's rate without the
     * additions that a kernel also needs. */
    double int8_multiply_adds;
    double amx_multiply_adds; /* int8; zero unless the instruction set is "amx" */
    double read_bytes;        /* from memory, not from the caches */
} ingot_cpu_ceilings;

/* Takes about a second and, meanwhile, 1 GiB. Other work on the machine lowers the figures. */
INGOT_API ingot_status ingot_cpu_measure_ceilings(ingot_backend *backend,
                                                  ingot_cpu_ceilings *ceilings);

#endif
