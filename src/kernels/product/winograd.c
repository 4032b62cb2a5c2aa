/* A tile transforms its patches once. Then, for a few columns at a time, it takes one small product
 * for each point and transforms the sums back, so that nothing in between leaves the caches. */
#include "kernels/product/winograd.h"

#include "kernels/product/strips.h"

typedef struct winograd_tile {
    const ingot_winograd_args *args;
    ingot_range patches;
    float *inputs;       /* [points, patches, channels] */
    float *sums;         /* [points, patches, GROUP_COLUMNS] */
    size_t input_stride; /* between points; both are padded, to spread over the cache's sets */
    size_t sums_stride;
} winograd_tile;

/* Of a patch's first output. */
typedef struct corner {
    size_t image;
    size_t y;
    size_t x;
} corner;

INGOT_INLINE corner corner_of(size_t patch, const ingot_image *image, size_t index) {
    size_t across = ingot_ceil_div(image->output[2], patch);
    size_t down = ingot_ceil_div(image->output[1], patch);
    return (corner){index / across / down, index / across % down * patch, index % across * patch};
}

INGOT_INLINE void transform_patch(size_t patch, const winograd_tile *tile, size_t index,
                                  const float *zeros) {
    const size_t side = patch + 2;
    const ingot_image *image = &tile->args->image;
    const size_t channels = image->channels;
    const size_t stride = tile->input_stride;
    corner at = corner_of(patch, image, index);
    const float *pixels[MAX_SIDE][MAX_SIDE];
    for (size_t i = 0; i < side * side; i++) {
        size_t y = at.y + i / side - image->before[1];
        size_t x = at.x + i % side - image->before[2];
        size_t pixel = (at.image * image->input[1] + y) * image->input[2] + x;
        bool is_inside = y < image->input[1] && x < image->input[2];
        pixels[i % side][i / side] =
            is_inside ? (const float *)image->data + pixel * channels : zeros;
    }
    float *target = tile->inputs + (index - tile->patches.first) * channels;
    for (size_t channel = 0; channel < channels; channel += LANES) {
        vf32 half_done[MAX_SIDE][MAX_SIDE];
        vf32 line[MAX_SIDE];
        vf32 points[MAX_SIDE];
        for (size_t x = 0; x < side; x++) {
            INGOT_UNROLL
            for (size_t y = 0; y < side; y++) {
                line[y] = vf32_load(pixels[x][y] + channel);
            }
            transform_inputs(patch, line, half_done[x]);
        }
        for (size_t y = 0; y < side; y++) {
            INGOT_UNROLL
            for (size_t x = 0; x < side; x++) {
                line[x] = half_done[x][y];
            }
            transform_inputs(patch, line, points);
            INGOT_UNROLL
            for (size_t x = 0; x < side; x++) {
                vf32_store(target + (y * side + x) * stride + channel, points[x]);
            }
        }
    }
}

INGOT_INLINE void write_patch(size_t patch, const winograd_tile *tile, size_t index,
                              const writer *out, ingot_range columns) {
    const size_t side = patch + 2;
    const ingot_image *image = &tile->args->image;
    const float *sums = tile->sums + (index - tile->patches.first) * GROUP_COLUMNS;
    _Alignas(64) float results[MAX_PATCH][MAX_PATCH][GROUP_COLUMNS];
    corner at = corner_of(patch, image, index);
    size_t height = ingot_min(patch, image->output[1] - at.y);
    result_block blocks[MAX_PATCH];
    for (size_t y = 0; y < height; y++) {
        blocks[y] =
            (result_block){results[y],
                           GROUP_COLUMNS,
                           (at.image * image->output[1] + at.y + y) * image->output[2] + at.x,
                           ingot_min(patch, image->output[2] - at.x),
                           columns.first,
                           columns.end - columns.first};
        fetch_block(out, &blocks[y]);
    }
    for (size_t lane = 0; lane < columns.end - columns.first; lane += LANES) {
        vf32 half_done[MAX_SIDE][MAX_PATCH];
        vf32 line[MAX_SIDE];
        vf32 outputs[MAX_PATCH];
        for (size_t x = 0; x < side; x++) {
            INGOT_UNROLL
            for (size_t y = 0; y < side; y++) {
                line[y] = vf32_load(sums + (y * side + x) * tile->sums_stride + lane);
            }
            transform_sums(patch, line, half_done[x]);
        }
        for (size_t y = 0; y < patch; y++) {
            INGOT_UNROLL
            for (size_t x = 0; x < side; x++) {
                line[x] = half_done[x][y];
            }
            transform_sums(patch, line, outputs);
            INGOT_UNROLL
            for (size_t x = 0; x < patch; x++) {
                vf32_store(results[y][x] + lane, outputs[x]);
            }
        }
    }
    for (size_t y = 0; y < height; y++) {
        out->write(out, &blocks[y]);
    }
}

