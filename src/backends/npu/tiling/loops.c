/* Cutting a problem into tasks and tiles. */
#include "backends/npu/tiling/tiler.h"

#include <assert.h>

enum {
    TASKS_PER_CORE = 8,     /* so that the cores end a stage together */
    MOST_TILES_A_TASK = 32, /* so that a task fits a batch buffer */
};

value ingot_npu_even_size(ingot_npu_writer *w, value total, value most, value grain) {
    value largest = times(w, greater(w, over(w, most, grain), 1), grain);
    value even = parts_of(w, total, parts_of(w, total, largest));
    return rounded_up(w, greater(w, even, 1), grain);
}

static span add_loop(tiler *t, size_t level, span all, value size) {
    ingot_npu_writer *w = t->w;
    value end = plus(w, all.first, all.count);
    t->stage.loops[level - INGOT_NPU_PER_TASK] = (ingot_npu_loop){all.first, end, size};
    if (ingot_dim_is_number(size) && all.most <= size) {
        return all; /* one turn, so nothing depends on the index */
    }
    value index = ingot_npu_apply(w, INGOT_NPU_INDEX, (value)level, 0, 0);
    return (span){index, size == 1 ? 1 : lesser(w, size, minus(w, end, index)), size};
}

span ingot_npu_loop_tasks(tiler *t, span all, value size) {
    assert(t->task_loops + 1 < INGOT_NPU_LOOPS);
    t->tasks = times(t->w, t->tasks, parts_of(t->w, all.most, size));
    return add_loop(t, INGOT_NPU_PER_TASK + t->task_loops++, all, size);
}

span ingot_npu_loop_tiles(tiler *t, span all, value size) {
    return add_loop(t, INGOT_NPU_PER_TILE, all, size);
}

span ingot_npu_loop_runs(tiler *t, bool of_tiles, const void *sequences, value total, value most) {
    ingot_npu_writer *w = t->w;
    size_t level = of_tiles ? INGOT_NPU_PER_TILE : INGOT_NPU_PER_TASK + t->task_loops;
    (of_tiles ? ingot_npu_loop_tiles : ingot_npu_loop_tasks)(t, whole(total), most);
    value first = ingot_npu_apply(w, INGOT_NPU_INDEX, (value)level, 0, 0);
    value count = ingot_npu_consult(t, INGOT_NPU_RUN_AT, sequences, first,
                                    lesser(w, minus(w, total, first), most));
    t->stage.loops[level - INGOT_NPU_PER_TASK].step = count;
    return (span){first, count, most};
}

span ingot_npu_spread(tiler *t, value total, value size) {
    ingot_npu_writer *w = t->w;
    value cores = ingot_npu_apply(w, INGOT_NPU_CORES, 0, 0, 0);
    value runs = parts_of(w, times(w, cores, TASKS_PER_CORE), t->tasks);
    value tiles = parts_of(w, total, size);
    value most = lesser(w, parts_of(w, tiles, runs), MOST_TILES_A_TASK);
    value run = tiles == 1 ? size : times(w, ingot_npu_even_size(w, tiles, most, 1), size);
    return ingot_npu_loop_tiles(t, ingot_npu_loop_tasks(t, whole(total), run), size);
}

value ingot_npu_count_boxes(ingot_npu_writer *w, size_t rank, const value *shape,
                            const value *sizes) {
    value count = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        count = times(w, count, parts_of(w, shape[axis], sizes[axis]));
    }
    return count;
}

void ingot_npu_find_box(ingot_npu_writer *w, value index, size_t rank, const value *shape,
                        const value *sizes, span *parts) {
    for (size_t axis = rank; axis-- > 0;) {
        value count = parts_of(w, shape[axis], sizes[axis]);
        value first = count == 1 ? 0 : times(w, modulo(w, index, count), sizes[axis]);
        value left = minus(w, shape[axis], first);
        parts[axis] =
            (span){first, sizes[axis] == 1 ? 1 : lesser(w, sizes[axis], left), sizes[axis]};
        index = over(w, index, count);
    }
}
