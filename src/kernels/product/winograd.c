/* A tile transforms its patches once. Then, for a few columns at a time, it takes one small product
 * for each point and transforms the sums back, so that nothing in between leaves the caches. */
#include "kernels/product/winograd.h"

#include "kernels/bytes.h"
#include "kernels/product/strips.h"

enum {
    PANEL_COLUMNS = GROUP_COLUMNS < 32 ? 32 : GROUP_COLUMNS
};

typedef struct winograd_tile {
    const ingot_winograd_args *args;
    ingot_range patches;
    code_form codes;
    size_t depth;        /* in words: a float for each channel, or a half */
    uint32_t *inputs;    /* [points, patches, depth] */
    uint32_t *sums;      /* [points, patches, PANEL_COLUMNS] */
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

/* Two codes, each less 128, share a word as low + 65536 * high, and so are transformed together. */
INGOT_INLINE vu32 load_inputs(winograd_form form, const void *pixel, size_t word, uint32_t flip) {
    if (!form.of_codes) {
        return vu32_load((const float *)pixel + word);
    }
    vu32 pairs = vu32_load_u16((const uint16_t *)pixel + word);
    return (((pairs | pairs << 8) & 0x00FF00FF) ^ flip) - 0x00800080;
}

/* Gives the high half what a negative low one has borrowed. */
INGOT_INLINE vu32 separate_halves(vu32 words) {
    return (words + 0x8000) ^ 0x8000;
}

INGOT_INLINE void transform_patch(winograd_form form, const winograd_tile *tile, size_t index,
                                  const void *padding) {
    const size_t side = form.patch + 2;
    const ingot_image *image = &tile->args->image;
    const size_t pixel_bytes = image->channels * (form.of_codes ? 1 : sizeof(float));
    const size_t depth = tile->depth;
    const size_t stride = tile->input_stride;
    const uint32_t flip = tile->codes.flip * 0x00010001;
    corner at = corner_of(form.patch, image, index);
    const void *pixels[MAX_SIDE][MAX_SIDE];
    for (size_t i = 0; i < side; i++) {
        size_t y = at.y + i - image->before[1];
        size_t x = at.x - image->before[2];
        size_t line = (at.image * image->input[1] + y) * image->input[2];
        size_t width = y < image->input[1] ? image->input[2] : 0;
        INGOT_UNROLL
        for (size_t k = 0; k < side; k++, x++) {
            pixels[k][i] =
                x < width ? (const uint8_t *)image->data + (line + x) * pixel_bytes : padding;
        }
    }
    uint32_t *target = tile->inputs + (index - tile->patches.first) * depth;
    for (size_t word = 0; word < depth; word += LANES) {
        vu32 half_done[MAX_SIDE][MAX_SIDE];
        vu32 line[MAX_SIDE];
        vu32 points[MAX_SIDE];
        for (size_t x = 0; x < side; x++) {
            INGOT_UNROLL
            for (size_t y = 0; y < side; y++) {
                line[y] = load_inputs(form, pixels[x][y], word, flip);
            }
            transform_inputs(form, line, half_done[x]);
        }
        for (size_t y = 0; y < side; y++) {
            INGOT_UNROLL
            for (size_t x = 0; x < side; x++) {
                line[x] = half_done[x][y];
            }
            transform_inputs(form, line, points);
            INGOT_UNROLL
            for (size_t x = 0; x < side; x++) {
                vu32_store(target + (y * side + x) * stride + word,
                           form.of_codes ? separate_halves(points[x]) : points[x]);
            }
        }
    }
}

static size_t strip_bytes_of(const winograd_tile *tile, bool of_codes) {
    size_t side = tile->args->patch + 2;
    return ingot_strip_bytes(of_codes, 0) + side * side * tile->depth * INGOT_STRIP_ROW_BYTES;
}

/* What the sums of codes lack, as their inputs were taken less 128 and not less the zero point. */
static vu32 offsets_at(const winograd_tile *tile, size_t column) {
    const ingot_strip_header *header =
        (const void *)(tile->args->strips +
                       column / INGOT_STRIP_COLUMNS * strip_bytes_of(tile, true));
    return vu32_load(header->sums + column % INGOT_STRIP_COLUMNS) * (128 - tile->codes.zero);
}

INGOT_INLINE void write_patch(winograd_form form, const winograd_tile *tile, size_t index,
                              const writer *out, ingot_range columns) {
    const size_t patch = form.patch;
    const size_t side = patch + 2;
    const ingot_image *image = &tile->args->image;
    const uint32_t *sums = tile->sums + (index - tile->patches.first) * PANEL_COLUMNS;
    _Alignas(64) uint32_t results[MAX_PATCH][MAX_PATCH][PANEL_COLUMNS];
    corner at = corner_of(patch, image, index);
    size_t height = ingot_min(patch, image->output[1] - at.y);
    result_block blocks[MAX_PATCH];
    for (size_t y = 0; y < height; y++) {
        blocks[y] =
            (result_block){results[y],
                           PANEL_COLUMNS,
                           (at.image * image->output[1] + at.y + y) * image->output[2] + at.x,
                           ingot_min(patch, image->output[2] - at.x),
                           columns.first,
                           columns.end - columns.first};
        fetch_block(out, &blocks[y]);
    }
    for (size_t lane = 0; lane < columns.end - columns.first; lane += LANES) {
        vu32 offsets = form.of_codes ? offsets_at(tile, columns.first + lane) : vu32_splat(0);
        vu32 half_done[MAX_SIDE][MAX_PATCH];
        vu32 line[MAX_SIDE];
        vu32 outputs[MAX_PATCH];
        for (size_t x = 0; x < side; x++) {
            INGOT_UNROLL
            for (size_t y = 0; y < side; y++) {
                line[y] = vu32_load(sums + (y * side + x) * tile->sums_stride + lane);
            }
            transform_sums(form, line, half_done[x]);
        }
        for (size_t y = 0; y < patch; y++) {
            INGOT_UNROLL
            for (size_t x = 0; x < side; x++) {
                line[x] = half_done[x][y];
            }
            transform_sums(form, line, outputs);
            INGOT_UNROLL
            for (size_t x = 0; x < patch; x++) {
                vu32_store(results[y][x] + lane,
                           form.of_codes ? remove_integer_scale(patch, outputs[x]) + offsets
                                         : outputs[x]);
            }
        }
    }
    for (size_t y = 0; y < height; y++) {
        out->write(out, &blocks[y]);
    }
}

static void multiply_points(const winograd_tile *tile, bool of_codes, ingot_range columns) {
    const ingot_winograd_args *args = tile->args;
    size_t points = (args->patch + 2) * (args->patch + 2);
    size_t point_bytes = tile->depth * INGOT_STRIP_ROW_BYTES;
    size_t strip_bytes = strip_bytes_of(tile, of_codes);
    const uint8_t *strips = args->strips + columns.first / INGOT_STRIP_COLUMNS * strip_bytes +
                            ingot_strip_bytes(of_codes, 0);
    strip_product product = {
        .kind = of_codes ? WORDS_OF_HALVES : WORDS_OF_FLOATS,
        .input_stride = tile->depth,
        .strip_stride = strip_bytes / sizeof(uint32_t),
        .rows = tile->patches.end - tile->patches.first,
        .columns = columns.end - columns.first,
        .depth = tile->depth,
        .sums_stride = PANEL_COLUMNS,
        .upcoming_stride = strip_bytes,
        .upcoming_bytes = point_bytes,
    };
    for (size_t point = 0; point < points; point++) {
        product.inputs = tile->inputs + point * tile->input_stride;
        product.strips = strips + point * point_bytes;
        product.sums = tile->sums + point * tile->sums_stride;
        product.upcoming = (uintptr_t)strips +
                           (point + 1 < points ? (point + 1) * point_bytes
                                               : PANEL_COLUMNS / INGOT_STRIP_COLUMNS * strip_bytes);
        VARIANT(multiply_strips)(&product);
    }
}

INGOT_INLINE void run_tile(winograd_form form, const winograd_tile *tile, ingot_range columns) {
    uint8_t *padding = (uint8_t *)tile->sums; /* until the sums need the room */
    fill_bytes(padding, form.of_codes ? (tile->codes.zero ^ tile->codes.flip) * 0x01010101 : 0,
               tile->depth * sizeof(uint32_t));
    for (size_t index = tile->patches.first; index < tile->patches.end; index++) {
        transform_patch(form, tile, index, padding);
    }
    writer out;
    VARIANT(begin_writing)(&out, &tile->args->out, columns, form.of_codes);
    for (size_t first = columns.first; first < columns.end; first += PANEL_COLUMNS) {
        ingot_range panel = {first, ingot_min(first + PANEL_COLUMNS, columns.end)};
        multiply_points(tile, form.of_codes, panel);
        for (size_t index = tile->patches.first; index < tile->patches.end; index++) {
            write_patch(form, tile, index, &out, panel);
        }
    }
}

ingot_fault VARIANT(winograd)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_winograd_args *args = &any->winograd;
    ingot_range columns =
        ingot_even_part(where.x, args->column_parts, INGOT_STRIP_COLUMNS, args->out.width);
    bool of_codes = args->image.type != INGOT_TYPE_F32;
    winograd_tile tile = {
        .args = args,
        .patches = ingot_even_part(where.y, args->patch_parts, 1, args->patch_count),
        .codes = form_of(args->image.type, args->image.zero),
        .depth = args->image.channels / (of_codes ? 2 : 1),
        .inputs = where.scratch,
    };
    size_t count = tile.patches.end - tile.patches.first;
    if (count == 0 || columns.first == columns.end) {
        return INGOT_FAULT_NONE;
    }
    tile.input_stride = count * tile.depth + INGOT_STRIP_COLUMNS;
    tile.sums_stride = count * PANEL_COLUMNS + INGOT_STRIP_COLUMNS;
    tile.sums = tile.inputs + (args->patch + 2) * (args->patch + 2) * tile.input_stride;
    if (of_codes && args->patch == 2) {
        run_tile((winograd_form){2, true}, &tile, columns);
    } else if (of_codes) {
        run_tile((winograd_form){4, true}, &tile, columns);
    } else if (args->patch == 2) {
        run_tile((winograd_form){2, false}, &tile, columns);
    } else {
        run_tile((winograd_form){4, false}, &tile, columns);
    }
    return INGOT_FAULT_NONE;
}
