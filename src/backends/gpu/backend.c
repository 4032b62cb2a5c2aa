/* The GPU backend and its contexts. */
#include "backends/gpu/program.h"
#include "base/config.h"

#include <stdio.h>
#include <string.h>

static ingot_status check_device(const ingot_gpu_device *device) {
    if (device->most_items < INGOT_GPU_ITEMS ||
        !ingot_gpu_tiling_at(device, INGOT_GPU_PREFILL, 0)) {
        return ingot_fail(
            INGOT_LIMIT, "%s has groups of %zu items with %zu bytes; the kernels need %d and 32768",
            device->info.name, device->most_items, device->local_bytes, INGOT_GPU_ITEMS);
    }
    return INGOT_OK;
}

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    ingot_gpu_backend *self = (ingot_gpu_backend *)backend;
    int64_t index = 0;
    int64_t emulations = 0;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_GPU_DEVICE), .integer = &index, .max = INT32_MAX},
        {INGOT_KEY(INGOT_GPU_EMULATE), .integer = &emulations,
         .max = INGOT_GPU_EMULATE_HALVES | INGOT_GPU_EMULATE_DOTS},
        {0},
    };
    pthread_mutex_init(&self->lock, NULL);
    self->driver =
        backend->class == &ingot_cuda_backend ? &ingot_cuda_driver : &ingot_opencl_driver;
    INGOT_TRY(ingot_cpu_create_with(backend, configs, rules));
    INGOT_TRY(self->driver->open_device((size_t)index, &self->device));
    self->emulations = (unsigned)emulations;
    const ingot_gpu_info *info = &self->device->info;
    backend->tensor_cores = info->tensor_cores;
    ingot_log(&backend->logger, INGOT_LOG_INFO, "gpu: %s, driver %s%s", info->name,
              info->driver_version, info->is_cpu ? " (this device is a CPU)" : "");
    return check_device(self->device);
}

static void destroy(ingot_backend *backend) {
    ingot_gpu_backend *self = (ingot_gpu_backend *)backend;
    if (self->device) {
        self->driver->close_device(self->device);
    }
    pthread_mutex_destroy(&self->lock);
}

/* Gives the context a shelf for each package with GPU kernels. The caller holds both locks. */
static ingot_status add_shelves(ingot_gpu_context *context) {
    const ingot_op_registry *registry = &context->backend->host.base.packages;
    for (const ingot_gpu_package *package = registry->gpu_packages; package;
         package = package->older) {
        if (!ingot_gpu_find_shelf(context, package->name)) {
            INGOT_TRY(ingot_gpu_add_shelf(context, package->name, package->kernel_hash));
        }
    }
    return INGOT_OK;
}

/* A shelf that is missing for lack of memory is reported when a graph needs it. */
static void take_packages(ingot_backend *backend) {
    ingot_gpu_backend *self = (ingot_gpu_backend *)backend;
    pthread_mutex_lock(&self->lock);
    for (ingot_gpu_context *context = self->contexts; context; context = context->next) {
        pthread_mutex_lock(&context->lock);
        add_shelves(context);
        pthread_mutex_unlock(&context->lock);
    }
    pthread_mutex_unlock(&self->lock);
}

static ingot_status open_context(ingot_backend *backend, const ingot_context_options *options,
                                 void *memory) {
    ingot_gpu_context *self = memory;
    self->backend = (ingot_gpu_backend *)backend;
    self->driver = self->backend->driver;
    ingot_recursive_lock_init(&self->lock);

    const char *folder = options->kernel_repository;
    if (folder && !folder[0]) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the kernel repository's path is empty");
    }
    if (folder && !(self->repository = ingot_arena_format(&self->arena, "%s", folder))) {
        return ingot_fail_memory();
    }
    self->tunes = options->tunes < 0 ? folder != NULL : options->tunes;
    self->has_own_hint = options->hint >= 0;
    self->report.hint =
        self->has_own_hint ? (ingot_performance_hint)options->hint : INGOT_HINT_HIGH;
    INGOT_TRY(self->driver->open_queue(self->backend->device, self->report.hint,
                                       (ingot_priority)options->priority, &self->queue));
    INGOT_TRY(ingot_gpu_add_shelf(self, INGOT_BUILT_IN_PACKAGE, 0));
    pthread_mutex_lock(&self->backend->lock);
    ingot_status status = add_shelves(self);
    self->next = self->backend->contexts;
    self->backend->contexts = self;
    pthread_mutex_unlock(&self->backend->lock);
    return status;
}

/* The context may be closing after a failure, whose message the caller has yet to read. */
static void write_repository(ingot_gpu_context *self) {
    char earlier_error[INGOT_MAX_ERROR_BYTES];
    snprintf(earlier_error, sizeof earlier_error, "%s", ingot_last_error());
    for (ingot_gpu_shelf *shelf = self->shelves; shelf; shelf = shelf->next) {
        ingot_gpu_write_repository(self, shelf);
    }
    ingot_error_set("%s", earlier_error);
}

