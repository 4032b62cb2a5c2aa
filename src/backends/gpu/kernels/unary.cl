/* Decodes or converts, applies a function, and encodes. Each stage may be absent. */
#include "functions.cl"

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    float x;
    if (a->input.type == INGOT_TYPE_F32 || a->input.type == INGOT_TYPE_F16) {
        x = load(a->input, INDEX);
    } else if (exists(a->input_scale)) {
        x = decode(a->input_scale, a->input_zero, (int)load_integer(a->input, INDEX));
    } else {
        x = (float)load_integer(a->input, INDEX);
    }
    x = activate(a->function, a->settings, x);
    if (exists(a->output_scale)) {
        store_code(a->output, INDEX, encode(a->output_scale, a->output_zero, x));
    } else {
        store(a->output, INDEX, x);
    }
}