static void multiply_points(const winograd_tile *tile, ingot_range columns) {
    const ingot_winograd_args *args = tile->args;
    size_t points = (args->patch + 2) * (args->patch + 2);
    size_t channels = args->image.channels;
    size_t point_bytes = channels * INGOT_STRIP_ROW_BYTES;
    const uint8_t *strips =
        args->strips + columns.first / INGOT_STRIP_COLUMNS * points * point_bytes;
    strip_product product = {
        .input_stride = channels,
        .strip_stride = points * channels * INGOT_STRIP_COLUMNS,
        .rows = tile->patches.end - tile->patches.first,
        .columns = columns.end - columns.first,
        .depth = channels,
        .sums_stride = GROUP_COLUMNS,
        .upcoming_stride = points * point_bytes,
        .upcoming_bytes = point_bytes,
    };
    for (size_t point = 0; point < points; point++) {
        product.inputs = tile->inputs + point * tile->input_stride;
        product.strips = strips + point * point_bytes;
        product.sums = tile->sums + point * tile->sums_stride;
        product.upcoming = (uintptr_t)strips +
                           (point + 1 < points ? point + 1 : GROUP_STRIPS * points) * point_bytes;
        VARIANT(multiply_strips)(&product);
    }
}

INGOT_INLINE void run_tile(size_t patch, const winograd_tile *tile, ingot_range columns) {
    float *zeros = tile->sums; /* until the sums need the room */
    for (size_t i = 0; i < tile->args->image.channels; i += LANES) {
        vf32_store(zeros + i, vf32_splat(0));
    }
    for (size_t index = tile->patches.first; index < tile->patches.end; index++) {
        transform_patch(patch, tile, index, zeros);
    }
    writer out;
    VARIANT(begin_writing)(&out, &tile->args->out, columns, false);
    for (size_t first = columns.first; first < columns.end; first += GROUP_COLUMNS) {
        ingot_range group = {first, ingot_min(first + GROUP_COLUMNS, columns.end)};
        multiply_points(tile, group);
        for (size_t index = tile->patches.first; index < tile->patches.end; index++) {
            write_patch(patch, tile, index, &out, group);
        }
    }
}

ingot_fault VARIANT(winograd)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_winograd_args *args = &any->winograd;
    ingot_range columns =
        ingot_even_part(where.x, args->column_parts, INGOT_STRIP_COLUMNS, args->out.width);
    winograd_tile tile = {
        .args = args,
        .patches = ingot_even_part(where.y, args->patch_parts, 1, args->patch_count),
        .inputs = where.scratch,
    };
    size_t count = tile.patches.end - tile.patches.first;
    if (count == 0 || columns.first == columns.end) {
        return INGOT_FAULT_NONE;
    }
    tile.input_stride = count * args->image.channels + INGOT_STRIP_COLUMNS;
    tile.sums_stride = count * GROUP_COLUMNS + INGOT_STRIP_COLUMNS;
    tile.sums = tile.inputs + (args->patch + 2) * (args->patch + 2) * tile.input_stride;
    if (args->patch == 2) {
        run_tile(2, &tile, columns);
    } else {
        run_tile(4, &tile, columns);
    }
    return INGOT_FAULT_NONE;
}
