/* Exact integer dot products of one token's run with the runs of LANES rows. dot_scalar.h defines
 * them; each of the other files is a way to reach the same words. */
#ifndef INGOT_KERNELS_LINEAR_DOT_H
#define INGOT_KERNELS_LINEAR_DOT_H

#include "kernels/linear/panel.h"
#include "kernels/variant.h"

typedef struct run_weights {
    vu32 codes[4]; /* unsigned bytes: inputs 4i to 4i + 3 of each row */
    vu32 scale;    /* as the format uses it */
} run_weights;

/* Writes the run as floats to [INGOT_RUN, INGOT_PANEL_ROWS], for the float matmul. */
INGOT_INLINE void expand_run(const run_weights *weights, uint32_t bias, vf32 scales,
                             float *values) {
    INGOT_UNROLL
    for (size_t i = 0; i < INGOT_RUN; i++) {
        vu32 codes = ((weights->codes[i / 4] >> (i % 4 * 8)) & 0xFF) - bias;
        vf32_store(values + i * INGOT_PANEL_ROWS, vf32_from_signed(codes) * scales);
    }
}

INGOT_INLINE vu32 splat_four_codes(const int8_t *codes) {
    uint32_t word;
    __builtin_memcpy(&word, codes, sizeof word);
    return vu32_splat(word);
}

#if defined(INGOT_USE_VNNI)
#include "kernels/linear/dot_vnni.h"
#elif defined(INGOT_USE_AVX512) || defined(INGOT_USE_AVX2)
#include "kernels/linear/dot_madd.h"
#else
#include "kernels/linear/dot_scalar.h"
#endif

#endif
