#include "backends/npu/driver/driver.h"

#include "backends/npu/protocol/control_code.h"
#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/shared_memory.h"

enum {
    SLEEP_NS = 5000000 /* how soon a cancellation or a dead device is noticed */
};

static ingot_status check_health(const ingot_npu_driver *self) {
    const ingot_npu_queue *queue = self->queue;
    return queue->has_failed ? ingot_fail(INGOT_DEVICE_FAILED, "the NPU failed this context: %.*s",
                                          (int)sizeof queue->failure, queue->failure)
                             : INGOT_OK;
}

static ingot_status call(const ingot_npu_driver *self, ingot_npu_request request, int file,
                         uint32_t *value) {
    ingot_status status = ingot_npu_call(self->channel, request, file, value, NULL, 0);
    INGOT_TRY(status == INGOT_DEVICE_FAILED ? check_health(self) : INGOT_OK);
    return status;
}

static ingot_status give_instruction_buffer(ingot_npu_driver *self) {
    INGOT_TRY(ingot_npu_allocate(self, INGOT_ARRAY_INSTRUCTION_BYTES, false, &self->instructions));
    const ingot_npu_request request = {.type = INGOT_NPU_SET_INSTRUCTIONS,
                                       .address = self->instructions.address};
    return call(self, request, -1, NULL);
}

ingot_status ingot_npu_open(const ingot_npu_device *device, ingot_npu_band band, size_t columns,
                            ingot_npu_driver *self) {
    *self = (ingot_npu_driver){
        .channel = -1, .doorbell = -1, .cores = device->status.cores, .columns = columns};
    int files[2] = {-1, -1};
    ingot_npu_set_power(self, INGOT_NPU_HIGH_PERFORMANCE);
    INGOT_TRY(ingot_npu_connect(device, &self->channel));
    const ingot_npu_request request = {.type = INGOT_NPU_OPEN, .bytes = columns, .value = band};
    ingot_status status = ingot_npu_call(self->channel, request, -1, NULL, files, 2);
    self->doorbell = files[1];
    if (status == INGOT_OK) {
        status = ingot_shared_map(files[0], sizeof *self->queue, true, &self->queue_pages);
    }
    ingot_close(&files[0]);
    INGOT_TRY(status);
    self->queue = (ingot_npu_queue *)self->queue_pages.data;
    INGOT_TRY(columns > 0 ? give_instruction_buffer(self) : INGOT_OK);
    INGOT_TRY(ingot_npu_allocate(self, INGOT_NPU_PRIMARY_BYTES, true, &self->primary));
    return ingot_npu_allocate(self, self->cores * INGOT_NPU_CMX_BYTES, true, &self->secondary);
}

void ingot_npu_close(ingot_npu_driver *self) {
    ingot_channel_close(&self->channel);
    ingot_close(&self->doorbell);
    ingot_pages_free(&self->primary.pages);
    ingot_pages_free(&self->secondary.pages);
    ingot_pages_free(&self->instructions.pages);
    ingot_pages_free(&self->queue_pages);
}

