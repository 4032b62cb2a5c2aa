/* Convolutions, pooling and general matmuls. A task keeps a patch of the image, with the border
 * that its windows reach, and takes a run of strips past it. */
#include "backends/npu/tiling/tiler.h"
#include "dtype/dtype.h"

enum {
    MOST_PATCH_BYTES = 512 << 10, /* without the border */
    MOST_STRIP_BYTES = 640 << 10,
    MOST_TRANSFORMED_BYTES = 1 << 20,
    LEAST_LINES = 4, /* of a patch of a wide image, so that the border stays a small part */
    PIXEL_AXES = 4   /* the batch, and the image's three */
};

static value element_bytes(ingot_type type) {
    return (value)ingot_type_size(type);
}

static value count_taps(const ingot_image *image) {
    return (value)ingot_image_taps(image);
}

static value strip_bytes(ingot_npu_writer *w, ingot_strip_form form, value taps, value channels) {
    value depth = times(w, channels, (value)ingot_packed_taps(form, (size_t)taps));
    return plus(w, times(w, parts_of(w, depth, form.of_codes ? 4 : 1), INGOT_STRIP_ROW_BYTES),
                (value)ingot_strip_bytes(form.of_codes, 0));
}

/* The strips of some columns of one matrix. */
static box strips_of(ingot_npu_writer *w, value bytes, value matrix, value width, span columns) {
    return BOX(bytes, {single(matrix), parts_of(w, width, INGOT_STRIP_COLUMNS)},
               {in_blocks(w, columns, INGOT_STRIP_COLUMNS), 1});
}

/* `pixels` counts whole pixels, each of `width` elements. */
static box channels_of(ingot_npu_writer *w, box pixels, value unit, value width, span channels) {
    for (size_t axis = 0; axis < pixels.rank; axis++) {
        pixels.axes[axis].stride = times(w, pixels.axes[axis].stride, width);
    }
    pixels.unit = unit;
    pixels.axes[pixels.rank++] = (box_axis){channels, 1};
    return pixels;
}

static void load_input(tiler *t, ingot_image *image, box pixels, span channels) {
    ingot_npu_load(t, &image->data, "input",
                   channels_of(t->w, pixels, element_bytes(image->type),
                               ingot_npu_given(t, &image->channels), channels));
    ingot_npu_load_whole(t, &image->zero, "zero point", 1);
    ingot_npu_set(t, &image->channels, channels.count);
}

static void load_by_column(tiler *t, ingot_by_column *given, const char *name, span columns) {
    ingot_npu_load(
        t, &given->values, name,
        BOX(sizeof(float), ingot_npu_broadcast_axis(t->w, columns, (value)given->stride)));
}

static void write_out(tiler *t, ingot_write_out *out, box pixels, span columns) {
    value width = ingot_npu_given(t, &out->width);
    bool adds_codes = ingot_npu_buffer(t, &out->residual_codes.scale) != INGOT_NPU_NONE;
    load_by_column(t, &out->factors, "factors", columns);
    load_by_column(t, &out->biases, "biases", columns);
    ingot_npu_load_codes(t, &out->rounding);
    ingot_npu_load_codes(t, &out->residual_codes);
    ingot_npu_load_codes(t, &out->output_codes);
    ingot_npu_load(t, &out->residual, "residual",
                   channels_of(t->w, pixels, adds_codes ? 1 : sizeof(float), width, columns));
    ingot_npu_store(
        t, &out->output, "output",
        channels_of(t->w, pixels, element_bytes(out->output_codes.type), width, columns));
    ingot_npu_set(t, &out->width, columns.count);
}

/* A task's pixels. */
typedef struct patch {
    box inputs;
    box outputs;
    value count; /* of the outputs */
    value most;
} patch;

/* The inputs that some outputs read along an axis. The rest of their windows is padding. */
static span reach_along(tiler *t, ingot_image *image, size_t axis, span outputs) {
    ingot_npu_writer *w = t->w;
    value size = ingot_npu_given(t, &image->input[axis]);
    value stride = (value)image->strides[axis];
    value overhang = (value)((image->kernel[axis] - 1) * image->dilations[axis] + 1) - stride;
    value start =
        minus(w, times(w, outputs.first, stride), ingot_npu_given(t, &image->before[axis]));
    value end = plus(w, start, plus(w, times(w, outputs.count, stride), overhang));
    value first = lesser(w, greater(w, start, 0), size);
    span inputs = {first, minus(w, lesser(w, greater(w, end, first), size), first),
                   lesser(w, plus(w, times(w, outputs.most, stride), overhang), size)};
    ingot_npu_set(t, &image->input[axis], inputs.count);
    ingot_npu_set(t, &image->output[axis], outputs.count);
    ingot_npu_set(t, &image->before[axis], minus(w, first, start));
    return inputs;
}

