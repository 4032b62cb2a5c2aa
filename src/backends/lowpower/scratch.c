/* Laying out the scratch. The CPU's layout favours its caches; here only the size counts, so the
 * tensors are placed in several orders, and the smallest result is kept. */
#include "backends/lowpower/compiler.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_RETRIES = 4000,
    MOST_RETRY_WORK = 1 << 26 /* a try takes the square of the count */
};

typedef struct block {
    lowpower_place *place;
    size_t bytes;
    size_t offset;
    uint64_t urgency; /* the highest is placed first */
} block;

typedef enum order {
    LARGEST_FIRST,
    BUSIEST_STEP_FIRST, /* those that are live where most is, by size */
    EARLIEST_FIRST,
    LATEST_FIRST,
    ORDER_COUNT
} order;

static int compare_urgency(const void *first, const void *second) {
    const block *a = first;
    const block *b = second;
    return a->urgency != b->urgency ? (a->urgency < b->urgency) - (a->urgency > b->urgency)
                                    : (a->place > b->place) - (a->place < b->place);
}

static uint64_t urgency_of(order how, const block *self, const uint64_t *live_bytes) {
    uint64_t busiest = 0;
    for (size_t step = self->place->first_step; step <= self->place->last_step; step++) {
        busiest = live_bytes[step] > busiest ? live_bytes[step] : busiest;
    }
    return how == LARGEST_FIRST        ? self->bytes
           : how == BUSIEST_STEP_FIRST ? busiest << 32 | self->bytes
           : how == EARLIEST_FIRST     ? ~(uint64_t)self->place->first_step
                                       : self->place->last_step;
}

static bool are_live_together(const block *a, const block *b) {
    return a->place->first_step <= b->place->last_step &&
           b->place->first_step <= a->place->last_step;
}

/* Each takes the lowest gap, or with `ceiling` the highest below that if the very bottom is taken,
 * which keeps the middle free in a chain. Those that are placed stay sorted by offset. */
static size_t place_blocks(block *blocks, size_t count, size_t ceiling) {
    size_t total = 0;
    for (size_t placed = 0; placed < count; placed++) {
        block next = blocks[placed];
        size_t lowest = SIZE_MAX;
        size_t end = 0;
        for (const block *other = blocks; other < blocks + placed; other++) {
            if (are_live_together(&next, other)) {
                lowest = lowest == SIZE_MAX && end + next.bytes <= other->offset ? end : lowest;
                end = ingot_max(end, other->offset + other->bytes);
            }
        }
        next.offset = ingot_min(lowest, end);
        if (next.offset != 0 && end + next.bytes <= ceiling) {
            next.offset = ceiling - next.bytes;
        }
        size_t rank = placed;
        for (; rank > 0 && blocks[rank - 1].offset > next.offset; rank--) {
            blocks[rank] = blocks[rank - 1];
        }
        blocks[rank] = next;
        total = ingot_max(total, next.offset + next.bytes);
    }
    return total;
}

/* Takes the blocks by their urgency, and keeps their places if they beat `best`. */
static void try_order(block *blocks, size_t count, size_t ceiling, size_t *best) {
    qsort(blocks, count, sizeof *blocks, compare_urgency);
    size_t total = place_blocks(blocks, count, ceiling);
    for (size_t i = 0; total < *best && i < count; i++) {
        blocks[i].place->offset = blocks[i].offset;
    }
    *best = ingot_min(*best, total);
}

/* Those that stick out above the bound move up in the order, by a seeded amount. */
static void retry(block *blocks, size_t count, size_t least, size_t *best) {
    ingot_random random = {0};
    for (size_t i = 0; i < count; i++) {
        blocks[i].urgency = blocks[i].bytes;
    }
    const size_t tries = ingot_min(MOST_RETRIES, MOST_RETRY_WORK / (count * count + 1));
    for (size_t attempt = 0; least < *best && attempt < tries; attempt++) {
        try_order(blocks, count, attempt % 2 * least, best);
        for (block *each = blocks; each < blocks + count; each++) {
            each->urgency +=
                each->offset + each->bytes > least ? ingot_random_below(&random, least / 4) : 0;
        }
    }
}

static size_t try_orders(block *blocks, size_t count, const uint64_t *live_bytes, size_t least) {
    size_t best = SIZE_MAX;
    for (size_t attempt = 0; attempt < 2 * ORDER_COUNT && best > least; attempt++) {
        for (size_t i = 0; i < count; i++) {
            blocks[i].urgency = urgency_of((order)(attempt / 2), &blocks[i], live_bytes);
        }
        try_order(blocks, count, attempt % 2 * least, &best);
    }
    retry(blocks, count, least, &best);
    return best;
}

ingot_status lowpower_plan_scratch(lowpower_compiler *self) {
    const size_t buffers = self->program->plan.buffer_count;
    block *blocks = ingot_arena_alloc(&self->arena, buffers, sizeof *blocks);
    uint64_t *live_bytes = ingot_arena_alloc(&self->arena, self->step_count, sizeof *live_bytes);
    if (!blocks || !live_bytes) {
        return ingot_fail_memory();
    }
    size_t count = 0;
    size_t least = 0;
    for (lowpower_place *place = self->places; place < self->places + buffers; place++) {
        if (lowpower_is_in_scratch(self, (size_t)(place - self->places))) {
            size_t bytes = ingot_round_up(place->bytes, INGOT_RUNNER_ALIGNMENT);
            blocks[count++] = (block){place, .bytes = bytes};
            for (size_t step = place->first_step; step <= place->last_step; step++) {
                least = ingot_max(least, live_bytes[step] += bytes);
            }
        }
    }
    size_t bytes = least <= INT32_MAX ? try_orders(blocks, count, live_bytes, least) : least;
    if (bytes > INT32_MAX) {
        return ingot_fail(INGOT_LIMIT, "it needs %zu bytes of scratch, and an image has 2 GiB",
                          bytes);
    }
    self->header.needs.scratch_bytes = (uint32_t)bytes;
    self->header.least_scratch_bytes = (uint32_t)least;
    return INGOT_OK;
}
