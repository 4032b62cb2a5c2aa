/* Convolutions and matmuls, of floats or of 8-bit codes. A tile goes through the depth in
 * stretches. It gathers its pixels' inputs for a stretch, and takes them past each strip while that
 * lies in the first-level cache. No image of all the windows ever exists. */
#include "kernels/bytes.h"
#include "kernels/product/quads.h"
#include "kernels/product/strips.h"

enum {
    STRETCH_WORDS = 256,
    ROW_WORDS = STRETCH_WORDS + INGOT_STRIP_COLUMNS, /* with room for a vector's overshoot */
    WORDS_PER_QUAD = SPLITS_QUADS ? 2 : 1
};

/* Where a row's window starts. The coordinates wrap around in the padding. */
typedef struct window_start {
    size_t image;
    size_t at[3];
} window_start;

typedef struct scratch {
    uint32_t inputs[INGOT_GEMM_TILE_ROWS * ROW_WORDS];
    uint32_t gathered[INGOT_GEMM_TILE_ROWS * ROW_WORDS]; /* codes, before they are split */
    uint32_t sums[INGOT_GEMM_TILE_ROWS * INGOT_GEMM_TILE_COLUMNS];
    uint32_t weights[GROUP_STRIPS][STRETCH_WORDS * INGOT_STRIP_COLUMNS]; /* split */
    uint32_t row_sums[INGOT_GEMM_TILE_ROWS];
    window_start starts[INGOT_GEMM_TILE_ROWS];
} scratch;

_Static_assert(sizeof(scratch) <= INGOT_GEMM_SCRATCH_BYTES, "the plan sets this much aside");

typedef struct gemm_tile {
    const ingot_gemm_args *args;
    scratch *room;
    const uint8_t *input; /* at the matrix's first channel */
    size_t element_bytes;
    size_t first_row; /* of the output */
    size_t rows;
    size_t depth;
    bool of_codes;
    code_form form;
} gemm_tile;

static void find_starts(const gemm_tile *tile) {
    const ingot_image *image = &tile->args->image;
    size_t index[3];
    size_t rest = tile->first_row;
    for (size_t axis = 3; axis-- > 0;) {
        index[axis] = rest % image->output[axis];
        rest /= image->output[axis];
    }
    for (window_start *start = tile->room->starts; start < tile->room->starts + tile->rows;
         start++) {
        start->image = rest;
        bool carries = true;
        for (size_t axis = 3; axis-- > 0;) {
            start->at[axis] = index[axis] * image->strides[axis] - image->before[axis];
            index[axis] += carries;
            carries = index[axis] == image->output[axis];
            index[axis] = carries ? 0 : index[axis];
        }
        rest += carries;
    }
}

/* Copies, for every row, bytes `part` of `taps` neighbouring taps from `tap` on. */
static void gather_taps(const gemm_tile *tile, size_t tap, size_t taps, ingot_range part,
                        uint8_t *target, size_t target_stride) {
    const ingot_image image = tile->args->image;
    const size_t pixel_bytes = image.channels * tile->element_bytes;
    const size_t tap_bytes = tile->args->channels * tile->element_bytes;
    const uint8_t padding = tile->of_codes ? (uint8_t)(tile->form.zero ^ tile->form.flip) : 0;
    const uint8_t *input = tile->input;
    size_t offsets[3];
    for (size_t axis = 3; axis-- > 0; tap /= image.kernel[axis]) {
        offsets[axis] = tap % image.kernel[axis] * image.dilations[axis];
    }
    const window_start *start = tile->room->starts;
    for (size_t left = tile->rows; left > 0; left--, start++, target += target_stride) {
        size_t z = start->at[0] + offsets[0];
        size_t y = start->at[1] + offsets[1];
        size_t x = start->at[2] + offsets[2];
        size_t line = (start->image * image.input[0] + z) * image.input[1] + y;
        size_t source = (line * image.input[2] + x) * pixel_bytes;
        bool has_line = z < image.input[0] && y < image.input[1];
        if (has_line && x < image.input[2] && x + taps <= image.input[2]) {
            copy_bytes(target, input + source + part.first, part.end - part.first);
            continue;
        }
        fill_bytes(target, padding, part.end - part.first);
        for (size_t i = 0; has_line && i < taps; i++) {
            size_t first = ingot_max(part.first, i * tap_bytes);
            size_t end = ingot_min(part.end, (i + 1) * tap_bytes);
            if (x + i < image.input[2] && first < end) {
                copy_bytes(target + first - part.first, input + (source + first), end - first);
            }
        }
    }
}

