/* Convolutions, general matmuls and pooling. A block of rows is a patch of output pixels, and a
 * block of columns some output channels of one matrix. Patches at an image's edge keep the shape of
 * the others; what lies past the edge is not stored. */
#include "backends/npu/array/mapping.h"
#include "dtype/dtype.h"

enum { /* a mapping's sizes */
    HEIGHT,
    WIDTH,
    COLUMNS,
    CHANNELS /* of one step */
};

enum {
    MOST_COLUMNS = 64,
    DEEP_ENOUGH = 128, /* products of a step, for each sum that it loads and stores */
    NEGATIVE_INFINITY = (int32_t)0xFF800000
};

static const size_t pixel_counts[] = {64, 48, 32, 24, 12, INGOT_BLOCK_ROWS, 1};

/* The whole problem, with a matmul's rows as one line of pixels. */
typedef struct problem {
    ingot_image image;
    size_t images;
    size_t matrices;
    size_t columns; /* these two of one matrix */
    size_t channels;
    bool is_grouped;
    size_t taps;
    size_t unit; /* the bytes of an input */
    const ingot_write_out *out;
} problem;

static problem problem_of(const ingot_array_step *step) {
    const ingot_gemm_args *gemm = &step->args.gemm;
    const ingot_window_args *window = &step->args.window;
    problem all = {window->image, .matrices = 1, .columns = window->image.channels,
                   .out = &window->out};
    ingot_image *image = &all.image;
    if (step->kernel == INGOT_KERNEL_window) {
        all.images = step->grid[1] / (ingot_ceil_div(image->output[1], INGOT_WINDOW_TILE_SIDE) *
                                      ingot_ceil_div(image->output[2], INGOT_WINDOW_TILE_SIDE));
    } else {
        all = (problem){gemm->image,
                        1,
                        step->grid[1] / gemm->row_parts,
                        gemm->columns,
                        gemm->channels,
                        gemm->is_grouped,
                        .out = &gemm->out};
        if (gemm->is_pointwise) {
            *image =
                (ingot_image){image->data,         image->type,          image->zero,
                              image->channels,     {1, 1, gemm->rows},   {1, 1, gemm->rows},
                              .kernel = {1, 1, 1}, .strides = {1, 1, 1}, .dilations = {1, 1, 1}};
        }
        all.images = gemm->rows / (image->output[1] * image->output[2]);
    }
    all.taps = image->kernel[1] * image->kernel[2];
    all.unit = ingot_type_size(image->type);
    return all;
}

/* Makes `image` one patch, of at most this many outputs, and returns how many inputs it has. */
static size_t cut_patches(array_mapping *m, const problem *all, size_t pixels, size_t columns,
                          ingot_image *image) {
    const size_t *output = all->image.output;
    const size_t widest = output[1] > 1 ? ingot_min(pixels, INGOT_WINDOW_TILE_SIDE) : pixels;
    m->sizes[WIDTH] = array_even_size(output[2], widest);
    m->sizes[HEIGHT] = array_even_size(output[1], pixels / m->sizes[WIDTH]);
    m->sizes[COLUMNS] = ingot_min(columns, ingot_round_up(all->columns, INGOT_STRIP_COLUMNS));
    m->row_blocks = all->images * ingot_ceil_div(output[1], m->sizes[HEIGHT]) *
                    ingot_ceil_div(output[2], m->sizes[WIDTH]);
    m->column_blocks = all->matrices * ingot_ceil_div(all->columns, m->sizes[COLUMNS]);
    m->scratch_bytes = INGOT_ARRAY_PRODUCT_SCRATCH;
    *image = all->image;
    for (size_t axis = 1; axis < 3; axis++) {
        image->output[axis] = m->sizes[axis == 1 ? HEIGHT : WIDTH];
        image->input[axis] = ingot_image_reach(image, axis, image->output[axis]);
        image->before[axis] = 0;
    }
    array_point_to_count(m, &image->zero, INGOT_ARRAY_ZERO);
    return image->input[1] * image->input[2];
}

static size_t residual_unit(const ingot_write_out *out) {
    return out->residual_codes.scale ? 1 : sizeof(float);
}

