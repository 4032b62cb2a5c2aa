/* The NPU backend and its contexts. */
#include "backends/npu/code/library.h"
#include "backends/npu/program.h"
#include "backends/npu/protocol/control_code.h"

/* Zero takes all. */
static ingot_status choose_columns(ingot_npu_host *self, const char *array, size_t wanted) {
    const size_t columns = self->device.status.columns;
    if (array && ingot_array_columns_of(array) != columns) {
        return ingot_fail(INGOT_UNSUPPORTED, "the device at %s has an array of 4x%zu, not %s",
                          self->device.socket.data, columns, array);
    }
    if (wanted > columns) {
        return ingot_fail(INGOT_LIMIT, "the array has %zu columns, not %zu", columns, wanted);
    }
    self->columns = wanted > 0 ? wanted : columns;
    return INGOT_OK;
}

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    ingot_npu_host *self = (ingot_npu_host *)backend;
    const char *socket = NULL;
    const char *target = NULL;
    const char *array = NULL;
    int64_t columns = 0;
    int64_t power_mode = INGOT_NPU_HIGH_PERFORMANCE;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_NPU_SOCKET), .text = &socket},
        {INGOT_KEY(INGOT_NPU_TARGET), .text = &target},
        {INGOT_KEY(INGOT_NPU_POWER_MODE), .integer = &power_mode, .max = INGOT_NPU_LOW_POWER_SAVER},
        {INGOT_KEY(INGOT_NPU_ARRAY), .text = &array},
        {INGOT_KEY(INGOT_NPU_COLUMNS), .integer = &columns, .max = INGOT_ARRAY_MOST_COLUMNS},
        {0},
    };
    self->device.control = -1;
    INGOT_TRY(ingot_cpu_create_with(backend, configs, rules));
    self->target = target ? ingot_npu_target_of(target) : INGOT_NPU_VECTOR;
    if (self->target == INGOT_NPU_TARGET_COUNT) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "expected the NPU target vector, fixed or tile, found '%s'", target);
    }
    if (array && ingot_array_columns_of(array) == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected the array 4x5 or 4x8, found '%s'", array);
    }
    if ((array || columns > 0) && self->target != INGOT_NPU_TILE) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "only the target tile has an array and columns");
    }
    backend->is_fixed_point = self->target == INGOT_NPU_FIXED;
    backend->writes_cache_apart = self->target == INGOT_NPU_TILE;
    self->power_mode = (ingot_npu_power_mode)power_mode;
    size_t cores = ingot_min(ingot_pool_threads(backend->pool), INGOT_NPU_MAX_CORES);
    INGOT_TRY(ingot_npu_open_device(socket, &(ingot_npu_shape){cores, array}, &self->device));
    INGOT_TRY(self->target == INGOT_NPU_TILE ? choose_columns(self, array, (size_t)columns)
                                             : INGOT_OK);
    const ingot_npu_status *status = &self->device.status;
    self->isa = ingot_npu_library_isa(self->cpu.isa);
    self->info = (ingot_npu_info){self->device.control < 0 ? self->device.socket.data : NULL,
                                  status->isa, status->cores, INGOT_NPU_CMX_BYTES, status->columns};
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
    INGOT_TRY(ingot_npu_open(&self->host->device, (ingot_npu_band)band, self->host->columns,
                             &self->driver));
    self->store.room = self->driver.instructions.pages;
    return ingot_npu_open_stream(&self->driver, self->host->cpu.profiler.on_step, &self->stream);
}

static void close_context(void *memory) {
    ingot_npu_context *self = memory;
    for (size_t i = 0; i < self->loan_count; i++) {
        ingot_npu_release(&self->driver, &self->loans[i].memory);
    }
    ingot_free(self->loans);
    ingot_array_clear(&self->store);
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
