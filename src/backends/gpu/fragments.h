/* Weights in the order of the tensor cores' fragments, so that fetching them is a plain copy and a
 * lane needs nothing of another's. Packing loses no value.
 *
 * A matrix is [panels, steps], with the steps of ingot_fragment_step. A panel has 32 rows; in a
 * gated matrix, eight of the gate and eight of the up projection alternate. Rows past the end are
 * zeros. Row 8 i + g is number i of the four that lanes 4 g to 4 g + 3 share. Those four are
 * neighbours in the file, or two of the gate and two of the up projection. One step of a panel is
 *
 *     uint32_t codes[code_words][32 lanes][4 rows];
 *     uint32_t scales[scale_words][8 quads of lanes][4 rows];
 *
 * except that in each pair of code words, the first's last two rows and the second's first two
 * change places. One load then gives an instruction's four registers in their order. */
#ifndef INGOT_BACKENDS_GPU_FRAGMENTS_H
#define INGOT_BACKENDS_GPU_FRAGMENTS_H

#include "backends/gpu/packed_rows.h"
#include "base/pool.h"
#include "plan/plan.h"

enum {
    INGOT_FRAGMENT_ROWS = 32, /* of a panel */

    /* For BF16 inputs, each half of a word has an NVFP4 element of four pairs. These give the bit
     * where each pair's magnitude starts, and its sign's, in a nibble each. */
    INGOT_PAIR_MAGNITUDES = 0x9036,
    INGOT_PAIR_SIGNS = 0xEDCF
};

/* kernels/cuda/integers_by_int8.cu describes them. */
typedef enum ingot_fragment_scales {
    INGOT_SPAN_SCALES = 1,
    INGOT_SPAN_POWERS,
    INGOT_SPAN_FACTORS,
    INGOT_RUN_FACTORS,
} ingot_fragment_scales;

/* One step of one row. */
typedef struct ingot_row_step {
    uint32_t codes[8][4]; /* by word, and by lane of the quad */
    uint32_t scales[2];
} ingot_row_step;

typedef struct ingot_fragment_format {
    ingot_type weights;
    ingot_type input;
    uint32_t cores;   /* the ingot_tensor_cores flags that it needs */
    const char *file; /* in kernels/cuda/ */
    uint32_t code_words;
    uint32_t scale_words;

    /* `row` is as the file has it, and `first` the step's first input. */
    void (*pack)(const uint8_t *row, size_t first, ingot_row_step *step);

    ingot_fragment_scales scales; /* these two are for integers_by_int8 */
    uint8_t code_zero;
    bool is_fed; /* many tokens take hopper_matmul.cu */
} ingot_fragment_format;

/* A fed format takes two steps of the packed rows at a time. */
static inline ingot_packed_step ingot_fragment_step(const ingot_fragment_format *format) {
    const ingot_packed_step step = ingot_packed_step_of(format->input);
    return format->is_fed ? (ingot_packed_step){2 * step.inputs, 2 * step.code_bytes, 0} : step;
}

/* ---- fragment_formats.c ---- */

/* NULL if these tensor cores do not multiply the two, or not to this depth. */
const ingot_fragment_format *ingot_fragment_format_for(ingot_type weights, ingot_type input,
                                                       size_t depth, uint32_t cores);

/* ---- fragments.c ---- */

/* Some rows of a matrix, as the file has them. They start a panel. */
typedef struct ingot_fragment_source {
    const ingot_fragment_format *format;
    const uint8_t *rows;
    const uint8_t *up_rows; /* NULL unless it is gated */
    size_t row_count;
    size_t depth;
} ingot_fragment_source;

static inline size_t ingot_panel_outputs(bool is_gated) {
    return is_gated ? INGOT_FRAGMENT_ROWS / 2 : INGOT_FRAGMENT_ROWS;
}

size_t ingot_fragment_panel_bytes(const ingot_fragment_format *format, size_t depth);
size_t ingot_fragment_bytes(const ingot_fragment_format *format, ingot_matrices all, bool is_gated);
void ingot_pack_fragments(ingot_pool *pool, const ingot_fragment_source *source, void *panels);

#endif
