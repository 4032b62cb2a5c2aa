/* Finding a running device, or starting a private one. */
#ifndef INGOT_BACKENDS_NPU_DRIVER_DEVICE_H
#define INGOT_BACKENDS_NPU_DRIVER_DEVICE_H

#include "backends/npu/protocol/messages.h"
#include "base/string.h"

enum {
    INGOT_NPU_ANSWER_SECONDS = 10 /* for a request, or for an abort */
};

typedef struct ingot_npu_device {
    ingot_buffer socket;
    bool is_named; /* the user chose the socket */
    int control;   /* of a private device, which ends when this closes; otherwise -1 */
    int process;   /* of a private device */
    ingot_npu_status status;
} ingot_npu_device;

/* INGOT_NPU_SOCKET, or else in $XDG_RUNTIME_DIR, or else in a folder of the user's under /tmp. */
ingot_status ingot_npu_default_socket(ingot_buffer *path);

typedef struct ingot_npu_shape {
    size_t cores;
    const char *array; /* NULL for the default */
} ingot_npu_shape;

/* A NULL `socket` is the default. If nothing listens there, it starts a private device of that
 * shape, or fails if that is NULL. The caller closes it after a failure too. */
ingot_status ingot_npu_open_device(const char *socket, const ingot_npu_shape *shape,
                                   ingot_npu_device *device);
void ingot_npu_close_device(ingot_npu_device *device);

ingot_status ingot_npu_refresh_status(ingot_npu_device *device);

ingot_status ingot_npu_connect(const ingot_npu_device *device, int *channel);

/* Sends a request, with `file` unless that is -1, and gives the reply's value or its failure. */
ingot_status ingot_npu_call(int channel, ingot_npu_request request, int file, uint32_t *value,
                            int *files, size_t file_count);

/* Hangs up, since a late answer would be taken for the next one. */
ingot_status ingot_npu_fail_silent(int channel);

#define ingot_npu_fail_gone() ingot_fail(INGOT_DEVICE_FAILED, "the NPU device has gone away")

#endif
