/* A group takes a row. */
#include "group.cl"

typedef struct shared {
    float parts[ITEMS];
} shared;

DEVICE void run(const arguments *a, LOCAL shared *s) {
    ulong row = (ulong)GROUP_X * a->width;
    float largest = -INFINITY;
    FOR_ITEMS(i, a->width) {
        largest = larger(largest, load(a->input, row + i));
    }
    largest = group_largest(s->parts, largest);
    float total = 0;
    FOR_ITEMS(i, a->width) {
        total += exp(load(a->input, row + i) - largest);
    }
    total = group_sum(s->parts, total);
    FOR_ITEMS(i, a->width) {
        store(a->output, row + i, exp(load(a->input, row + i) - largest) / total);
    }
}