static ingot_status map(ingot_npu_driver *self, int descriptor, size_t bytes, bool device_writes,
                        ingot_npu_memory *memory) {
    for (size_t tries = 0; tries < INGOT_NPU_MAX_BUFFERS; tries++) {
        size_t number = self->last_number = self->last_number % (INGOT_NPU_MAX_BUFFERS - 1) + 1;
        if (!self->is_mapped[number]) {
            ingot_npu_request request = {.type = INGOT_NPU_MAP,
                                         .address = ingot_npu_address(number),
                                         .bytes = bytes,
                                         .value = device_writes};
            INGOT_TRY(call(self, request, descriptor, NULL));
            self->is_mapped[number] = true;
            memory->address = request.address;
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_LIMIT, "a context has fewer than %d buffer objects",
                      INGOT_NPU_MAX_BUFFERS);
}

ingot_status ingot_npu_allocate(ingot_npu_driver *self, size_t bytes, bool device_writes,
                                ingot_npu_memory *memory) {
    int descriptor;
    if (bytes >> INGOT_NPU_OFFSET_BITS != 0) {
        return ingot_fail(INGOT_NO_MEMORY, "out of memory: cannot share %zu bytes", bytes);
    }
    INGOT_TRY(ingot_shared_create("ingot-npu", bytes, &memory->pages, &descriptor));
    ingot_status status = map(self, descriptor, memory->pages.size, device_writes, memory);
    ingot_close(&descriptor);
    if (status != INGOT_OK) {
        ingot_pages_free(&memory->pages);
    }
    return status;
}

ingot_status ingot_npu_fit(ingot_npu_driver *self, size_t bytes, ingot_npu_memory *memory) {
    size_t had = memory->pages.size;
    if (had > 0 && had >= bytes) {
        return INGOT_OK;
    }
    ingot_npu_release(self, memory);
    return ingot_npu_allocate(self, ingot_max(bytes, had + had / 2), true, memory);
}

ingot_status ingot_npu_import(ingot_npu_driver *self, int descriptor, size_t bytes,
                              ingot_npu_memory *memory) {
    return map(self, descriptor, bytes, false, memory);
}

/* Clearing up after a failure must not replace its message. */
static void tell(const ingot_npu_driver *self, ingot_npu_request request) {
    ingot_npu_reply reply;
    request.protocol = INGOT_NPU_PROTOCOL;
    if (ingot_channel_send(self->channel, &request, sizeof request, NULL, 0) &&
        !ingot_channel_receive(self->channel, &reply, sizeof reply, NULL, 0)) {
        ingot_channel_hang_up(self->channel);
    }
}

void ingot_npu_release(ingot_npu_driver *self, ingot_npu_memory *memory) {
    if (memory->address != 0) {
        tell(self, (ingot_npu_request){.type = INGOT_NPU_UNMAP, .address = memory->address});
        self->is_mapped[memory->address >> INGOT_NPU_OFFSET_BITS] = false;
    }
    ingot_pages_free(&memory->pages);
    memory->address = 0;
}

ingot_status ingot_npu_load_code(ingot_npu_driver *self, const ingot_npu_code *code,
                                 uint16_t *number) {
    ingot_stream_writer package = {0};
    ingot_npu_memory memory = {0};
    uint32_t given = 0;
    ingot_npu_pack_code(code, &package);
    size_t bytes = package.bytes.size;
    ingot_status status = package.status == INGOT_OK
                              ? ingot_npu_allocate(self, bytes, false, &memory)
                              : package.status;
    if (status == INGOT_OK) {
        memcpy(memory.pages.data, package.bytes.data, bytes);
        status = call(self, (ingot_npu_request){0, INGOT_NPU_LOAD_CODE, memory.address, bytes, 0},
                      -1, &given);
    }
    ingot_npu_release(self, &memory);
    ingot_buffer_free(&package.bytes);
    *number = (uint16_t)given;
    return status;
}

void ingot_npu_unload_code(ingot_npu_driver *self, uint16_t number) {
    tell(self, (ingot_npu_request){.type = INGOT_NPU_UNLOAD_CODE, .value = number});
}

ingot_status ingot_npu_submit(ingot_npu_driver *self, uint64_t batch, uint32_t flags,
                              uint64_t tracking_id) {
    ingot_npu_queue *queue = self->queue;
    INGOT_TRY(check_health(self));
    uint32_t tail = queue->tail % INGOT_NPU_RING_SLOTS;
    uint32_t next = (tail + 1) % INGOT_NPU_RING_SLOTS;
    if (next == queue->head) {
        return ingot_fail(INGOT_LIMIT, "the job ring is full: %d jobs are waiting for the device",
                          INGOT_NPU_RING_SLOTS - 1);
    }
    queue->ring[tail] = (ingot_npu_job){
        .batch = batch,
        .id = ++self->jobs_submitted,
        .flags = flags,
        .doorbell_us = ingot_clock_ns() / 1000,
        .tracking_id = tracking_id,
        .primary = self->primary.address,
        .primary_bytes = (uint32_t)self->primary.pages.size,
        .secondary_bytes = (uint32_t)self->secondary.pages.size,
        .secondary = self->secondary.address,
        .power = self->power,
    };
    queue->tail = next;
    uint32_t listener = queue->listener;
    if (listener == INGOT_NPU_STREAMER_SLEEPS) {
        ingot_word_wake(&queue->tail);
    } else if (listener == INGOT_NPU_SCHEDULER_LISTENS) {
        ingot_event_raise(self->doorbell);
    }
    return INGOT_OK;
}

void ingot_npu_set_aborting(ingot_npu_driver *self, bool is_aborting) {
    self->queue->is_aborting = is_aborting;
    if (is_aborting) {
        ingot_event_raise(self->doorbell);
    }
}

static ingot_status sleep_once(ingot_npu_driver *self, const _Atomic uint64_t *fence,
                               uint64_t value) {
    ingot_npu_queue *queue = self->queue;
    queue->sleepers++;
    uint32_t seen = queue->events;
    if (*fence < value && !queue->has_failed) {
        ingot_word_wait(&queue->events, seen, SLEEP_NS);
    }
    queue->sleepers--;
    bool is_gone = *fence < value && ingot_channel_is_closed(self->channel);
    INGOT_TRY(*fence < value ? check_health(self) : INGOT_OK);
    return is_gone ? ingot_npu_fail_gone() : INGOT_OK;
}

ingot_status ingot_npu_wait(ingot_npu_driver *self, const _Atomic uint64_t *fence, uint64_t value,
                            ingot_control *control) {
    uint64_t deadline = ingot_clock_ns() + self->poll_us * UINT64_C(1000);
    for (size_t polls = 1; *fence < value && ingot_clock_ns() < deadline; polls++) {
        ingot_relax(polls);
    }
    ingot_status verdict = INGOT_OK;
    for (uint64_t aborting_ns = 0; *fence < value;) {
        INGOT_TRY(sleep_once(self, fence, value));
        aborting_ns += self->queue->is_aborting ? SLEEP_NS : 0;
        if (aborting_ns / 1000000000 >= INGOT_NPU_ANSWER_SECONDS) {
            return ingot_npu_fail_silent(self->channel);
        }
        if (*fence < value && control && verdict == INGOT_OK &&
            (verdict = ingot_control_check(control)) != INGOT_OK) {
            ingot_npu_set_aborting(self, true);
        }
    }
    return verdict;
}
