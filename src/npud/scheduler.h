/* Which context has the vector cores, and which has each column of the tile array. Among contexts
 * that need the same, the highest band with jobs wins, and a band's contexts take turns. */
#ifndef INGOT_NPUD_SCHEDULER_H
#define INGOT_NPUD_SCHEDULER_H

#include "npud/context.h"

typedef struct npud_scheduler {
    npud_context contexts[INGOT_NPU_MAX_CONTEXTS];
} npud_scheduler;

/* The first of the `wanted` neighbouring columns that the fewest contexts have. */
uint32_t npud_choose_partition(const npud_scheduler *self, size_t columns, size_t wanted);

/* Gives or takes turns as the queues now require. Returns when to call it again, unless a doorbell
 * rings first; UINT64_MAX for never. */
uint64_t npud_schedule(npud_scheduler *self, uint64_t now_ns);

#endif
