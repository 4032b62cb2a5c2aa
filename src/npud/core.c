/* A vector core and its DMA channel. They share a thread, so their commands run in order. */
#include "base/clock.h"
#include "base/shared_memory.h"
#include "npud/dma.h"
#include "npud/worker.h"

enum {
    SHORTEST_REST_NS = 500000,
    LONGEST_REST_NS = 5000000,
    MOST_REST_PERCENT = 90
};

#define PUBLISH(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

ingot_status npud_fetch(npud_worker *self, npud_core *core, uint32_t at, uint32_t end,
                        bool is_in_task, ingot_npu_command *command) {
    PUBLISH(core->report->command, self->job.entry.batch + at);
    PUBLISH(core->report->type, 0);
    PUBLISH(core->report->tag, is_in_task ? core->task.tag : INGOT_NPU_NO_TAG);
    INGOT_TRY(
        ingot_npu_decode((ingot_string){self->job.batch.data + at, end - at}, is_in_task, command));
    PUBLISH(core->report->type, command->header.type);
    return INGOT_OK;
}

void npud_retire(npud_core *core) {
    PUBLISH(core->report->command, 0);
    npud_count(&core->report->commands_done, 1);
}

uint64_t npud_rest(const npud_worker *self, npud_core *core, uint64_t since_ns) {
    int64_t rest = (int64_t)ingot_min(self->job.entry.power.rest_percent, MOST_REST_PERCENT);
    uint64_t now = rest > 0 ? ingot_clock_ns() : 0;
    core->rest_due_ns += since_ns != 0 ? (int64_t)(now - since_ns) * rest / (100 - rest) : 0;
    if (rest > 0 && core->rest_due_ns >= SHORTEST_REST_NS) {
        uint64_t start = now;
        core->rest_due_ns =
            core->rest_due_ns < LONGEST_REST_NS ? core->rest_due_ns : LONGEST_REST_NS;
        ingot_word_wait(&self->control->must_yield, 0, (uint64_t)core->rest_due_ns);
        now = ingot_clock_ns();
        core->rest_due_ns -= (int64_t)ingot_min(now - start, LONGEST_REST_NS);
    }
    return now;
}

void npud_record(npud_worker *self, const npud_core *core, ingot_step_activity activity) {
    ingot_npu_trace *trace = self->job.trace;
    if (!trace) {
        return;
    }
    size_t room = (self->job.trace_command.value - sizeof *trace) / sizeof activity;
    uint64_t index = trace->count++;
    *(activity.is_dma ? &trace->dma_bytes : &trace->code_bytes) += activity.bytes;
    activity.core = (uint32_t)(core - self->cores);
    activity.duration_ns = ingot_clock_ns() - activity.start_ns;
    if (index < room) {
        trace->activities[index] = activity;
    }
}

static void record_transfers(npud_worker *self, npud_core *core) {
    if (core->transfers.is_dma) {
        npud_record(self, core, core->transfers);
    }
    core->transfers = (ingot_step_activity){0};
}

static ingot_status transfer(npud_worker *self, npud_core *core, const ingot_npu_dma *dma) {
    uint64_t moved;
    if (self->job.trace && !core->transfers.is_dma) {
        core->transfers = (ingot_step_activity){ingot_clock_ns(), .is_dma = true};
    }
    INGOT_TRY(npud_transfer(&self->iommu, dma, core->cmx, &moved));
    core->transfers.bytes += moved;
    npud_count(&core->report->dma_bytes, moved);
    return INGOT_OK;
}

/* Gives the bytes of code that a core with room for one kernel would fetch. */
static ingot_status select_kernel(npud_worker *self, npud_core *core,
                                  const ingot_npu_execute *command, uint64_t *fetched) {
    core->code = command->code < INGOT_NPU_MAX_CODES ? self->loader.codes[command->code] : NULL;
    if (!core->code || command->kernel >= core->code->kernel_count) {
        core->report->kernel[0] = '\0';
        return ingot_fail(INGOT_BAD_ARGUMENT, "there is no kernel %u in code %u", command->kernel,
                          command->code);
    }
    const ingot_npu_kernel *kernel = &core->code->kernels[command->kernel];
    *fetched = kernel == core->kernel ? 0 : kernel->size;
    core->kernel = kernel;
    memcpy(core->report->kernel, kernel->name, sizeof kernel->name);
    return INGOT_OK;
}

