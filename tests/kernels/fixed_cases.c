/* Cases for the kernels of src/kernels/fixed. Their scalings leave most results within the output's
 * range, where a wrong bit shows. */
#include "kernels/case.h"

#include <math.h>

enum {
    MULTIPLIER_BITS = 30
};

static ingot_fixed_codes make_codes(kernel_case *self) {
    const size_t bytes = case_size(self, 2, 2);
    const size_t half = (size_t)1 << (8 * bytes - 1);
    return (ingot_fixed_codes){bytes, case_flag(self, false) ? half : 0,
                               half / 2 + case_below(self, half)};
}

static ingot_fixed_operand make_operand(kernel_case *self, size_t count) {
    const ingot_fixed_codes codes = make_codes(self);
    return (ingot_fixed_operand){case_bytes(self, count * codes.bytes), codes};
}

static ingot_fixed_output make_output(kernel_case *self, size_t count) {
    const size_t bytes = case_size(self, 2, 2);
    const ptrdiff_t half = (ptrdiff_t)1 << (8 * bytes - 1);
    const ptrdiff_t low = case_flag(self, false) ? -half : 0;
    return (ingot_fixed_output){case_output(self, count * bytes), bytes,
                                low + (ptrdiff_t)case_below(self, 9), low + 2 * half - 1};
}

/* For totals of about 2^bits. */
static ingot_scaling make_scaling(kernel_case *self, const ingot_fixed_output *output,
                                  size_t bits) {
    const size_t shift = MULTIPLIER_BITS + bits + 1 - 8 * output->bytes;
    const ptrdiff_t multiplier = (ptrdiff_t)case_below(self, 1 << MULTIPLIER_BITS);
    const uint64_t bias =
        ((uint64_t)((output->low + output->high) / 2) << shift) + case_below(self, 1 << 20);
    return (ingot_scaling){case_flag(self, true) ? multiplier : -multiplier,
                           shift,
                           {(int32_t)bias, (int32_t)(bias >> 32)}};
}

static const ingot_strip_scalings *
make_scalings(kernel_case *self, const ingot_fixed_output *output, size_t columns, size_t bits) {
    ingot_strip_scalings *strips =
        case_alloc(self, ingot_ceil_div(columns, INGOT_STRIP_COLUMNS) * sizeof *strips);
    for (size_t i = 0; i < columns; i++) {
        const ingot_scaling own = make_scaling(self, output, bits + case_below(self, 3));
        ingot_strip_scalings *strip = &strips[i / INGOT_STRIP_COLUMNS];
        const size_t lane = i % INGOT_STRIP_COLUMNS;
        strip->multipliers[lane] = (int32_t)own.multiplier;
        strip->shifts[lane] = (uint32_t)own.shift;
        strip->low_biases[lane] = (uint32_t)own.bias.low;
        strip->high_biases[lane] = (uint32_t)own.bias.high;
    }
    return strips;
}

/* All but the weights and the scalings. */
static ingot_fixed_product_args *make_windows(kernel_case *self, size_t channels, size_t columns,
                                              bool is_pointwise) {
    ingot_fixed_product_args *args = &self->args.fixed_product;
    *args = (ingot_fixed_product_args){case_image(self, INGOT_TYPE_I8, channels, is_pointwise),
                                       .width = columns, .columns = columns, .channels = channels,
                                       .is_pointwise = is_pointwise};
    const ingot_fixed_operand input =
        make_operand(self, args->image.input[1] * args->image.input[2] * channels);
    args->image.data = input.data;
    args->codes = input.codes;
    args->rows = args->image.output[1] * args->image.output[2];
    args->output = make_output(self, args->rows * columns);
    self->grid[0] = args->column_parts =
        case_size(self, 1, ingot_ceil_div(columns, INGOT_STRIP_COLUMNS));
    self->grid[1] = args->row_parts =
        case_size(self, 1, ingot_ceil_div(args->rows, INGOT_BLOCK_ROWS));
    return args;
}

