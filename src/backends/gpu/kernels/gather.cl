/* An item takes one span of a row. */
#include "weights.cl"

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    uint row = AS(uint, a->indices)[INDEX / a->spans];
    if (row >= a->table_rows) {
        report(a->faults, a->step, INGOT_FAULT_ROW);
        return;
    }
    uint first = INDEX % a->spans * INGOT_SPAN;
    ulong source = (ulong)row * a->width + first;
    ulong target = (ulong)(INDEX / a->spans) * a->width + first;
    float scale = scale_of(a->scales, a->scale_strides, 0, row);
    if (has_integer_codes(a->weights)) {
        weight_span w = unpack(a->weights, source / INGOT_SPAN);
        for (uint i = 0; i < INGOT_SPAN; i++) {
            store(a->output, target + i, weight_of(&w, i) * scale);
        }
        return;
    }
    for (uint i = 0; i < min(a->width - first, (uint)INGOT_SPAN); i++) {
        store(a->output, target + i, load_float_weight(a->weights, source + i) * scale);
    }
}
