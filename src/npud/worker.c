/* Starting a context's process, and answering its driver. */
#include "npud/worker.h"

#include "base/channel.h"
#include "base/file.h"
#include "base/shared_memory.h"
#include "base/thread.h"
#include "ingot/npu.h"
#include "npud/array/array.h"
#include "npud/wakeups.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    GUARD_BYTES = 2 << 20 /* around each scratchpad */
};

static void reply(const npud_worker *self, ingot_status status, uint32_t value, const int *files,
                  size_t file_count) {
    ingot_npu_reply message = {status, value, ""};
    if (status != INGOT_OK) {
        snprintf(message.text, sizeof message.text, "%s", ingot_last_error());
    }
    ingot_channel_send(self->setup.channel, &message, sizeof message, files, file_count);
}

static ingot_status answer(npud_worker *self, const ingot_npu_request *request, int file,
                           uint32_t *value) {
    ingot_string package = {.size = request->bytes};
    switch (request->type) {
    case INGOT_NPU_MAP:
        return npud_map(&self->iommu, request->address, file, request->bytes, request->value);
    case INGOT_NPU_UNMAP:
        return npud_unmap(&self->iommu, request->address);
    case INGOT_NPU_LOAD_CODE:
        INGOT_TRY(
            npud_translate(&self->iommu, request->address, package.size, false, &package.data));
        return npud_load_code(&self->loader, package, value);
    case INGOT_NPU_UNLOAD_CODE:
        return npud_unload_code(&self->loader, request->value);
    case INGOT_NPU_SET_INSTRUCTIONS:
        self->instructions = request->address;
        return INGOT_OK;
    default:
        return ingot_fail(INGOT_BAD_ARGUMENT, "%u is no request of a context", request->type);
    }
}

static void *serve(void *worker) {
    npud_worker *self = worker;
    ingot_npu_request request;
    int file;
    while (ingot_channel_receive(self->setup.channel, &request, sizeof request, &file, 1)) {
        uint32_t value = 0;
        npud_meet(self);
        ingot_status status = answer(self, &request, file, &value);
        npud_meet(self);
        ingot_close(&file);
        self->control->mapped_bytes = self->iommu.mapped_bytes;
        reply(self, status, value, NULL, 0);
    }
    _exit(0);
}

static ingot_status make_scratchpads(npud_worker *self) {
    const size_t stride = INGOT_NPU_CMX_BYTES + GUARD_BYTES;
    uint8_t *area = mmap(NULL, self->setup.cores * stride + 2 * GUARD_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        return ingot_fail_memory();
    }
    area += GUARD_BYTES + -(uintptr_t)area % GUARD_BYTES; /* where a huge page can start */
    for (size_t i = 0; i < self->setup.cores; i++) {
        self->cores[i] = (npud_core){.cmx = area + i * stride, .report = &self->control->cores[i]};
        if (mprotect(self->cores[i].cmx, INGOT_NPU_CMX_BYTES, PROT_READ | PROT_WRITE) != 0) {
            return ingot_fail_memory();
        }
        madvise(self->cores[i].cmx, INGOT_NPU_CMX_BYTES, MADV_HUGEPAGE);
    }
    return INGOT_OK;
}

/* The other contexts' pages were not inherited, and their descriptors go here. */
static void close_all_but(const npud_worker_setup *own) {
    const int kept[] = {STDERR_FILENO, own->channel, own->doorbell, own->queue_file};
    int last = 0;
    for (size_t i = 0; i < INGOT_COUNT(kept); i++) {
        last = kept[i] > last ? kept[i] : last;
    }
    closefrom(last + 1);
    for (int file = 0; file < last; file++) {
        bool is_kept = false;
        for (size_t i = 0; i < INGOT_COUNT(kept); i++) {
            is_kept |= kept[i] == file;
        }
        if (!is_kept) {
            close(file);
        }
    }
}

static ingot_status start(npud_worker *self) {
    ingot_pages queue;
    ingot_pages control;
    pthread_t service;
    mallopt(M_ARENA_MAX, 1); /* a thread's own arena would read /proc when it shrinks */
    INGOT_TRY(ingot_shared_map(self->setup.queue_file, sizeof *self->queue, true, &queue));
    INGOT_TRY(ingot_shared_map(self->setup.control_file, sizeof *self->control, true, &control));
    self->queue = (ingot_npu_queue *)queue.data;
    self->control = (npud_control *)control.data;
    close_all_but(&self->setup);
    npud_iommu_init(&self->iommu);
    INGOT_TRY(npud_loader_init(&self->loader));
    INGOT_TRY(make_scratchpads(self));
    INGOT_TRY(self->setup.columns > 0 ? npud_make_array(self) : INGOT_OK);
    npud_catch_faults(self);
    if (self->setup.band == INGOT_NPU_REALTIME) {
        npud_ask_for_prompt_wakeups();
    } else if (self->setup.band == INGOT_NPU_IDLE) { /* so Linux too lets any other go first */
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    }
    INGOT_TRY(ingot_pool_create(self->setup.cores, &self->pool));
    if (ingot_thread_start(&service, serve, self) != 0) {
        return ingot_fail(INGOT_IO_ERROR, "the device cannot start a thread");
    }
    return npud_enter_sandbox(&self->setup);
}

void npud_work(npud_worker_setup setup) {
    static npud_worker self;
    self.setup = setup;
    prctl(PR_SET_NAME, "ingot-npud-ctx");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != setup.scheduler) {
        _exit(1);
    }
    ingot_status status = start(&self);
    const int files[] = {setup.queue_file, setup.doorbell};
    reply(&self, status, 0, files, status == INGOT_OK ? INGOT_COUNT(files) : 0);
    if (status != INGOT_OK) {
        _exit(0);
    }
    close(setup.queue_file);
    npud_stream(&self);
}
