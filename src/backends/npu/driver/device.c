#include "backends/npu/driver/device.h"

#include "base/channel.h"
#include "base/file.h"
#include "base/process.h"

#include <stdio.h>
#include <stdlib.h>

const char *const ingot_npu_band_names[] = {"idle", "normal", "focus", "realtime", NULL};

static const char *setting(const char *name) {
    const char *text = getenv(name);
    return text && text[0] ? text : NULL;
}

ingot_status ingot_npu_default_socket(ingot_buffer *path) {
    if (getenv("INGOT_NPU_SOCKET")) {
        return ingot_buffer_format(path, "%s", getenv("INGOT_NPU_SOCKET"));
    }
    return setting("XDG_RUNTIME_DIR")
               ? ingot_buffer_format(path, "%s/ingot-npu/socket", setting("XDG_RUNTIME_DIR"))
               : ingot_buffer_format(path, "/tmp/ingot-npu-%u/socket", ingot_user_id());
}

ingot_status ingot_npu_fail_silent(int channel) {
    if (ingot_channel_is_closed(channel)) {
        return ingot_npu_fail_gone();
    }
    ingot_channel_hang_up(channel);
    return ingot_fail(INGOT_DEVICE_FAILED,
                      "the NPU device has not answered for %d s; is it stopped?",
                      INGOT_NPU_ANSWER_SECONDS);
}

ingot_status ingot_npu_call(int channel, ingot_npu_request request, int file, uint32_t *value,
                            int *files, size_t file_count) {
    ingot_npu_reply reply;
    request.protocol = INGOT_NPU_PROTOCOL;
    ingot_channel_limit_waits(channel, INGOT_NPU_ANSWER_SECONDS);
    ingot_channel_send(channel, &request, sizeof request, &file, file >= 0);
    if (!ingot_channel_receive(channel, &reply, sizeof reply, files, file_count)) {
        return ingot_npu_fail_silent(channel);
    }
    if (value) {
        *value = reply.value;
    }
    return reply.status == INGOT_OK
               ? INGOT_OK
               : ingot_fail((ingot_status)reply.status, "%.*s", (int)sizeof reply.text, reply.text);
}

ingot_status ingot_npu_connect(const ingot_npu_device *device, int *channel) {
    if (device->control < 0) {
        INGOT_TRY(ingot_channel_connect(device->socket.data, channel));
        return *channel >= 0 ? INGOT_OK : ingot_npu_fail_gone();
    }
    int ends[2];
    INGOT_TRY(ingot_channel_pair(ends));
    ingot_channel_send(device->control, "", 1, &ends[1], 1); /* the first call shows a failure */
    ingot_close(&ends[1]);
    *channel = ends[0];
    return INGOT_OK;
}

/* Closes the channel. */
static ingot_status ask_status(int channel, ingot_npu_status *answer) {
    ingot_status status =
        ingot_npu_call(channel, (ingot_npu_request){.type = INGOT_NPU_STATUS}, -1, NULL, NULL, 0);
    if (status == INGOT_OK && !ingot_channel_receive(channel, answer, sizeof *answer, NULL, 0)) {
        status = ingot_npu_fail_silent(channel);
    }
    ingot_close(&channel);
    return status;
}

ingot_status ingot_npu_refresh_status(ingot_npu_device *device) {
    int channel;
    INGOT_TRY(ingot_npu_connect(device, &channel));
    return ask_status(channel, &device->status);
}

static ingot_status start_private(const ingot_npu_shape *shape, ingot_npu_device *device) {
    char count[32];
    int ends[2];
    snprintf(count, sizeof count, "%zu", shape->cores);
    const char *program = setting("INGOT_NPUD") ? setting("INGOT_NPUD") : "ingot-npud";
    const char *const arguments[] = {
        program,      "--private", "--cores", count, shape->array ? "--array" : NULL,
        shape->array, NULL};
    INGOT_TRY(ingot_channel_pair(ends));
    device->control = ends[0];
    ingot_status status = ingot_process_start(arguments, ends[1], &device->process);
    ingot_close(&ends[1]);
    INGOT_TRY(status);
    INGOT_TRY_WITHIN(ingot_npu_refresh_status(device), "%s", program);
    return INGOT_OK;
}

ingot_status ingot_npu_open_device(const char *socket, const ingot_npu_shape *shape,
                                   ingot_npu_device *device) {
    *device = (ingot_npu_device){.control = -1};
    INGOT_TRY(socket ? ingot_buffer_format(&device->socket, "%s", socket)
                     : ingot_npu_default_socket(&device->socket));
    const char *path = ingot_buffer_view(&device->socket).data;
    device->is_named = path[0] && (socket || setting("INGOT_NPU_SOCKET"));
    int channel = -1;
    INGOT_TRY(path[0] ? ingot_channel_connect(path, &channel) : INGOT_OK);
    if (channel >= 0) {
        INGOT_TRY_WITHIN(ask_status(channel, &device->status), "%s", path);
        return INGOT_OK;
    }
    if (!shape) {
        return ingot_fail(INGOT_IO_ERROR, "no NPU device listens at '%s'; ingot-npud starts one",
                          path);
    }
    INGOT_TRY_WITHIN(start_private(shape, device), "a private NPU device");
    return INGOT_OK;
}

void ingot_npu_close_device(ingot_npu_device *device) {
    ingot_channel_close(&device->control);
    if (device->process > 0) {
        ingot_process_await(device->process);
    }
    ingot_buffer_free(&device->socket);
}
