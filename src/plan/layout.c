#include "plan/layout.h"

#include <string.h>

ingot_status ingot_layout_init(const ingot_plan *plan, ingot_layout *layout) {
    layout->slots = ingot_alloc(plan->buffer_count, sizeof *layout->slots);
    layout->live = ingot_alloc(plan->buffer_count, sizeof *layout->live);
    layout->bytes = 0;
    return layout->slots && layout->live ? INGOT_OK : ingot_fail_memory();
}

void ingot_layout_clear(const ingot_plan *plan, ingot_layout *layout) {
    memset(layout->slots, 0, plan->buffer_count * sizeof *layout->slots);
    layout->bytes = 0;
}

void ingot_layout_free(ingot_layout *layout) {
    ingot_free(layout->slots);
    ingot_free(layout->live);
}

static size_t forget_dead(const ingot_plan *plan, size_t *live, size_t count, size_t step) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (plan->buffers[live[i]].last_step >= step) {
            live[kept++] = live[i];
        }
    }
    return kept;
}

/* One sweep through the steps. Each buffer takes the lowest gap among the live ones, which are
 * kept in the order of their offsets; low memory is the most likely to be in a cache still. */
static void place_buffers(const ingot_plan *plan, ingot_layout *layout) {
    size_t *live = layout->live;
    size_t live_count = 0;
    layout->bytes = 0;
    for (size_t buffer = 0; buffer < plan->buffer_count; buffer++) {
        if (plan->buffers[buffer].kind != INGOT_BUFFER_ARENA) {
            continue;
        }
        live_count = forget_dead(plan, live, live_count, plan->buffers[buffer].first_step);
        ingot_slot *slot = &layout->slots[buffer];
        size_t rank = 0;
        size_t end = slot->capacity;
        for (; rank < live_count && end > layout->slots[live[rank]].offset; rank++) {
            const ingot_slot *taken = &layout->slots[live[rank]];
            if (!ingot_size_add(taken->offset + taken->capacity, slot->capacity, &end)) {
                layout->bytes = SIZE_MAX; /* which no allocation will give */
                return;
            }
        }
        slot->offset = end - slot->capacity;
        memmove(live + rank + 1, live + rank, (live_count++ - rank) * sizeof *live);
        live[rank] = buffer;
        layout->bytes = ingot_max(layout->bytes, end);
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
