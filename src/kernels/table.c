/* One instruction set's kernels, by id. */
#include "kernels/variant.h"

#define ENTRY(name) VARIANT(name),
const ingot_kernel VARIANT(kernels)[INGOT_KERNEL_COUNT] = {INGOT_KERNELS(ENTRY)};
