/* Convolutions, matmuls, and all that slides a window. */
#include "plan/lower/products.h"
#include "graph/formulas.h"
#include "plan/lower/fixed/fixed.h"

#include <stdlib.h>

enum {
    /* On Arm, the kernel takes 128 times a column's sum of weights in 32 bits. */
    DEEPEST = 1 << 16
};

static ingot_fixed_product_args *begin_image(ingot_builder *b, ingot_kernel_id kernel,
                                             const fixed_node *self, ingot_product *shape,
                                             const fixed_input *input) {
    ingot_dim row_parts = ingot_count_tiles(b, shape->rows, INGOT_GEMM_TILE_ROWS);
    ingot_dim column_parts = ingot_count_tiles(b, shape->columns, INGOT_GEMM_TILE_COLUMNS);
    ingot_fixed_product_args *args = &ingot_begin_step(b, kernel, column_parts, 1)->fixed_product;
    b->step.grid[1] = ingot_dim_mul(b->graph, row_parts, shape->matrices);
    shape->input = input->tensor;
    ingot_pass_image(b, &args->image, shape);
    args->codes = input->codes;
    fixed_pass_output(b, &args->output, self);
    args->width = (size_t)(shape->matrices * shape->columns);
    ingot_pass_size(b, &args->rows, shape->rows);
    args->columns = (size_t)shape->columns;
    args->channels = (size_t)shape->channels;
    ingot_pass_size(b, &args->row_parts, row_parts);
    args->column_parts = (size_t)column_parts;
    args->is_pointwise = ingot_is_pointwise(&shape->window.window, INGOT_MAX_SPATIAL);
    return args;
}

/* One output channel of a weight. */
typedef struct weight_column {
    const uint8_t *codes;
    size_t stride;
    uint8_t flip;
    int32_t zero; /* flipped */
    double scale;
} weight_column;

static weight_column column_of(const ingot_product *shape, const ingot_node *decode, size_t depth,
                               size_t column) {
    const ingot_tensor *scales = decode->inputs[1];
    const ingot_tensor *zeros = decode->inputs[2];
    uint8_t flip = shape->weight->type == INGOT_TYPE_I8 ? 0x80 : 0;
    return (weight_column){
        (const uint8_t *)shape->weight->data + column * (shape->is_transposed ? depth : 1),
        shape->is_transposed ? 1 : (size_t)shape->columns, flip,
        (int32_t)ingot_constant_integer(zeros, ingot_has_one_element(zeros) ? 0 : column) + flip,
        ingot_constant_real(scales, ingot_has_one_element(scales) ? 0 : column)};
}

static int32_t weight_at(weight_column column, size_t index) {
    return (column.codes[index * column.stride] ^ column.flip) - column.zero;
}

/* `origin` is the unsigned code that the kernel counts its inputs from. */
static fixed_total total_of(weight_column column, size_t depth, const fixed_input *input,
                            size_t origin) {
    int64_t sum = 0;
    int64_t magnitude = 0;
    for (size_t i = 0; i < depth; i++) {
        sum += weight_at(column, i);
        magnitude += abs(weight_at(column, i));
    }
    return (fixed_total){input->unit * column.scale, input->most_steps * (double)magnitude,
                         .offset = ((int64_t)origin - (int64_t)input->codes.zero) * sum};
}

static void lower_depthwise(ingot_builder *b, const fixed_node *self, ingot_product shape,
                            const fixed_input *input, const ingot_node *decode) {
    const size_t taps = shape.window.taps;
    const size_t channels = (size_t)shape.matrices;
    shape.columns = shape.channels = shape.matrices;
    shape.matrices = 1;
    ingot_fixed_product_args *args = begin_image(b, INGOT_KERNEL_fixed_window, self, &shape, input);
    args->mode = INGOT_WINDOW_WEIGHTED;
    int32_t(*weights)[INGOT_STRIP_COLUMNS] = fixed_pass_words(
        b, &args->weights, self,
        ingot_ceil_div(channels, INGOT_STRIP_COLUMNS) * taps * INGOT_STRIP_ROW_BYTES);
    ingot_strip_scalings *scalings = fixed_pass_scalings(b, &args->scalings, self, channels);
    for (size_t i = 0; weights && scalings && i < channels; i++) {
        weight_column column = column_of(&shape, decode, taps, i);
        for (size_t tap = 0; tap < taps; tap++) {
            weights[i / INGOT_STRIP_COLUMNS * taps + tap][i % INGOT_STRIP_COLUMNS] =
                weight_at(column, tap);
        }
        fixed_total total = total_of(column, taps, input, input->codes.zero);
        fixed_set_column(scalings, i, fixed_scale(b, fixed_to_codes(self, i), total));
    }
}

