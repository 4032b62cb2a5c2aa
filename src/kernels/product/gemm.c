/* Convolutions and matmuls, of floats or of 8-bit codes. A tile goes through the depth in
 * stretches. It gathers its pixels' inputs for a stretch, and takes them past each panel of strips
 * while that lies in the first-level cache. */
#include "kernels/product/gemm.h"

enum {
    TILES_PER_WORKER = 2,
    USABLE_CACHE_BYTES = 256 << 10 /* of the second level */
};

/* Rows whose stride is a large power of two crowd into a few of the cache's sets. */
static bool rows_fit_cache(const gemm_tile *tile) {
    size_t stride = tile->args->image.channels * sizeof(float);
    return tile->in.rows * (stride & -stride) <= USABLE_CACHE_BYTES;
}

static void prepare_floats(const gemm_tile *tile, ingot_range stretch, strip_product *product) {
    const ingot_gemm_args *args = tile->args;
    product->depth = stretch.end - stretch.first;
    if (args->is_pointwise && rows_fit_cache(tile)) {
        product->inputs = (const float *)tile->in.input +
                          tile->in.first_row * args->image.channels + stretch.first;
        product->input_stride = args->image.channels;
        return;
    }
    product->inputs = tile->room->inputs;
    product->input_stride = stride_for(product->depth);
    VARIANT(gather_windows)(&tile->in, stretch, tile->room->inputs, product->input_stride);
}

static size_t offset_in_strip(const gemm_tile *tile, size_t k) {
    return ingot_strip_bytes(tile->of_codes, k);
}

/* `strips` is the first of the tile's. Only the last stretch has a writer. */
static void multiply_stretch(const gemm_tile *tile, ingot_range stretch, const uint8_t *strips,
                             ingot_range columns, const writer *out) {
    size_t strip_bytes = ingot_strip_bytes(tile->of_codes, tile->depth);
    size_t start = offset_in_strip(tile, stretch.first);
    size_t end = offset_in_strip(tile, stretch.end);
    strip_product shared = {
        .strip_stride = strip_bytes / sizeof(uint32_t),
        .rows = tile->in.rows,
        .initial_stride = SUMS_STRIDE,
        .writer = out,
        .row = tile->in.first_row,
        .sums_stride = SUMS_STRIDE,
        .upcoming_stride = strip_bytes,
        .upcoming_bytes = end - start,
    };
    (tile->of_codes ? VARIANT(prepare_codes) : prepare_floats)(tile, stretch, &shared);
    size_t count = columns.end - columns.first;
    size_t width = panel_columns(shared.depth);
    for (size_t column = 0; column < count; column += width) {
        const uint8_t *panel = strips + column / INGOT_STRIP_COLUMNS * strip_bytes;
        strip_product product = shared;
        product.strips = panel + start;
        product.column = columns.first + column;
        product.columns = ingot_min(width, count - column);
        product.sums = tile->room->sums + column;
        product.initial = stretch.first > 0 ? product.sums : NULL;
        uintptr_t next_panel =
            (uintptr_t)panel + product.columns / INGOT_STRIP_COLUMNS * strip_bytes;
        product.upcoming = column + width < count ? next_panel + start
                           : out                  ? next_panel
                                                  : (uintptr_t)strips + end;
        if (tile->of_codes) {
            VARIANT(prepare_panel)(tile, panel, &product);
        }
        VARIANT(multiply_strips)(&product);
    }
}

/* Each tile prepares its own inputs. Where the workers have tiles to spare, one does the work of
 * its neighbours too, and they get no columns. */
static ingot_range find_columns(const ingot_gemm_args *args, ingot_tile where) {
    size_t parts = args->column_parts;
    size_t strips = ingot_ceil_div(args->columns, INGOT_STRIP_COLUMNS);
    size_t index = where.x;
    while (parts % 2 == 0 && parts / 2 * args->row_parts >= TILES_PER_WORKER * where.workers &&
           ingot_ceil_div(strips, parts / 2) * INGOT_STRIP_COLUMNS <= INGOT_GEMM_TILE_COLUMNS) {
        if (index % 2 != 0) {
            return (ingot_range){0, 0};
        }
        index /= 2;
        parts /= 2;
    }
    return ingot_even_part(index, parts, INGOT_STRIP_COLUMNS, args->columns);
}

ingot_fault VARIANT(gemm)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_gemm_args *args = &any->gemm;
    const ingot_image *image = &args->image;
    size_t matrix = where.y / args->row_parts;
    ingot_range rows =
        ingot_even_part(where.y % args->row_parts, args->row_parts, INGOT_BLOCK_ROWS, args->rows);
    ingot_range columns = find_columns(args, where);
    if (rows.first == rows.end || columns.first == columns.end) {
        return INGOT_FAULT_NONE;
    }
    bool of_codes = image->type != INGOT_TYPE_F32;
    size_t group = args->is_grouped ? matrix : 0;
    size_t element_bytes = of_codes ? 1 : sizeof(float);
    code_form form = form_of(image->type, image->zero);
    gemm_scratch *room = where.scratch;
    gemm_tile tile = {
        .args = args,
        .room = room,
        .in = {.image = image,
               .input = (const uint8_t *)image->data + group * args->channels * element_bytes,
               .channels = args->channels,
               .element_bytes = element_bytes,
               .padding = of_codes ? (form.zero ^ form.flip) * 0x01010101 : 0,
               .is_pointwise = args->is_pointwise,
               .first_row = (matrix - group) * args->rows + rows.first,
               .rows = rows.end - rows.first,
               .starts = room->starts},
        .depth = ingot_image_taps(image) * args->channels,
        .of_codes = of_codes,
        .form = form,
    };
    if (!args->is_pointwise) {
        VARIANT(find_windows)(&tile.in);
    }
    size_t strip = matrix * ingot_ceil_div(args->columns, INGOT_STRIP_COLUMNS) +
                   columns.first / INGOT_STRIP_COLUMNS;
    columns =
        (ingot_range){columns.first + group * args->columns, columns.end + group * args->columns};
    writer out;
    VARIANT(begin_writing)(&out, &args->out, columns, of_codes);
    const uint8_t *strips = args->strips + strip * ingot_strip_bytes(of_codes, tile.depth);
    size_t stretches =
        ingot_max(1, ingot_ceil_div(tile.depth, of_codes ? 4 * STRETCH_QUADS : STRETCH_WORDS));
    for (size_t i = 0; i < stretches; i++) {
        multiply_stretch(&tile, ingot_even_part(i, stretches, of_codes ? 64 : 16, tile.depth),
                         strips, columns, i + 1 == stretches ? &out : NULL);
    }
    return INGOT_FAULT_NONE;
}
