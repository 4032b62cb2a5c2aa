#include "graph/rounding.h"

#include "base/size.h"
#include "dtype/blocks.h"
#include "kernels/activations.h"

#include <math.h>

float ingot_peak(const float *values, size_t count) {
    float peak = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i])) {
            return NAN;
        }
        peak = fmaxf(peak, fabsf(values[i]));
    }
    return peak;
}

/* Below some peak, 127 / peak would overflow. A peak that is not finite shows in the scale. */
float ingot_int8_code(float value, float peak) {
    return isfinite(peak) && peak > 0x1p-100F ? nearbyintf(value * (127 / peak)) : 0;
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

/* Each value is divided once, by the product of both scales. Two divisions would move ties. */
static void round_run_to_nvfp4(float *run, float global_scale) {
    float peak = ingot_peak(run, INGOT_NVFP4_RUN);
    float wanted = fmaxf(peak / (INGOT_E2M1_MAX * global_scale), INGOT_E4M3_UNIT);
    float scale = ingot_e4m3_to_f32(ingot_f32_to_e4m3(wanted)) * global_scale;
    for (size_t i = 0; i < INGOT_NVFP4_RUN; i++) {
        float element = copysignf(ingot_round_to_e2m1(fabsf(run[i] / scale)), run[i]);
        run[i] = isfinite(peak) ? element * scale : NAN;
    }
}

static void round_to_nvfp4(float *row, size_t width, float global_scale) {
    if (global_scale == 0) {
        global_scale = ingot_nvfp4_tensor_scale(ingot_peak(row, width));
    }
    for (size_t first = 0; first < width; first += INGOT_NVFP4_RUN) {
        round_run_to_nvfp4(row + first, global_scale);
    }
}

static void round_to_operands(ingot_type type, float *row, size_t width, size_t group) {
    for (size_t first = 0; first < width; first += group) {
        float peak = ingot_peak(row + first, group);
        for (size_t i = first; i < first + group; i++) {
            row[i] = ingot_round_operand(type, row[i], peak);
        }
    }
}

void ingot_round_as_encoded(const ingot_tensor *tensor, const ingot_value *value) {
    if (ingot_tensor_group(tensor) == 0) {
        return;
    }
    size_t width = value->shape[value->rank - 1];
    for (size_t first = 0; first < value->count; first += width) {
        float *row = (float *)value->data + first;
        if (tensor->type == INGOT_TYPE_NVFP4) {
            round_to_nvfp4(row, width, tensor->global_scale);
        } else if (tensor->type == INGOT_TYPE_I8) {
            round_to_int8(row, width, ingot_tensor_group(tensor));
        } else {
            round_to_operands(tensor->type, row, width, ingot_tensor_group(tensor));
        }
    }
}
