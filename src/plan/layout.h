/* Where a plan's arena buffers lie. Two share memory only if no step needs both. */
#ifndef INGOT_PLAN_LAYOUT_H
#define INGOT_PLAN_LAYOUT_H

#include "plan/plan.h"

enum {
    INGOT_BUFFER_ALIGNMENT = 64
};

typedef struct ingot_slot {
    size_t offset;
    size_t capacity;
} ingot_slot;

typedef struct ingot_layout {
    ingot_slot *slots; /* by buffer */
    size_t *by_end;    /* the arena's buffers, in the order of their last steps */
    size_t count;      /* of those */
    ingot_slot *gaps;  /* working room for laying out */
    size_t bytes;
} ingot_layout;

/* Every slot starts empty. The arena's buffers and their lives must not change afterwards. */
ingot_status ingot_layout_init(const ingot_plan *plan, ingot_layout *layout);
void ingot_layout_clear(const ingot_plan *plan, ingot_layout *layout);
void ingot_layout_free(ingot_layout *layout);

/* Makes each slot hold its buffer under `sizes`. Slots never shrink, and nothing moves unless one
 * must grow. */
void ingot_layout_fit(const ingot_plan *plan, const int64_t *sizes, ingot_layout *layout);

#endif
