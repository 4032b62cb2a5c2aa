/* output [outer, indices, inner] from input [outer, length, inner] */
#include "copy.cl"

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    uint row = INDEX / a->inner;
    long index = load_integer(a->indices, row % a->index_count);
    index += index < 0 ? a->length : 0;
    if ((ulong)index >= a->length) {
        report(a->faults, a->step, INGOT_FAULT_ROW);
        return;
    }
    copy_element(a,
                 ((ulong)(row / a->index_count) * a->length + index) * a->inner + INDEX % a->inner,
                 INDEX);
}
