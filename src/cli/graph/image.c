/* Libraries decode the file. A small graph resizes it, with the antialiased linear filter that
 * Pillow and torchvision use. */
#include "cli/graph/image.h"

#include "base/size.h"
#include "cli/graph/samples.h"
#include "dtype/dtype.h"
#include "formats/sniff.h"
#include "ingot/tensor_ops.h"

#include <math.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

enum {
    COLOURS = 3
};

typedef struct picture {
    uint8_t *pixels; /* [height, width, COLOURS] */
    ingot_dim sides[2];
} picture;

static ingot_status check_size(size_t height, size_t width) {
    if (height == 0 || width == 0 || height > CLI_MAX_IMAGE_SIDE || width > CLI_MAX_IMAGE_SIDE ||
        height * width > CLI_MAX_IMAGE_PIXELS) {
        return ingot_fail(INGOT_LIMIT,
                          "an image of %zu by %zu is beyond the limits of %d a side and %d pixels",
                          width, height, CLI_MAX_IMAGE_SIDE, CLI_MAX_IMAGE_PIXELS);
    }
    return INGOT_OK;
}

static ingot_status make_room(ingot_arena *arena, size_t height, size_t width, picture *image) {
    INGOT_TRY(check_size(height, width));
    *image = (picture){ingot_arena_alloc(arena, height * width, COLOURS),
                       {(ingot_dim)height, (ingot_dim)width}};
    return image->pixels ? INGOT_OK : ingot_fail_memory();
}

static ingot_status decode_png(ingot_arena *arena, spng_ctx *decoder, ingot_mapping file,
                               picture *image) {
    struct spng_ihdr header;
    int error = spng_set_png_buffer(decoder, file.data, file.size);
    if (!error && !(error = spng_get_ihdr(decoder, &header))) {
        INGOT_TRY(make_room(arena, header.height, header.width, image));
        error = spng_decode_image(decoder, image->pixels,
                                  (size_t)header.height * header.width * COLOURS, SPNG_FMT_RGB8, 0);
    }
    return error ? ingot_fail(INGOT_BAD_FILE, "the PNG image is damaged: %s", spng_strerror(error))
                 : INGOT_OK;
}

/* Cameras leave stray bytes between segments, which lose no pixel. Only the first warning is kept,
 * so the end marker must show that the file is whole. */
static bool has_failed(tjhandle decoder, ingot_mapping file, int result) {
    ingot_string bytes = {(const char *)file.data, file.size};
    return result != 0 && !(tjGetErrorCode(decoder) == TJERR_WARNING &&
                            strstr(tjGetErrorStr2(decoder), "extraneous bytes") &&
                            ingot_string_ends_with(bytes, "\xFF\xD9"));
}

static ingot_status decode_jpeg(ingot_arena *arena, tjhandle decoder, ingot_mapping file,
                                picture *image) {
    int width = 0;
    int height = 0;
    int unused;
    bool error = has_failed(
        decoder, file,
        tjDecompressHeader3(decoder, file.data, file.size, &width, &height, &unused, &unused));
    if (!error) {
        INGOT_TRY(make_room(arena, (size_t)height, (size_t)width, image));
        error = has_failed(decoder, file,
                           tjDecompress2(decoder, file.data, file.size, image->pixels, width, 0,
                                         height, TJPF_RGB, TJFLAG_LIMITSCANS));
    }
    return error ? ingot_fail(INGOT_BAD_FILE, "cannot decode the JPEG image: %s",
                              tjGetErrorStr2(decoder))
                 : INGOT_OK;
}

static ingot_status decode(ingot_arena *arena, ingot_mapping file, picture *image) {
    ingot_status status;
    if (ingot_sniff(file) == INGOT_FILE_PNG) {
        spng_ctx *decoder = spng_ctx_new(0);
        status = decoder ? decode_png(arena, decoder, file, image) : ingot_fail_memory();
        spng_ctx_free(decoder);
    } else if (ingot_sniff(file) == INGOT_FILE_JPEG) {
        tjhandle decoder = tjInitDecompress();
        status = decoder ? decode_jpeg(arena, decoder, file, image) : ingot_fail_memory();
        tjDestroy(decoder);
    } else {
        status = ingot_fail_wrong_kind(file, "a PNG or JPEG image");
    }
    return status;
}

static ingot_tensor *floats(ingot_graph *graph, const float *values, size_t count) {
    ingot_constant_desc desc = {sizeof desc,    "setting",
                                INGOT_TYPE_F32, INGOT_SHAPE((ingot_dim)count),
                                values,         .bytes = count * sizeof *values};
    return ingot_graph_constant(graph, &desc);
}

static ingot_tensor *by_colour(ingot_graph *graph, const char *option, const char *text,
                               float otherwise, size_t colours) {
    float values[COLOURS] = {otherwise};
    size_t count = 0;
    for (const char *next = text; next && (count == 0 || *next);) {
        char *end;
        float value = strtof(next, &end);
        if (end == next || count == colours || !isfinite(value) || (otherwise != 0 && value == 0) ||
            (count == 1 && !end[*end == ','])) {
            ingot_graph_record(
                graph, cli_fail_usage(
                           "--%s: expected a number, or one for each of %zu channels; found '%s'",
                           option, colours, text));
            return NULL;
        }
        values[count++] = value;
        next = end + (*end == ',');
    }
    return floats(graph, values, count > 0 ? count : 1);
}

/* A side after --resize. */
static ingot_dim scaled_side(const picture *image, size_t axis, int64_t shorter_side) {
    size_t shorter = ingot_max(ingot_min((size_t)image->sides[0], (size_t)image->sides[1]), 1);
    return image->sides[axis] * shorter_side / (ingot_dim)shorter;
}

