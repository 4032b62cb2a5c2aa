/* Convolutions and matmuls with 8-bit weights. A stretch of the depth is summed in 32 bits, which
 * it cannot outgrow, and joins the total of 64 times its multiplier. */
#include "kernels/fixed/rounding.h"
#include "kernels/product/block.h"

enum {
    /* These many share one gathering of the inputs. With one lane, the stack is what is scarce. */
    PASS_COLUMNS = LANES == 1 ? 2 * INGOT_STRIP_COLUMNS : INGOT_GEMM_TILE_COLUMNS
};

/* A block of rows by some columns of one group. */
typedef struct pass {
    const ingot_fixed_product_args *args;
    const ingot_strip_scalings *scalings;
    block_columns columns;
    size_t first_column; /* of the output */
    size_t depth;
    row_block block;
    _Alignas(sizeof(vu32)) uint32_t sums[BLOCK_HEIGHT][PASS_COLUMNS];
    wide totals[BLOCK_HEIGHT][PASS_COLUMNS / LANES];
} pass;

INGOT_INLINE void take_sums(bool is_first, bool is_last, pass *self) {
    const ingot_fixed_output output = self->args->output;
    const size_t width = self->args->width;
    const size_t count = self->columns.count;
    const size_t rows = self->block.in.rows;
    const size_t first = self->block.in.first_row * width + self->first_column;
    for (size_t column = 0; column < count; column += LANES) {
        scaling by = scaling_of_columns(self->scalings, column);
        if (BYTE_CENTRE != 0 && is_first && self->args->codes.bytes == 1) {
            const int32_t *weight_sums = header_of(&self->columns, column)->sums;
            vu32 taken_off = vu32_load(weight_sums + column % INGOT_STRIP_COLUMNS) * BYTE_CENTRE;
            by.biases = add_product(by.biases, taken_off, by.multipliers);
        }
        for (size_t row = 0; row < rows; row++) {
            wide *kept = &self->totals[row][column / LANES];
            wide total = add_product(is_first ? by.biases : *kept,
                                     vu32_load(&self->sums[row][column]), by.multipliers);
            if (is_last) {
                store_codes(output, first + row * width + column, shift_down(total, by.shifts),
                            count - column);
            } else {
                *kept = total;
            }
        }
    }
}

static void run_pass(pass *self) {
    size_t stretches = ingot_max(1, ingot_ceil_div(self->depth, BLOCK_CODES));
    for (size_t i = 0; i < stretches; i++) {
        VARIANT(load_code_block)(&self->block, ingot_tile_range(i, BLOCK_CODES, self->depth));
        VARIANT(multiply_code_block)(&self->block, self->columns);
        if (stretches == 1) {
            take_sums(true, true, self);
        } else {
            take_sums(i == 0, i + 1 == stretches, self);
        }
    }
}

static void begin_group(pass *self, const ingot_fixed_product_args *args, size_t group) {
    const ingot_fixed_codes *codes = &args->codes;
    self->args = args;
    self->depth = ingot_image_taps(&args->image) * args->channels;
    self->block.flip = (uint32_t)codes->flip;
    self->block.has_weight_zeros = args->has_weight_zeros;
    self->block.in = (window_rows){
        .image = &args->image,
        .input = (const uint8_t *)args->image.data + group * args->channels * codes->bytes,
        .channels = args->channels,
        .element_bytes = codes->bytes,
        .padding =
            (uint32_t)(codes->zero ^ codes->flip) * (codes->bytes == 1 ? 0x01010101 : 0x10001),
        .is_pointwise = args->is_pointwise,
    };
}

ingot_fault VARIANT(fixed_product)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_product_args *args = &any->fixed_product;
    size_t group = tile.y / args->row_parts;
    ingot_range rows =
        ingot_even_part(tile.y % args->row_parts, args->row_parts, INGOT_BLOCK_ROWS, args->rows);
    ingot_range columns =
        ingot_even_part(tile.x, args->column_parts, INGOT_STRIP_COLUMNS, args->columns);
    pass self;
    begin_group(&self, args, group);
    size_t strip_bytes = ingot_strip_bytes(true, self.depth);
    for (size_t column = columns.first; column < columns.end; column += PASS_COLUMNS) {
        size_t strip = group * ingot_ceil_div(args->columns, INGOT_STRIP_COLUMNS) +
                       column / INGOT_STRIP_COLUMNS;
        self.scalings = args->scalings + strip;
        self.first_column = group * args->columns + column;
        self.columns = (block_columns){args->weights + strip * strip_bytes, strip_bytes,
                                       ingot_min(PASS_COLUMNS, columns.end - column), self.sums[0],
                                       .stride = PASS_COLUMNS};
        for (size_t row = rows.first; row < rows.end; row += BLOCK_HEIGHT) {
            place_block(&self.block, row, rows.end - row);
            run_pass(&self);
        }
    }
    return INGOT_FAULT_NONE;
}
