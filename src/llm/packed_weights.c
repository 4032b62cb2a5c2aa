#include "llm/packed_weights.h"

#include "base/file.h"
#include "base/status.h"
#include "dtype/blocks.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    RUN_BYTES = INGOT_NVFP4_RUN / 2
};

typedef struct dialect {
    const char *elements;
    const char *tensor_scale;
    const char *input_scale;
    bool divides; /* by those two scales */
} dialect;

static const dialect dialects[] = {
    /* ModelOpt */
    {".weight", ".weight_scale_2", ".input_scale", false},
    /* compressed-tensors */
    {".weight_packed", ".weight_global_scale", ".input_global_scale", true},
};

typedef struct reader {
    const ingot_tensor_table *stored;
    const ingot_stored_tensor *elements; /* U8 [outputs, inputs / 2] */
    const dialect *dialect;
    int stem; /* its length */
    ingot_arena *arena;
    ingot_tensor_table *joined;
} reader;

static const ingot_stored_tensor *sibling(const reader *r, const char *suffix) {
    char name[256];
    int length = snprintf(name, sizeof name, "%.*s%s", r->stem, r->elements->name, suffix);
    return length < (int)sizeof name ? ingot_tensor_table_find(r->stored, name) : NULL;
}

static ingot_status add(reader *r, const char *suffix, ingot_stored_tensor tensor) {
    tensor.name = ingot_arena_format(r->arena, "%.*s%s", r->stem, r->elements->name, suffix);
    tensor.supported = true;
    tensor.is_copy = true;
    return tensor.name ? ingot_tensor_table_add(r->joined, &tensor) : ingot_fail_memory();
}

/* From elements 2j and 2j + 1 in byte j, to elements j and j + 8. */
static void reorder_run(const uint8_t *from, uint8_t *to) {
    for (size_t j = 0; j < RUN_BYTES / 2; j++) {
        uint8_t early = from[j];
        uint8_t late = from[j + RUN_BYTES / 2];
        to[2 * j] = (uint8_t)((early & 0x0F) | late << 4);
        to[2 * j + 1] = (uint8_t)(early >> 4 | (late & 0xF0));
    }
}

static ingot_status check_block_scales(const ingot_stored_tensor *elements,
                                       const ingot_stored_tensor *scales) {
    if (elements->shape[1] * 2 % INGOT_NVFP4_BLOCK != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "NVFP4 needs a multiple of %d inputs, found %zu",
                          INGOT_NVFP4_BLOCK, elements->shape[1] * 2);
    }
    size_t runs = elements->shape[1] / RUN_BYTES;
    if (!scales || strcmp(scales->type_name, "F8_E4M3") != 0 || scales->rank != 2 ||
        scales->shape[0] != elements->shape[0] || scales->shape[1] != runs) {
        return ingot_fail(INGOT_BAD_FILE, "expected a weight_scale of F8_E4M3 [%zu, %zu] beside it",
                          elements->shape[0], runs);
    }
    for (size_t i = 0; i < scales->bytes; i++) {
        if (((const uint8_t *)scales->data)[i] > INGOT_E4M3_MAX_CODE) {
            return ingot_fail(INGOT_BAD_FILE, "block scale %zu is negative or not a number", i);
        }
    }
    return INGOT_OK;
}

static ingot_status add_blocks(reader *r, const ingot_stored_tensor *scales) {
    INGOT_TRY(check_block_scales(r->elements, scales));
    ingot_stored_tensor weight = *r->elements;
    weight.type = INGOT_TYPE_NVFP4;
    weight.type_name = "NVFP4";
    weight.shape[1] *= 2;
    INGOT_TRY(ingot_stored_tensor_measure(&weight, INGOT_NVFP4_BLOCK, sizeof(ingot_nvfp4_block)));
    ingot_nvfp4_block *blocks = ingot_arena_alloc(r->arena, weight.bytes, 1);
    if (!blocks) {
        return ingot_fail_memory();
    }
    for (size_t run = 0; run < scales->bytes; run++) {
        ingot_nvfp4_block *block = &blocks[run / INGOT_NVFP4_RUNS];
        size_t part = run % INGOT_NVFP4_RUNS;
        block->scales[part] = ((const uint8_t *)scales->data)[run];
        reorder_run((const uint8_t *)r->elements->data + run * RUN_BYTES, block->codes[part]);
    }
    ingot_file_release_pages(r->elements->data, r->elements->bytes);
    ingot_file_release_pages(scales->data, scales->bytes);
    weight.data = blocks;
    return add(r, ".weight", weight);
}

