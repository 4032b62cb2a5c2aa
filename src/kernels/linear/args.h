/* The arguments of packing and of the matmuls. */
#ifndef INGOT_KERNELS_LINEAR_ARGS_H
#define INGOT_KERNELS_LINEAR_ARGS_H

#include "kernels/attention/args.h"
#include "kernels/experts/args.h"
#include "kernels/linear/panel.h"

/* x is a panel. weight = element * scales[row * scale_stride] */
typedef struct ingot_pack_args {
    const void *data; /* [rows, depth], as a file stores it */
    const float *scales;
    size_t scale_stride;
    uint8_t *panels;
    size_t panel_stride; /* in bytes */
    size_t rows;
    size_t depth;
    ingot_type type;
} ingot_pack_args;

typedef enum ingot_gate {
    INGOT_GATE_NONE,
    INGOT_GATE_SILU,
    INGOT_GATE_GELU_TANH,
    INGOT_GATE_GELU,
} ingot_gate;

/* How many matrices make one output. */
static inline size_t ingot_matrices_under(ingot_gate gate) {
    return gate == INGOT_GATE_NONE ? 1 : 2;
}

typedef enum ingot_destination {
    INGOT_TO_ROWS,
    INGOT_TO_KEYS,
    INGOT_TO_VALUES,
} ingot_destination;

/* input * weights^T, and what happens to it on the way out, in the order of the fields. A stage
 * whose pointer is NULL is skipped. */
typedef struct ingot_projection {
    const uint8_t *panels;
    size_t panel_bytes[2]; /* of the matrix, and of the up projection if there is a gate */
    ingot_gate gate;

    const float *addend;  /* a residual or a bias */
    size_t addend_stride; /* the width, or zero */

    size_t head_size;       /* the rest work on whole heads */
    const float *head_norm; /* [head_size]: the weight of an RMSNorm */
    float epsilon;
    ingot_rotation rotation;

    ingot_destination destination;
    ingot_rows output; /* for the cache, only its width counts */
    size_t grain;      /* the fewest panels of outputs that hold whole heads and groups */
} ingot_projection;

enum {
    INGOT_MAX_PROJECTIONS = 3,
    INGOT_LINEAR_TILE_PANELS = 8, /* at most, counting an up projection's */
    INGOT_LINEAR_TILE_TOKENS = 256,
    INGOT_LINEAR_SCRATCH_BYTES = 448 << 10
};

/* x counts the projections' grains, end to end. When there are more than the workers need, one tile
 * does its neighbours' work too, and they do nothing. y counts blocks of tokens.
 *
 * With experts, y is a batch of slots and the outputs are by slot. The scratch then also holds
 * INGOT_LINEAR_TILE_TOKENS rows of the input. */
typedef struct ingot_linear_args {
    ingot_rows input;    /* I8 for linear_a8 */
    ingot_rows up_input; /* if an up projection takes the input in another form; or else zeros */
    size_t tokens;       /* or slots */
    ingot_projection projections[INGOT_MAX_PROJECTIONS];
    size_t projection_count;
    ingot_paged_cache cache;

    ingot_sorted_slots sorted; /* no batches without experts */
    size_t slots_per_input;    /* 1 if the input is by slot too */
} ingot_linear_args;

/* For heads or groups of `stretch` outputs. */
static inline size_t ingot_grain_for(size_t stretch) {
    size_t panels = 1;
    while (stretch > 1 && panels * INGOT_PANEL_ROWS % stretch != 0) {
        panels++;
    }
    return panels;
}

static inline size_t ingot_grain_count(const ingot_projection *projection) {
    return ingot_ceil_div(ingot_panel_count(projection->output.width), projection->grain);
}

#endif