void fixed_lower_product(ingot_builder *b, const fixed_node *self) {
    const ingot_node *core = self->stages[0];
    const ingot_node *decode = ingot_member_making(self->node, core->inputs[1]);
    const fixed_input input = fixed_input_of(self, core->inputs[0]);
    ingot_product shape = {self->node, core, input.tensor, decode->inputs[0],
                           .weight_zero = decode->inputs[2]};
    ingot_describe_product(b, &shape);
    shape.channels =
        shape.weight->shape.dims[shape.is_transposed]; /* the input's may be a formula */
    const size_t depth = shape.window.taps * (size_t)shape.channels;
    if (depth > DEEPEST) {
        ingot_graph_record(b->graph,
                           ingot_fail(INGOT_LIMIT, "it sums %zu products, and fixed point takes %d",
                                      depth, DEEPEST));
        return;
    }
    if (core->op == &ingot_op_conv && shape.channels == 1 && shape.columns == 1 &&
        depth <= INGOT_FIXED_MOST_WEIGHTED_TAPS) {
        lower_depthwise(b, self, shape, &input, decode);
        return;
    }
    size_t strips = ingot_pack_strips(b, &shape, (ingot_strip_form){.of_codes = true});
    ingot_fixed_product_args *args =
        begin_image(b, INGOT_KERNEL_fixed_product, self, &shape, &input);
    ingot_pass_buffer(b, &args->weights, strips);
    args->has_weight_zeros = ingot_has_weight_zeros(&shape);
    const size_t padded = ingot_round_up(args->columns, INGOT_STRIP_COLUMNS);
    ingot_strip_scalings *scalings =
        fixed_pass_scalings(b, &args->scalings, self, (size_t)shape.matrices * padded);
    for (size_t i = 0; scalings && i < args->width; i++) {
        fixed_total total = total_of(column_of(&shape, decode, depth, i), depth, &input,
                                     input.codes.bytes == 1 ? 0 : INGOT_HALF_CENTRE);
        fixed_set_column(scalings, i / args->columns * padded + i % args->columns,
                         fixed_scale(b, fixed_to_codes(self, i), total));
    }
}

/* Each channel by itself, with no weights. `shape` has the window, the rows and the columns. */
static void lower_window(ingot_builder *b, const fixed_node *self, ingot_product shape,
                         const ingot_tensor *value, const ingot_op *op) {
    const fixed_input input = fixed_input_of(self, value);
    const bool is_max = op == &ingot_op_max_pool || op == &ingot_op_reduce_max;
    const double terms = is_max ? 1 : (double)shape.window.taps;
    const size_t channels = (size_t)shape.columns;
    shape.matrices = 1;
    shape.channels = shape.pixel_width = shape.columns;
    ingot_fixed_product_args *args =
        begin_image(b, INGOT_KERNEL_fixed_window, self, &shape, &input);
    args->mode = is_max ? INGOT_WINDOW_MAX : INGOT_WINDOW_SUM;
    size_t padded = ingot_round_up(channels, INGOT_STRIP_COLUMNS);
    int32_t *ones =
        is_max ? NULL : fixed_pass_words(b, &args->weights, self, padded * sizeof *ones);
    for (size_t i = 0; ones && i < channels; i++) {
        ones[i] = 1;
    }
    const fixed_total total = {input.unit / (op == &ingot_op_reduce_mean ? terms : 1),
                               .bound = input.most_steps * terms};
    const bool has_channels = !op || op == &ingot_op_max_pool || op == &ingot_op_sum_pool;
    ingot_strip_scalings *scalings = fixed_pass_scalings(b, &args->scalings, self, channels);
    for (size_t i = 0; scalings && i < channels; i++) {
        fixed_set_column(scalings, i,
                         self->sums
                             ? (ingot_scaling){.multiplier = 1}
                             : fixed_scale(b, fixed_to_codes(self, has_channels ? i : 0), total));
    }
}

void fixed_lower_pool(ingot_builder *b, const fixed_node *self) {
    const ingot_node *pool = self->stages[0];
    ingot_product shape = {.window = ingot_window_of(pool),
                           .rows = ingot_count_rows(b, pool->outputs[0]),
                           .columns = ingot_last_dim(pool->inputs[0])};
    lower_window(b, self, shape, pool->inputs[0], pool->op);
}

