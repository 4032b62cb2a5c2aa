/* A stream, with its memory and its launches. A memory's handle is its address. */
#include "backends/gpu/cuda/device.h"
#include "base/memory.h"
#include "base/size.h"

#include <string.h>

enum {
    MOST_GROUPS_Y = 65535,

    /* Of one launch's struct. A tensor's three words become four, perhaps after one of padding. */
    MOST_PARAMETER_WORDS = 2 + INGOT_GPU_MAX_WORDS + 2 * INGOT_GPU_MAX_BUFFERS
};

static ingot_cu_address address_of(const ingot_gpu_memory *memory) {
    return (uintptr_t)memory;
}

static ingot_status finish(ingot_gpu_queue *queue) {
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    return ingot_cuda_leave(self, self->cu->cuStreamSynchronize(self->stream),
                            "waiting for the device");
}

static void close_queue(ingot_gpu_queue *queue) {
    ingot_cuda_queue *self = ingot_cuda_enter(queue);
    if (self->stream) {
        self->cu->cuStreamSynchronize(self->stream);
        self->cu->cuStreamDestroy(self->stream);
    }
    for (size_t i = 0; i < INGOT_COUNT(self->events) && self->events[i]; i++) {
        self->cu->cuEventDestroy(self->events[i]);
    }
    ingot_cuda_leave(self, 0, "");
    self->cu->cuDevicePrimaryCtxRelease(self->device->id);
    ingot_free(self);
}

static ingot_status create_stream(ingot_gpu_queue *queue, ingot_priority priority) {
    ingot_cuda_queue *self = ingot_cuda_enter(queue);
    const ingot_cuda_api *cu = self->cu;
    int least = 0;
    int greatest = 0;
    ingot_cu_result result = cu->cuCtxGetStreamPriorityRange(&least, &greatest);
    int own = priority == INGOT_PRIORITY_HIGH  ? greatest
              : priority == INGOT_PRIORITY_LOW ? least
                                               : (least + greatest) / 2;
    result = result
                 ? result
                 : cu->cuStreamCreateWithPriority(&self->stream, INGOT_CU_STREAM_NON_BLOCKING, own);
    for (size_t i = 0; i < INGOT_COUNT(self->events); i++) {
        result = result ? result : cu->cuEventCreate(&self->events[i], 0);
    }
    return ingot_cuda_leave(self, result, "creating a stream");
}

static ingot_status open_queue(ingot_gpu_device *device, ingot_performance_hint hint,
                               ingot_priority priority, ingot_gpu_queue **opened) {
    (void)hint;
    ingot_cuda_queue *self = ingot_alloc(1, sizeof *self);
    if (!self) {
        return ingot_fail_memory();
    }
    self->device = (const ingot_cuda_device *)device;
    self->cu = &self->device->cu;
    ingot_status status = ingot_cuda_check(
        self->cu, self->cu->cuDevicePrimaryCtxRetain(&self->context, self->device->id),
        "creating a context");
    if (status != INGOT_OK) {
        ingot_free(self);
        return status;
    }
    status = create_stream((ingot_gpu_queue *)self, priority);
    if (status != INGOT_OK) {
        close_queue((ingot_gpu_queue *)self);
        return status;
    }
    *opened = (ingot_gpu_queue *)self;
    return INGOT_OK;
}

static ingot_status set_hint(ingot_gpu_queue *queue, ingot_performance_hint hint) {
    (void)queue;
    (void)hint;
    return INGOT_OK;
}