/* The only addresses that a kernel is given lie in its core's scratchpad. */
static ingot_status bind_parameters(const npud_core *core, ingot_npu_execute *command) {
    const ingot_npu_kernel *kernel = core->kernel;
    size_t bytes = command->header.bytes - offsetof(ingot_npu_execute, parameters);
    if (bytes != kernel->parameter_bytes) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the kernel takes %u bytes of parameters, not %zu",
                          kernel->parameter_bytes, bytes);
    }
    for (size_t word = 0; word < bytes / sizeof(uint64_t); word++) {
        uint64_t *offset = &command->parameters[word];
        if (!ingot_npu_is_pointer(kernel, word) || *offset == 0) {
            continue;
        }
        if (*offset > INGOT_NPU_CMX_BYTES) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "parameter %zu points outside the scratchpad",
                              word);
        }
        *offset += (uintptr_t)core->cmx;
    }
    return INGOT_OK;
}

static ingot_fault call_kernel(const npud_core *core, const ingot_npu_execute *command) {
    const uint8_t *entry = core->code->text.data + core->kernel->entry;
    ingot_kernel kernel;
    memcpy(&kernel, &entry, sizeof kernel);
    ingot_fault fault = INGOT_FAULT_NONE;
    for (size_t y = 0; y < command->grid[1]; y++) {
        for (size_t x = 0; x < command->grid[0] && !fault; x++) {
            fault = kernel((const ingot_kernel_args *)command->parameters,
                           (ingot_tile){x, y, core->cmx + command->scratch, .workers = 1});
        }
    }
    return fault;
}

static ingot_status execute(npud_worker *self, npud_core *core, ingot_npu_execute *command) {
    record_transfers(self, core);
    ingot_step_activity activity = {.start_ns = self->job.trace ? ingot_clock_ns() : 0};
    INGOT_TRY(select_kernel(self, core, command, &activity.bytes));
    INGOT_TRY(bind_parameters(core, command));
    npud_lock_memory(&self->iommu, true);
    ingot_fault fault = call_kernel(core, command);
    npud_lock_memory(&self->iommu, false);
    if (fault) {
        uint64_t none = 0;
        atomic_compare_exchange_strong(&self->queue->kernel_fault, &none,
                                       (uint64_t)core->task.tag << 32 | (uint32_t)fault);
    }
    npud_count(&core->report->tiles, 1);
    npud_record(self, core, activity);
    return INGOT_OK;
}

static ingot_status run_command(npud_worker *self, npud_core *core) {
    ingot_npu_command command;
    INGOT_TRY(npud_fetch(self, core, core->task.next, core->task.end, true, &command));
    if (command.header.type == INGOT_NPU_EXECUTE) {
        INGOT_TRY(execute(self, core, &command.execute));
    } else if (command.header.type == INGOT_NPU_FILL) {
        npud_fill(&command.fill, core->cmx);
    } else {
        INGOT_TRY(transfer(self, core, &command.dma));
    }
    core->task.next += command.header.bytes;
    npud_retire(core);
    return INGOT_OK;
}

static bool take_task(npud_worker *self, npud_core *core) {
    npud_running_job *job = &self->job;
    uint32_t at = job->cursor;
    while (at < job->batch.size) {
        ingot_npu_command command;
        npud_check(npud_fetch(self, core, at, (uint32_t)job->batch.size, false, &command));
        npud_retire(core);
        if (command.header.type != INGOT_NPU_TASK) {
            return false;
        }
        uint32_t first = at + command.header.bytes;
        uint32_t end = first + command.task.length;
        if (atomic_compare_exchange_strong(&job->cursor, &at, end)) {
            core->task = (npud_task_state){first, end, command.task.live_bytes, command.task.tag};
            return true;
        }
    }
    return false;
}

void npud_run_core(void *worker, size_t index, size_t thread) {
    (void)thread;
    npud_worker *self = worker;
    npud_core *core = &self->cores[index];
    npud_task_state *task = &core->task;
    uint8_t *saved = self->job.secondary ? self->job.secondary + index * INGOT_NPU_CMX_BYTES : NULL;
    npud_blame(core);
    if (saved && task->next < task->end) {
        memcpy(core->cmx, saved, task->live_bytes);
    }
    uint64_t since_ns = npud_rest(self, core, 0);
    while (!npud_must_yield(self) && (task->next < task->end || take_task(self, core))) {
        if (npud_skips_work(self)) {
            task->next = task->end;
        } else if (task->next < task->end) {
            npud_check(run_command(self, core));
            since_ns = npud_rest(self, core, since_ns);
        }
    }
    record_transfers(self, core);
    if (saved && task->next < task->end) {
        memcpy(saved, core->cmx, task->live_bytes);
    }
}
