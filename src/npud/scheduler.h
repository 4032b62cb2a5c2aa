/* Which context has the cores. The highest band with jobs wins, and a band's contexts take turns.
 */
#ifndef INGOT_NPUD_SCHEDULER_H
#define INGOT_NPUD_SCHEDULER_H

#include "npud/context.h"

typedef struct npud_scheduler {
    npud_context contexts[INGOT_NPU_MAX_CONTEXTS];
    npud_context *owner;
    uint32_t owner_id;
    uint64_t turn_began_ns;
    uint64_t asked_ns; /* when the owner was asked to yield, or zero */
} npud_scheduler;

/* Gives or takes a turn as the queues now require. Returns when to call it again, unless a doorbell
 * rings first; UINT64_MAX for never. */
uint64_t npud_schedule(npud_scheduler *self, uint64_t now_ns);

#endif