static patch loop_patches(tiler *t, ingot_image *image, value images, value height, value width) {
    ingot_npu_writer *w = t->w;
    const value sizes[PIXEL_AXES] = {1, 1, height, width};
    value shape[PIXEL_AXES] = {images};
    for (size_t axis = 1; axis < PIXEL_AXES; axis++) {
        shape[axis] = ingot_npu_given(t, &image->output[axis - 1]);
    }
    span parts[PIXEL_AXES];
    span task =
        ingot_npu_loop_tasks(t, whole(ingot_npu_count_boxes(w, PIXEL_AXES, shape, sizes)), 1);
    ingot_npu_find_box(w, task.first, PIXEL_AXES, shape, sizes, parts);

    patch result = {{.rank = PIXEL_AXES},
                    {.rank = PIXEL_AXES},
                    times(w, parts[2].count, parts[3].count),
                    times(w, height, width)};
    value input_stride = 1;
    value output_stride = 1;
    for (size_t axis = PIXEL_AXES; axis-- > 1;) {
        result.inputs.axes[axis] =
            (box_axis){reach_along(t, image, axis - 1, parts[axis]), input_stride};
        result.outputs.axes[axis] = (box_axis){parts[axis], output_stride};
        input_stride = times(w, input_stride, ingot_npu_given(t, &image->input[axis - 1]));
        output_stride = times(w, output_stride, shape[axis]);
    }
    result.inputs.axes[0] = (box_axis){parts[0], input_stride};
    result.outputs.axes[0] = (box_axis){parts[0], output_stride};
    return result;
}

/* Of one image, in squares of `side`. */
static value count_squares(tiler *t, const ingot_image *image, value side) {
    return times(t->w, parts_of(t->w, ingot_npu_given(t, &image->output[1]), side),
                 parts_of(t->w, ingot_npu_given(t, &image->output[2]), side));
}

/* Patches of at most `most` squares of `side`. */
static patch loop_squares(tiler *t, ingot_image *image, value images, value side, value most) {
    ingot_npu_writer *w = t->w;
    value down = parts_of(w, ingot_npu_given(t, &image->output[1]), side);
    value across = parts_of(w, ingot_npu_given(t, &image->output[2]), side);
    value lines = lesser(w, down, parts_of(w, LEAST_LINES, side));
    value width = ingot_npu_even_size(w, across, over(w, most, lines), 1);
    value height = ingot_npu_even_size(w, down, over(w, most, width), 1);
    return loop_patches(t, image, images, times(w, height, side), times(w, width, side));
}

static span spread_columns(tiler *t, value width, value most, value bytes_a_strip) {
    ingot_npu_writer *w = t->w;
    value fitting = times(w, over(w, MOST_STRIP_BYTES, bytes_a_strip), INGOT_STRIP_COLUMNS);
    most = lesser(w, lesser(w, most, fitting), INGOT_GEMM_TILE_COLUMNS);
    return ingot_npu_spread(t, width, ingot_npu_even_size(w, width, most, INGOT_STRIP_COLUMNS));
}

/* `first` is where a pointwise product's rows start. */
static patch loop_rows(tiler *t, ingot_image *image, bool is_pointwise, value first, value rows,
                       value most) {
    ingot_npu_writer *w = t->w;
    if (!is_pointwise) {
        value pixels = times(w, ingot_npu_given(t, &image->output[0]), count_squares(t, image, 1));
        return loop_squares(t, image, over(w, rows, pixels), 1,
                            over(w, most, (value)(image->strides[1] * image->strides[2] + 3) / 4));
    }
    span part =
        ingot_npu_loop_tasks(t, whole(rows), ingot_npu_even_size(w, rows, most, INGOT_BLOCK_ROWS));
    box pixels = BOX(0, {shifted(w, part, first), 1});
    return (patch){pixels, pixels, part.count, part.most};
}

