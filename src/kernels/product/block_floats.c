#include "kernels/product/block_loops.h"

void VARIANT(multiply_float_block)(const row_block *block, block_columns columns) {
    multiply_columns(OF_FLOATS, block, &columns);
}
