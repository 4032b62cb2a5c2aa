/* The kernels that are small enough as they are. A packet is one of their tiles. */
#include "kernels/array/program.h"

static void work(const array_step *step) {
    const ingot_tile tile = {.workers = 1};
    switch (step->parameters->kernel) {
    case INGOT_KERNEL_quantize_linear:
        VARIANT(quantize_linear)(step->args, tile);
        break;
    case INGOT_KERNEL_dequantize_linear:
        VARIANT(dequantize_linear)(step->args, tile);
        break;
    case INGOT_KERNEL_unary:
        VARIANT(unary)(step->args, tile);
        break;
    case INGOT_KERNEL_binary:
        VARIANT(binary)(step->args, tile);
        break;
    default:
        VARIANT(reduce)(step->args, tile);
    }
}

DEFINE_ARRAY_PROGRAM(elements, work)
