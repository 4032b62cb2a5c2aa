/* Both operands are F16, or both BF16. */
#include "fragments.cu"

#define SUM_UNIT 1.0f

DEVICE row_words operand_of(const packed_weights &packed, uint run, uint tile) {
    return operand_at(packed.codes + 2 * run, tile);
}

#include "multiply_runs.cu"
