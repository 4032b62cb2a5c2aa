/* The window over a channels-last image; see ingot_image. */

#define PADDING 0xFFFFFFFFu

/* `start` is an image and three coordinates, which wrap around in the padding. */
DEVICE void find_window(const arguments *a, uint row, uint *start) {
    UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        start[1 + axis] = row % a->output_sizes[axis] * a->strides[axis] - a->before[axis];
        row /= a->output_sizes[axis];
    }
    start[0] = row;
}

DEVICE void find_tap(const arguments *a, uint tap, uint *offsets) {
    UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        offsets[axis] = tap % a->window[axis] * a->dilations[axis];
        tap /= a->window[axis];
    }
}

DEVICE uint pixel_at(const arguments *a, const uint *start, const uint *offsets) {
    uint pixel = start[0];
    bool is_inside = true;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint at = start[1 + axis] + offsets[axis];
        is_inside &= at < a->input_sizes[axis];
        pixel = pixel * a->input_sizes[axis] + at;
    }
    return is_inside ? pixel : PADDING;
}

DEVICE ulong strip_index(uint depth, uint k, uint column) {
    return ((ulong)(column / INGOT_STRIP_COLUMNS) * depth + k) * INGOT_STRIP_COLUMNS +
           column % INGOT_STRIP_COLUMNS;
}
