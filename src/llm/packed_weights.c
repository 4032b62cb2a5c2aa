#include "llm/packed_weights.h"

#include "llm/fp4_rows.h"
#include "llm/fp8_rows.h"
#include "llm/scales.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct dialect {
    const char *elements;
    const char *tensor_scale;
    const char *input_scale;
    bool divides; /* by those two scales */
} dialect;

static const dialect dialects[] = {
    /* ModelOpt, and everyone's FP8 */
    {".weight", ".weight_scale_2", ".input_scale", false},
    /* compressed-tensors */
    {".weight_packed", ".weight_global_scale", ".input_global_scale", true},
};

typedef struct reader {
    ingot_checkpoint *checkpoint;
    const ingot_tensor_table *stored;
    bool *taken; /* by the tensors of `stored` */
    ingot_tensor_table *joined;

    const ingot_stored_tensor *elements; /* of the current weight */
    const dialect *dialect;
    int stem; /* its length */
} reader;

static const ingot_stored_tensor *sibling(const reader *r, const char *suffix) {
    char name[256];
    int length = snprintf(name, sizeof name, "%.*s%s", r->stem, r->elements->name, suffix);
    return length < (int)sizeof name ? ingot_tensor_table_find(r->stored, name) : NULL;
}

static const ingot_stored_tensor *take(const reader *r, const char *suffix) {
    const ingot_stored_tensor *tensor = sibling(r, suffix);
    if (tensor) {
        r->taken[tensor - r->stored->items] = true;
    }
    return tensor;
}

static ingot_status add(const reader *r, const char *suffix, ingot_stored_tensor tensor) {
    tensor.name =
        ingot_arena_format(&r->checkpoint->arena, "%.*s%s", r->stem, r->elements->name, suffix);
    return tensor.name ? ingot_tensor_table_add(r->joined, &tensor) : ingot_fail_memory();
}

static ingot_status add_scale(const reader *r, const ingot_stored_tensor *given,
                              const char *suffix) {
    float value = NAN;
    if (ingot_holds_floats(given) && given->elements == 1) {
        value = ingot_float_at(given, 0);
        value = r->dialect->divides ? 1 / value : value;
    }
    if (!isfinite(value) || value < 0) {
        return ingot_fail(INGOT_BAD_FILE, "'%s' must be one positive float", given->name);
    }
    const float *scale = ingot_arena_copy(&r->checkpoint->arena, &value, 1, sizeof value);
    return scale ? add(r, suffix, ingot_scales_as_tensor(scale, 1)) : ingot_fail_memory();
}

static ingot_status add_fp4(const reader *r, ingot_type type) {
    ingot_stored_tensor weight;
    INGOT_TRY(ingot_fp4_rows(&r->checkpoint->arena, type, take(r, r->dialect->elements),
                             take(r, ".weight_scale"), &weight));
    return add(r, ".weight", weight);
}

static ingot_status join_nvfp4(const reader *r) {
    INGOT_TRY(add_fp4(r, INGOT_TYPE_NVFP4));
    INGOT_TRY(add_scale(r, take(r, r->dialect->tensor_scale), ".scale"));
    const ingot_stored_tensor *input_scale = take(r, r->dialect->input_scale);
    return input_scale ? add_scale(r, input_scale, ".input_scale") : INGOT_OK;
}

/* Where Ingot rounds activations to FP8, each group finds its own scale. */
static void drop_fp8_input_scales(const reader *r) {
    take(r, ".input_scale");
    take(r, ".activation_scale");
}

static ingot_status join_fp8(const reader *r) {
    /* Both multiply, whatever the second one's name suggests. */
    const ingot_stored_tensor *scales = take(r, ".weight_scale");
    scales = scales ? scales : take(r, ".weight_scale_inv");
    if (!scales) {
        return ingot_fail(INGOT_BAD_FILE,
                          "F8_E4M3 needs a weight_scale or a weight_scale_inv beside it");
    }
    drop_fp8_input_scales(r);
    ingot_stored_tensor weight;
    INGOT_TRY(ingot_fp8_rows(&r->checkpoint->arena, take(r, r->dialect->elements), scales,
                             r->checkpoint->fp8_tile, &weight));
    return add(r, ".weight", weight);
}

static ingot_status join_weight(const reader *r) {
    if (strcmp(r->elements->type_name, "F8_E4M3") == 0) {
        return join_fp8(r);
    }
    if (strcmp(r->elements->type_name, "U8") != 0) {
        return INGOT_OK;
    }
    if (sibling(r, r->dialect->tensor_scale)) {
        return join_nvfp4(r);
    }
    const ingot_stored_tensor *scales = sibling(r, ".weight_scale");
    if (scales && ingot_stored_holds_exponents(scales)) {
        drop_fp8_input_scales(r);
        return add_fp4(r, INGOT_TYPE_MXFP4);
    }
    return ingot_fail(INGOT_UNSUPPORTED,
                      "U8 is read only as NVFP4, with a %s beside it, or as MXFP4, with a "
                      "weight_scale of U8",
                      r->dialect->tensor_scale + 1);
}

static ingot_status join_if_packed(reader *r, const ingot_stored_tensor *tensor) {
    ingot_string name = ingot_string_of(tensor->name);
    for (size_t i = 0; tensor->rank == 2 && tensor->elements > 0 && i < INGOT_COUNT(dialects);
         i++) {
        if (ingot_string_ends_with(name, dialects[i].elements)) {
            r->elements = tensor;
            r->dialect = &dialects[i];
            r->stem = (int)(name.size - strlen(dialects[i].elements));
            INGOT_TRY_WITHIN(join_weight(r), "tensor '%s'", tensor->name);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_packed_weights_join(ingot_checkpoint *checkpoint,
                                       const ingot_tensor_table *stored,
                                       ingot_tensor_table *joined) {
    bool *taken = ingot_arena_alloc(&checkpoint->arena, stored->count, sizeof *taken);
    if (!taken) {
        return ingot_fail_memory();
    }
    reader r = {.checkpoint = checkpoint, .stored = stored, .taken = taken, .joined = joined};
    for (size_t i = 0; !checkpoint->architecture->folder_transposes && i < stored->count; i++) {
        INGOT_TRY(join_if_packed(&r, &stored->items[i]));
    }
    for (size_t i = 0; i < stored->count; i++) {
        INGOT_TRY(taken[i] ? INGOT_OK : ingot_tensor_table_add(joined, &stored->items[i]));
    }
    return INGOT_OK;
}
