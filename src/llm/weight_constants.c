#include "llm/weight_constants.h"

#include "dtype/dtype.h"
#include "graph/graph.h"
#include "llm/scales.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void mark_used(ingot_llm_builder *b, const ingot_stored_tensor *tensor) {
    if (tensor) {
        b->used[tensor - b->checkpoint->tensors.items] = true;
    }
}

ingot_status ingot_llm_take(ingot_llm_builder *b, const char *name, ingot_shape shape,
                            const ingot_stored_tensor **taken) {
    const ingot_stored_tensor *tensor = ingot_tensor_table_find(&b->checkpoint->tensors, name);
    if (!tensor) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s' is missing",
                          ingot_checkpoint_stored_name(b->checkpoint, name).text);
    }
    INGOT_TRY(ingot_stored_tensor_require_supported(tensor));
    ingot_shape found = {.rank = tensor->rank};
    for (size_t i = 0; i < tensor->rank; i++) {
        found.dims[i] = (ingot_dim)tensor->shape[i];
    }
    if (memcmp(&found, &shape, sizeof shape) != 0 || !ingot_type_is_real(tensor->type)) {
        return ingot_fail(INGOT_BAD_FILE,
                          "tensor '%s': expected real numbers of the shape %s, found %s %s",
                          ingot_checkpoint_stored_name(b->checkpoint, name).text,
                          ingot_shape_format(&b->graph->dims, &shape).text, tensor->type_name,
                          ingot_shape_format(&b->graph->dims, &found).text);
    }
    mark_used(b, tensor);
    *taken = tensor;
    return INGOT_OK;
}

/* `values` has room for a scale for each of the weight's matrices. */
static ingot_encoding encoding_of(const ingot_weight_scales *scales, size_t matrices,
                                  float *values) {
    bool is_scaled = false;
    for (size_t i = 0; i < matrices; i++) {
        values[i] = ingot_weight_scale(scales, i);
        is_scaled |= values[i] != 1;
    }
    if (!is_scaled) {
        return (ingot_encoding){.granularity = INGOT_UNSCALED};
    }
    return (ingot_encoding){.granularity = matrices > 1 ? INGOT_PER_AXIS : INGOT_PER_TENSOR,
                            .scales = values};
}

/* Leaves the part's rows. A vector is cut as a column. */
static ingot_status cut_part(ingot_llm_part part, ingot_stored_tensor *tensor) {
    if (tensor->rank == 1) {
        if (!ingot_holds_floats(tensor)) {
            return ingot_fail(INGOT_UNSUPPORTED, "tensor '%s': expected floats, found %s",
                              tensor->name, tensor->type_name);
        }
        tensor->shape[tensor->rank++] = 1;
    }
    size_t rows = tensor->elements / tensor->shape[tensor->rank - 1] / (size_t)part.total;
    *tensor = ingot_stored_rows(tensor, (size_t)part.first * rows, (size_t)part.count * rows);
    return INGOT_OK;
}

ingot_status ingot_llm_add_constant(ingot_llm_builder *b, const char *name, ingot_shape shape,
                                    ingot_llm_part part, ingot_tensor **tensor) {
    const ingot_stored_tensor *stored = NULL;
    ingot_weight_scales scales;
    INGOT_TRY(ingot_llm_take(b, name, shape, &stored));
    INGOT_TRY(ingot_weight_scales_find(&b->checkpoint->tensors, stored, &scales));
    mark_used(b, scales.weight);
    mark_used(b, scales.input);

    bool is_whole = part.count == part.total;
    ingot_stored_tensor taken = *stored;
    INGOT_TRY(is_whole ? INGOT_OK : cut_part(part, &taken));
    ingot_weight_name part_name;
    snprintf(part_name.text, sizeof part_name.text, "%.100s" INGOT_PART_SIGN "%" PRId64, name,
             part.first);
    shape.dims[0] = part.count;

    size_t matrices = ingot_stored_matrix_count(stored);
    float *scale_values = ingot_alloc(matrices, sizeof *scale_values);
    if (!scale_values) {
        return ingot_fail_memory();
    }
    ingot_constant_desc desc = {
        .struct_size = sizeof desc,
        .name = is_whole ? name : part_name.text,
        .type = stored->type,
        .shape = shape,
        .data = taken.data,
        .bytes = taken.bytes,
        .storage = taken.data && !taken.is_copy ? INGOT_MAPPED_DATA : INGOT_BORROW_DATA,
        .encoding = encoding_of(&scales, matrices, scale_values),
        .input_scale = ingot_input_scale(&scales),
    };
    *tensor = ingot_graph_lazy_constant(b->graph, &desc, taken.lazy);
    ingot_free(scale_values);
    return INGOT_OK;
}