static void gather(const gemm_tile *tile, ingot_range stretch, void *target, size_t target_stride) {
    const ingot_gemm_args *args = tile->args;
    const ingot_image *image = &args->image;
    size_t size = tile->element_bytes;
    if (args->is_pointwise) {
        for (size_t row = 0; row < tile->rows; row++) {
            copy_bytes((uint8_t *)target + row * target_stride,
                       tile->input +
                           ((tile->first_row + row) * image->channels + stretch.first) * size,
                       (stretch.end - stretch.first) * size);
        }
        return;
    }
    bool taps_adjoin = image->dilations[2] == 1 && args->channels == image->channels;
    size_t taps = taps_adjoin ? image->kernel[2] : 1;
    size_t length = taps * args->channels;
    for (size_t k = stretch.first; k < stretch.end;) {
        size_t count = ingot_min(length - k % length, stretch.end - k);
        gather_taps(tile, k / length * taps, taps,
                    (ingot_range){k % length * size, (k % length + count) * size},
                    (uint8_t *)target + (k - stretch.first) * size, target_stride);
        k += count;
    }
}

/* Brings the gathered codes into the form of quads.h. */
static void convert_codes(const gemm_tile *tile, size_t count, size_t stride) {
    scratch *room = tile->room;
    size_t quads = ingot_ceil_div(count, 4);
    uint32_t flip = tile->form.flip;
    for (size_t row = 0; row < tile->rows; row++) {
        const uint32_t *gathered = room->gathered + row * stride;
        if (tile->args->has_weight_zeros) {
            uint32_t sum = 0;
            for (size_t i = 0; i < count; i++) {
                sum += ((const uint8_t *)gathered)[i] ^ flip;
            }
            room->row_sums[row] = sum - INPUT_SHIFT * (uint32_t)count;
        }
        for (unsigned odd = 0; odd < WORDS_PER_QUAD; odd++) {
            uint32_t *words = room->inputs + row * stride + odd * quads;
            for (size_t i = 0; i < quads; i += LANES) {
                vu32 codes = vu32_load(gathered + i) ^ (flip ^ INPUT_SHIFT) * 0x01010101U;
                vu32_store(words + i, SPLITS_QUADS ? input_halves(codes, odd) : codes);
            }
        }
    }
}

static void prepare_inputs(const gemm_tile *tile, ingot_range stretch, strip_product *product) {
    const ingot_gemm_args *args = tile->args;
    size_t count = stretch.end - stretch.first;
    bool is_whole = args->is_pointwise && count == tile->depth;
    product->depth = tile->of_codes ? ingot_ceil_div(count, 4) * WORDS_PER_QUAD : count;
    if (is_whole && !tile->of_codes) {
        product->inputs = (const float *)tile->input + tile->first_row * args->image.channels;
        product->input_stride = args->image.channels;
        return;
    }
    size_t stride = ingot_round_up(product->depth, INGOT_STRIP_COLUMNS) + INGOT_STRIP_COLUMNS;
    bool converts = tile->of_codes &&
                    (SPLITS_QUADS || tile->form.flip != INPUT_SHIFT || args->has_weight_zeros);
    gather(tile, stretch, converts ? tile->room->gathered : tile->room->inputs,
           stride * sizeof(uint32_t));
    if (converts) {
        convert_codes(tile, count, stride);
    }
    product->inputs = tile->room->inputs;
    product->input_stride = stride;
}

static void split_weights(const gemm_tile *tile, strip_product *product) {
    size_t words = product->depth / 2 * INGOT_STRIP_COLUMNS;
    for (size_t strip = 0; strip * INGOT_STRIP_COLUMNS < product->columns; strip++) {
        const uint32_t *quads = (const uint32_t *)product->strips + strip * product->strip_stride;
        uint32_t *halves = tile->room->weights[strip];
        for (size_t i = 0; i < words; i += LANES) {
            vu32 codes = vu32_load(quads + i);
            vu32_store(halves + i, weight_halves(codes, 0));
            vu32_store(halves + words + i, weight_halves(codes, 1));
        }
    }
    product->strips = tile->room->weights;
    product->strip_stride = STRETCH_WORDS * INGOT_STRIP_COLUMNS;
}

/* sum (a - za)(w - zw) = sum a w - za sum (w - zw) - zw sum a */
static void remove_zero_points(const gemm_tile *tile, const uint8_t *strips, size_t strip_bytes,
                               bool is_first, uint32_t offsets[GROUP_COLUMNS],
                               strip_product *product) {
    for (size_t i = 0; i < product->columns; i += LANES) {
        const ingot_strip_header *header =
            (const void *)(strips + i / INGOT_STRIP_COLUMNS * strip_bytes);
        vu32 offset =
            vu32_load(header->sums + i % INGOT_STRIP_COLUMNS) * (INPUT_SHIFT - tile->form.zero);
        vu32_store(offsets + i, offset);
        for (size_t row = 0; tile->args->has_weight_zeros && row < tile->rows; row++) {
            uint32_t *sums = (uint32_t *)product->sums + row * GROUP_COLUMNS + i;
            vu32_store(sums, (is_first ? offset : vu32_load(sums)) -
                                 vu32_load(header->zeros + i % INGOT_STRIP_COLUMNS) *
                                     tile->room->row_sums[row]);
        }
    }
    if (tile->args->has_weight_zeros) {
        product->initial = product->sums;
    } else if (is_first) {
        product->initial = offsets;
        product->initial_stride = 0;
    }
}

