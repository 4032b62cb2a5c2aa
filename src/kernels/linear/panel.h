/* Packed weights. A panel is 32 rows of a matrix, transposed so that each row has one lane of a
 * vector. Packing loses no value and keeps the file's bits per weight.
 *
 * The panels of a gate and an up projection alternate, so one tile holds both values of an output,
 * in the same lane. The two may differ in type. The matrices of experts follow each other. */
#ifndef INGOT_KERNELS_LINEAR_PANEL_H
#define INGOT_KERNELS_LINEAR_PANEL_H

#include "dtype/blocks.h"
#include "kernels/activations.h"

enum {
    INGOT_PANEL_ROWS = 32
};

typedef struct ingot_panel {
    /* Applied at write-out: the tensor's or the row's scale, and what packing factored out. */
    float multipliers[INGOT_PANEL_ROWS];
    ingot_type type;
    uint32_t planes;                /* passes that the integer loop needs; see formats/fp4.c */
    _Alignas(64) uint8_t weights[]; /* block by block; formats/format.h has the order within one */
} ingot_panel;

static inline size_t ingot_panel_bytes(ingot_type type, size_t depth) {
    return sizeof(ingot_panel) +
           ingot_round_up(INGOT_PANEL_ROWS * ingot_encoded_bytes(type, depth), 64);
}

static inline size_t ingot_panel_count(size_t rows) {
    return ingot_ceil_div(rows, INGOT_PANEL_ROWS);
}

#endif