static ingot_status allocate(ingot_gpu_queue *queue, size_t bytes, ingot_gpu_memory **memory) {
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    ingot_cu_address address = 0;
    INGOT_TRY_WITHIN(
        ingot_cuda_leave(self, self->cu->cuMemAlloc(&address, ingot_max(bytes, 1)), "allocating"),
        "a buffer of %zu bytes", bytes);
    *memory = (ingot_gpu_memory *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    return INGOT_OK;
}

static void release(ingot_gpu_queue *queue, ingot_gpu_memory *memory) {
    if (memory) {
        const ingot_cuda_queue *self = ingot_cuda_enter(queue);
        self->cu->cuStreamSynchronize(self->stream);
        self->cu->cuMemFree(address_of(memory));
        ingot_cuda_leave(self, 0, "");
    }
}

static size_t free_bytes(ingot_gpu_queue *queue) {
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    size_t unused = 0;
    size_t total;
    ingot_cuda_leave(self, self->cu->cuMemGetInfo(&unused, &total), "measuring the memory");
    return unused;
}

static ingot_status end_copy(const ingot_cuda_queue *self, ingot_cu_result result,
                             const char *doing) {
    return ingot_cuda_leave(self, result ? result : self->cu->cuStreamSynchronize(self->stream),
                            doing);
}

static ingot_status write_memory(ingot_gpu_queue *queue, ingot_gpu_memory *memory, size_t offset,
                                 const void *data, size_t bytes) {
    if (bytes == 0) {
        return INGOT_OK;
    }
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    return end_copy(
        self, self->cu->cuMemcpyHtoDAsync(address_of(memory) + offset, data, bytes, self->stream),
        "copying to the device");
}

static ingot_status read_memory(ingot_gpu_queue *queue, ingot_gpu_memory *memory, size_t offset,
                                void *data, size_t bytes) {
    if (bytes == 0) {
        return INGOT_OK;
    }
    const ingot_cuda_queue *self = ingot_cuda_enter(queue);
    return end_copy(
        self, self->cu->cuMemcpyDtoHAsync(data, address_of(memory) + offset, bytes, self->stream),
        "copying from the device");
}

/* Lays them out as C++ does: a tensor is an address and a type. Returns the place of the next. */
static uint32_t *write_parameters(const ingot_gpu_launch *launch, uint32_t *words) {
    size_t count = 0;
    words[count++] = (uint32_t)launch->groups[0];
    words[count++] = (uint32_t)launch->groups[1];
    for (size_t i = 0, tensor = 0; i < launch->word_count;) {
        if (tensor == launch->buffer_count || launch->tensor_words[tensor] != i) {
            words[count++] = launch->words[i++];
            continue;
        }
        const uint64_t offset = launch->words[i] | (uint64_t)launch->words[i + 1] << 32;
        const uint64_t fields[] = {address_of(launch->buffers[tensor++]) + offset,
                                   launch->words[i + 2]};
        count = ingot_round_up(count, 2);
        memcpy(words + count, fields, sizeof fields);
        count += 4;
        i += 3;
    }
    return words + ingot_round_up(count, 2);
}

static ingot_cu_result add_time(const ingot_cuda_queue *self, uint64_t *device_ns) {
    const ingot_cuda_api *cu = self->cu;
    float milliseconds = 0;
    ingot_cu_result result = cu->cuEventRecord(self->events[1], self->stream);
    result = result ? result : cu->cuStreamSynchronize(self->stream);
    result =
        result ? result : cu->cuEventElapsedTime(&milliseconds, self->events[0], self->events[1]);
    *device_ns += (uint64_t)(milliseconds * 1e6);
    return result;
}

static ingot_cu_result submit(const ingot_cuda_queue *self, const ingot_cu_launch *launch,
                              uint64_t *device_ns) {
    const unsigned *grid = launch->grid;
    const unsigned *block = launch->block;
    ingot_cu_result result = device_ns ? self->cu->cuEventRecord(self->events[0], self->stream) : 0;
    result = result ? result
                    : self->cu->cuLaunchKernel(launch->function, grid[0], grid[1], grid[2],
                                               block[0], block[1], block[2], launch->shared_bytes,
                                               self->stream, launch->parameters, NULL);
    return result || !device_ns ? result : add_time(self, device_ns);
}

static ingot_status launch(ingot_gpu_queue *queue, ingot_gpu_code *code,
                           const ingot_gpu_launch *first, uint64_t *device_ns) {
    _Alignas(ingot_cu_address) uint32_t words[INGOT_GPU_MAX_JOINED * MOST_PARAMETER_WORDS] = {0};
    uint32_t *next = words;
    const unsigned items = (unsigned)(first->items + first->feeders);
    const bool joins = first->joins;
    size_t grid[3] = {0};
    for (const ingot_gpu_launch *joined = first; joined; joined = joined->beside, grid[2]++) {
        next = write_parameters(joined, next);
        grid[0] = ingot_max(grid[0], joined->groups[0]);
        grid[1] = ingot_max(grid[1], joined->groups[1]);
    }
    if (!joins) {
        grid[2] = ingot_ceil_div(grid[1], MOST_GROUPS_Y);
        grid[1] = ingot_min(grid[1], MOST_GROUPS_Y);
    }
    if (grid[0] > INT32_MAX || grid[1] > MOST_GROUPS_Y) {
        return ingot_fail(INGOT_LIMIT, "it needs %zu by %zu groups, and CUDA takes %d by %d",
                          grid[0], grid[1], INT32_MAX, MOST_GROUPS_Y);
    }
    const ingot_cuda_code *own = (const ingot_cuda_code *)code;
    const ingot_cu_launch whole = {
        .function = own->function,
        .grid = {(unsigned)grid[0], (unsigned)grid[1], (unsigned)grid[2]},
        .block = {items, 1, 1},
        .shared_bytes = own->shared_bytes,
        .parameters = (void *[]){words},
    };
    ingot_cuda_queue *self = ingot_cuda_enter(queue);
    ingot_cu_result result =
        self->graph ? ingot_cuda_record(self, &whole) : submit(self, &whole, device_ns);
    return ingot_cuda_leave(self, result, "launching a kernel");
}

const ingot_gpu_driver ingot_cuda_driver = {
    .dialect = INGOT_CUDA_CPP,
    .open_device = ingot_cuda_open_device,
    .close_device = ingot_cuda_close_device,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .set_hint = set_hint,
    .finish = finish,
    .allocate = allocate,
    .release = release,
    .write = write_memory,
    .read = read_memory,
    .build = ingot_cuda_build,
    .save = ingot_cuda_save,
    .most_items = ingot_cuda_most_items,
    .free_code = ingot_cuda_free_code,
    .launch = launch,
    .free_bytes = free_bytes,
    .precompiled = ingot_cuda_find_precompiled,
    .begin_recording = ingot_cuda_begin_recording,
    .end_recording = ingot_cuda_end_recording,
    .replay = ingot_cuda_replay,
    .free_recording = ingot_cuda_free_recording,
};
