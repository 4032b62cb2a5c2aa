/* Packed weights. A panel holds 32 rows of a matrix, transposed so that each row has one lane of a
 * vector. Packing loses no value and keeps the file's bits per weight.
 *
 * A gated matrix's panel holds 16 rows of the gate and then the same 16 of the up projection, so
 * both values of an output end in the same lane of the same tile. */
#ifndef INGOT_KERNELS_LINEAR_PANEL_H
#define INGOT_KERNELS_LINEAR_PANEL_H

#include "ingot/core.h"
#include "kernels/activations.h"

enum {
    INGOT_PANEL_ROWS = 32
};

typedef struct ingot_panel {
    /* Applied at write-out: the tensor's or the row's scale, and what packing factored out. */
    float multipliers[INGOT_PANEL_ROWS];
    uint32_t planes; /* passes that the integer loops need: 1, or 2 as nvfp4.c explains */
    _Alignas(64) uint8_t weights[]; /* spans; for a float type, [depth, INGOT_PANEL_ROWS] */
} ingot_panel;

/* A word holds four bytes of one row. */
typedef struct ingot_nvfp4_span {
    uint32_t codes[2][2][INGOT_PANEL_ROWS]; /* [run][half]; inputs 4 half + byte low, + 8 high */
    uint8_t scales[2][INGOT_PANEL_ROWS];    /* shift << 4 | mantissa */
} ingot_nvfp4_span;

typedef struct ingot_q8_0_span {
    uint32_t codes[2][4][INGOT_PANEL_ROWS]; /* [run][quarter], plus INGOT_BYTE_BIAS */
    uint16_t scales[INGOT_PANEL_ROWS];      /* F16 */
} ingot_q8_0_span;

static inline size_t ingot_panel_bytes(ingot_type type, size_t depth) {
    switch (type) {
    case INGOT_TYPE_NVFP4:
        return sizeof(ingot_panel) + depth / INGOT_SPAN * sizeof(ingot_nvfp4_span);
    case INGOT_TYPE_Q8_0:
        return sizeof(ingot_panel) + depth / INGOT_SPAN * sizeof(ingot_q8_0_span);
    default:
        return sizeof(ingot_panel) + depth * INGOT_PANEL_ROWS * (type == INGOT_TYPE_F32 ? 4 : 2);
    }
}

static inline size_t ingot_panel_outputs(bool gated) {
    return gated ? INGOT_PANEL_ROWS / 2 : INGOT_PANEL_ROWS;
}

static inline size_t ingot_panel_count(size_t outputs, bool gated) {
    return ingot_ceil_div(outputs, ingot_panel_outputs(gated));
}

static inline const ingot_panel *ingot_panel_at(const void *panels, ingot_type type, size_t depth,
                                                size_t index) {
    return (const void *)((const uint8_t *)panels + index * ingot_panel_bytes(type, depth));
}

#endif