static size_t offset_in_strip(const gemm_tile *tile, size_t k) {
    return ingot_strip_bytes(tile->of_codes, k);
}

static void multiply_tile(const gemm_tile *tile, const uint8_t *strips, ingot_range columns,
                          const writer *out) {
    size_t strip_bytes = ingot_strip_bytes(tile->of_codes, tile->depth);
    size_t longest = tile->of_codes ? 4 * STRETCH_WORDS / WORDS_PER_QUAD : STRETCH_WORDS;
    size_t stretches = ingot_max(1, ingot_ceil_div(tile->depth, longest));
    size_t count = columns.end - columns.first;
    for (size_t index = 0; index < stretches; index++) {
        ingot_range stretch = ingot_even_part(index, stretches, INGOT_STRIP_COLUMNS, tile->depth);
        bool is_last = index + 1 == stretches;
        strip_product shared = {
            .of_codes = tile->of_codes,
            .strip_stride = strip_bytes / sizeof(uint32_t),
            .rows = tile->rows,
            .initial_stride = GROUP_COLUMNS,
            .writer = is_last ? out : NULL,
            .row = tile->first_row,
            .sums_stride = GROUP_COLUMNS,
            .upcoming_stride = strip_bytes,
            .upcoming_bytes =
                offset_in_strip(tile, stretch.end) - offset_in_strip(tile, stretch.first),
        };
        prepare_inputs(tile, stretch, &shared);
        for (size_t column = 0; column < count; column += GROUP_COLUMNS) {
            const uint8_t *group = strips + column / INGOT_STRIP_COLUMNS * strip_bytes;
            strip_product product = shared;
            product.strips = group + offset_in_strip(tile, stretch.first);
            product.column = columns.first + column;
            product.columns = ingot_min(GROUP_COLUMNS, count - column);
            product.sums = tile->room->sums + column * tile->rows;
            product.initial = index > 0 ? product.sums : NULL;
            bool wraps = column + GROUP_COLUMNS >= count;
            product.upcoming = !wraps    ? (uintptr_t)product.strips + GROUP_STRIPS * strip_bytes
                               : is_last ? (uintptr_t)group + GROUP_STRIPS * strip_bytes
                                         : (uintptr_t)strips + offset_in_strip(tile, stretch.end);
            _Alignas(64) uint32_t offsets[GROUP_COLUMNS] = {0};
            if (tile->of_codes) {
                remove_zero_points(tile, group, strip_bytes, index == 0, offsets, &product);
            }
            if (tile->of_codes && SPLITS_QUADS) {
                split_weights(tile, &product);
            }
            VARIANT(multiply_strips)(&product);
        }
    }
}

ingot_fault VARIANT(gemm)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_gemm_args *args = &any->gemm;
    const ingot_image *image = &args->image;
    size_t matrix = where.y / args->row_parts;
    ingot_range rows =
        ingot_even_part(where.y % args->row_parts, args->row_parts, INGOT_BLOCK_ROWS, args->rows);
    ingot_range columns =
        ingot_even_part(where.x, args->column_parts, INGOT_STRIP_COLUMNS, args->columns);
    if (rows.first == rows.end || columns.first == columns.end) {
        return INGOT_FAULT_NONE;
    }
    bool of_codes = image->type != INGOT_TYPE_F32;
    size_t group = args->is_grouped ? matrix : 0;
    gemm_tile tile = {
        .args = args,
        .room = where.scratch,
        .element_bytes = of_codes ? 1 : sizeof(float),
        .first_row = (matrix - group) * args->rows + rows.first,
        .rows = rows.end - rows.first,
        .depth = image->kernel[0] * image->kernel[1] * image->kernel[2] * args->channels,
        .of_codes = of_codes,
        .form = form_of(image->type, image->zero),
    };
    tile.input = (const uint8_t *)image->data + group * args->channels * tile.element_bytes;
    if (!args->is_pointwise) {
        find_starts(&tile);
    }
    size_t strip = matrix * ingot_ceil_div(args->columns, INGOT_STRIP_COLUMNS) +
                   columns.first / INGOT_STRIP_COLUMNS;
    columns =
        (ingot_range){columns.first + group * args->columns, columns.end + group * args->columns};
    writer out;
    VARIANT(begin_writing)(&out, &args->out, columns, of_codes);
    multiply_tile(&tile, args->strips + strip * ingot_strip_bytes(of_codes, tile.depth), columns,
                  &out);
    return INGOT_FAULT_NONE;
}
