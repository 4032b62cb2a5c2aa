/* The GPU backend's own structs. */
#ifndef INGOT_BACKENDS_GPU_CONTEXT_H
#define INGOT_BACKENDS_GPU_CONTEXT_H

#include "backends/cpu/device.h"
#include "backends/gpu/steps/steps.h"

typedef struct ingot_gpu_backend {
    ingot_cpu_device host; /* for the nodes that the device does not run */
    const ingot_gpu_driver *driver;
    ingot_gpu_device *device;
    unsigned emulations;

    pthread_mutex_t lock; /* guards the list; taken before a context's */
    struct ingot_gpu_context *contexts;
} ingot_gpu_backend;

/* A kernel has code, or a binary that has not been needed yet, or both. */
typedef struct ingot_gpu_kernel {
    uint64_t key;
    ingot_gpu_code *code;
    ingot_buffer binary;
    size_t last_user; /* the number of the latest graph that counted it */
    struct ingot_gpu_kernel *next;
} ingot_gpu_kernel;

/* The kernels of one op package. */
typedef struct ingot_gpu_shelf {
    const char *package;
    uint64_t kernel_hash;
    ingot_gpu_kernel *kernels;
    ingot_gpu_tiling tuned[INGOT_GPU_FAMILY_COUNT]; /* zeros until they are */
    bool has_news;                                  /* for the repository */
    struct ingot_gpu_shelf *next;
} ingot_gpu_shelf;

/* Which sides hold a buffer's current contents. */
enum {
    INGOT_ON_HOST = 1,
    INGOT_ON_DEVICE = 2
};

/* The caller's memory for a state, while the context keeps that between executions. */
typedef struct ingot_gpu_loan {
    void *data;
    size_t bytes;
    ingot_gpu_memory *memory; /* NULL until a step on the device needs it */
    unsigned sides;
} ingot_gpu_loan;

typedef struct ingot_gpu_context {
    ingot_gpu_backend *backend;
    const ingot_gpu_driver *driver;
    struct ingot_gpu_context *next;

    pthread_mutex_t lock; /* guards the rest; recursive, for subgraphs */
    ingot_gpu_queue *queue;
    bool has_own_hint; /* which a context binary's does not replace */
    bool tunes;
    const char *repository;
    ingot_gpu_shelf *shelves; /* the built-in package's is the first */
    ingot_gpu_report report;
    size_t graphs_prepared;
    ingot_gpu_loan *loans;
    size_t loan_count;
    size_t loan_capacity;
    ingot_arena arena;
} ingot_gpu_context;

#define INGOT_BUILT_IN_PACKAGE "ingot"

static inline const ingot_logger *ingot_gpu_logger(const ingot_gpu_context *context) {
    return &context->backend->host.base.logger;
}

/* ---- registry.c. The caller holds the context's lock. ---- */

/* Also reads the package's file of the repository. */
ingot_status ingot_gpu_add_shelf(ingot_gpu_context *context, const char *package,
                                 uint64_t kernel_hash);
void ingot_gpu_free_shelves(ingot_gpu_context *context);

/* NULL if there is none. A NULL `package` is the built-in one. */
ingot_gpu_shelf *ingot_gpu_find_shelf(const ingot_gpu_context *context, const char *package);

/* Adds an empty kernel if there is none. NULL if memory runs out. */
ingot_gpu_kernel *ingot_gpu_find_kernel(ingot_gpu_shelf *shelf, uint64_t key);

/* For the graph that is being prepared. The context owns the code. */
ingot_status ingot_gpu_get_code(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                                ingot_gpu_code **code);

/* From its source. The caller owns the code. */
ingot_status ingot_gpu_compile(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                               ingot_gpu_code **code);

/* ---- repository.c. Whatever is wrong with the folder is only a warning. ---- */

void ingot_gpu_read_repository(ingot_gpu_context *context, ingot_gpu_shelf *shelf);
void ingot_gpu_write_repository(ingot_gpu_context *context, ingot_gpu_shelf *shelf);

/* The context's part of a context binary: its hint, and the kernels in use. */
ingot_status ingot_gpu_save_state(ingot_gpu_context *context, ingot_buffer *state);
ingot_status ingot_gpu_load_state(ingot_gpu_context *context, ingot_string state);

/* ---- tuning.c ---- */

/* The remembered best, or one that is timed now if the context tunes, or the default. */
const ingot_gpu_tiling *ingot_gpu_choose_tiling(ingot_gpu_context *context,
                                                ingot_gpu_family family);

#endif
