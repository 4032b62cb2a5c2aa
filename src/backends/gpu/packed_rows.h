/* Rounded activations as tensor cores take them, for tensors that never leave the device.
 *
 * A row is the codes of all its steps, then the extras of all its steps, and then padding. Within a
 * step, the words that one lane of a quad needs lie together, so it takes them in one load.
 *
 *     form        step   lane t's words of the step   extras
 *     I8          64     t, t + 4, t + 8, t + 12      F32: both spans' scales, and then their sums
 *     FP8         64     the same                     an F32 scale
 *     NVFP4       64     t, t + 4                     each run's E4M3 scale
 *     F16, BF16   32     4 t to 4 t + 3
 *
 * An NVFP4 row ends with its global scale. */
#ifndef INGOT_BACKENDS_GPU_PACKED_ROWS_H
#define INGOT_BACKENDS_GPU_PACKED_ROWS_H

#include "kernels/activations.h"

enum {
    INGOT_PACKED_STEP = 64,
    INGOT_PACKED_INT8_EXTRAS = 16
};

typedef struct ingot_packed_step {
    size_t inputs;
    size_t code_bytes;
    size_t extra_bytes;
} ingot_packed_step;

static inline ingot_packed_step ingot_packed_step_of(ingot_type form) {
    switch (form) {
    case INGOT_TYPE_I8:
        return (ingot_packed_step){INGOT_PACKED_STEP, 64, INGOT_PACKED_INT8_EXTRAS};
    case INGOT_TYPE_FP8_128:
        return (ingot_packed_step){INGOT_PACKED_STEP, 64, sizeof(float)};
    case INGOT_TYPE_NVFP4:
        return (ingot_packed_step){INGOT_PACKED_STEP, 32, INGOT_PACKED_STEP / INGOT_RUN};
    default:
        return (ingot_packed_step){INGOT_SPAN, 64, 0};
    }
}

/* Rows start on a sector of the device's caches. */
static inline size_t ingot_packed_row_bytes(ingot_type form, size_t width) {
    const size_t sector = 32;
    ingot_packed_step step = ingot_packed_step_of(form);
    size_t global_scale = form == INGOT_TYPE_NVFP4 ? sizeof(float) : 0;
    return ingot_round_up(width / step.inputs * (step.code_bytes + step.extra_bytes) + global_scale,
                          sector);
}

#endif