/* A tile of a convolution or a matmul. */
typedef struct product_tile {
    value matrix;
    patch rows;
    span columns;
} product_tile;

/* What the two kinds of product have under the same names. */
typedef struct product_members {
    ingot_image *image;
    const void *strips;
    size_t *rows;
    size_t *columns;
    size_t *channels;
    size_t *row_parts;
    size_t *column_parts;
    bool is_pointwise;
    bool is_grouped;
} product_members;

/* Makes the loops, and loads both operands. */
static product_tile tile_product(tiler *t, product_members args, value most_macs) {
    ingot_npu_writer *w = t->w;
    ingot_image *image = args.image;
    value channels = ingot_npu_given(t, args.channels);
    value width = ingot_npu_given(t, args.columns);
    value rows = ingot_npu_given(t, args.rows);
    value bytes = strip_bytes(w, (ingot_strip_form){.of_codes = image->type != INGOT_TYPE_F32},
                              count_taps(image), channels);
    value outputs = over(w, most_macs, greater(w, times(w, channels, count_taps(image)), 1));
    value pixel_bytes = greater(w, times(w, channels, element_bytes(image->type)), 1);
    value most_rows = lesser(w, over(w, MOST_PATCH_BYTES, pixel_bytes), INGOT_GEMM_TILE_ROWS);
    most_rows = lesser(w, most_rows, over(w, outputs, INGOT_STRIP_COLUMNS));

    value matrices =
        over(w, ingot_npu_size(w, t->step->grid[1]), ingot_npu_given(t, args.row_parts));
    product_tile tile = {.matrix = ingot_npu_loop_tasks(t, whole(matrices), 1).first};
    tile.rows = loop_rows(t, image, args.is_pointwise,
                          args.is_grouped ? 0 : times(w, tile.matrix, rows), rows, most_rows);
    tile.columns = spread_columns(t, width, over(w, outputs, tile.rows.most), bytes);

    value group = args.is_grouped ? tile.matrix : 0;
    load_input(t, image, tile.rows.inputs, shifted(w, whole(channels), times(w, group, channels)));
    ingot_npu_load(t, args.strips, "weights",
                   strips_of(w, bytes, tile.matrix, width, tile.columns));
    ingot_npu_set(t, args.rows, tile.rows.count);
    ingot_npu_set(t, args.columns, tile.columns.count);
    ingot_npu_set(t, args.row_parts, 1);
    ingot_npu_set(t, args.column_parts, 1);
    return tile;
}

#define MEMBERS_OF(args, strips, is_grouped)                                                       \
    ((product_members){&(args)->image, &(args)->strips, &(args)->rows, &(args)->columns,           \
                       &(args)->channels, &(args)->row_parts, &(args)->column_parts,               \
                       (args)->is_pointwise, is_grouped})

void ingot_npu_tile_gemm(tiler *t) {
    ingot_gemm_args *args = &t->args.gemm;
    product_tile tile =
        tile_product(t, MEMBERS_OF(args, strips, args->is_grouped),
                     args->image.type != INGOT_TYPE_F32 ? t->most_byte_macs : t->most_float_macs);
    value group = args->is_grouped ? tile.matrix : 0;
    write_out(t, &args->out, tile.rows.outputs,
              shifted(t->w, tile.columns, times(t->w, group, ingot_npu_given(t, &args->columns))));
    t->scratch_bytes = INGOT_GEMM_SCRATCH_BYTES;
}

static void write_codes(tiler *t, ingot_fixed_product_args *args, product_tile tile) {
    ingot_npu_writer *w = t->w;
    value columns = ingot_npu_given(t, &args->columns);
    ingot_npu_load(t, &args->scalings, "scalings",
                   strips_of(w, sizeof *args->scalings, tile.matrix, columns, tile.columns));
    ingot_npu_store(t, &args->output.data, "output",
                    channels_of(w, tile.rows.outputs, (value)args->output.bytes,
                                ingot_npu_given(t, &args->width),
                                shifted(w, tile.columns, times(w, tile.matrix, columns))));
    ingot_npu_set(t, &args->width, tile.columns.count);
}

void ingot_npu_tile_fixed_product(tiler *t) {
    ingot_fixed_product_args *args = &t->args.fixed_product;
    write_codes(t, args,
                tile_product(t, MEMBERS_OF(args, weights, true),
                             t->most_byte_macs / (value)args->codes.bytes));
}

