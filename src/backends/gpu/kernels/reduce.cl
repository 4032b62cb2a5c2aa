/* output [outer, inner] from input [outer, length, inner]. `sharers` neighbouring items share an
 * output. Sums are floats in every precision mode. */
#include "group.cl"

typedef struct shared {
    float parts[ITEMS];
} shared;

DEVICE float combine(uint reduction, float total, float x) {
    return reduction == INGOT_REDUCTION_MAX   ? larger(total, x)
           : reduction == INGOT_REDUCTION_MIN ? -larger(-total, -x)
                                              : total + x;
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    uint output = GROUP_X * (ITEMS / a->sharers) + ITEM / a->sharers;
    ulong first = (ulong)(output / a->inner) * a->length * a->inner + output % a->inner;
    float total = a->reduction == INGOT_REDUCTION_MAX   ? -INFINITY
                  : a->reduction == INGOT_REDUCTION_MIN ? INFINITY
                                                        : 0;
    for (uint i = ITEM % a->sharers; output < a->count && i < a->length; i += a->sharers) {
        total = combine(a->reduction, total, load(a->input, first + (ulong)i * a->inner));
    }
    s->parts[ITEM] = total;
    BARRIER();
    if (output < a->count && ITEM % a->sharers == 0) {
        for (uint i = 1; i < a->sharers; i++) {
            total = combine(a->reduction, total, s->parts[ITEM + i]);
        }
        store(a->output, output, a->reduction == INGOT_REDUCTION_MEAN ? total / a->length : total);
    }
}
