/* A group takes a row. */
#include "group.cl"

typedef struct shared {
    float parts[ITEMS];
} shared;

DEVICE void run(const arguments *a, LOCAL shared *s) {
    ulong row = (ulong)GROUP_X * a->width;
    float sum = 0;
    FOR_ITEMS(i, a->width) {
        sum += load(a->input, row + i);
    }
    float mean = group_sum(s->parts, sum) / a->width;
    float squares = 0;
    FOR_ITEMS(i, a->width) {
        float deviation = load(a->input, row + i) - mean;
        squares += deviation * deviation;
    }
    float factor = 1 / sqrt(group_sum(s->parts, squares) / a->width + a->epsilon);
    FOR_ITEMS(i, a->width) {
        float normal = (load(a->input, row + i) - mean) * factor;
        store(a->output, row + i, normal * load(a->weight, i) + load(a->bias, i));
    }
}
