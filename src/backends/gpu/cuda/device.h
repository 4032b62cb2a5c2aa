/* An NVIDIA GPU, and the structs that the driver's files share. */
#ifndef INGOT_BACKENDS_GPU_CUDA_DEVICE_H
#define INGOT_BACKENDS_GPU_CUDA_DEVICE_H

#include "backends/gpu/cuda/api.h"
#include "backends/gpu/driver.h"

typedef struct ingot_cuda_device {
    ingot_gpu_device base;
    ingot_cuda_api cu;
    int id;
    char name[256];
    char platform[32];
    char driver_version[32];
    char architecture_option[48];
} ingot_cuda_device;

/* A stream in the device's primary context, which the application may be using too. */
typedef struct ingot_cuda_queue {
    const ingot_cuda_device *device;
    const ingot_cuda_api *cu;
    ingot_cu_context context;
    ingot_cu_stream stream;
    ingot_cu_event events[2]; /* around a launch that is timed */
    ingot_cu_graph graph;     /* while it is being recorded */
    ingot_cu_node last_node;
} ingot_cuda_queue;

typedef struct ingot_cuda_code {
    ingot_cu_module module;
    ingot_cu_function function;
    unsigned shared_bytes;
    int most_items;
    ingot_buffer cubin; /* empty unless it was compiled in this process */
} ingot_cuda_code;

/* ---- device.c ---- */

ingot_status ingot_cuda_open_device(size_t index, ingot_gpu_device **opened);
void ingot_cuda_close_device(ingot_gpu_device *device);

/* `doing` names the call in the error. */
ingot_status ingot_cuda_check(const ingot_cuda_api *cu, ingot_cu_result result, const char *doing);

/* Calls on a queue come between these two, which leave the thread's own context as it was. Leaving
 * checks the `result` of those calls. */
ingot_cuda_queue *ingot_cuda_enter(ingot_gpu_queue *queue);
ingot_status ingot_cuda_leave(const ingot_cuda_queue *self, ingot_cu_result result,
                              const char *doing);

/* ---- graph.c ---- */

/* Between entering and leaving. */
ingot_cu_result ingot_cuda_record(ingot_cuda_queue *self, const ingot_cu_launch *launch);

/* Functions of ingot_gpu_driver. */
ingot_status ingot_cuda_begin_recording(ingot_gpu_queue *queue);
ingot_status ingot_cuda_end_recording(ingot_gpu_queue *queue, ingot_gpu_recording **recording);
ingot_status ingot_cuda_replay(ingot_gpu_queue *queue, ingot_gpu_recording *recording);
void ingot_cuda_free_recording(ingot_gpu_queue *queue, ingot_gpu_recording *recording);

/* ---- compiler.c ---- */

/* `source` ends in a NUL. */
ingot_status ingot_cuda_compile(const ingot_cuda_device *device, const char *source,
                                ingot_buffer *cubin);

/* ---- code.c: functions of ingot_gpu_driver ---- */

ingot_status ingot_cuda_build(ingot_gpu_queue *queue, const char *name, ingot_string program,
                              bool is_binary, ingot_gpu_code **built);
ingot_status ingot_cuda_save(ingot_gpu_queue *queue, ingot_gpu_code *code, ingot_buffer *binary);
size_t ingot_cuda_most_items(ingot_gpu_queue *queue, ingot_gpu_code *code);
void ingot_cuda_free_code(ingot_gpu_queue *queue, ingot_gpu_code *code);
ingot_string ingot_cuda_find_precompiled(uint64_t key);

#endif