/* Gives [height, width, COLOURS]. A side that the model leaves free keeps the image's. */
static ingot_tensor *fit(ingot_tensor *x, const picture *image, const ingot_dim wanted[2],
                         int64_t shorter_side) {
    ingot_shape crop = INGOT_SHAPE(0, 0, COLOURS);
    ingot_dim starts[3] = {0};
    ingot_graph *graph = x ? x->graph : NULL;
    for (size_t axis = 0; x && axis < 2; axis++) {
        bool is_fixed = ingot_dim_is_number(wanted[axis]);
        ingot_dim size = shorter_side ? scaled_side(image, axis, shorter_side)
                         : is_fixed   ? wanted[axis]
                                      : image->sides[axis];
        crop.dims[axis] = is_fixed ? wanted[axis] : size;
        starts[axis] = (ingot_dim)nearbyint((double)(size - crop.dims[axis]) / 2);
        if (size < crop.dims[axis]) {
            ingot_graph_record(
                graph, cli_fail_usage("--resize gives a side of %lld, and the input needs %lld",
                                      (long long)size, (long long)crop.dims[axis]));
        }
        x = ingot_resize(
            x, floats(graph, (float[]){0, 0, 1}, 3), (int64_t)axis, size,
            (ingot_resizing){INGOT_LINEAR, INGOT_HALF_PIXEL, true, .exclude_outside = true});
    }
    return ingot_slice(x, starts, (ingot_dim[]){1, 1, 1}, crop);
}

static ingot_status build(ingot_graph *graph, const picture *image, const ingot_tensor *input,
                          const cli_image_settings *settings) {
    size_t rank = input->shape.rank;
    const ingot_dim *dims = input->shape.dims + (rank == 4);
    bool is_planar = dims[0] == COLOURS || (dims[0] == 1 && dims[2] != COLOURS);
    size_t colours = (size_t)dims[is_planar ? 0 : 2];
    if ((rank != 3 && rank != 4) || (colours != 1 && colours != COLOURS)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the shape %s is no image of 1 or 3 channels",
                          ingot_shape_format(&input->graph->dims, &input->shape).text);
    }
    ingot_tensor *x = ingot_graph_input(graph, "pixels", INGOT_TYPE_U8,
                                        INGOT_SHAPE(image->sides[0], image->sides[1], COLOURS));
    x = fit(ingot_cast(x, INGOT_TYPE_F32), image, dims + is_planar, settings->shorter_side);
    if (colours == 1) {
        x = ingot_matmul(x,
                         ingot_reshape(floats(graph, (float[]){0.299F, 0.587F, 0.114F}, COLOURS),
                                       INGOT_SHAPE(COLOURS, 1)),
                         false);
    }
    ingot_tensor *mean = by_colour(graph, "mean", settings->mean, 0, colours);
    ingot_tensor *deviation = by_colour(graph, "std", settings->deviation, 1, colours);
    if (ingot_type_is_integer(input->type)) {
        x = ingot_round(x);
    } else {
        x = ingot_div(x, floats(graph, (float[]){UINT8_MAX}, 1));
        x = ingot_div(ingot_sub(x, mean), deviation);
    }
    if (settings->is_bgr && colours == COLOURS) {
        x = ingot_slice(x, (ingot_dim[]){0, 0, COLOURS - 1}, (ingot_dim[]){1, 1, -1},
                        ingot_tensor_shape(x));
    }
    ingot_graph_output(is_planar ? ingot_transpose(x, (int64_t[]){2, 0, 1}) : x, "input");
    return ingot_graph_finalize(graph);
}

static ingot_status prepare(ingot_arena *arena, ingot_context *context, const picture *image,
                            const ingot_tensor *input, const cli_image_settings *settings,
                            ingot_value *value) {
    ingot_graph *graph;
    INGOT_TRY(ingot_graph_create(context, "image", NULL, &graph));
    INGOT_TRY(build(graph, image, input, settings));
    const ingot_tensor *output = ingot_graph_output_at(graph, 0);
    *value = ingot_value_of(output, NULL, NULL);
    if (!(value->data = ingot_arena_alloc(arena, ingot_value_bytes(value), 1))) {
        return ingot_fail_memory();
    }
    const ingot_binding bindings[] = {
        {ingot_graph_input_at(graph, 0), image->pixels,
         .bytes = (size_t)(image->sides[0] * image->sides[1] * COLOURS)},
        {output, value->data, .bytes = ingot_value_bytes(value)},
    };
    return ingot_graph_execute(graph, bindings, INGOT_COUNT(bindings));
}

ingot_status cli_read_image(ingot_arena *arena, ingot_mapping file, const ingot_tensor *input,
                            const cli_image_settings *settings, ingot_value *value) {
    picture image = {0};
    ingot_backend *backend;
    ingot_context *context = NULL;
    INGOT_TRY(decode(arena, file, &image));
    if (settings->shorter_side) {
        INGOT_TRY_WITHIN(check_size((size_t)scaled_side(&image, 0, settings->shorter_side),
                                    (size_t)scaled_side(&image, 1, settings->shorter_side)),
                         "after --resize");
    }
    INGOT_TRY(ingot_backend_create("reference", NULL, &backend));
    ingot_status status = ingot_context_create(backend, NULL, &context);
    status = status == INGOT_OK ? prepare(arena, context, &image, input, settings, value) : status;
    ingot_context_free(context);
    ingot_backend_free(backend);
    return status;
}
