/* Depthwise convolutions and pooling, with the arithmetic of product/window.c. A step brings a
 * patch of pixels, which the DMA has padded, in whole strips of channels. */
#include "kernels/array/program.h"
#include "kernels/product/writer.h"

/* `first` is the element at the window's start. */
static vf32 combine(const ingot_window_args *args, code_form form, size_t first, size_t channel) {
    const ingot_image *image = &args->image;
    size_t weight =
        channel / INGOT_STRIP_COLUMNS * image->kernel[1] * image->kernel[2] * INGOT_STRIP_COLUMNS +
        channel % INGOT_STRIP_COLUMNS;
    vf32 total = vf32_splat(args->mode == INGOT_WINDOW_MAX ? -__builtin_inff() : 0);
    for (size_t y = 0; y < image->kernel[1]; y++) {
        for (size_t x = 0; x < image->kernel[2]; x++, weight += INGOT_STRIP_COLUMNS) {
            size_t at =
                first + (y * image->dilations[1] * image->input[2] + x * image->dilations[2]) *
                            image->channels;
            vf32 input = image->type == INGOT_TYPE_F32
                             ? vf32_load((const float *)image->data + at)
                             : load_steps(1, form, image->data, at, LANES);
            total = args->mode == INGOT_WINDOW_WEIGHTED
                        ? vf32_fma(input, vf32_load(args->strips + weight), total)
                    : args->mode == INGOT_WINDOW_MAX ? vf32_max(input, total)
                                                     : input + total;
        }
    }
    return total;
}

static void work(const array_step *step) {
    const ingot_window_args *args = &step->args->window;
    const ingot_image *image = &args->image;
    const code_form form = form_of(image->type, image->zero);
    const size_t columns = step->counts[INGOT_ARRAY_COLUMNS];
    writer *out = step->scratch;
    VARIANT(begin_writing_plainly)(out, &args->out, (ingot_range){0, columns}, false);
    result_block line = {step->sums, image->channels, .rows = image->output[2], .columns = columns};
    for (size_t y = 0; line.row < step->rows; y++, line.row += line.rows) {
        for (size_t x = 0; x < line.rows; x++) {
            size_t pixel = y * image->strides[1] * image->input[2] + x * image->strides[2];
            for (size_t channel = 0; channel < columns; channel += LANES) {
                vf32_store((float *)step->sums + x * line.stride + channel,
                           combine(args, form, pixel * image->channels + channel, channel));
            }
        }
        out->write(out, &line);
    }
}

DEFINE_ARRAY_PROGRAM(window, work)
