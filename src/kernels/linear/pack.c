#include "kernels/linear/formats.h"

const weight_format *VARIANT(format_of)(ingot_type type) {
    static const weight_format *const formats[] = {
        [INGOT_TYPE_F32] = &VARIANT(format_f32),     [INGOT_TYPE_F16] = &VARIANT(format_f16),
        [INGOT_TYPE_BF16] = &VARIANT(format_bf16),   [INGOT_TYPE_Q8_0] = &VARIANT(format_q8_0),
        [INGOT_TYPE_NVFP4] = &VARIANT(format_nvfp4),
    };
    return formats[type];
}

ingot_fault VARIANT(pack)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_pack_args *args = &any->pack;
    size_t bytes = ingot_panel_bytes(args->type, args->depth);
    uint8_t *start = args->panels + tile.x * bytes;
    for (size_t i = 0; i < bytes; i += sizeof(vf32)) {
        vf32_store(start + i, vf32_splat(0));
    }
    ingot_panel *panel = (ingot_panel *)start;
    panel->planes = 1;

    size_t outputs = ingot_panel_outputs(args->gated);
    for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane++) {
        const ingot_pack_source *source = &args->sources[lane / outputs];
        size_t row = tile.x * outputs + lane % outputs;
        if (row < args->rows) {
            panel->multipliers[lane] =
                source->scales ? source->scales[row * source->scale_stride] : 1.0F;
            VARIANT(format_of)(args->type)->write_row(panel, lane, args->depth, source->data, row);
        }
    }
    return INGOT_FAULT_NONE;
}
