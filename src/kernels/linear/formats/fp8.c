#include "kernels/linear/formats/fp8.h"

enum {
    VECTORS = INGOT_PANEL_ROWS / LANES,
    PAIR_BYTES = 2 * INGOT_PANEL_ROWS
};

/* One span of a panel. */
typedef struct fp8_span {
    const uint8_t *pairs;
    vf32 scales[VECTORS]; /* of the codes as halves */
} fp8_span;

INGOT_INLINE fp8_span find_span(const ingot_panel *panel, size_t first) {
    size_t within = first % 128;
    size_t offset = first / 128 * sizeof(ingot_fp8_128_block);
    if (panel->type == INGOT_TYPE_FP8_32) {
        within = 0;
        offset = first / 32 * sizeof(ingot_fp8_32_block);
    }
    const uint8_t *block = panel->weights + offset * INGOT_PANEL_ROWS;
    fp8_span span = {.pairs = block + (sizeof(float) + within) * INGOT_PANEL_ROWS};
    INGOT_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        span.scales[v] = vf32_load(block + v * sizeof(vf32)) * INGOT_FP8_PER_HALF;
    }
    return span;
}

/* As ingot_fp8_to_f32, the codes go through halves, whose subnormals convert at full speed. A
 * float's would not multiply at full speed. */
INGOT_INLINE void widen_pair(const fp8_span *span, size_t pair, vf32 weights[2][VECTORS]) {
    typedef int16_t code_pairs __attribute__((vector_size(LANES < 4 ? 16 : sizeof(vf32))));
    typedef uint16_t half_bits __attribute__((vector_size(sizeof(code_pairs))));
    _Alignas(64) uint16_t halves[2][INGOT_PANEL_ROWS];
    INGOT_UNROLL
    for (size_t row = 0; row < INGOT_PANEL_ROWS; row += sizeof(code_pairs) / 2) {
        half_bits codes;
        __builtin_memcpy(&codes, span->pairs + pair * PAIR_BYTES + 2 * row, sizeof codes);
        half_bits first = (half_bits)((code_pairs)(codes << 8) >> 1) & 0xBF80;
        half_bits second = (half_bits)((code_pairs)codes >> 1) & 0xBF80;
        __builtin_memcpy(&halves[0][row], &first, sizeof first);
        __builtin_memcpy(&halves[1][row], &second, sizeof second);
    }
#if defined(__AVX2__) /* converting from memory saves shuffles: on Zen 3, a quarter of the time */
    __asm__("" : "+m"(halves));
#endif
    INGOT_UNROLL
    for (size_t input = 0; input < 2; input++) {
        INGOT_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            weights[input][v] = vf32_load_f16(&halves[input][v * LANES]) * span->scales[v];
        }
    }
}

void VARIANT(expand_fp8)(const ingot_panel *panel, ingot_range range, float *values) {
    for (size_t first = range.first; first < range.end; first += INGOT_SPAN) {
        fp8_span span = find_span(panel, first);
        for (size_t pair = 0; pair < INGOT_SPAN / 2; pair++) {
            vf32 weights[2][VECTORS];
            widen_pair(&span, pair, weights);
            INGOT_UNROLL
            for (size_t i = 0; i < 2 * VECTORS; i++, values += LANES) {
                vf32_store(values, weights[i / VECTORS][i % VECTORS]);
            }
        }
    }
}

void VARIANT(stream_fp8)(const ingot_panel *panel, ingot_range range, const float *inputs,
                         float *sums, prefetcher ahead) {
    vf32 totals[VECTORS];
    INGOT_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        totals[v] = vf32_load(sums + v * LANES);
    }
    for (size_t first = range.first; first < range.end; first += INGOT_SPAN) {
        fp8_span span = find_span(panel, first);
        prefetch_some(&ahead);
        for (size_t pair = 0; pair < INGOT_SPAN / 2; pair++, inputs += 2) {
            vf32 weights[2][VECTORS];
            widen_pair(&span, pair, weights);
            INGOT_UNROLL
            for (size_t i = 0; i < 2 * VECTORS; i++) {
                totals[i % VECTORS] =
                    vf32_fma(vf32_splat(inputs[i / VECTORS]), weights[i / VECTORS][i % VECTORS],
                             totals[i % VECTORS]);
            }
        }
    }
    INGOT_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        vf32_store(sums + v * LANES, totals[v]);
    }
}
