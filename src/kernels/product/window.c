/* Depthwise convolutions and pooling. A tile copies a strip of channels of its inputs, with their
 * padding and as floats, so that the inner loop knows neither borders nor codes. Floats hold sums
 * of up to 256 products of codes exactly. */
#include "kernels/prefetch.h"
#include "kernels/product/writer.h"

enum {
    STRIP = INGOT_STRIP_COLUMNS,
    VECTORS = LANES == 1 ? 2 : STRIP / LANES,
    PIXELS = VECTORS == 1 ? 8 : 4
};

typedef struct window_tile {
    const ingot_window_args *args;
    size_t image;
    ingot_range rows;
    ingot_range columns;
    float *staged; /* [height, width, STRIP] */
    size_t height;
    size_t width;
} window_tile;

INGOT_INLINE void stage_pixels(bool of_codes, const ingot_image *image, size_t first, size_t pixels,
                               size_t channels, float *target) {
    const code_form form = form_of(image->type, image->zero);
    const uint8_t *data = image->data;
    const size_t stride = image->channels;
    for (size_t at = first; pixels > 0; pixels--, at += stride, target += STRIP) {
        if (!of_codes) {
            prefetch_far((uintptr_t)data + at * sizeof(float) + CACHE_LINE);
        }
        INGOT_UNROLL
        for (size_t lane = 0; lane < STRIP; lane += LANES) {
            size_t count = channels - ingot_min(lane, channels);
            vf32_store(target + lane, of_codes
                                          ? load_steps(1, form, data, at + lane, count)
                                          : vf32_load_upto((const float *)data + at + lane, count));
        }
    }
}

static void pad_pixels(float *target, size_t pixels, float padding) {
    for (size_t i = 0; i < pixels * STRIP; i += LANES) {
        vf32_store(target + i, vf32_splat(padding));
    }
}

static void stage(const window_tile *tile, ingot_range channels) {
    const ingot_image *image = &tile->args->image;
    float padding = tile->args->mode == INGOT_WINDOW_MAX ? -__builtin_inff() : 0;
    size_t start = tile->columns.first * image->strides[2]; /* in the padded image */
    size_t lead = ingot_min(ingot_max(start, image->before[2]) - start, tile->width);
    size_t x = start + lead - image->before[2];
    size_t inside = x < image->input[2] ? ingot_min(image->input[2] - x, tile->width - lead) : 0;
    size_t count = channels.end - channels.first;
    for (size_t row = 0; row < tile->height; row++) {
        size_t y = tile->rows.first * image->strides[1] + row - image->before[1];
        size_t pixels = y < image->input[1] ? inside : 0;
        size_t first =
            ((tile->image * image->input[1] + y) * image->input[2] + x) * image->channels +
            channels.first;
        float *target = tile->staged + (row * tile->width + lead) * STRIP;
        pad_pixels(target - lead * STRIP, lead, padding);
        if (count < STRIP) {
            stage_pixels(image->type != INGOT_TYPE_F32, image, first, pixels, count, target);
        } else if (image->type == INGOT_TYPE_F32) {
            stage_pixels(false, image, first, pixels, STRIP, target);
        } else {
            stage_pixels(true, image, first, pixels, STRIP, target);
        }
        pad_pixels(target + pixels * STRIP, tile->width - lead - pixels, padding);
    }
}

/* Where it is constant at the call, the taps unroll. Steps count floats. */
typedef struct window_form {
    ingot_window_mode mode;
    size_t height;
    size_t width;
    size_t pixel_step;
    size_t tap_step;
} window_form;

INGOT_INLINE void combine_pixels(window_form form, const float *inputs, size_t line_step,
                                 const float *weights, float *results) {
    vf32 totals[PIXELS * VECTORS];
    INGOT_UNROLL
    for (size_t i = 0; i < PIXELS * VECTORS; i++) {
        totals[i] = vf32_splat(form.mode == INGOT_WINDOW_MAX ? -__builtin_inff() : 0);
    }
    for (size_t y = 0; y < form.height; y++) {
#pragma GCC unroll 3
        for (size_t x = 0; x < form.width; x++) {
            const float *tap = inputs + y * line_step + x * form.tap_step;
            INGOT_UNROLL
            for (size_t i = 0; i < PIXELS * VECTORS; i++) {
                size_t lane = i % VECTORS * LANES;
                vf32 input = vf32_load(tap + i / VECTORS * form.pixel_step + lane);
                if (form.mode == INGOT_WINDOW_WEIGHTED) {
                    vf32 weight = vf32_load(weights + (y * form.width + x) * STRIP + lane);
                    totals[i] = vf32_fma(input, weight, totals[i]);
                } else {
                    totals[i] = form.mode == INGOT_WINDOW_MAX ? vf32_max(input, totals[i])
                                                              : input + totals[i];
                }
            }
        }
    }
    INGOT_UNROLL
    for (size_t i = 0; i < PIXELS * VECTORS; i++) {
        vf32_store(results + i / VECTORS * STRIP + i % VECTORS * LANES, totals[i]);
    }
}

