/* The stages of ingot_write_out, for one sum. */
#include "functions.cl"

DEVICE void write_out(const arguments *a, ulong row, uint column, float x) {
    ulong place = row * a->width + column;
    if (exists(a->factors)) {
        x *= load(a->factors, column * a->factor_stride);
    }
    if (exists(a->biases)) {
        x += load(a->biases, column * a->bias_stride);
    }
    if (exists(a->rounding_scale)) {
        x = decode(a->rounding_scale, a->rounding_zero,
                   encode(a->rounding_scale, a->rounding_zero, x));
    }
    if (exists(a->residual_scale)) {
        x += decode(a->residual_scale, a->residual_zero, (int)load_integer(a->residual, place));
    } else if (exists(a->residual)) {
        x += load(a->residual, place);
    }
    x = activate(a->function, a->settings, x);
    if (exists(a->output_scale)) {
        store_code(a->output, place, encode(a->output_scale, a->output_zero, x));
    } else {
        store(a->output, place, x);
    }
}
