/* W4A16. An element times its run's scale has six significant bits, so BF16 holds it exactly.
 * fragment_formats.c has put the bits where a shift and a mask make BF16 of them. */
#include "fragments.cu"

/* An element then stands for 2^-126 of its value, and a scale for 2^106 times its own. */
#define SUM_UNIT 0x1p20f

/* Volatile, so that it stays after the wait for the `wgmma` that last read its register. */
DEVICE uint multiply_pairs(uint a, uint b) {
    uint product;
    asm volatile("mul.rn.bf16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
    return product;
}

/* Of the word's four, as INGOT_PAIR_MAGNITUDES and INGOT_PAIR_SIGNS place them. */
DEVICE uint elements_of(uint word, uint pair) {
    const uint magnitude_at = INGOT_PAIR_MAGNITUDES >> 4 * pair & 15;
    const uint sign_at = INGOT_PAIR_SIGNS >> 4 * pair & 15;
    const uint magnitudes = magnitude_at > 6 ? word >> magnitude_at - 6 : word << 6 - magnitude_at;
    return (magnitudes & 0x01C001C0) | (word << 15 - sign_at & 0x80008000);
}

/* Twice. Its byte goes under an exponent's top three bits. */
DEVICE uint scale_of_run(uint scales, uint run) {
    return pick_bytes(7, scales, 0x0404 + 0x0101 * run) << 4;
}

DEVICE row_words operand_of(const packed_weights &packed, uint run, uint tile) {
    row_words operand;
    FOR_EACH(i, 4) {
        const uint row = 2 * tile + i % 2;
        operand.at[i] =
            multiply_pairs(elements_of(packed.codes[run / 2].at[row], run % 2 * 2 + i / 2),
                           scale_of_run(packed.scales[0].at[row], run));
    }
    return operand;
}

#include "multiply_runs.cu"
