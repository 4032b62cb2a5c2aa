/* What a weight format provides besides its integer kernel, if it has one. */
#ifndef INGOT_KERNELS_LINEAR_FORMATS_H
#define INGOT_KERNELS_LINEAR_FORMATS_H

#include "kernels/linear/panel.h"
#include "kernels/variant.h"

/* Values leave out the panel's multipliers. */
typedef struct weight_format {
    /* Packs row `row` of a matrix into a lane of a zeroed panel whose multiplier is set. */
    void (*write_row)(ingot_panel *panel, size_t lane, size_t depth, const void *matrix,
                      size_t row);
    void (*read_row)(const ingot_panel *panel, size_t lane, size_t depth, float *values);

    /* Decodes the inputs in `range`, which starts a span, to [inputs, INGOT_PANEL_ROWS]. */
    void (*expand)(const ingot_panel *panel, ingot_range range, float *values);
} weight_format;

extern const weight_format VARIANT(format_f32);
extern const weight_format VARIANT(format_f16);
extern const weight_format VARIANT(format_bf16);
extern const weight_format VARIANT(format_q8_0);
extern const weight_format VARIANT(format_nvfp4);

const weight_format *VARIANT(format_of)(ingot_type type);

#endif
