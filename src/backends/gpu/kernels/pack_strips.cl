/* The second operand of a product, where it is no constant. An item writes one element. */

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    uint depth = a->taps * a->channels;
    uint strips = (a->columns + INGOT_STRIP_COLUMNS - 1) / INGOT_STRIP_COLUMNS;
    uint k = INDEX / INGOT_STRIP_COLUMNS % depth;
    uint strip = INDEX / INGOT_STRIP_COLUMNS / depth;
    uint column = strip % strips * INGOT_STRIP_COLUMNS + INDEX % INGOT_STRIP_COLUMNS;
    ulong source = (ulong)(strip / strips) * a->matrix_stride + column * a->column_stride +
                   k % a->channels * a->channel_stride + k / a->channels;
    store(a->strips, INDEX, column < a->columns ? load(a->source, source) : 0);
}
