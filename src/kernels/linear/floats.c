/* Weights in F32, F16 and BF16. */
#include "dtype/decode.h"
#include "kernels/linear/formats.h"

INGOT_INLINE void write_row(size_t element_bytes, ingot_panel *panel, size_t lane, size_t depth,
                            const void *matrix, size_t row) {
    const uint8_t *source = (const uint8_t *)matrix + row * depth * element_bytes;
    for (size_t k = 0; k < depth; k++) {
        __builtin_memcpy(panel->weights + (k * INGOT_PANEL_ROWS + lane) * element_bytes,
                         source + k * element_bytes, element_bytes);
    }
}

INGOT_INLINE void read_row(ingot_type type, const ingot_panel *panel, size_t lane, size_t depth,
                           float *values) {
    for (size_t k = 0; k < depth; k++) {
        ingot_decode(type, panel->weights, k * INGOT_PANEL_ROWS + lane, 1, &values[k]);
    }
}

INGOT_INLINE vf32 load_weights(ingot_type type, const void *weights, size_t index) {
    if (type == INGOT_TYPE_F32) {
        return vf32_load((const float *)weights + index);
    }
    const uint16_t *halves = (const uint16_t *)weights + index;
    return type == INGOT_TYPE_F16 ? vf32_load_f16(halves)
                                  : vf32_from_bits(vu32_load_u16(halves) << 16);
}

INGOT_INLINE void expand(ingot_type type, const ingot_panel *panel, ingot_range range,
                         float *values) {
    size_t first = range.first * INGOT_PANEL_ROWS;
    for (size_t i = first; i < range.end * INGOT_PANEL_ROWS; i += LANES) {
        vf32_store(values + (i - first), load_weights(type, panel->weights, i));
    }
}

#define DEFINE_FORMAT(name, type, element_bytes)                                                   \
    static void write_##name(ingot_panel *panel, size_t lane, size_t depth, const void *matrix,    \
                             size_t row) {                                                         \
        write_row(element_bytes, panel, lane, depth, matrix, row);                                 \
    }                                                                                              \
    static void read_##name(const ingot_panel *panel, size_t lane, size_t depth, float *values) {  \
        read_row(type, panel, lane, depth, values);                                                \
    }                                                                                              \
    static void expand_##name(const ingot_panel *panel, ingot_range range, float *values) {        \
        expand(type, panel, range, values);                                                        \
    }                                                                                              \
    const weight_format VARIANT(format_##name) = {write_##name, read_##name, expand_##name}

DEFINE_FORMAT(f32, INGOT_TYPE_F32, 4);
DEFINE_FORMAT(f16, INGOT_TYPE_F16, 2);
DEFINE_FORMAT(bf16, INGOT_TYPE_BF16, 2);
