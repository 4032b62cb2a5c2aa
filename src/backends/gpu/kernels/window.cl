/* Depthwise convolutions and pooling. An item takes an output, and its neighbours the next
 * channels. */
#include "image.cl"
#include "write_out.cl"

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    uint channel = INDEX % a->width;
    uint start[4];
    find_window(a, INDEX / a->width, start);
    float total = a->mode == INGOT_WINDOW_MAX ? -INFINITY : 0;
    for (uint y = 0, tap = 0; y < a->window[1]; y++) {
        for (uint x = 0; x < a->window[2]; x++, tap++) {
            uint offsets[3] = {0, y * a->dilations[1], x * a->dilations[2]};
            uint pixel = pixel_at(a, start, offsets);
            if (pixel == PADDING) {
                continue;
            }
            float input = load(a->input, (ulong)pixel * a->input_channels + channel);
            if (a->mode == INGOT_WINDOW_WEIGHTED) {
                input *= load(a->strips, strip_index(a->window[1] * a->window[2], tap, channel));
            }
            total = a->mode == INGOT_WINDOW_MAX ? fmax(total, input) : total + input;
        }
    }
    write_out(a, INDEX / a->width, channel, total);
}
