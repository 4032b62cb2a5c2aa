/* What the two matmul kernels of language models share. x counts blocks of `group_columns` outputs,
 * which hold whole heads and groups. A gated projection takes the gate and then the up projection,
 * and neither result leaves local memory. */
#include "finish_rows.cl"
#include "functions.cl"
#include "sorted_slots.cl"
#include "weights.cl"

DEVICE uint matrix_count(const arguments *a) {
    return exists(a->up_weights) ? 2 : 1;
}

DEVICE tensor input_of(const arguments *a, uint matrix) {
    return matrix == 0 ? a->input : a->up_input;
}

DEVICE tensor weights_of(const arguments *a, uint matrix) {
    return matrix == 0 ? a->weights : a->up_weights;
}

DEVICE float quantized_input(GLOBAL const quantized_span *span, uint i) {
    return (float)signed_byte(span->codes[i / 4], i % 4) * span->scale;
}

/* Takes one matrix's sum into the output's `value`. */
DEVICE void take_sum(const arguments *a, uint matrix, uint expert, uint target, uint column,
                     float sum, LOCAL float *value) {
    const float no_settings[2] = {0, 0};
    if (matrix == 0) {
        sum *= scale_of(a->scales, a->scale_strides, expert, column);
        sum = activate(a->gate, no_settings, sum);
    } else {
        sum = *value * (sum * scale_of(a->up_scales, a->up_scale_strides, expert, column));
    }
    if (exists(a->addend) && matrix + 1 == matrix_count(a)) {
        sum += load(a->addend, (ulong)target * a->addend_stride + column);
    }
    *value = sum;
}
