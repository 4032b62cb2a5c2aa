/* Any panel as floats. */
#include "dtype/dtype.h"
#include "kernels/linear/formats/fp8.h"

const weight_format *VARIANT(format_of)(ingot_type type) {
#define FORMAT_ROW(name, type, elements) [type] = &VARIANT(format_##name),
    static const weight_format *const formats[INGOT_TYPE_COUNT] = {
        INGOT_INTEGER_BLOCK_TYPES(FORMAT_ROW)};
    return formats[type];
}

static void expand_span(loop_kind loop, const unpacked_span *span, float *values) {
    for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
        for (size_t run = 0; run < 2; run++) {
            vf32 scale;
            vf32 min;
            if (loop == WHOLE_SCALES) {
                scale = vf32_from_signed(vu32_load(&span->whole_scales[run][lane]));
                min = scale * (float)-INGOT_FP4_BIAS;
            } else {
                scale = vf32_load(&span->scales[scales_by_run(loop) ? run : 0][lane]);
                min = vf32_load(&span->mins[scales_by_run(loop) ? run : 0][lane]);
            }
            INGOT_UNROLL
            for (size_t i = 0; i < INGOT_RUN; i++) {
                size_t input = run * INGOT_RUN + i;
                vu32 codes =
                    (vu32_load(&span->codes[input / 4][lane]) >> (uint32_t)(i % 4 * 8)) & 0xFF;
                vf32_store(values + input * INGOT_PANEL_ROWS + lane,
                           vf32_fma(vf32_from_signed(codes), scale, min));
            }
        }
    }
}

INGOT_INLINE void expand_floats(ingot_type type, const void *weights, ingot_range range,
                                float *values) {
    size_t first = range.first * INGOT_PANEL_ROWS;
    for (size_t i = first; i < range.end * INGOT_PANEL_ROWS; i += LANES) {
        vf32_store(values + (i - first), vf32_load_as(type, weights, i));
    }
}

void VARIANT(expand)(const ingot_panel *panel, ingot_range range, float *values,
                     prefetcher *ahead) {
    const weight_format *format = VARIANT(format_of)(panel->type);
    if (format) {
        for (size_t span = range.first / INGOT_SPAN; span < range.end / INGOT_SPAN; span++) {
            _Alignas(64) unpacked_span unpacked;
            format->unpack(panel, (ingot_range){span, span + 1}, &unpacked, ahead);
            expand_span(format->loop, &unpacked, values);
            values += INGOT_SPAN * INGOT_PANEL_ROWS;
        }
    } else if (ingot_type_is_fp8(panel->type)) {
        VARIANT(expand_fp8)(panel, range, values);
    } else if (panel->type == INGOT_TYPE_F32) {
        expand_floats(INGOT_TYPE_F32, panel->weights, range, values);
    } else if (panel->type == INGOT_TYPE_F16) {
        expand_floats(INGOT_TYPE_F16, panel->weights, range, values);
    } else {
        expand_floats(INGOT_TYPE_BF16, panel->weights, range, values);
    }
}
