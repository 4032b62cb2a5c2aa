#include "npud/scheduler.h"

#include "base/shared_memory.h"
#include "base/size.h"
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

/* A bit for the vector cores, and then one for each column. */
static uint32_t units_of(size_t first_column, size_t columns) {
    return columns == 0 ? 1 : ((1U << columns) - 1) << (first_column + 1);
}

static uint32_t needs_of(const npud_context *context) {
    return context->id == 0 ? 0 : units_of(context->first_column, context->columns);
}

uint32_t npud_choose_partition(const npud_scheduler *self, size_t columns, size_t wanted) {
    uint32_t best = 0;
    size_t least = SIZE_MAX;
    for (uint32_t first = 0; wanted > 0 && first + wanted <= columns; first++) {
        size_t shared = 0;
        for (size_t i = 0; i < INGOT_NPU_MAX_CONTEXTS; i++) {
            shared +=
                (size_t)__builtin_popcount(needs_of(&self->contexts[i]) & units_of(first, wanted));
        }
        best = shared < least ? first : best;
        least = ingot_min(shared, least);
    }
    return best;
}

static void give_turn(npud_scheduler *self, npud_context *context, uint64_t now) {
    for (size_t i = 0; i < INGOT_NPU_MAX_CONTEXTS; i++) {
        if (needs_of(&self->contexts[i]) & needs_of(context)) {
            self->contexts[i].turn_began_ns = 0;
        }
    }
    context->turn_began_ns = now;
    context->asked_ns = 0;
    context->waits_since_ns = 0;
    context->stalled_ns = 0;
    context->control->must_yield = false;
    context->control->turns_given = ++context->turns_given;
    ingot_word_wake(&context->control->turns_given);
}

static bool sleeps(const npud_context *context) {
    return context->queue->listener == INGOT_NPU_STREAMER_SLEEPS;
}

/* The array yields only between steps, which take as long as they like. */
static bool may_still_yield(const npud_context *context, uint64_t now) {
    return now < context->asked_ns + patience || (context->columns > 0 && context->stalled_ns == 0);
}

/* A sleeper that has been asked to yield will see that before it runs anything. */
static bool holds_cores(const npud_context *context, uint64_t now) {
    return context->turn_began_ns != 0 && npud_has_turn(context) &&
           (context->asked_ns == 0 || (!sleeps(context) && may_still_yield(context, now)));
}

static uint64_t time_to_yield(const npud_context *owner, const npud_context *next) {
    bool is_idle = ingot_npu_jobs_queued(owner->queue) == 0;
    if (band_of(next) < band_of(owner)) { /* it waits for as long as the owner gets work done */
        return (is_idle && sleeps(owner)) || (!is_idle && owner->stalled_ns > 0) ? 0 : UINT64_MAX;
    }
    if (is_idle) {
        return 0;
    }
    return band_of(next) > band_of(owner) ? next->waits_since_ns + bands[band_of(next)].grace
                                          : owner->turn_began_ns + bands[band_of(owner)].quantum;
}

/* By a higher band, and so for no known time. It must not keep others from the rest of what it
 * needs meanwhile. */
static bool is_held_off(const npud_scheduler *self, const npud_context *waiter, uint64_t now) {
    bool is_held = false;
    for (const npud_context *owner = self->contexts;
         owner < self->contexts + INGOT_NPU_MAX_CONTEXTS; owner++) {
        is_held |= (needs_of(owner) & needs_of(waiter)) && holds_cores(owner, now) &&
                   owner->asked_ns == 0 && time_to_yield(owner, waiter) == UINT64_MAX;
    }
    return is_held;
}

/* One that needs what is `promised` to another waits behind that. */
static npud_context *find_next(npud_scheduler *self, uint32_t promised, uint64_t now) {
    npud_context *best = NULL;
    for (npud_context *each = self->contexts; each < self->contexts + INGOT_NPU_MAX_CONTEXTS;
         each++) {
        if (each->id == 0 || npud_has_turn(each) || ingot_npu_jobs_queued(each->queue) == 0) {
            each->waits_since_ns = 0;
            continue;
        }
        each->waits_since_ns = each->waits_since_ns ? each->waits_since_ns : now;
        if ((needs_of(each) & promised) == 0 && !is_held_off(self, each, now) &&
            (!best || band_of(each) > band_of(best) ||
             (band_of(each) == band_of(best) && each->waits_since_ns < best->waits_since_ns))) {
            best = each;
        }
    }
    return best;
}

/* Asks the owner to yield if that is due. Returns when to look again, or zero if it is out of the
 * way. */
static uint64_t press(npud_context *owner, const npud_context *next, uint64_t now) {
    if (holds_cores(owner, now) && owner->asked_ns == 0) {
        uint64_t due = time_to_yield(owner, next);
        if (now < due) {
            return due;
        }
        owner->control->must_yield = true;
        owner->asked_ns = now;
        /* A sleeper ends its turn now, so that its next job need not wait for it to get a
         * processor from the busy cores. */
        ingot_word_wake(&owner->queue->tail);
    }
    const uint64_t since = now < owner->asked_ns + patience ? owner->asked_ns : now;
    return holds_cores(owner, now) ? since + patience : 0;
}

uint64_t npud_schedule(npud_scheduler *self, uint64_t now) {
    uint64_t soonest = UINT64_MAX;
    uint32_t promised = 0;
    for (npud_context *next; (next = find_next(self, promised, now));) {
        bool is_free = true;
        for (size_t i = 0; i < INGOT_NPU_MAX_CONTEXTS; i++) {
            npud_context *other = &self->contexts[i];
            uint64_t due = needs_of(other) & needs_of(next) ? press(other, next, now) : 0;
            is_free &= due == 0;
            soonest = due == 0 ? soonest : ingot_min(soonest, due);
        }
        if (is_free) {
            give_turn(self, next, now);
        } else {
            promised |= needs_of(next);
        }
    }
    return soonest;
}
