/* All that the GPU backend asks of a driver. Work on a queue runs in order, and one thread at a
 * time uses a queue. The handles are the driver's own. */
#ifndef INGOT_BACKENDS_GPU_DRIVER_H
#define INGOT_BACKENDS_GPU_DRIVER_H

#include "base/string.h"
#include "ingot/gpu.h"

typedef struct ingot_gpu_memory ingot_gpu_memory;
typedef struct ingot_gpu_queue ingot_gpu_queue;
typedef struct ingot_gpu_code ingot_gpu_code;           /* one kernel, ready to launch */
typedef struct ingot_gpu_recording ingot_gpu_recording; /* launches, with their arguments */

typedef enum ingot_gpu_dialect {
    INGOT_OPENCL_C,
    INGOT_CUDA_CPP,
} ingot_gpu_dialect;

/* The first member of the driver's own struct. */
typedef struct ingot_gpu_device {
    ingot_gpu_info info;
    const char *build_options;
    size_t most_items; /* in a group */
    size_t local_bytes;
    size_t multiprocessors; /* known only where there are tensor cores */
} ingot_gpu_device;

enum {
    INGOT_GPU_MAX_BUFFERS = 20,
    INGOT_GPU_MAX_WORDS = 128,
    INGOT_GPU_MAX_JOINED = 3
};

/* One more of the ingot_tensor_cores flags, for the kernels of kernels/cuda/ring.cu. No GPU has run
 * those yet, so only a graph that asks for A16 gets it. */
enum {
    INGOT_CORES_FED = 1 << 16
};

/* source.h says how a kernel takes these. */
typedef struct ingot_gpu_launch {
    ingot_gpu_memory *buffers[INGOT_GPU_MAX_BUFFERS]; /* may be NULL */
    uint32_t words[INGOT_GPU_MAX_WORDS];
    size_t tensor_words[INGOT_GPU_MAX_BUFFERS]; /* where each one's offset and type start */
    size_t buffer_count;
    size_t word_count;
    size_t groups[2];
    size_t items;
    size_t feeders; /* more items, in CUDA; see kernels/cuda/ring.cu */

    /* In CUDA, independent work for the same kernel, which joins this launch. */
    const struct ingot_gpu_launch *beside;
    bool joins; /* whether the kernel takes any */
} ingot_gpu_launch;

typedef struct ingot_gpu_driver {
    ingot_gpu_dialect dialect;
    ingot_status (*open_device)(size_t index, ingot_gpu_device **device);
    void (*close_device)(ingot_gpu_device *device);

    ingot_status (*open_queue)(ingot_gpu_device *device, ingot_performance_hint hint,
                               ingot_priority priority, ingot_gpu_queue **queue);
    void (*close_queue)(ingot_gpu_queue *queue);
    ingot_status (*set_hint)(ingot_gpu_queue *queue, ingot_performance_hint hint);
    ingot_status (*finish)(ingot_gpu_queue *queue);

    /* Releasing accepts NULL, and memory that queued work still uses. Both copies wait. */
    ingot_status (*allocate)(ingot_gpu_queue *queue, size_t bytes, ingot_gpu_memory **memory);
    void (*release)(ingot_gpu_queue *queue, ingot_gpu_memory *memory);
    ingot_status (*write)(ingot_gpu_queue *queue, ingot_gpu_memory *memory, size_t offset,
                          const void *data, size_t bytes);
    ingot_status (*read)(ingot_gpu_queue *queue, ingot_gpu_memory *memory, size_t offset,
                         void *data, size_t bytes);

    /* `program` is source text, or what `save` appended. */
    ingot_status (*build)(ingot_gpu_queue *queue, const char *name, ingot_string program,
                          bool is_binary, ingot_gpu_code **code);
    ingot_status (*save)(ingot_gpu_queue *queue, ingot_gpu_code *code, ingot_buffer *binary);
    size_t (*most_items)(ingot_gpu_queue *queue, ingot_gpu_code *code); /* in one of its groups */
    void (*free_code)(ingot_gpu_queue *queue, ingot_gpu_code *code);

    /* With `device_ns`, it waits and adds the time that the device took. */
    ingot_status (*launch)(ingot_gpu_queue *queue, ingot_gpu_code *code,
                           const ingot_gpu_launch *launch, uint64_t *device_ns);

    /* Optional. Zero if it is not known. */
    size_t (*free_bytes)(ingot_gpu_queue *queue);

    /* Optional. A binary that the build made for the dispatch with this key; it may be empty. */
    ingot_string (*precompiled)(uint64_t key);

    /* Optional, together. Between the first two there may be only launches, which do not run yet.
     * Ending follows a failed launch too. */
    ingot_status (*begin_recording)(ingot_gpu_queue *queue);
    ingot_status (*end_recording)(ingot_gpu_queue *queue, ingot_gpu_recording **recording);
    ingot_status (*replay)(ingot_gpu_queue *queue, ingot_gpu_recording *recording);
    void (*free_recording)(ingot_gpu_queue *queue, ingot_gpu_recording *recording);
} ingot_gpu_driver;

extern const ingot_gpu_driver ingot_opencl_driver;
extern const ingot_gpu_driver ingot_cuda_driver;

#endif
