/* A model of the runner on a Cortex-M4. The instructions for each unit of work are fitted from
 * above to counts under qemu, with arm-none-eabi-gcc 12 at -O2. qemu knows no timing, so the cycles
 * for an instruction are assumed: a load or a taken branch takes two or three, and memory never
 * waits. */
#include "backends/lowpower/compiler.h"

#include <math.h>

static const double cycles_per_instruction = 1.5;

static double elements_of(const ingot_walk *walk) {
    double count = 1;
    for (size_t axis = 0; axis < walk->rank; axis++) {
        count *= (double)walk->shape[axis];
    }
    return count;
}

static double runs_of(const ingot_walk *walk) {
    return elements_of(walk) / (double)ingot_max(walk->shape[walk->rank - 1], 1);
}

static double count_rearranging(const ingot_rearrange_args *args) {
    const ingot_walk *walk = &args->walk;
    bool is_dense = walk->strides[0][walk->rank - 1] == 1 && walk->strides[1][walk->rank - 1] == 1;
    return elements_of(walk) * (is_dense ? 1.5 * (double)args->element_bytes : 10) +
           runs_of(walk) * 100;
}

static double taps_of(const ingot_image *image) {
    return (double)ingot_image_taps(image);
}

static bool has_padding(const ingot_image *image) {
    bool has = false;
    for (size_t axis = 0; axis < 3; axis++) {
        size_t reach = (image->output[axis] - 1) * image->strides[axis] +
                       (image->kernel[axis] - 1) * image->dilations[axis];
        has |= image->before[axis] > 0 || reach >= image->input[axis];
    }
    return has;
}

/* Each pass of 32 columns gathers its inputs anew, and columns go by fours. */
static double count_product(const ingot_fixed_product_args *args, double groups) {
    const ingot_image *image = &args->image;
    double depth = taps_of(image) * (double)args->channels;
    double stretches = (double)ingot_ceil_div((size_t)depth, 256);
    double passes = (double)ingot_ceil_div(args->columns, 32);
    double columns = (double)ingot_round_up(args->columns, 4);
    double runs = args->is_pointwise ? 1 : taps_of(image);
    double gathering = depth * (args->has_weight_zeros ? 18 : 6) +
                       runs * (has_padding(image) ? 200 : 155) + stretches * 250;
    return groups * (double)args->rows *
           (passes * gathering + columns * ((depth + 3) * 2.4 + stretches * 70));
}

/* Four pixels share each tap's work, unless they have padding or are the last of an image. */
static double count_window(const ingot_fixed_product_args *args) {
    const ingot_image *image = &args->image;
    double pixels = fmax((double)(image->output[0] * image->output[1] * image->output[2]), 1);
    double last = 3 + (double)ingot_ceil_div(4, ingot_max(image->channels, 1));
    double part_alone = has_padding(image) ? 1 : fmin(last / pixels, 1);
    double lines = (double)(image->kernel[0] * image->kernel[1]);
    double shared = taps_of(image) * 16 + lines * 12 + 50;
    double alone = taps_of(image) * 50 + lines * 40 + 80;
    double each = part_alone * alone + (1 - part_alone) * shared;
    return (double)args->rows * (200 + (double)args->columns * each);
}

/* Rows go by twos. Their first 32 inputs are read once, and any more for each column. */
static double count_matmul(const ingot_fixed_matmul_args *args) {
    double depth = (double)args->depth;
    double each = depth * (args->depth > 32 ? 30 : 14) + 100;
    return (double)ingot_round_up(args->rows, 2) *
           ((double)args->columns * each + fmin(depth, 32) * 6);
}

/* Past the first 64 of a row, each pass computes an element anew. */
static double count_softmax(const ingot_walk *walk) {
    double width = (double)walk->shape[walk->rank - 1];
    return runs_of(walk) * (400 + width * 230 + (width > 64 ? width - 64 : 0) * 220);
}

static double count_instructions(const ingot_step *step) {
    const ingot_kernel_args *args = &step->args;
    const ingot_fixed_product_args *product = &args->fixed_product;
    switch (step->kernel) {
    case INGOT_KERNEL_rearrange:
        return count_rearranging(&args->rearrange);
    case INGOT_KERNEL_take:
        return (double)(args->take.outer * args->take.count) *
               (100 + 1.5 * (double)args->take.row_bytes);
    case INGOT_KERNEL_fixed_product:
        return count_product(product,
                             (double)product->width / (double)ingot_max(product->columns, 1));
    case INGOT_KERNEL_fixed_window:
        return count_window(product);
    case INGOT_KERNEL_fixed_matmul:
        return (double)step->grid[1] * count_matmul(&args->fixed_matmul);
    case INGOT_KERNEL_fixed_binary:
        return elements_of(&args->fixed_binary.walk) * 110 +
               runs_of(&args->fixed_binary.walk) * 100;
    case INGOT_KERNEL_fixed_table:
        return (double)args->fixed_table.count * 50;
    case INGOT_KERNEL_fixed_softmax:
        return count_softmax(&args->fixed_softmax.walk);
    default:
        return (double)args->fixed_layer_norm.rows *
               ((double)args->fixed_layer_norm.width * 110 + 800);
    }
}

double lowpower_count_cycles(const ingot_step *step) {
    const double for_each_call = 300;
    const double for_the_step = 400;
    return (count_instructions(step) + (double)(step->grid[0] * step->grid[1]) * for_each_call +
            for_the_step) *
           cycles_per_instruction;
}