INGOT_INLINE void combine_strip(window_form form, const window_tile *tile, ingot_range channels,
                                const writer *out) {
    const ingot_image *image = &tile->args->image;
    size_t line_step = image->dilations[1] * tile->width * STRIP;
    size_t first_weight = channels.first * form.height * form.width;
    _Alignas(64) float results[INGOT_WINDOW_TILE_SIDE * STRIP];
    result_block block = {results, STRIP, .rows = tile->columns.end - tile->columns.first,
                          .column = channels.first, .columns = channels.end - channels.first};
    for (size_t y = tile->rows.first; y < tile->rows.end; y++) {
        const float *line =
            tile->staged + (y - tile->rows.first) * image->strides[1] * tile->width * STRIP;
        for (size_t x = 0; x < block.rows; x += PIXELS) {
            for (size_t lane = 0; lane < STRIP; lane += VECTORS * LANES) {
                combine_pixels(form, line + x * form.pixel_step + lane, line_step,
                               form.mode == INGOT_WINDOW_WEIGHTED
                                   ? tile->args->strips + first_weight + lane
                                   : NULL,
                               results + x * STRIP + lane);
            }
        }
        block.row = (tile->image * image->output[1] + y) * image->output[2] + tile->columns.first;
        out->write(out, &block);
    }
}

static void combine(const window_tile *tile, ingot_range channels, const writer *out) {
    const ingot_image *image = &tile->args->image;
    window_form form = {tile->args->mode, image->kernel[1], image->kernel[2],
                        image->strides[2] * STRIP, image->dilations[2] * STRIP};
    if (form.mode == INGOT_WINDOW_MAX) {
        form.mode = INGOT_WINDOW_MAX;
        combine_strip(form, tile, channels, out);
    } else if (form.mode == INGOT_WINDOW_SUM) {
        form.mode = INGOT_WINDOW_SUM;
        combine_strip(form, tile, channels, out);
    } else if (form.width == 3 && form.pixel_step == STRIP && form.tap_step == STRIP) {
        combine_strip((window_form){INGOT_WINDOW_WEIGHTED, form.height, 3, STRIP, STRIP}, tile,
                      channels, out);
    } else if (form.width == 3 && form.pixel_step == 2 * STRIP && form.tap_step == STRIP) {
        combine_strip((window_form){INGOT_WINDOW_WEIGHTED, form.height, 3, 2 * STRIP, STRIP}, tile,
                      channels, out);
    } else {
        form.mode = INGOT_WINDOW_WEIGHTED;
        combine_strip(form, tile, channels, out);
    }
}

static size_t reach_of(const ingot_image *image, size_t axis, size_t outputs) {
    return ingot_window_reach(image, axis) -
           (INGOT_WINDOW_TILE_SIDE - outputs) * image->strides[axis];
}

ingot_fault VARIANT(window)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_window_args *args = &any->window;
    const ingot_image *image = &args->image;
    size_t down = ingot_ceil_div(image->output[1], INGOT_WINDOW_TILE_SIDE);
    size_t across = ingot_ceil_div(image->output[2], INGOT_WINDOW_TILE_SIDE);
    window_tile tile = {
        .args = args,
        .image = where.y / across / down,
        .rows = ingot_even_part(where.y / across % down, down, 1, image->output[1]),
        .columns = ingot_even_part(where.y % across, across, PIXELS, image->output[2]),
        .staged = where.scratch,
    };
    tile.height = reach_of(image, 1, tile.rows.end - tile.rows.first);
    tile.width = reach_of(image, 2, ingot_round_up(tile.columns.end - tile.columns.first, PIXELS));
    ingot_range channels = ingot_even_part(where.x, args->channel_parts, STRIP, image->channels);
    writer out;
    VARIANT(begin_writing)(&out, &args->out, channels, false);
    for (size_t first = channels.first; first < channels.end; first += STRIP) {
        ingot_range strip = {first, ingot_min(first + STRIP, channels.end)};
        stage(&tile, strip);
        combine(&tile, strip, &out);
    }
    return INGOT_FAULT_NONE;
}
