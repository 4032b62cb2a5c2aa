#include "npud/scheduler.h"

#include "base/shared_memory.h"
#include "ingot/npu.h"

#define MILLISECOND UINT64_C(1000000)

/* The figures of Intel's IVPU. */
static const struct {
    uint64_t quantum; /* of a turn, while others of the band wait */
    uint64_t grace;   /* that a job of this band leaves a lower one to end by itself */
} bands[INGOT_NPU_BANDS] = {
    [INGOT_NPU_IDLE] = {16 * MILLISECOND, 0},
    [INGOT_NPU_NORMAL] = {30 * MILLISECOND, 5 * MILLISECOND},
    [INGOT_NPU_FOCUS] = {20 * MILLISECOND, 5 * MILLISECOND},
    [INGOT_NPU_REALTIME] = {20 * MILLISECOND, 0},
};

/* An owner that has not yielded by then may be hung. The others go ahead beside it, while the
 * watchdog finds out. */
static const uint64_t patience = 50 * MILLISECOND;

/* Jobs that are being aborted take no time, and their client is waiting to go on. */
static uint32_t band_of(const npud_context *context) {
    return context->queue->is_aborting ? INGOT_NPU_REALTIME : context->band;
}

static npud_context *find_next(npud_scheduler *self, uint64_t now) {
    npud_context *best = NULL;
    for (npud_context *each = self->contexts; each < self->contexts + INGOT_NPU_MAX_CONTEXTS;
         each++) {
        if (each->id == 0 || npud_has_turn(each) || ingot_npu_jobs_queued(each->queue) == 0) {
            each->waits_since_ns = 0;
            continue;
        }
        each->waits_since_ns = each->waits_since_ns ? each->waits_since_ns : now;
        if (!best || band_of(each) > band_of(best) ||
            (band_of(each) == band_of(best) && each->waits_since_ns < best->waits_since_ns)) {
            best = each;
        }
    }
    return best;
}

static void give_turn(npud_scheduler *self, npud_context *context, uint64_t now) {
    self->owner = context;
    self->owner_id = context->id;
    self->turn_began_ns = now;
    self->asked_ns = 0;
    context->waits_since_ns = 0;
    context->stalled_ns = 0;
    context->control->must_yield = false;
    context->control->turns_given = ++context->turns_given;
    ingot_word_wake(&context->control->turns_given);
}

static bool sleeps(const npud_context *context) {
    return context->queue->listener == INGOT_NPU_STREAMER_SLEEPS;
}

/* A sleeper that has been asked to yield will see that before it runs anything. */
static bool has_free_cores(const npud_scheduler *self, uint64_t now) {
    const npud_context *owner = self->owner;
    return !owner || owner->id != self->owner_id || !npud_has_turn(owner) ||
           (self->asked_ns != 0 && (sleeps(owner) || now >= self->asked_ns + patience));
}

static uint64_t time_to_yield(const npud_scheduler *self, const npud_context *next) {
    const npud_context *owner = self->owner;
    bool is_idle = ingot_npu_jobs_queued(owner->queue) == 0;
    if (band_of(next) < band_of(owner)) { /* it waits for as long as the owner gets work done */
        return (is_idle && sleeps(owner)) || (!is_idle && owner->stalled_ns > 0) ? 0 : UINT64_MAX;
    }
    if (is_idle) {
        return 0;
    }
    return band_of(next) > band_of(owner) ? next->waits_since_ns + bands[band_of(next)].grace
                                          : self->turn_began_ns + bands[band_of(owner)].quantum;
}

uint64_t npud_schedule(npud_scheduler *self, uint64_t now) {
    for (npud_context *next; (next = find_next(self, now));) {
        if (has_free_cores(self, now)) {
            give_turn(self, next, now);
        } else if (self->asked_ns != 0) {
            return self->asked_ns + patience;
        } else {
            uint64_t due = time_to_yield(self, next);
            if (now < due) {
                return due;
            }
            self->owner->control->must_yield = true;
            self->asked_ns = now;
            /* A sleeper ends its turn now, so that its next job need not wait for it to get a
             * processor from the busy cores. */
            ingot_word_wake(&self->owner->queue->tail);
        }
    }
    return UINT64_MAX;
}