/* Scalings vary only by channel, so the sums are kept whole for a second step. */
void fixed_lower_divided_pool(ingot_builder *b, const fixed_node *self) {
    const ingot_node *pool = self->stages[0];
    const ingot_tensor *result = self->node->outputs[0];
    const size_t sums = ingot_add_workspace(
        b, result, ingot_times(b, ingot_count_elements(b, result), sizeof(int32_t)));
    fixed_node summing = *self;
    summing.sums = &sums;
    fixed_lower_pool(b, &summing);
    const fixed_input input = fixed_input_of(self, pool->inputs[0]);
    fixed_divide(b, self,
                 (fixed_input){result, {.bytes = sizeof(int32_t)}, input.unit, .sums = &sums},
                 self->stages[1]->inputs[1]);
}

/* A line of `length` pixels, under a window of `taps`. */
static ingot_full_window line_of(ingot_dim length, ingot_dim outputs, int64_t taps) {
    return (ingot_full_window){
        {.kernel = {1, 1, taps}, .strides = {1, 1, 1}, .dilations = {1, 1, 1}},
        {1, 1, length},
        {1, 1, outputs},
        (size_t)taps,
        1};
}

void fixed_lower_reduction(ingot_builder *b, const fixed_node *self) {
    const ingot_node *reduction = self->stages[0];
    const ingot_shape *from = &reduction->inputs[0]->shape;
    ingot_range axes;
    ingot_find_reduced_axes(reduction, &axes);
    ingot_dim length = ingot_dim_product(b->graph, from, axes.first, axes.end);
    ingot_product shape = {.window = line_of(length, 1, length),
                           .rows = ingot_dim_product(b->graph, from, 0, axes.first),
                           .columns = ingot_dim_product(b->graph, from, axes.end, from->rank)};
    lower_window(b, self, shape, reduction->inputs[0], reduction->op);
}

void fixed_scale_channels(ingot_builder *b, const fixed_node *self) {
    const ingot_tensor *value = self->node->members[0]->outputs[0];
    ingot_dim rows = ingot_count_rows(b, value);
    ingot_product shape = {
        .window = line_of(rows, rows, 1), .rows = rows, .columns = ingot_last_dim(value)};
    lower_window(b, self, shape, value, NULL);
}

/* Returns the buffer of [matrices, depth, columns], made of [matrices, columns, depth]. */
static size_t transpose_matrices(ingot_builder *b, const ingot_product *shape) {
    ingot_dim count = ingot_count_elements(b, shape->weight);
    ingot_dim area = ingot_dim_mul(b->graph, shape->channels, shape->columns);
    size_t bytes = ingot_type_size(shape->weight->type);
    ingot_rearrange_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_rearrange, count, INGOT_TILE_ELEMENTS)->rearrange;
    size_t buffer = ingot_add_workspace(b, shape->weight, ingot_times(b, count, bytes));
    ingot_pass_tensor(b, &args->input, shape->weight);
    ingot_pass_buffer(b, &args->output, buffer);
    ingot_pass_walk(b, &args->walk, &INGOT_SHAPE(shape->matrices, shape->channels, shape->columns),
                    (ingot_view[]){{.strides = {area, 1, shape->channels}},
                                   {.strides = {area, shape->columns, 1}}});
    args->element_bytes = bytes;
    return buffer;
}

/* Two codes' product is below 2^32, and a depth below 2^31, so 64 bits hold any sum. */
void fixed_lower_matmul(ingot_builder *b, const fixed_node *self) {
    const ingot_node *core = self->stages[0];
    const fixed_input left = fixed_input_of(self, core->inputs[0]);
    const fixed_input right = fixed_input_of(self, core->inputs[1]);
    ingot_product shape = {self->node, core, left.tensor, .weight = right.tensor};
    ingot_describe_product(b, &shape);
    size_t transposed = shape.is_transposed ? transpose_matrices(b, &shape) : 0;
    ingot_fixed_matmul_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_fixed_matmul, shape.rows, INGOT_TILE_ROWS)->fixed_matmul;
    b->step.grid[1] = shape.matrices;
    fixed_pass_operand(b, &args->operands[0], &left);
    if (shape.is_transposed) {
        ingot_pass_buffer(b, &args->operands[1].data, transposed);
        args->operands[1].codes = right.codes;
    } else {
        fixed_pass_operand(b, &args->operands[1], &right);
    }
    fixed_pass_output(b, &args->output, self);
    ingot_pass_size(b, &args->rows, shape.rows);
    ingot_pass_size(b, &args->depth, shape.channels);
    ingot_pass_size(b, &args->columns, shape.columns);
    args->scaling =
        fixed_scale_wide(b, fixed_to_codes(self, 0), left.unit * right.unit, &args->narrowing);
}
