/* One group. kernels/experts/args.h has the result's layout. An expert's slots come in any order,
 * which changes no result. */

typedef struct shared {
    uint places[MAX_EXPERTS]; /* an expert's count, and then the place of its next slot */
} shared;

DEVICE void cut_into_batches(const arguments *a, LOCAL uint *places) {
    GLOBAL ulong *batch = AS(ulong, a->sorted);
    uint first = 0;
    for (uint expert = 0; expert < a->experts; expert++) {
        uint end = first + places[expert];
        places[expert] = first;
        for (; first < end; batch += 3) {
            batch[0] = expert;
            batch[1] = first;
            batch[2] = first = min(first + a->batch_slots, end);
        }
    }
    while (batch < AS(ulong, a->sorted) + 3 * a->batch_count) {
        *batch++ = 0;
    }
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    GLOBAL const uint *choices = AS(uint, a->choices);
    GLOBAL ulong *order = AS(ulong, a->sorted) + 3 * a->batch_count;
    FOR_ITEMS(expert, a->experts) {
        s->places[expert] = 0;
    }
    BARRIER();
    FOR_ITEMS(slot, a->slots) {
        if (choices[slot] < a->experts) {
            atomic_inc(&s->places[choices[slot]]);
        } else {
            report(a->faults, a->step, INGOT_FAULT_EXPERT);
        }
    }
    BARRIER();
    if (ITEM == 0) {
        cut_into_batches(a, s->places);
    }
    BARRIER();
    FOR_ITEMS(slot, a->slots) {
        if (choices[slot] < a->experts) {
            order[atomic_inc(&s->places[choices[slot]])] = slot;
        }
    }
}
