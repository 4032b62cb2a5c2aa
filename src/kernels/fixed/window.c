/* Depthwise convolutions, pooling and means. With a window of one tap, it scales each channel. */
#include "kernels/fixed/rounding.h"
#include "kernels/product/windows.h"

enum {
    PIXELS = 4, /* that share their weights, where none of them has padding */
    PIXELS_AT_ONCE = 4 * PIXELS
};

typedef struct window_form {
    size_t bytes;
    bool is_max;
    size_t pixels;
} window_form;

/* `form` is constant at the call. One pixel alone may have padding, which takes no part. */
INGOT_INLINE void combine(window_form form, const ingot_fixed_product_args *args,
                          const window_start *starts, size_t channel, size_t count,
                          vu32 totals[PIXELS]) {
    const ingot_image *image = &args->image;
    const ingot_fixed_codes codes = {form.bytes, args->codes.flip,
                                     form.is_max ? 0 : args->codes.zero};
    const size_t weight_step = args->mode == INGOT_WINDOW_WEIGHTED ? INGOT_STRIP_COLUMNS : 0;
    size_t weight = channel / INGOT_STRIP_COLUMNS *
                        ingot_max(ingot_image_taps(image) * weight_step, INGOT_STRIP_COLUMNS) +
                    channel % INGOT_STRIP_COLUMNS;
    size_t firsts[PIXELS];
    INGOT_UNROLL
    for (size_t i = 0; i < form.pixels; i++) {
        firsts[i] = starts[i].pixel * image->channels + channel;
        totals[i] = vu32_splat(0);
    }
    for (size_t z = 0, zs = image->kernel[0]; zs > 0; zs--, z += image->dilations[0]) {
        for (size_t y = 0, ys = image->kernel[1]; ys > 0; ys--, y += image->dilations[1]) {
            size_t line = (z * image->input[1] + y) * image->input[2];
            bool has_line =
                starts->at[0] + z < image->input[0] && starts->at[1] + y < image->input[1];
            for (size_t x = 0, xs = image->kernel[2]; xs > 0;
                 xs--, x += image->dilations[2], weight += weight_step) {
                if (form.pixels == 1 && !(has_line && starts->at[2] + x < image->input[2])) {
                    continue;
                }
                vu32 weights = form.is_max ? vu32_splat(0)
                                           : vu32_load(args->weights + weight * sizeof(int32_t));
                INGOT_UNROLL
                for (size_t i = 0; i < form.pixels; i++) {
                    vu32 steps = load_steps_of(codes, image->data,
                                               firsts[i] + (line + x) * image->channels, count);
                    totals[i] =
                        form.is_max ? vu32_max(totals[i], steps) : totals[i] + steps * weights;
                }
            }
        }
    }
}

INGOT_INLINE void write_pixels(window_form form, const ingot_fixed_product_args *args,
                               const window_start *starts, size_t row, ingot_range channels) {
    for (size_t channel = channels.first; channel < channels.end; channel += LANES) {
        size_t count = form.pixels == 1 ? channels.end - channel : LANES;
        vu32 totals[PIXELS];
        combine(form, args, starts, channel, count, totals);
        scaling by = scaling_of_columns(args->scalings, channel);
        INGOT_UNROLL
        for (size_t i = 0; i < form.pixels; i++) {
            vu32 steps = form.is_max ? totals[i] - (uint32_t)args->codes.zero : totals[i];
            store_codes(args->output, (row + i) * args->width + channel, rescale(by, steps), count);
        }
    }
}

static void write_one(const ingot_fixed_product_args *args, const window_start *start, size_t row,
                      ingot_range channels) {
    write_pixels((window_form){args->codes.bytes, args->mode == INGOT_WINDOW_MAX, 1}, args, start,
                 row, channels);
}

/* In whole vectors. */
static void write_several(const ingot_fixed_product_args *args, const window_start *starts,
                          size_t row, ingot_range channels) {
    if (args->mode == INGOT_WINDOW_MAX) {
        write_pixels((window_form){args->codes.bytes, true, PIXELS}, args, starts, row, channels);
    } else if (args->codes.bytes == 1) {
        write_pixels((window_form){1, false, PIXELS}, args, starts, row, channels);
    } else {
        write_pixels((window_form){2, false, PIXELS}, args, starts, row, channels);
    }
}

static void write_rows(const ingot_fixed_product_args *args, const window_rows *in,
                       ingot_range channels) {
    const size_t whole = channels.end - (channels.end - channels.first) % LANES;
    for (size_t i = 0, shared_end = 0; i < in->rows; i++) {
        size_t inside = 0;
        while (i >= shared_end && inside < PIXELS && i + inside < in->rows &&
               in->starts[i + inside].is_inside) {
            inside++;
        }
        if (inside == PIXELS) {
            write_several(args, in->starts + i, in->first_row + i,
                          (ingot_range){channels.first, whole});
            shared_end = i + PIXELS;
        }
        ingot_range rest = {i < shared_end ? whole : channels.first, channels.end};
        if (rest.first < rest.end) {
            write_one(args, in->starts + i, in->first_row + i, rest);
        }
    }
}

ingot_fault VARIANT(fixed_window)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_product_args *args = &any->fixed_product;
    ingot_range rows = ingot_even_part(tile.y, args->row_parts, INGOT_BLOCK_ROWS, args->rows);
    ingot_range channels =
        ingot_even_part(tile.x, args->column_parts, INGOT_STRIP_COLUMNS, args->columns);
    window_start starts[PIXELS_AT_ONCE];
    window_rows in = {&args->image, .first_row = rows.first, .starts = starts};
    for (; in.first_row < rows.end; in.first_row += in.rows) {
        in.rows = ingot_min(PIXELS_AT_ONCE, rows.end - in.first_row);
        VARIANT(find_windows)(&in);
        write_rows(args, &in, channels);
    }
    return INGOT_FAULT_NONE;
}