void ingot_npu_tile_fixed_window(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_fixed_product_args *args = &t->args.fixed_product;
    ingot_image *image = &args->image;
    value width = ingot_npu_given(t, &args->columns);
    value bytes =
        (args->mode == INGOT_WINDOW_WEIGHTED ? count_taps(image) : 1) * INGOT_STRIP_ROW_BYTES;
    value line_bytes = lesser(w, width, INGOT_GEMM_TILE_COLUMNS) * (value)args->codes.bytes;
    product_tile tile = {.rows = loop_rows(t, image, args->is_pointwise, 0,
                                           ingot_npu_given(t, &args->rows),
                                           STREAMED_BYTES / 2 / line_bytes)};
    box column = tile.rows.inputs;
    column.unit = (value)args->codes.bytes;
    tile.columns =
        spread_columns(t, width, over(w, MOST_PATCH_BYTES, ingot_npu_box_bytes(w, column)), bytes);

    load_input(t, image, tile.rows.inputs, tile.columns);
    ingot_npu_load(t, &args->weights, "weights", strips_of(w, bytes, 0, width, tile.columns));
    write_codes(t, args, tile);
    ingot_npu_set(t, &args->rows, tile.rows.count);
    ingot_npu_set(t, &args->columns, tile.columns.count);
    ingot_npu_set(t, &args->row_parts, 1);
    ingot_npu_set(t, &args->column_parts, 1);
}

/* A task keeps one matrix of the second operand, and takes the first's rows past it. */
void ingot_npu_tile_fixed_matmul(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_fixed_matmul_args *args = &t->args.fixed_matmul;
    value height = ingot_npu_given(t, &args->rows);
    value depth = ingot_npu_given(t, &args->depth);
    value width = ingot_npu_given(t, &args->columns);
    value matrix = ingot_npu_loop_tasks(t, whole(ingot_npu_size(w, t->step->grid[1])), 1).first;
    value fitting = over(w, MOST_STRIP_BYTES / sizeof(uint16_t), greater(w, depth, 1));
    span columns = ingot_npu_loop_tasks(
        t, whole(width),
        ingot_npu_even_size(w, width, lesser(w, fitting, INGOT_GEMM_TILE_COLUMNS),
                            INGOT_STRIP_COLUMNS));
    value most = over(w, t->most_float_macs / 4, greater(w, times(w, depth, columns.most), 1));
    most = lesser(w, most, INGOT_GEMM_TILE_ROWS);
    span rows = ingot_npu_spread(t, height, ingot_npu_even_size(w, height, most, INGOT_TILE_ROWS));

    span own_rows = shifted(w, rows, times(w, matrix, height));
    span own_depth = shifted(w, whole(depth), times(w, matrix, depth));
    ingot_npu_load(t, &args->operands[0].data, "first",
                   BOX((value)args->operands[0].codes.bytes, {own_rows, depth}, {whole(depth), 1}));
    ingot_npu_load(t, &args->operands[1].data, "second",
                   BOX((value)args->operands[1].codes.bytes, {own_depth, width}, {columns, 1}));
    ingot_npu_store(t, &args->output.data, "output",
                    BOX((value)args->output.bytes, {own_rows, width}, {columns, 1}));
    ingot_npu_set(t, &args->rows, rows.count);
    ingot_npu_set(t, &args->columns, columns.count);
    t->stage.grid[0] = parts_of(w, rows.count, INGOT_TILE_ROWS);
}

