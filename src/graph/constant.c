#include "base/config.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "graph/graph.h"
#include "graph/value.h"

#include <math.h>
#include <string.h>

static ingot_status check_data(const ingot_constant_desc *desc, bool is_lazy, ingot_graph *graph) {
    const ingot_type_info *type = ingot_type_lookup(desc->type);
    if (!type) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%d is no ingot_type", (int)desc->type);
    }
    if ((unsigned)desc->storage > INGOT_MAPPED_DATA) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%d is no ingot_storage", (int)desc->storage);
    }
    if (desc->input_scale != 0 && !(isnormal(desc->input_scale) && desc->input_scale > 0)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the input scale is %g", desc->input_scale);
    }
    ingot_dim elements;
    INGOT_TRY(ingot_graph_check_shape(graph, &desc->shape));
    INGOT_TRY(ingot_shape_product(graph, &desc->shape, 0, &elements));
    ingot_shape_text shape = ingot_shape_format(&graph->dims, &desc->shape);
    if (!ingot_dim_is_number(elements)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected a shape of plain numbers, found %s",
                          shape.text);
    }
    size_t row = desc->shape.rank > 0 ? (size_t)desc->shape.dims[desc->shape.rank - 1] : 1;
    size_t bytes;
    if (row % type->block_elements != 0 ||
        !ingot_type_bytes(desc->type, (size_t)elements, &bytes)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the rows of %s are not whole %s blocks of %zu",
                          shape.text, type->name, type->block_elements);
    }
    if ((!desc->data && !is_lazy && bytes > 0) || desc->bytes != bytes) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s %s takes %zu bytes, found %zu", type->name,
                          shape.text, bytes, desc->data ? desc->bytes : 0);
    }
    return INGOT_OK;
}

static ingot_status copy_scales(ingot_tensor *constant) {
    ingot_encoding *encoding = &constant->encoding;
    if (encoding->granularity == INGOT_UNSCALED) {
        encoding->scales = NULL;
        return INGOT_OK;
    }
    bool per_row =
        encoding->granularity == INGOT_PER_AXIS && encoding->axis == 0 && constant->shape.rank >= 2;
    if (!(per_row || encoding->granularity == INGOT_PER_TENSOR) || !encoding->scales ||
        !ingot_type_is_real(constant->type)) {
        return ingot_fail(
            INGOT_UNSUPPORTED,
            "expected a real type with one scale, or with one for each index of axis 0");
    }
    size_t count = per_row ? (size_t)constant->shape.dims[0] : 1;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(encoding->scales[i])) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "a scale is %g", encoding->scales[i]);
        }
    }
    encoding->scales =
        ingot_arena_copy(&constant->graph->arena, encoding->scales, count, sizeof(float));
    return encoding->scales ? INGOT_OK : ingot_fail_memory();
}

static ingot_status add_constant(ingot_graph *graph, const ingot_constant_desc *given,
                                 ingot_lazy_rows lazy, ingot_tensor **tensor) {
    ingot_constant_desc desc;
    INGOT_TRY(ingot_graph_check_open(graph));
    INGOT_TRY(ingot_struct_read(given, &desc, sizeof desc, "ingot_constant_desc"));
    const char *name = desc.name ? desc.name : "constant";
    INGOT_TRY_WITHIN(check_data(&desc, ingot_is_lazy(&lazy), graph), "tensor '%s'", name);
    ingot_tensor prototype = {
        .name = name,
        .kind = INGOT_TENSOR_CONSTANT,
        .type = desc.type,
        .shape = desc.shape,
        .encoding = desc.encoding,
        .data = desc.storage == INGOT_COPY_DATA || desc.bytes == 0
                    ? ingot_arena_copy(&graph->arena, desc.data, desc.bytes, 1)
                    : desc.data,
        .bytes = desc.bytes,
        .storage = desc.storage,
        .lazy = lazy,
        .global_scale = desc.input_scale,
    };
    if (!prototype.data && !ingot_is_lazy(&lazy)) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_graph_new_tensor(graph, &prototype, tensor));
    INGOT_TRY_WITHIN(copy_scales(*tensor), "tensor '%s'", name);
    return INGOT_OK;
}

ingot_tensor *ingot_graph_lazy_constant(ingot_graph *graph, const ingot_constant_desc *desc,
                                        ingot_lazy_rows lazy) {
    ingot_tensor *tensor = NULL;
    ingot_status status = ingot_graph_record(graph, add_constant(graph, desc, lazy, &tensor));
    return status == INGOT_OK ? tensor : NULL;
}

ingot_tensor *ingot_graph_constant(ingot_graph *graph, const ingot_constant_desc *desc) {
    return ingot_graph_lazy_constant(graph, desc, (ingot_lazy_rows){0});
}

ingot_tensor *ingot_graph_scalar(ingot_graph *graph, ingot_type type, double number) {
    int64_t room;
    ingot_set_real(&(ingot_value){.data = &room, .type = type}, 0, number);
    ingot_constant_desc desc = {sizeof desc, "scalar", type, .data = &room,
                                .bytes = ingot_type_size(type)};
    return ingot_graph_constant(graph, &desc);
}

ingot_status ingot_constant_bytes(const ingot_tensor *constant, ingot_arena *arena,
                                  const void **data) {
    *data = constant->data;
    if (!ingot_is_lazy(&constant->lazy)) {
        return INGOT_OK;
    }
    size_t rows = ingot_tensor_elements(constant, NULL) / (size_t)ingot_last_dim(constant);
    void *made = ingot_arena_alloc(arena, constant->bytes, 1);
    *data = made;
    return made ? ingot_lazy_rows_write(&constant->lazy, 0, rows, made) : ingot_fail_memory();
}

static void decode_reals(const ingot_tensor *constant, const void *data, float *values) {
    size_t count = ingot_tensor_elements(constant, NULL);
    ingot_decode(constant->type, data, 0, count, values);
    if (constant->encoding.scales && count > 0) {
        bool per_row = constant->encoding.granularity == INGOT_PER_AXIS;
        size_t stretch = per_row ? count / (size_t)constant->shape.dims[0] : count;
        for (size_t i = 0; i < count; i++) {
            values[i] *= constant->encoding.scales[i / stretch];
        }
    }
}

ingot_status ingot_constant_decode(const ingot_tensor *constant, void *elements) {
    if (!ingot_type_is_real(constant->type)) {
        memcpy(elements, constant->data, constant->bytes);
        return INGOT_OK;
    }
    ingot_arena temporary = {0};
    const void *data;
    ingot_status status = ingot_constant_bytes(constant, &temporary, &data);
    if (status == INGOT_OK) {
        decode_reals(constant, data, elements);
    }
    ingot_arena_free(&temporary);
    return status;
}
