/* Sharing the columns among the worker's threads. Each prefers its own, but any may take any, so
 * the stage ends however few of them get a processor. */
#include "base/clock.h"
#include "base/thread.h"
#include "npud/array/array.h"

static uint32_t count_acquired(const npud_tile *tile) {
    uint32_t sum = 0;
    for (size_t i = 0; i < ingot_array_kind_of(INGOT_ARRAY_FIRST_CORE_ROW).locks; i++) {
        sum += __atomic_load_n(&tile->locks[i].acquired, __ATOMIC_RELAXED);
    }
    return sum;
}

static int call_program(npud_worker *worker, npud_core *core, npud_tile *tile) {
    const uint8_t *entry = worker->array->code->text.data + tile->program->entry;
    ingot_array_program program;
    memcpy(&program, &entry, sizeof program);
    core->code = worker->array->code;
    core->data_memory = tile->memory;
    npud_lock_memory(&worker->iommu, true);
    const int awaited = program(tile->memory, tile->locks);
    npud_lock_memory(&worker->iommu, false);
    core->data_memory = NULL;
    return awaited;
}

/* Sets `has_moved` if it runs. */
static ingot_status run_program(npud_worker *worker, npud_core *core, npud_tile *tile,
                                bool *has_moved) {
    const bool starts = tile->awaited < 0;
    if (!tile->program || (!starts && !ingot_array_is_available(&tile->locks[tile->awaited]))) {
        return INGOT_OK;
    }
    const ingot_step_activity activity = {worker->job.trace ? ingot_clock_ns() : 0,
                                          .bytes = starts ? tile->program->size : 0};
    const uint32_t acquired = count_acquired(tile);
    const int awaited = call_program(worker, core, tile);
    if (awaited < INGOT_ARRAY_DONE ||
        awaited >= (int)ingot_array_kind_of(INGOT_ARRAY_FIRST_CORE_ROW).locks) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the program %s waits for lock %d, which no core has",
                          tile->program->name, awaited);
    }
    if (starts || count_acquired(tile) != acquired) {
        npud_count(&core->report->tiles, !starts);
        npud_record(worker, core, activity);
    }
    tile->awaited = awaited;
    tile->program = awaited == INGOT_ARRAY_DONE ? NULL : tile->program;
    *has_moved = true;
    return INGOT_OK;
}

static ingot_status run_column(npud_worker *worker, npud_core *core, npud_column *column,
                               bool *has_moved) {
    for (size_t i = column->first_stream; i < column->stream_end; i++) {
        size_t packets;
        INGOT_TRY(npud_run_stream(worker, core, &worker->array->streams.items[i], &packets));
        *has_moved |= packets > 0;
    }
    for (size_t row = INGOT_ARRAY_FIRST_CORE_ROW; row < INGOT_ARRAY_ROW_COUNT; row++) {
        INGOT_TRY(run_program(worker, core, &column->tiles[row], has_moved));
    }
    return INGOT_OK;
}

typedef enum visit_result {
    WAS_STILL,
    WAS_TAKEN,
    HAS_MOVED
} visit_result;

static visit_result visit(npud_worker *worker, npud_core *core, size_t index) {
    npud_column *column = &worker->array->columns[index];
    bool has_moved = false;
    if (column->is_taken || atomic_exchange(&column->is_taken, true)) {
        return WAS_TAKEN;
    }
    npud_check(run_column(worker, core, column, &has_moved));
    if (has_moved) {
        worker->array->moves++;
    }
    atomic_store_explicit(&column->is_taken, false, memory_order_release);
    return has_moved ? HAS_MOVED : WAS_STILL;
}

/* All of the thread's own columns, and then the others until one has work. */
static visit_result go_round(npud_worker *worker, size_t index) {
    const npud_array *self = worker->array;
    const size_t first = index * self->columns_used / self->threads;
    const size_t own = (index + 1) * self->columns_used / self->threads - first;
    visit_result most = WAS_STILL;
    for (size_t i = 0; i < self->columns_used && (i < own || most != HAS_MOVED); i++) {
        visit_result result =
            visit(worker, &worker->cores[index], (first + i) % self->columns_used);
        most = result > most ? result : most;
    }
    return most;
}

static void sweep(void *job, size_t index, size_t thread) {
    (void)thread;
    npud_worker *worker = job;
    npud_array *self = worker->array;
    npud_core *core = &worker->cores[index];
    npud_blame(core);
    core->report->type = INGOT_NPU_START;
    core->report->tag = self->start.tag;
    core->report->command = worker->job.entry.batch + worker->job.cursor;
    uint64_t since_ns = npud_rest(worker, core, 0);
    for (size_t polls = 1; !self->is_still && !npud_skips_work(worker);) {
        const uint64_t moves = self->moves;
        const visit_result result = go_round(worker, index);
        if (result == HAS_MOVED) {
            since_ns = npud_rest(worker, core, since_ns);
        } else if (result == WAS_STILL && self->moves == moves) {
            self->is_still = true;
        } else {
            ingot_relax(polls++);
        }
    }
    if (index > 0) { /* the streamer's own report stays at the `start` */
        npud_retire(core);
    }
}

ingot_status npud_run_array(npud_worker *worker) {
    npud_array *self = worker->array;
    INGOT_TRY(ingot_array_trace_streams(&self->switches, &self->streams));
    for (size_t column = 0, i = 0; column < self->columns_used; column++) {
        self->columns[column].first_stream = i;
        while (i < self->streams.count && self->streams.items[i].source.tile.column == column) {
            i++;
        }
        self->columns[column].stream_end = i;
    }
    self->is_still = false;
    self->threads = ingot_min(npud_cores_of_job(worker), self->columns_used);
    ingot_pool_run(worker->pool, sweep, worker, self->threads);
    npud_blame(worker->cores);
    return self->is_still ? npud_check_end(self) : INGOT_OK;
}