static void bind_write_out(array_mapping *m, ingot_write_out *out) {
    const size_t elements = m->sizes[HEIGHT] * m->sizes[WIDTH] * m->sizes[COLUMNS];
    array_bind(m, &out->factors.values, INGOT_ARRAY_SHARED, m->sizes[COLUMNS] * sizeof(float));
    array_bind(m, &out->biases.values, INGOT_ARRAY_SHARED, m->sizes[COLUMNS] * sizeof(float));
    array_bind_codes(m, &out->rounding);
    array_bind_codes(m, &out->residual_codes);
    array_bind_codes(m, &out->output_codes);
    array_bind(m, &out->residual, INGOT_ARRAY_OWN, elements * residual_unit(out));
    array_bind(m, &out->output, INGOT_ARRAY_OUT,
               elements * ingot_type_size(out->output_codes.type));
    out->width = m->sizes[COLUMNS];
}

/* One block, in the whole problem. */
typedef struct block {
    problem all;
    size_t image; /* counting those of the matrices that lie below each other */
    ingot_range along[3];
    size_t matrix;
    size_t group;
    ingot_range columns;
} block;

static block block_at(const array_mapping *m, array_place at, array_packet *packet) {
    block own = {.all = problem_of(m->step)};
    const size_t *output = own.all.image.output;
    const size_t column_blocks = m->column_blocks / own.all.matrices;
    own.matrix = at.column_block / column_blocks;
    own.group = own.all.is_grouped ? own.matrix : 0;
    own.columns =
        ingot_tile_range(at.column_block % column_blocks, m->sizes[COLUMNS], own.all.columns);
    for (size_t axis = 3; axis-- > 1;) {
        size_t size = m->sizes[axis == 1 ? HEIGHT : WIDTH];
        size_t blocks = ingot_ceil_div(output[axis], size);
        own.along[axis] = ingot_tile_range(at.row_block % blocks, size, output[axis]);
        at.row_block /= blocks;
    }
    own.image = (own.matrix - own.group) * own.all.images + at.row_block;
    uint32_t *counts = packet->command.packet.counts;
    if (packet->fifo == INGOT_ARRAY_SHARED) {
        counts[INGOT_ARRAY_COLUMNS] = (uint32_t)array_length(own.columns);
        counts[INGOT_ARRAY_ZERO] = (uint32_t)m->step->zero;
    } else {
        counts[INGOT_ARRAY_ROWS] = (uint32_t)((array_length(own.along[1]) - 1) * m->sizes[WIDTH] +
                                              array_length(own.along[2]));
    }
    return own;
}

/* Some channels of a rectangle of pixels. In the packet, its lines are `width` pixels apart and
 * those `pitch` elements. */
static array_box box_of_pixels(const size_t sizes[3], size_t channels, size_t unit, size_t image,
                               const ingot_range along[3], ingot_range part, size_t width,
                               size_t pitch) {
    const size_t pixel = (image * sizes[1] + along[1].first) * sizes[2] + along[2].first;
    return (array_box){
        (int64_t)((pixel * channels + part.first) * unit),
        .run = array_length(part) * unit,
        .rank = 2,
        .axes = {{array_length(along[1]), (int64_t)(sizes[2] * channels * unit),
                  width * pitch * unit},
                 {array_length(along[2]), (int64_t)(channels * unit), pitch * unit}},
    };
}

static void move_patch(const array_mapping *m, const block *own, const ingot_image *patch,
                       ingot_range channels, size_t pitch, uint32_t padding, array_packet *packet) {
    const ingot_image *image = &own->all.image;
    ingot_range inside[3] = {{0}};
    size_t lead[3] = {0};
    bool has_padding = false;
    for (size_t axis = 1; axis < 3; axis++) {
        const size_t before = image->before[axis];
        const size_t first = own->along[axis].first * image->strides[axis];
        const size_t end = first + ingot_image_reach(image, axis, array_length(own->along[axis]));
        inside[axis].first = ingot_min(ingot_max(first, before) - before, image->input[axis]);
        inside[axis].end = ingot_min(ingot_max(end, before) - before, image->input[axis]);
        lead[axis] = ingot_max(first, before) - first;
        has_padding |= array_length(inside[axis]) < end - first;
    }
    array_box box = box_of_pixels(image->input, image->channels, own->all.unit, own->image, inside,
                                  channels, patch->input[2], pitch);
    box.place = (lead[1] * patch->input[2] + lead[2]) * pitch * own->all.unit;
    array_move(m, packet, &patch->data, box);
    if (has_padding && packet->fifo == INGOT_ARRAY_OWN) {
        array_pad(packet, patch->input[1] * patch->input[2] * pitch * own->all.unit, padding);
    }
}