void ingot_npu_tile_winograd(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_winograd_args *args = &t->args.winograd;
    ingot_image *image = &args->image;
    ingot_strip_form form = {image->type != INGOT_TYPE_F32, (uint32_t)args->patch};
    value side = (value)args->patch;
    value channels = ingot_npu_given(t, &image->channels);
    value width = ingot_npu_given(t, &args->out.width);
    value bytes = strip_bytes(w, form, count_taps(image), channels);
    value square_bytes = (value)ingot_winograd_scratch_bytes(args->patch, (size_t)channels) /
                         (INGOT_WINOGRAD_TILE_PATCHES + 1);
    value most = lesser(w, MOST_TRANSFORMED_BYTES / square_bytes, INGOT_WINOGRAD_TILE_PATCHES);

    value images = over(w, ingot_npu_given(t, &args->patch_count), count_squares(t, image, side));
    patch pixels = loop_squares(t, image, images, side, most);
    value squares = over(w, pixels.most, side * side);
    value macs_a_column = times(w, squares, times(w, channels, (side + 2) * (side + 2)));
    span columns = spread_columns(t, width, over(w, t->most_float_macs, macs_a_column), bytes);

    load_input(t, image, pixels.inputs, whole(channels));
    ingot_npu_load(t, &args->strips, "weights", strips_of(w, bytes, 0, width, columns));
    write_out(t, &args->out, pixels.outputs, columns);
    const box_axis *axes = pixels.outputs.axes;
    ingot_npu_set(
        t, &args->patch_count,
        times(w, parts_of(w, axes[2].part.count, side), parts_of(w, axes[3].part.count, side)));
    ingot_npu_set(t, &args->patch_parts, 1);
    ingot_npu_set(t, &args->column_parts, 1);
    t->scratch_bytes = times(w, plus(w, squares, 1), square_bytes);
}

void ingot_npu_tile_window(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_window_args *args = &t->args.window;
    ingot_image *image = &args->image;
    const value side = INGOT_WINDOW_TILE_SIDE;
    value area = (value)(ingot_window_reach(image, 1) * ingot_window_reach(image, 2));
    value width = ingot_npu_given(t, &image->channels);
    value bytes = count_taps(image) * INGOT_STRIP_ROW_BYTES;

    value images = over(w, ingot_npu_size(w, t->step->grid[1]), count_squares(t, image, side));
    value height = ingot_npu_even_size(w, ingot_npu_given(t, &image->output[1]), side, 1);
    patch pixels =
        loop_patches(t, image, images, height,
                     ingot_npu_even_size(w, ingot_npu_given(t, &image->output[2]), side, 1));
    span channels = spread_columns(t, width, STREAMED_BYTES / (area * (value)sizeof(float)), bytes);

    load_input(t, image, pixels.inputs, channels);
    ingot_npu_load(t, &args->strips, "weights", strips_of(w, bytes, 0, width, channels));
    write_out(t, &args->out, pixels.outputs, channels);
    ingot_npu_set(t, &args->channel_parts, 1);
    t->scratch_bytes = area * INGOT_STRIP_ROW_BYTES;
}

/* For a second operand that is known only when the graph runs. */
void ingot_npu_tile_pack_strips(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_pack_strips_args *args = &t->args.pack_strips;
    value taps = (value)args->taps;
    value channels = ingot_npu_given(t, &args->channels);
    value width = ingot_npu_given(t, &args->columns);
    value bytes = strip_bytes(w, args->form, taps, channels);
    value matrix = ingot_npu_loop_tasks(t, whole(ingot_npu_size(w, t->step->grid[1])), 1).first;
    span columns = spread_columns(
        t, width, times(w, over(w, STREAMED_BYTES, bytes), INGOT_STRIP_COLUMNS), bytes);

    box_axis across = {columns, ingot_npu_given(t, &args->column_stride)};
    box_axis down = {whole(channels), ingot_npu_given(t, &args->channel_stride)};
    bool has_rows =
        across.stride == 1; /* a channel's columns are neighbours, and there is one tap */
    value unit = element_bytes(args->type);
    box source = has_rows ? BOX(unit, down, across) : BOX(unit, across, down, {whole(taps), 1});
    source.start = times(w, matrix, ingot_npu_given(t, &args->matrix_stride));
    ingot_npu_load(t, &args->source, "input", source);
    span zeros = shifted(w, columns, times(w, matrix, width));
    ingot_npu_load(t, &args->zeros, "zero points",
                   BOX(1, ingot_npu_broadcast_axis(w, zeros, (value)args->zero_stride)));
    ingot_npu_store(t, &args->strips, "strips", strips_of(w, bytes, matrix, width, columns));
    ingot_npu_set(t, &args->columns, columns.count);
    ingot_npu_set(t, &args->column_stride, has_rows ? 1 : times(w, channels, taps));
    ingot_npu_set(t, &args->channel_stride, has_rows ? columns.count : taps);
    t->stage.grid[0] = parts_of(w, columns.count, INGOT_STRIP_COLUMNS);
}