void make_fixed_product(kernel_case *self) {
    const bool is_pointwise = case_flag(self, false);
    const size_t channels = case_size(self, 128, is_pointwise ? 600 : 40);
    ingot_fixed_product_args *args =
        make_windows(self, channels, case_size(self, 128, 100), is_pointwise);
    args->has_weight_zeros = case_flag(self, false);
    args->weights = case_strips(self, &args->image, (ingot_strip_form){.of_codes = true},
                                args->columns, channels, args->has_weight_zeros);
    args->scalings = make_scalings(self, &args->output, args->columns, 8 * args->codes.bytes + 11);
}

void make_fixed_window(kernel_case *self) {
    static const ingot_window_mode modes[] = {INGOT_WINDOW_WEIGHTED, INGOT_WINDOW_MAX,
                                              INGOT_WINDOW_SUM};
    const size_t channels = case_size(self, 128, 70);
    ingot_fixed_product_args *args = make_windows(self, channels, channels, false);
    const size_t taps = args->image.kernel[1] * args->image.kernel[2];
    args->mode = modes[case_size(self, 1, INGOT_COUNT(modes)) - 1];
    const size_t count = ingot_round_up(channels, INGOT_STRIP_COLUMNS) *
                         (args->mode == INGOT_WINDOW_WEIGHTED ? taps : 1);
    int32_t *weights = case_alloc(self, count * sizeof *weights);
    for (size_t i = 0; i < count; i++) {
        weights[i] = (int32_t)case_below(self, 256) - 128;
    }
    args->weights = (const uint8_t *)weights;
    args->scalings =
        make_scalings(self, &args->output, channels,
                      8 * args->codes.bytes + (args->mode == INGOT_WINDOW_MAX ? 0 : 8));
    case_describe(self, "%zu x %zu, %zu taps, mode %zu", args->rows, channels, taps, args->mode);
}

static size_t bits_of_product(const ingot_fixed_operand operands[2]) {
    return 8 * (operands[0].codes.bytes + operands[1].codes.bytes);
}

void make_fixed_matmul(kernel_case *self) {
    ingot_fixed_matmul_args *args = &self->args.fixed_matmul;
    const size_t matrices = case_size(self, 12, 2);
    args->rows = case_size(self, 128, 40);
    args->depth = case_size(self, 32, 300);
    args->columns = case_size(self, 128, 40);
    args->operands[0] = make_operand(self, matrices * args->rows * args->depth);
    args->operands[1] = make_operand(self, matrices * args->depth * args->columns);
    args->output = make_output(self, matrices * args->rows * args->columns);
    args->narrowing = (ingot_narrowing){bits_of_product(args->operands) - 16, 1 << 19};
    args->scaling = make_scaling(self, &args->output, 19);
    case_set_grid(self, args->rows, INGOT_TILE_ROWS, matrices);
    self->multiply_adds = (double)(matrices * args->rows * args->depth * args->columns);
    case_describe(self, "%zu of %zu x %zu x %zu", matrices, args->rows, args->depth, args->columns);
}

/* Rows, of which the second operand may repeat one, or have one element for each. */
static ingot_walk make_rows(kernel_case *self, size_t most_width, ingot_fixed_operand operands[2],
                            ingot_fixed_output *output) {
    const size_t rows = case_size(self, 512, 20);
    const size_t width = case_size(self, 384, most_width);
    const size_t inner = case_flag(self, true);
    const size_t outer = case_flag(self, true) ? (inner ? width : 1) : 0;
    operands[0] = make_operand(self, rows * width);
    operands[1] = make_operand(self, (rows - 1) * outer + (width - 1) * inner + 1);
    *output = make_output(self, rows * width);
    case_describe(self, "%zu x %zu", rows, width);
    return (ingot_walk){.rank = 2, .shape = {rows, width}, .strides = {{width, 1}, {outer, inner}}};
}