static void move_write_out(const array_mapping *m, const block *own, const ingot_write_out *out,
                           array_packet *packet) {
    const size_t first = own->group * own->all.columns + own->columns.first;
    const ingot_range columns = {first, first + array_length(own->columns)};
    const ingot_by_column *const by_column[] = {&out->factors, &out->biases};
    for (size_t i = 0; i < INGOT_COUNT(by_column); i++) {
        const size_t stride = by_column[i]->stride;
        array_move(m, packet, &by_column[i]->values,
                   (array_box){(int64_t)(first * stride * sizeof(float)),
                               .run = (stride ? array_length(columns) : 1) * sizeof(float)});
    }
    array_move_codes(m, packet, &out->rounding);
    array_move_codes(m, packet, &out->residual_codes);
    array_move_codes(m, packet, &out->output_codes);
    const void *const members[] = {&out->residual, &out->output};
    const size_t units[] = {residual_unit(out), ingot_type_size(out->output_codes.type)};
    for (size_t i = 0; i < INGOT_COUNT(members); i++) {
        array_move(m, packet, members[i],
                   box_of_pixels(own->all.image.output, own->all.out->width, units[i], own->image,
                                 own->along, columns, m->sizes[WIDTH], m->sizes[COLUMNS]));
    }
}

/* Each strip's header, and of each of its taps these channels. */
static void move_strips(const array_mapping *m, const block *own, ingot_range channels,
                        array_packet *packet) {
    const problem *all = &own->all;
    const void *member = &m->parameters.args.gemm.strips;
    const bool of_codes = all->unit == 1;
    const size_t header = ingot_strip_bytes(of_codes, 0);
    const size_t whole = ingot_strip_bytes(of_codes, all->taps * all->channels);
    const size_t cut = ingot_strip_bytes(of_codes, all->taps * array_length(channels));
    const size_t strip = own->matrix * ingot_ceil_div(all->columns, INGOT_STRIP_COLUMNS) +
                         own->columns.first / INGOT_STRIP_COLUMNS;
    array_box box = {(int64_t)(strip * whole), .run = whole == cut ? whole : header, .rank = 1,
                     .axes = {{ingot_ceil_div(array_length(own->columns), INGOT_STRIP_COLUMNS),
                               (int64_t)whole, cut}}};
    array_move(m, packet, member, box);
    if (whole != cut) {
        box.start += (int64_t)ingot_strip_bytes(of_codes, channels.first);
        box.place = header;
        box.run = (cut - header) / all->taps;
        box.rank = 2;
        box.axes[1].count = all->taps;
        box.axes[1].stride = (int64_t)((whole - header) / all->taps);
        box.axes[1].packet_stride = box.run;
        array_move(m, packet, member, box);
    }
}

static void describe_product(const array_mapping *m, array_place at, array_packet *packet) {
    const ingot_gemm_args *args = &m->parameters.args.gemm;
    const block own = block_at(m, at, packet);
    if (at.sends) {
        move_write_out(m, &own, &args->out, packet);
        return;
    }
    const ingot_range part = ingot_tile_range(at.step, m->sizes[CHANNELS], own.all.channels);
    const size_t first = own.group * own.all.channels;
    if (packet->fifo == INGOT_ARRAY_SHARED) {
        packet->command.packet.counts[INGOT_ARRAY_DEPTH] = (uint32_t)array_length(part);
        move_strips(m, &own, part, packet);
    } else {
        move_patch(m, &own, &args->image, (ingot_range){first + part.first, first + part.end},
                   array_length(part), (uint32_t)m->step->zero * 0x01010101, packet);
    }
}

static bool try_product(array_mapping *m, const problem *all, size_t pixels, size_t columns,
                        size_t channels) {
    const size_t steps = ingot_max(ingot_ceil_div(all->channels, channels), 1);
    ingot_gemm_args *args = &array_begin(m, steps + 1, 1)->gemm;
    const size_t inputs = cut_patches(m, all, pixels, columns, &args->image);
    m->sizes[CHANNELS] = channels;
    array_bind_count(m, &args->columns, INGOT_ARRAY_SHARED, INGOT_ARRAY_COLUMNS);
    array_bind_count(m, &args->channels, INGOT_ARRAY_SHARED, INGOT_ARRAY_DEPTH);
    array_bind_count(m, &args->image.channels, INGOT_ARRAY_SHARED, INGOT_ARRAY_DEPTH);
    array_bind(m, &args->image.data, INGOT_ARRAY_OWN, inputs * channels * all->unit);
    array_bind(m, &args->strips, INGOT_ARRAY_SHARED,
               m->sizes[COLUMNS] / INGOT_STRIP_COLUMNS *
                   ingot_strip_bytes(all->unit == 1, all->taps * channels));
    array_rewind(m);
    bind_write_out(m, &args->out);
    m->parameters.sums_stride = (uint32_t)m->sizes[COLUMNS];
    m->sums_bytes = ingot_round_up(m->sizes[HEIGHT] * m->sizes[WIDTH], INGOT_BLOCK_ROWS) *
                    m->sizes[COLUMNS] * sizeof(float);
    m->describe = describe_product;
    return array_fits(m);
}

