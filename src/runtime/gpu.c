/* The functions of ingot/gpu.h that take a context. */
#include "backends/gpu/context.h"
#include "base/config.h"
#include "runtime/runtime.h"

#include <string.h>

static ingot_status check_backend(const ingot_context *context) {
    return ingot_gpu_get_info(context->backend)
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_ARGUMENT, "expected a GPU's context, found one of '%s'",
                            context->backend->class->info.name);
}

ingot_status ingot_gpu_set_hint(ingot_context *context, ingot_performance_hint hint) {
    INGOT_TRY(check_backend(context));
    if ((unsigned)hint > INGOT_HINT_LOW) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%d is no performance hint", (int)hint);
    }
    ingot_gpu_context *self = context->own;
    pthread_mutex_lock(&self->lock);
    ingot_status status = self->driver->set_hint(self->queue, hint);
    if (status == INGOT_OK) {
        self->report.hint = hint;
        self->has_own_hint = true;
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

ingot_status ingot_gpu_get_report(ingot_context *context, ingot_gpu_report *report) {
    ingot_gpu_report found;
    INGOT_TRY(check_backend(context));
    INGOT_TRY(ingot_struct_read(report, &found, sizeof found, "ingot_gpu_report"));
    ingot_gpu_context *self = context->own;
    pthread_mutex_lock(&self->lock);
    found = self->report;
    found.free_bytes = self->driver->free_bytes ? self->driver->free_bytes(self->queue) : 0;
    pthread_mutex_unlock(&self->lock);
    found.struct_size = report->struct_size;
    memcpy(report, &found, ingot_min(found.struct_size, sizeof found));
    return INGOT_OK;
}