void make_fixed_binary(kernel_case *self) {
    ingot_fixed_binary_args *args = &self->args.fixed_binary;
    args->walk = make_rows(self, 600, args->operands, &args->output);
    if (case_flag(self, false)) {
        args->narrowing = (ingot_narrowing){bits_of_product(args->operands) - 16, 1 << 14};
        args->scaling = make_scaling(self, &args->output, 15);
    } else {
        args->scaling = make_scaling(self, &args->output, 8 * args->operands[0].codes.bytes);
        args->second_multiplier = (ptrdiff_t)case_below(self, 1 << 22) - (1 << 21);
        args->operands[1].data = case_flag(self, true) ? args->operands[1].data : NULL;
    }
    case_set_grid(self, args->walk.shape[0] * args->walk.shape[1], INGOT_TILE_ELEMENTS, 1);
}

void make_fixed_table(kernel_case *self) {
    ingot_fixed_table_args *args = &self->args.fixed_table;
    args->count = case_size(self, 1 << 17, 10000);
    args->input = make_operand(self, args->count);
    args->input.codes.zero = 0;
    args->output = make_output(self, args->count);
    args->bits = case_size(self, INGOT_TABLE_MOST_BITS + 1, INGOT_TABLE_MOST_BITS + 1) - 1;
    args->entry_count = ((size_t)1 << (8 * args->input.codes.bytes - args->bits)) + 1;
    uint32_t *entries = case_alloc(self, args->entry_count * sizeof *entries);
    const size_t span = (size_t)(args->output.high - args->output.low + 9) << INGOT_TABLE_FRACTION;
    for (size_t i = 0; i < args->entry_count; i++) {
        entries[i] = (uint32_t)((size_t)(INGOT_TABLE_OFFSET + args->output.low - 4)
                                << INGOT_TABLE_FRACTION) +
                     (uint32_t)case_below(self, span);
    }
    args->entries = entries;
    case_set_grid(self, args->count, INGOT_TILE_ELEMENTS, 1);
    case_describe(self, "%zu, %zu entries", args->count, args->entry_count);
}

void make_fixed_softmax(kernel_case *self) {
    ingot_fixed_softmax_args *args = &self->args.fixed_softmax;
    args->walk = make_rows(self, case_flag(self, true) ? 100 : 1200, args->operands, &args->output);
    args->fraction = 8 + case_size(self, 12, 12);
    for (size_t i = 0; i < 2; i++) {
        args->multipliers[i] = (ptrdiff_t)case_below(self, 1 << MULTIPLIER_BITS);
        args->shifts[i] = MULTIPLIER_BITS + 8 * args->operands[i].codes.bytes - args->fraction - 4;
    }
    args->operands[1].data = case_flag(self, true) ? args->operands[1].data : NULL;
    uint32_t *powers = case_alloc(self, INGOT_POWERS * sizeof *powers);
    for (int i = 0; i < INGOT_POWERS; i++) {
        powers[i] = (uint32_t)lrint(exp2(INGOT_PROBABILITY_BITS - (double)i / INGOT_POWERS));
    }
    args->powers = powers;
    args->scaling = make_scaling(self, &args->output, INGOT_PROBABILITY_BITS - 4);
    case_set_grid(self, args->walk.shape[0], INGOT_TILE_ROWS, 1);
}

void make_fixed_layer_norm(kernel_case *self) {
    ingot_fixed_layer_norm_args *args = &self->args.fixed_layer_norm;
    args->rows = case_size(self, 512, 20);
    args->width = case_size(self, 384, 600);
    args->input = make_operand(self, args->rows * args->width);
    args->output = make_output(self, args->rows * args->width);
    args->fraction = 2 * case_below(self, 5);
    args->epsilon.low = (ptrdiff_t)case_below(self, 1 << 20);
    args->scalings = make_scalings(self, &args->output, args->width, INGOT_DEVIATION_BITS + 1);
    case_set_grid(self, args->rows, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu", args->rows, args->width);
}
