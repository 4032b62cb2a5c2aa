#include "plan/layout.h"

#include <stdlib.h>
#include <string.h>

/* A buffer that no step takes has no last step. */
static size_t end_of(const ingot_plan_buffer *buffers, size_t buffer) {
    return ingot_max(buffers[buffer].first_step, buffers[buffer].last_step);
}

static int compare_ends(const void *a, const void *b, void *buffers) {
    size_t first = end_of(buffers, *(const size_t *)a);
    size_t second = end_of(buffers, *(const size_t *)b);
    return (first > second) - (first < second);
}

ingot_status ingot_layout_init(const ingot_plan *plan, ingot_layout *layout) {
    layout->slots = ingot_alloc(plan->buffer_count, sizeof *layout->slots);
    layout->by_end = ingot_alloc(plan->buffer_count, sizeof *layout->by_end);
    layout->gaps = ingot_alloc(plan->buffer_count + 1, sizeof *layout->gaps);
    layout->bytes = 0;
    layout->count = 0;
    if (!layout->slots || !layout->by_end || !layout->gaps) {
        return ingot_fail_memory();
    }
    for (size_t buffer = 0; buffer < plan->buffer_count; buffer++) {
        if (plan->buffers[buffer].kind == INGOT_BUFFER_ARENA) {
            layout->by_end[layout->count++] = buffer;
        }
    }
    qsort_r(layout->by_end, layout->count, sizeof *layout->by_end, compare_ends, plan->buffers);
    return INGOT_OK;
}

void ingot_layout_clear(const ingot_plan *plan, ingot_layout *layout) {
    memset(layout->slots, 0, plan->buffer_count * sizeof *layout->slots);
    layout->bytes = 0;
}

void ingot_layout_free(ingot_layout *layout) {
    ingot_free(layout->slots);
    ingot_free(layout->by_end);
    ingot_free(layout->gaps);
}

/* The free memory, in the order of offsets. No two gaps touch, and the last is endless. */
typedef struct gap_list {
    ingot_slot *gaps;
    size_t count;
} gap_list;

static void remove_gap(gap_list *list, size_t index) {
    list->count--;
    memmove(list->gaps + index, list->gaps + index + 1, (list->count - index) * sizeof *list->gaps);
}

/* The lowest that is large enough: low memory is the most likely to be in a cache still. */
static bool take_gap(gap_list *list, ingot_slot *slot) {
    slot->offset = 0;
    for (size_t i = 0; slot->capacity > 0 && i < list->count; i++) {
        ingot_slot *gap = &list->gaps[i];
        if (gap->capacity >= slot->capacity) {
            slot->offset = gap->offset;
            *gap = (ingot_slot){gap->offset + slot->capacity, gap->capacity - slot->capacity};
            if (gap->capacity == 0) {
                remove_gap(list, i);
            }
            return true;
        }
    }
    return slot->capacity == 0;
}

static void join_if_touching(gap_list *list, size_t first) {
    ingot_slot *gap = &list->gaps[first];
    if (first + 1 < list->count && gap->offset + gap->capacity == gap[1].offset) {
        gap->capacity += gap[1].capacity;
        remove_gap(list, first + 1);
    }
}

static void give_back(gap_list *list, ingot_slot slot) {
    if (slot.capacity == 0) {
        return;
    }
    size_t place = list->count++;
    for (; place > 0 && list->gaps[place - 1].offset > slot.offset; place--) {
        list->gaps[place] = list->gaps[place - 1];
    }
    list->gaps[place] = slot;
    join_if_touching(list, place);
    if (place > 0) {
        join_if_touching(list, place - 1);
    }
}

/* One sweep through the steps. It searches the gaps, which stay few however many buffers live. */
static void place_buffers(const ingot_plan *plan, ingot_layout *layout) {
    size_t ended = 0;
    gap_list list = {layout->gaps, 1};
    list.gaps[0] = (ingot_slot){0, SIZE_MAX};
    layout->bytes = 0;
    for (size_t buffer = 0; buffer < plan->buffer_count; buffer++) {
        if (plan->buffers[buffer].kind != INGOT_BUFFER_ARENA) {
            continue;
        }
        const size_t step = plan->buffers[buffer].first_step;
        for (; ended < layout->count && end_of(plan->buffers, layout->by_end[ended]) < step;
             ended++) {
            give_back(&list, layout->slots[layout->by_end[ended]]);
        }
        ingot_slot *slot = &layout->slots[buffer];
        if (!take_gap(&list, slot)) {
            layout->bytes = SIZE_MAX; /* which no allocation will give */
            return;
        }
        layout->bytes = ingot_max(layout->bytes, slot->offset + slot->capacity);
    }
}

void ingot_layout_fit(const ingot_plan *plan, const int64_t *sizes, ingot_layout *layout) {
    bool outgrown = false;
    for (size_t buffer = 0; buffer < plan->buffer_count; buffer++) {
        size_t bytes = ingot_dim_value(sizes, plan->buffers[buffer].bytes);
        if (plan->buffers[buffer].kind == INGOT_BUFFER_ARENA &&
            bytes > layout->slots[buffer].capacity) {
            layout->slots[buffer].capacity = ingot_round_up(bytes, INGOT_BUFFER_ALIGNMENT);
            outgrown = true;
        }
    }
    if (outgrown) {
        place_buffers(plan, layout);
    }
}