static ingot_status add_scale(reader *r, const ingot_stored_tensor *given, const char *suffix) {
    float *scale = ingot_arena_alloc(r->arena, 1, sizeof *scale);
    if (!scale) {
        return ingot_fail_memory();
    }
    if (given->supported && ingot_type_is_real(given->type) && given->elements == 1) {
        ingot_decode(given->type, given->data, 0, 1, scale);
        *scale = r->dialect->divides ? 1 / *scale : *scale;
    } else {
        *scale = NAN;
    }
    if (!isfinite(*scale) || *scale < 0) {
        return ingot_fail(INGOT_BAD_FILE, "'%s' must be one positive float", given->name);
    }
    return add(r, suffix,
               (ingot_stored_tensor){.type_name = "F32",
                                     .type = INGOT_TYPE_F32,
                                     .rank = 1,
                                     .shape = {1},
                                     .elements = 1,
                                     .data = scale,
                                     .bytes = sizeof *scale});
}

static ingot_status read_weight(reader *r, bool *taken) {
    const ingot_stored_tensor *block_scales = sibling(r, ".weight_scale");
    const ingot_stored_tensor *tensor_scale = sibling(r, r->dialect->tensor_scale);
    const ingot_stored_tensor *input_scale = sibling(r, r->dialect->input_scale);
    if (!tensor_scale) {
        return INGOT_OK; /* some other packing, which is refused by its type */
    }
    const ingot_stored_tensor *parts[] = {r->elements, block_scales, tensor_scale, input_scale};
    for (size_t i = 0; i < INGOT_COUNT(parts); i++) {
        if (parts[i]) {
            taken[parts[i] - r->stored->items] = true;
        }
    }
    INGOT_TRY(add_blocks(r, block_scales));
    INGOT_TRY(add_scale(r, tensor_scale, ".scale"));
    return input_scale ? add_scale(r, input_scale, ".input_scale") : INGOT_OK;
}

static ingot_status join_weight(const ingot_tensor_table *stored, size_t index, ingot_arena *arena,
                                bool *taken, ingot_tensor_table *joined) {
    const ingot_stored_tensor *tensor = &stored->items[index];
    if (strcmp(tensor->type_name, "U8") != 0 || tensor->rank != 2 || tensor->elements == 0) {
        return INGOT_OK;
    }
    ingot_string name = ingot_string_of(tensor->name);
    for (size_t i = 0; i < INGOT_COUNT(dialects); i++) {
        if (ingot_string_ends_with(name, dialects[i].elements)) {
            int stem = (int)(name.size - strlen(dialects[i].elements));
            reader r = {stored, tensor, &dialects[i], stem, arena, joined};
            INGOT_TRY_WITHIN(read_weight(&r, taken), "tensor '%s'", tensor->name);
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
    const ingot_architecture *architecture = checkpoint->architecture;
    bool may_be_packed = !architecture->has_experts && !architecture->folder_transposes;
    for (size_t i = 0; may_be_packed && i < stored->count; i++) {
        INGOT_TRY(join_weight(stored, i, &checkpoint->arena, taken, joined));
    }
    for (size_t i = 0; i < stored->count; i++) {
        INGOT_TRY(taken[i] ? INGOT_OK : ingot_tensor_table_add(joined, &stored->items[i]));
    }
    return INGOT_OK;
}
