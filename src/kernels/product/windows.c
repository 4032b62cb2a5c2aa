#include "kernels/product/windows.h"

#include "kernels/bytes.h"

static size_t pixel_at(const ingot_image *image, size_t index, const size_t at[3]) {
    return ((index * image->input[0] + at[0]) * image->input[1] + at[1]) * image->input[2] + at[2];
}

void VARIANT(find_windows)(const window_rows *tile) {
    const ingot_image image = *tile->image;
    size_t index[3];
    size_t reach[3];
    size_t inside[3]; /* how many starts leave the window in the image */
    size_t rest = tile->first_row;
    for (size_t axis = 3; axis-- > 0;) {
        index[axis] = rest % image.output[axis];
        rest /= image.output[axis];
        reach[axis] = (image.kernel[axis] - 1) * image.dilations[axis];
        inside[axis] = image.input[axis] - ingot_min(reach[axis], image.input[axis]);
    }
    const size_t image_pixels = image.input[0] * image.input[1] * image.input[2];
    const size_t span =
        pixel_at(&image, 0, reach) + 1 + ingot_ceil_div(sizeof(vu32), ingot_max(image.channels, 1));
    window_start *start = tile->starts;
    for (size_t left = tile->rows; left > 0; left--, start++) {
        bool is_inside = true;
        size_t at[3];
        INGOT_UNROLL
        for (size_t axis = 0; axis < 3; axis++) {
            start->at[axis] = at[axis] = index[axis] * image.strides[axis] - image.before[axis];
            is_inside &= at[axis] < inside[axis];
        }
        start->pixel = pixel_at(&image, rest, at);
        start->is_inside = is_inside && start->pixel + span <= (rest + 1) * image_pixels;
        bool carries = true;
        INGOT_UNROLL
        for (size_t axis = 3; axis-- > 0;) {
            if (carries) {
                carries = ++index[axis] == image.output[axis];
                index[axis] = carries ? 0 : index[axis];
            }
        }
        rest += carries;
    }
}

/* Bytes `part` of `count` neighbouring taps, the first of which lies at `offsets` in the window. */
typedef struct tap_run {
    size_t offsets[3];
    size_t count;
    ingot_range part;
} tap_run;

/* `source` is where the run starts in the input, and wraps around as the coordinates do. */
static void gather_at_border(const window_rows *tile, const tap_run *run, const window_start *start,
                             size_t source, uint8_t *target) {
    const ingot_image *image = tile->image;
    const size_t tap_bytes = tile->channels * tile->element_bytes;
    const bool has_line = start->at[0] + run->offsets[0] < image->input[0] &&
                          start->at[1] + run->offsets[1] < image->input[1];
    for (size_t i = 0; i < run->count; i++) {
        size_t first = ingot_max(run->part.first, i * tap_bytes);
        size_t end = ingot_min(run->part.end, (i + 1) * tap_bytes);
        if (first >= end) {
            continue;
        }
        if (has_line && start->at[2] + run->offsets[2] + i < image->input[2]) {
            copy_bytes(target + first - run->part.first, tile->input + (source + first),
                       end - first);
        } else {
            fill_bytes(target + first - run->part.first, tile->padding, end - first);
        }
    }
}

static void gather_run(const window_rows *tile, const tap_run *run, uint8_t *target,
                       size_t target_stride) {
    const size_t pixel_bytes = tile->image->channels * tile->element_bytes;
    const size_t offset = pixel_at(tile->image, 0, run->offsets) * pixel_bytes;
    const size_t bytes = run->part.end - run->part.first;
    const size_t first = offset + run->part.first;
    const uint8_t *input = tile->input;
    const window_start *start = tile->starts;
    for (size_t left = tile->rows; left > 0; left--, start++, target += target_stride) {
        if (!start->is_inside) {
            gather_at_border(tile, run, start, start->pixel * pixel_bytes + offset, target);
            continue;
        }
        const uint8_t *source = input + start->pixel * pixel_bytes + first;
        for (size_t i = 0; i < bytes; i += sizeof(vu32)) {
            vu32_store(target + i, vu32_load(source + i));
        }
    }
}

void VARIANT(gather_windows)(const window_rows *tile, ingot_range stretch, uint32_t *target,
                             size_t target_stride) {
    const ingot_image *image = tile->image;
    size_t size = tile->element_bytes;
    if (tile->is_pointwise) {
        for (size_t row = 0; row < tile->rows; row++) {
            copy_bytes(target + row * target_stride,
                       tile->input +
                           ((tile->first_row + row) * image->channels + stretch.first) * size,
                       (stretch.end - stretch.first) * size);
        }
        return;
    }
    bool taps_adjoin = image->dilations[2] == 1 && tile->channels == image->channels;
    tap_run run = {.count = taps_adjoin ? image->kernel[2] : 1};
    size_t length = run.count * tile->channels;
    for (size_t k = stretch.first; k < stretch.end;) {
        size_t count = ingot_min(length - k % length, stretch.end - k);
        size_t tap = k / length * run.count;
        for (size_t axis = 3; axis-- > 0; tap /= image->kernel[axis]) {
            run.offsets[axis] = tap % image->kernel[axis] * image->dilations[axis];
        }
        run.part = (ingot_range){k % length * size, (k % length + count) * size};
        gather_run(tile, &run, (uint8_t *)target + (k - stretch.first) * size,
                   target_stride * sizeof *target);
        k += count;
    }
}
