/* Quantized activations, laid out as on the CPU (kernels/activations.h), so that either side may
 * read what the other wrote. */

typedef struct quantized_span {
    uint codes[INGOT_SPAN / 4];
    uint run_offsets[2];
    float run_sums[2];
    float sum;
    float scale;
} quantized_span;

DEVICE GLOBAL quantized_span *span_at(tensor rows, uint width, uint token, uint span) {
    ulong block = (ulong)(token / INGOT_TOKEN_BLOCK) * (width / INGOT_SPAN) + span;
    return AS(quantized_span, rows) + block * INGOT_TOKEN_BLOCK + token % INGOT_TOKEN_BLOCK;
}
