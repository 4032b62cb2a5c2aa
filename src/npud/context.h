/* A client's context, as the scheduler's process sees it. */
#ifndef INGOT_NPUD_CONTEXT_H
#define INGOT_NPUD_CONTEXT_H

#include "base/memory.h"
#include "npud/control.h"

typedef struct npud_context {
    uint32_t id; /* zero for a free entry */
    uint32_t band;
    uint32_t first_column; /* of its partition; without columns it has the vector cores */
    uint32_t columns;
    int client; /* processes */
    int worker; /* zero once it has been waited for */
    char program[16];
    int channel; /* the worker reads it; the scheduler only watches for its end */
    int doorbell;
    ingot_pages queue_pages;
    ingot_pages control_pages;
    ingot_npu_queue *queue;
    npud_control *control;

    /* The scheduler's. */
    uint32_t turns_given;
    uint64_t waits_since_ns; /* zero unless it has jobs and no turn */
    uint64_t turn_began_ns;  /* zero once another has been given its cores */
    uint64_t asked_ns;       /* when it was asked to yield, or zero */

    /* The watchdog's. */
    uint64_t progress;
    uint64_t checked_ns;
    uint64_t stalled_ns;
    uint64_t cpu_at_progress_ns;
} npud_context;

/* Takes the channel, and starts the worker, which answers the client. `self` has its id, band,
 * columns and client. The caller closes it after a failure too. */
ingot_status npud_open_context(npud_context *self, int channel, size_t cores);
void npud_close_context(npud_context *self);

static inline bool npud_has_turn(const npud_context *self) {
    return self->id != 0 && self->control->turns_ended != self->turns_given;
}

/* Ends the worker, and tells the client why, with the job and the command. `cause` is for a worker
 * that left none. The message is also put in `text`. */
void npud_fail_context(npud_context *self, const char *cause, char text[INGOT_NPU_TEXT_BYTES]);

/* Whether it has had a turn for too long without ending a command. */
bool npud_is_hung(npud_context *self, uint64_t now_ns, uint64_t limit_ns);

enum {
    NPUD_WATCH_NS = 100000000 /* how often that is to be asked while it has a turn */
};

ingot_npu_context_status npud_context_status(const npud_context *self);

#endif
