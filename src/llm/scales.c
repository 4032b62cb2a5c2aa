#include "llm/scales.h"

#include "dtype/decode.h"
#include "dtype/dtype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

bool ingot_holds_floats(const ingot_stored_tensor *tensor) {
    return tensor->supported && !ingot_is_lazy(&tensor->lazy) &&
           (tensor->type == INGOT_TYPE_F32 || ingot_type_is_half(tensor->type));
}

ingot_stored_tensor ingot_scales_as_tensor(const float *values, size_t count) {
    return (ingot_stored_tensor){
        .type_name = "F32",
        .supported = true,
        .type = INGOT_TYPE_F32,
        .rank = 1,
        .shape = {count},
        .elements = count,
        .data = values,
        .bytes = count * sizeof *values,
        .is_copy = true,
    };
}

float ingot_float_at(const ingot_stored_tensor *tensor, size_t index) {
    float value = 0;
    ingot_decode(tensor->type, tensor->data, index, 1, &value);
    return value;
}

static ingot_status find_sibling(const ingot_tensor_table *tensors,
                                 const ingot_stored_tensor *weight, const char *suffix,
                                 const ingot_stored_tensor **sibling) {
    char name[128];
    int stem = (int)strlen(weight->name) - (int)strlen("weight");
    bool has_name =
        ingot_string_ends_with(ingot_string_of(weight->name), ".weight") &&
        snprintf(name, sizeof name, "%.*s%s", stem, weight->name, suffix) < (int)sizeof name;
    const ingot_stored_tensor *found = has_name ? ingot_tensor_table_find(tensors, name) : NULL;
    *sibling = found;
    if (!found) {
        return INGOT_OK;
    }
    size_t count = ingot_stored_matrix_count(weight);
    if (!ingot_holds_floats(found) || found->elements != count) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s': expected one float%s, found %zu of %s",
                          found->name, count > 1 ? " for each expert" : "", found->elements,
                          found->type_name);
    }
    return INGOT_OK;
}

ingot_status ingot_weight_scales_find(const ingot_tensor_table *tensors,
                                      const ingot_stored_tensor *weight,
                                      ingot_weight_scales *scales) {
    INGOT_TRY(find_sibling(tensors, weight, "scale", &scales->weight));
    INGOT_TRY(find_sibling(tensors, weight, "input_scale", &scales->input));
    for (size_t i = 0; scales->input && i < scales->input->elements; i++) {
        float value = ingot_float_at(scales->input, i);
        if (!isfinite(value) || value < 0) { /* an expert that calibration never chose has zero */
            return ingot_fail(INGOT_BAD_FILE, "tensor '%s': a scale is %g", scales->input->name,
                              value);
        }
    }
    return INGOT_OK;
}

float ingot_weight_scale(const ingot_weight_scales *scales, size_t matrix) {
    return scales->weight ? ingot_float_at(scales->weight, matrix) : 1;
}

float ingot_input_scale(const ingot_weight_scales *scales) {
    float largest = 0;
    for (size_t i = 0; scales->input && i < scales->input->elements; i++) {
        largest = fmaxf(largest, ingot_float_at(scales->input, i));
    }
    return largest;
}
