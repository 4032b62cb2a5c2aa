/* The NPU backend and its contexts. */
#include "backends/npu/code/library.h"
#include "backends/npu/program.h"

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    ingot_npu_host *self = (ingot_npu_host *)backend;
    const char *socket = NULL;
    const char *target = NULL;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_NPU_SOCKET), .text = &socket},
        {INGOT_KEY(INGOT_NPU_TARGET), .text = &target},
        {0},
    };
    self->device.control = -1;
    INGOT_TRY(ingot_cpu_create_with(backend, configs, rules));
    if (target && strcmp(target, "vector") != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected the NPU target vector, found '%s'", target);
    }
    size_t cores = ingot_min(ingot_pool_threads(backend->pool), INGOT_NPU_MAX_CORES);
    INGOT_TRY(ingot_npu_open_device(socket, cores, &self->device));
    const ingot_npu_status *status = &self->device.status;
    self->isa = ingot_npu_library_isa(self->cpu.isa);
    self->info = (ingot_npu_info){self->device.control < 0 ? self->device.socket.data : NULL,
                                  status->isa, status->cores, INGOT_NPU_CMX_BYTES};
    if (!self->info.socket && self->device.is_named) {
        ingot_log(&backend->logger, INGOT_LOG_WARNING,
                  "no NPU device listens at %s, so a private one is used",
                  self->device.socket.data);
    }
    ingot_log(&backend->logger, INGOT_LOG_INFO, "npu: a software device of %zu cores, %s%s",
              self->info.cores, self->info.socket ? "at " : "private",
              self->info.socket ? self->info.socket : "");
    return INGOT_OK;
}

static void destroy(ingot_backend *backend) {
    ingot_npu_close_device(&((ingot_npu_host *)backend)->device);
}

static ingot_status open_context(ingot_backend *backend, const ingot_context_options *options,
                                 void *memory) {
    ingot_npu_context *self = memory;
    self->host = (ingot_npu_host *)backend;
    ingot_recursive_lock_init(&self->lock);
    int64_t band = options->band >= 0 ? options->band : INGOT_NPU_NORMAL + options->priority;
    INGOT_TRY(ingot_npu_open(&self->host->device, (ingot_npu_band)band, &self->driver));
    return ingot_npu_open_stream(&self->driver, self->host->cpu.profiler.on_step, &self->stream);
}

static void close_context(void *memory) {
    ingot_npu_context *self = memory;
    for (size_t i = 0; i < self->loan_count; i++) {
        ingot_npu_release(&self->driver, &self->loans[i].memory);
    }
    ingot_free(self->loans);
    ingot_npu_close_stream(&self->stream);
    ingot_npu_close(&self->driver);
    pthread_mutex_destroy(&self->lock);
}

static ingot_status lend(void *memory, void *data, size_t bytes, bool keeps_contents) {
    ingot_npu_context *self = memory;
    ingot_npu_loan loan = {data, .bytes = bytes};
    pthread_mutex_lock(&self->lock);
    ingot_status status = INGOT_GROW(self->loans, self->loan_capacity, self->loan_count + 1);
    status =
        status == INGOT_OK ? ingot_npu_allocate(&self->driver, bytes, true, &loan.memory) : status;
    if (status == INGOT_OK) {
        self->loans[self->loan_count++] = loan;
    }
    if (status == INGOT_OK && keeps_contents && bytes > 0) {
        memcpy(loan.memory.pages.data, data, bytes);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static ingot_status reclaim(void *memory, void *data, bool keeps_contents) {
    ingot_npu_context *self = memory;
    pthread_mutex_lock(&self->lock);
    for (size_t i = self->loan_count; i-- > 0;) {
        ingot_npu_loan *loan = &self->loans[i];
        if (loan->data != data) {
            continue;
        }
        if (keeps_contents && loan->bytes > 0) {
            memcpy(data, loan->memory.pages.data, loan->bytes);
        }
        ingot_npu_release(&self->driver, &loan->memory);
        *loan = self->loans[--self->loan_count];
    }
    pthread_mutex_unlock(&self->lock);
    return INGOT_OK;
}

static ingot_status copy_state(void *memory, const ingot_state_copy *copy) {
    ingot_npu_context *self = memory;
    void *place = copy->data;
    size_t room = SIZE_MAX;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->loan_count; i++) {
        if (self->loans[i].data == copy->data) {
            place = self->loans[i].memory.pages.data;
            room = self->loans[i].bytes;
        }
    }
    ingot_status status = ingot_copy_state_at(place, room, copy);
    pthread_mutex_unlock(&self->lock);
    return status;
}

const ingot_backend_class ingot_npu_backend = {
    .info = {"npu", "a software NPU: tiles in scratchpads, through a job queue", {0, 1, 0}},
    .backend_bytes = sizeof(ingot_npu_host),
    .context_bytes = sizeof(ingot_npu_context),
    .program_bytes = sizeof(ingot_npu_program),
    .create = create,
    .destroy = destroy,
    .open_context = open_context,
    .close_context = close_context,
    .lend = lend,
    .reclaim = reclaim,
    .copy_state = copy_state,
    .wrap_binary = ingot_npu_wrap_binary,
    .prepare = ingot_npu_prepare,
    .release = ingot_npu_release_program,
    .weights = ingot_cpu_program_weights,
    .reserve = ingot_npu_reserve,
    .execute = ingot_npu_run,
};

const ingot_npu_info *ingot_npu_get_info(const ingot_backend *backend) {
    return backend->class == &ingot_npu_backend ? &((const ingot_npu_host *)backend)->info : NULL;
}
