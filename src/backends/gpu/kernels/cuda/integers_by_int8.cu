/* Evenly spaced codes of 4, 6 or 8 bits, which is 2 * CODE_WORDS. A code is signed, and goes to the
 * top of its byte. SCALES says how a row's step is scaled:
 *
 *     SPAN_SCALES    two halves
 *     SPAN_POWERS    two BF16; this is MXFP4, whose codes are looked up instead
 *     SPAN_FACTORS   halves for the scales and the minimums, then two bytes of factors for each
 *     RUN_FACTORS    a half, and then four signed bytes of factors
 *
 * A sum that starts from the bits of SHIFTER ends as those of SHIFTER plus the product, so one
 * multiply-add both converts and scales it. */
#include "e2m1.cu"
#include "fragments.cu"

#define SHIFTER 0x1.8p23f
#define SUM_UNIT 1.0f
#define CODE_UNIT (SCALES == INGOT_SPAN_POWERS ? 0.5f : 1.0f / (1 << (8 - 2 * CODE_WORDS)))
#define PIECES (SCALES == INGOT_RUN_FACTORS ? 4 : 2) /* under one scale each */

struct weights {
    row_words codes[4]; /* by run */
    float scales[PIECES][LANE_ROWS];
    /* For the first piece of each span. They are exact, as a scale has at most 19 bits. */
    float shifts[2][LANE_ROWS];
    float minimums[2][LANE_ROWS];
};

DEVICE uint codes_of(const packed_weights &packed, uint run, uint row) {
#if SCALES == INGOT_SPAN_POWERS
    return doubled_elements(packed.codes[run / 2].at[row] >> run % 2 * 16);
#elif CODE_WORDS == 4
    return packed.codes[run].at[row];
#else
    uint codes = packed.codes[run / 2].at[row] << run % 2 * 4 & 0xF0F0F0F0;
#if CODE_WORDS == 3
    codes |= packed.codes[2].at[row] >> 2 * run << 2 & 0x0C0C0C0C;
#endif
    return codes;
#endif
}

DEVICE float scale_of_piece(const packed_weights &packed, uint piece, uint row) {
#if SCALES == INGOT_SPAN_SCALES
    return half_in(packed.scales[0].at[row], piece);
#elif SCALES == INGOT_SPAN_POWERS
    return as_float(packed.scales[0].at[row] >> 16 * piece << 16);
#else
    return half_in(packed.scales[0].at[row], 0) *
           (float)signed_byte(packed.scales[1].at[row], piece);
#endif
}

DEVICE weights unpack(const packed_weights &packed) {
    weights w;
    FOR_EACH(row, LANE_ROWS) {
        FOR_EACH(run, 4) {
            w.codes[run].at[row] = codes_of(packed, run, row);
        }
        FOR_EACH(piece, PIECES) {
            w.scales[piece][row] = scale_of_piece(packed, piece, row) * CODE_UNIT;
        }
        FOR_EACH(span, 2) {
            const float scale = w.scales[span * PIECES / 2][row];
            w.shifts[span][row] = -SHIFTER * scale;
#if SCALES == INGOT_SPAN_FACTORS
            const float factor = (float)signed_byte(packed.scales[1].at[row], 2 + span);
            w.minimums[span][row] =
                CODE_ZERO / CODE_UNIT * scale - half_in(packed.scales[0].at[row], 1) * factor;
#endif
        }
    }
    return w;
}

DEVICE quad shifted_dots(const weights &w, uint tile, const inputs &in, uint piece) {
    const int start = (int)as_uint(SHIFTER);
    int dots[4] = {start, start, start, start};
    if (PIECES == 4) {
        mma_int8_run(dots, w.codes[piece].at[2 * tile], w.codes[piece].at[2 * tile + 1],
                     in.codes.at[piece]);
    } else {
        mma_int8(dots, operand_at(w.codes + 2 * piece, tile).at, in.codes.at + 2 * piece);
    }
    return {{as_float(dots[0]), as_float(dots[1]), as_float(dots[2]), as_float(dots[3])}};
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    FOR_EACH(span, 2) {
        const uint piece = span * PIECES / 2;
        const quad first = shifted_dots(w, tile, in, piece);
#if SCALES == INGOT_RUN_FACTORS
        const quad second = shifted_dots(w, tile, in, piece + 1);
#endif
        FOR_EACH(i, 4) {
            const uint row = row_of_sum(tile, i);
            const uint *extras = in.extras[i % 2].at;
            float product = fma(first.at[i], w.scales[piece][row], w.shifts[span][row]);
#if SCALES == INGOT_RUN_FACTORS
            product = fma(second.at[i] - SHIFTER, w.scales[piece + 1][row], product);
#elif SCALES == INGOT_SPAN_FACTORS
            product = fma(as_float(extras[2 + span]), w.minimums[span][row], product);
#endif
            sums[i] = fma(product, as_float(extras[span]), sums[i]);
        }
    }
}
