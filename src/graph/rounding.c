#include "graph/rounding.h"

#include "base/size.h"
#include "dtype/nvfp4.h"

#include <math.h>

float ingot_peak(const float *values, size_t count) {
    float peak = 0;
    for (size_t i = 0; i < count; i++) {
        peak = fmaxf(peak, fabsf(values[i]));
    }
    return peak;
}

/* Below some peak, 127 / peak would overflow. */
float ingot_int8_code(float value, float peak) {
    return peak > 0x1p-100F ? nearbyintf(value * (127 / peak)) : 0;
}

static void round_to_int8(float *row, size_t width, size_t group) {
    for (size_t first = 0; first < width; first += group) {
        size_t count = ingot_min(group, width - first);
        float peak = ingot_peak(row + first, count);
        for (size_t i = first; i < first + count; i++) {
            row[i] = ingot_int8_code(row[i], peak) * (peak / 127);
        }
    }
}

static void round_to_nvfp4(float *row, size_t width, float global_scale) {
    float scale =
        global_scale != 0 ? global_scale : ingot_nvfp4_tensor_scale(ingot_peak(row, width));
    for (float *values = row; values < row + width; values += INGOT_NVFP4_BLOCK) {
        ingot_nvfp4_block block;
        for (size_t i = 0; i < INGOT_NVFP4_BLOCK; i++) {
            values[i] /= scale;
        }
        ingot_nvfp4_encode_plain(values, &block, INGOT_NVFP4_BLOCK);
        ingot_nvfp4_decode_block(&block, values);
        for (size_t i = 0; i < INGOT_NVFP4_BLOCK; i++) {
            values[i] *= scale;
        }
    }
}

void ingot_round_as_encoded(const ingot_tensor *tensor, const ingot_value *value) {
    if (ingot_tensor_group(tensor) == 0) {
        return;
    }
    size_t width = value->shape[value->rank - 1];
    for (size_t first = 0; first < value->count; first += width) {
        if (tensor->type == INGOT_TYPE_NVFP4) {
            round_to_nvfp4((float *)value->data + first, width, tensor->global_scale);
        } else {
            round_to_int8((float *)value->data + first, width, ingot_tensor_group(tensor));
        }
    }
}