static void close_context(void *memory) {
    ingot_gpu_context *self = memory;
    pthread_mutex_lock(&self->backend->lock);
    for (ingot_gpu_context **link = &self->backend->contexts; *link; link = &(*link)->next) {
        if (*link == self) {
            *link = self->next;
            break;
        }
    }
    pthread_mutex_unlock(&self->backend->lock);
    write_repository(self);
    for (size_t i = 0; i < self->loan_count; i++) {
        self->driver->release(self->queue, self->loans[i].memory);
    }
    ingot_gpu_free_shelves(self);
    if (self->queue) {
        self->driver->close_queue(self->queue);
    }
    ingot_free(self->loans);
    ingot_arena_free(&self->arena);
    pthread_mutex_destroy(&self->lock);
}

static ingot_status save_state(void *memory, ingot_buffer *state) {
    ingot_gpu_context *self = memory;
    pthread_mutex_lock(&self->lock);
    ingot_status status = ingot_gpu_save_state(self, state);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static ingot_status load_state(void *memory, ingot_string state) {
    ingot_gpu_context *self = memory;
    pthread_mutex_lock(&self->lock);
    ingot_status status = ingot_gpu_load_state(self, state);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static ingot_status lend(void *memory, void *data, size_t bytes, bool keeps_contents) {
    ingot_gpu_context *self = memory;
    pthread_mutex_lock(&self->lock);
    ingot_status status = INGOT_GROW(self->loans, self->loan_capacity, self->loan_count + 1);
    if (status == INGOT_OK) {
        self->loans[self->loan_count++] =
            (ingot_gpu_loan){data, bytes, .sides = keeps_contents ? INGOT_ON_HOST : 0};
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static ingot_status reclaim(void *memory, void *data, bool keeps_contents) {
    ingot_gpu_context *self = memory;
    ingot_status status = INGOT_OK;
    pthread_mutex_lock(&self->lock);
    for (size_t i = self->loan_count; i-- > 0;) {
        ingot_gpu_loan *loan = &self->loans[i];
        if (loan->data != data) {
            continue;
        }
        if (keeps_contents && loan->sides == INGOT_ON_DEVICE) {
            status = self->driver->read(self->queue, loan->memory, 0, data, loan->bytes);
        }
        self->driver->release(self->queue, loan->memory);
        *loan = self->loans[--self->loan_count];
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static ingot_status copy_loan(ingot_gpu_context *self, ingot_gpu_loan *loan,
                              const ingot_state_copy *copy) {
    if (loan->sides != INGOT_ON_DEVICE) {
        loan->sides = copy->writes ? INGOT_ON_HOST : loan->sides;
        return ingot_copy_state_at(loan->data, loan->bytes, copy);
    }
    INGOT_TRY(ingot_check_state_copy(loan->bytes, copy));
    return copy->writes ? self->driver->write(self->queue, loan->memory, copy->offset, copy->host,
                                              copy->bytes)
                        : self->driver->read(self->queue, loan->memory, copy->offset, copy->host,
                                             copy->bytes);
}

static ingot_status copy_state(void *memory, const ingot_state_copy *copy) {
    ingot_gpu_context *self = memory;
    ingot_gpu_loan *loan = NULL;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->loan_count; i++) {
        loan = self->loans[i].data == copy->data ? &self->loans[i] : loan;
    }
    ingot_status status =
        loan ? copy_loan(self, loan, copy) : ingot_copy_state_at(copy->data, SIZE_MAX, copy);
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* clang-format off */
#define GPU_BACKEND(name, description) { \
    .info = {name, description, {0, 1, 0}}, \
    .backend_bytes = sizeof(ingot_gpu_backend), \
    .context_bytes = sizeof(ingot_gpu_context), \
    .program_bytes = sizeof(ingot_gpu_program), \
    .lacks_fusions = INGOT_FUSION_INTEGER, \
    .create = create, \
    .destroy = destroy, \
    .take_packages = take_packages, \
    .open_context = open_context, \
    .close_context = close_context, \
    .save_state = save_state, \
    .load_state = load_state, \
    .lend = lend, \
    .reclaim = reclaim, \
    .copy_state = copy_state, \
    .prepare = ingot_gpu_prepare, \
    .release = ingot_gpu_release, \
    .reserve = ingot_gpu_reserve_program, \
    .execute = ingot_gpu_execute, \
}
/* clang-format on */

const ingot_backend_class ingot_opencl_backend =
    GPU_BACKEND("opencl", "GPUs and other OpenCL devices");
const ingot_backend_class ingot_cuda_backend =
    GPU_BACKEND("cuda", "NVIDIA GPUs; " INGOT_CUDA_STANDING);

const ingot_gpu_info *ingot_gpu_get_info(const ingot_backend *backend) {
    return backend->class->create == create ? &((const ingot_gpu_backend *)backend)->device->info
                                            : NULL;
}
