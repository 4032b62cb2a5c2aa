/* Convolutions and general matmuls. Each step but the last brings some channels of a patch of
 * pixels and of the weights, and adds their products to the sums. The last brings what the
 * write-out needs. The DMA has padded the patch. */
#include "kernels/array/program.h"
#include "kernels/product/block.h"
#include "kernels/product/writer.h"

_Static_assert(sizeof(row_block) <= INGOT_ARRAY_PRODUCT_SCRATCH &&
                   sizeof(writer) <= INGOT_ARRAY_PRODUCT_SCRATCH,
               "the compiler sets this much aside");

/* The sums start with what the multiplier's centre takes off, less the zero point. */
static void begin_sums(const array_step *step, const block_columns *columns, bool of_codes) {
    const ingot_image *image = &step->args->gemm.image;
    const uint32_t shortfall = of_codes ? BYTE_CENTRE - form_of(image->type, image->zero).zero : 0;
    for (size_t column = 0; column < columns->count; column += LANES) {
        const int32_t *weight_sums = header_of(columns, column)->sums;
        vu32 start = of_codes ? vu32_load(weight_sums + column % INGOT_STRIP_COLUMNS) * shortfall
                              : vu32_splat(0);
        for (size_t row = 0; row < step->rows; row++) {
            vu32_store(columns->sums + row * columns->stride + column, start);
        }
    }
}

INGOT_INLINE void add_products(bool of_codes, const array_step *step) {
    const ingot_gemm_args *args = &step->args->gemm;
    const size_t depth = ingot_image_taps(&args->image) * args->channels;
    const size_t stretch = of_codes ? BLOCK_CODES : BLOCK_FLOATS;
    block_columns columns = {args->strips, ingot_strip_bytes(of_codes, depth), args->columns,
                             step->sums,   step->parameters->sums_stride,      .adds = true};
    if (step->index == 0) {
        begin_sums(step, &columns, of_codes);
    }
    row_block *block = step->scratch;
    block->flip = form_of(args->image.type, NULL).flip;
    block->has_weight_zeros = args->has_weight_zeros;
    block->in = (window_rows){&args->image, args->image.data, args->channels,
                              of_codes ? 1 : sizeof(float), .is_pointwise = args->is_pointwise};
    for (size_t row = 0; row < step->rows; row += BLOCK_HEIGHT) {
        place_block(block, row, step->rows - row);
        for (size_t first = 0; first < depth; first += stretch) {
            const ingot_range part = {first, ingot_min(first + stretch, depth)};
            if (of_codes) {
                VARIANT(load_code_block)(block, part);
                VARIANT(multiply_code_block)(block, columns);
            } else {
                load_block(block, part);
                VARIANT(multiply_float_block)(block, columns);
            }
        }
        columns.sums += BLOCK_HEIGHT * columns.stride;
    }
}

INGOT_INLINE void work(bool of_codes, const array_step *step) {
    if (!step->sends) {
        add_products(of_codes, step);
        return;
    }
    const ingot_gemm_args *args = &step->args->gemm;
    writer *out = step->scratch;
    VARIANT(begin_writing_plainly)(out, &args->out, (ingot_range){0, args->columns}, of_codes);
    out->write(out, &(result_block){step->sums, step->parameters->sums_stride, .rows = step->rows,
                                    .columns = args->columns});
}

static void work_on_codes(const array_step *step) {
    work(true, step);
}

static void work_on_floats(const array_step *step) {
    work(false, step);
}

DEFINE_ARRAY_PROGRAM(code_product, work_on_codes)
DEFINE_ARRAY_PROGRAM(float_product, work_on_floats)
