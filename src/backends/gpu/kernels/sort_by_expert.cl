/* One group. kernels/experts/args.h has the result's layout. An expert's slots come in any order,
 * which changes no result. */

typedef struct shared {
    uint counts[MAX_EXPERTS];
    uint places[MAX_EXPERTS]; /* of an expert's next slot */
} shared;

/* Writes the expert's batches; the last expert also empties those that are left. */
DEVICE void cut_into_batches(const arguments *a, LOCAL shared *s, uint expert) {
    GLOBAL ulong *batch = AS(ulong, a->sorted);
    uint first = 0;
    for (uint earlier = 0; earlier < expert; earlier++) {
        first += s->counts[earlier];
        batch += 3 * ((s->counts[earlier] + BATCH_SLOTS - 1) / BATCH_SLOTS);
    }
    s->places[expert] = first;
    for (const uint end = first + s->counts[expert]; first < end; batch += 3) {
        batch[0] = expert;
        batch[1] = first;
        batch[2] = first = min(first + BATCH_SLOTS, end);
    }
    while (expert + 1 == a->experts && batch < AS(ulong, a->sorted) + 3 * a->batch_count) {
        *batch++ = 0;
    }
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    GLOBAL const uint *choices = AS(uint, a->choices);
    GLOBAL ulong *order = AS(ulong, a->sorted) + 3 * a->batch_count;
    FOR_ITEMS(expert, a->experts) {
        s->counts[expert] = 0;
    }
    BARRIER();
    FOR_ITEMS(slot, a->slots) {
        if (choices[slot] < a->experts) {
            atomic_inc(&s->counts[choices[slot]]);
        } else {
            report(a->faults, a->step, INGOT_FAULT_EXPERT);
        }
    }
    BARRIER();
    FOR_ITEMS(expert, a->experts) {
        cut_into_batches(a, s, expert);
    }
    BARRIER();
    FOR_ITEMS(slot, a->slots) {
        if (choices[slot] < a->experts) {
            order[atomic_inc(&s->places[choices[slot]])] = slot;
        }
    }
}