/* All the channels in a step if they fit, or else a power of two of them, down to `least` products.
 * A tap's codes can be cut only between quads. */
static bool try_depths(array_mapping *m, const problem *all, size_t pixels, size_t columns,
                       size_t least) {
    bool fits = try_product(m, all, pixels, columns, ingot_max(all->channels, 1));
    const bool can_cut = all->unit != 1 || all->taps == 1 || all->channels % 4 == 0;
    for (size_t channels = 512;
         !fits && can_cut && channels * all->unit >= 4 && channels * all->taps >= least;
         channels /= 2) {
        fits = channels < all->channels && try_product(m, all, pixels, columns, channels);
    }
    return fits;
}

void array_map_product(array_mapping *m) {
    const problem all = problem_of(m->step);
    const size_t depths[] = {DEEP_ENOUGH / all.unit, 1};
    for (size_t i = 0; i < INGOT_COUNT(depths); i++) {
        for (size_t columns = MOST_COLUMNS; columns >= INGOT_STRIP_COLUMNS; columns /= 2) {
            for (size_t k = 0; k < INGOT_COUNT(pixel_counts); k++) {
                bool is_thin =
                    pixel_counts[k] < 2 * INGOT_BLOCK_ROWS && columns > INGOT_STRIP_COLUMNS;
                if (!is_thin && try_depths(m, &all, pixel_counts[k], columns, depths[i])) {
                    return;
                }
            }
        }
    }
}

static void describe_window(const array_mapping *m, array_place at, array_packet *packet) {
    const ingot_window_args *args = &m->parameters.args.window;
    const block own = block_at(m, at, packet);
    const size_t strip_bytes = own.all.taps * INGOT_STRIP_ROW_BYTES;
    const uint32_t lowest = args->image.type == INGOT_TYPE_F32  ? (uint32_t)NEGATIVE_INFINITY
                            : args->image.type == INGOT_TYPE_I8 ? 0x80808080
                                                                : 0;
    move_patch(m, &own, &args->image, own.columns, m->sizes[COLUMNS],
               args->mode == INGOT_WINDOW_MAX ? lowest : (uint32_t)m->step->zero * 0x01010101,
               packet);
    array_move(m, packet, &args->strips,
               (array_box){(int64_t)(own.columns.first / INGOT_STRIP_COLUMNS * strip_bytes),
                           .run = ingot_ceil_div(array_length(own.columns), INGOT_STRIP_COLUMNS) *
                                  strip_bytes});
    move_write_out(m, &own, &args->out, packet);
}

static bool try_window(array_mapping *m, const problem *all, size_t pixels, size_t columns) {
    ingot_window_args *args = &array_begin(m, 1, 1)->window;
    const size_t inputs = cut_patches(m, all, pixels, columns, &args->image);
    args->image.channels = m->sizes[COLUMNS];
    array_bind(m, &args->image.data, INGOT_ARRAY_OWN, inputs * m->sizes[COLUMNS] * all->unit);
    array_bind(m, &args->strips, INGOT_ARRAY_SHARED, all->taps * m->sizes[COLUMNS] * sizeof(float));
    bind_write_out(m, &args->out);
    m->sums_bytes = m->sizes[WIDTH] * m->sizes[COLUMNS] * sizeof(float);
    m->describe = describe_window;
    return array_fits(m);
}

void array_map_window(array_mapping *m) {
    const problem all = problem_of(m->step);
    for (size_t k = 0; k < INGOT_COUNT(pixel_counts); k++) {
        for (size_t columns = MOST_COLUMNS; columns >= INGOT_STRIP_COLUMNS; columns /= 2) {
            if (try_window(m, &all, pixel_counts[k], columns)) {
                return;
            }
        }
    }
}
