typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    uint first = INDEX / a->width * a->used;
    float sum = 0;
    for (uint slot = first; slot < first + a->used; slot++) {
        sum += load(a->input, (ulong)slot * a->width + INDEX % a->width) * load(a->weights, slot);
    }
    store(a->output, INDEX, exists(a->residual) ? sum + load(a->residual, INDEX) : sum);
}
