#include "llm/expert_stacks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct projection {
    const char *gguf_name;
    const char *separate_name; /* as published: experts.<number>.<name>.weight */
    const char *fused_name;    /* as transformers 5 holds them: experts.<name> */
    size_t fused_count;        /* how many projections each expert has there */
    size_t fused_index;
    bool is_down;
} projection;

static const projection projections[] = {
    {"ffn_gate_exps", "gate_proj", "gate_up_proj", .fused_count = 2},
    {"ffn_up_exps", "up_proj", "gate_up_proj", .fused_count = 2, .fused_index = 1},
    {"ffn_down_exps", "down_proj", "down_proj", .fused_count = 1, .is_down = true},
};

/* One projection of one layer. */
typedef struct stack {
    const ingot_tensor_table *stored;
    bool *taken;
    const projection *projection;
    char prefix[64]; /* of the stored names */
    ingot_stored_tensor tensor;
    const void **matrices;
} stack;

static const ingot_stored_tensor *find_fused(const stack *s) {
    ingot_weight_name name;
    snprintf(name.text, sizeof name.text, "%s.%s", s->prefix, s->projection->fused_name);
    return ingot_tensor_table_find(s->stored, name.text);
}

static ingot_status take(stack *s, const ingot_stored_tensor *source) {
    INGOT_TRY(ingot_stored_tensor_require_supported(source));
    if (s->tensor.supported && source->type != s->tensor.type) {
        return ingot_fail(INGOT_UNSUPPORTED, "tensor '%s' is %s, and the experts before it are %s",
                          source->name, source->type_name, s->tensor.type_name);
    }
    s->tensor.supported = true;
    s->tensor.type = source->type;
    s->tensor.type_name = source->type_name;
    s->taken[source - s->stored->items] = true;
    return INGOT_OK;
}

static ingot_status take_fused(stack *s, const ingot_stored_tensor *fused) {
    const size_t *shape = s->tensor.shape;
    size_t count = s->projection->fused_count;
    const size_t expected[] = {shape[0], count * shape[1], shape[2]};
    if (fused->rank != 3 || memcmp(fused->shape, expected, sizeof expected) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s': expected the shape [%zu, %zu, %zu]",
                          fused->name, expected[0], expected[1], expected[2]);
    }
    INGOT_TRY(take(s, fused));
    for (size_t expert = 0; expert < shape[0]; expert++) {
        ingot_stored_tensor both = ingot_stored_matrix(fused, expert);
        s->matrices[expert] =
            (const uint8_t *)both.data + both.bytes / count * s->projection->fused_index;
    }
    s->tensor.elements = fused->elements / count;
    s->tensor.bytes = fused->bytes / count;
    return INGOT_OK;
}

static ingot_status take_separate(stack *s) {
    const size_t *shape = s->tensor.shape;
    for (size_t expert = 0; expert < shape[0]; expert++) {
        ingot_weight_name name;
        snprintf(name.text, sizeof name.text, "%s.%zu.%s.weight", s->prefix, expert,
                 s->projection->separate_name);
        const ingot_stored_tensor *matrix = ingot_tensor_table_find(s->stored, name.text);
        if (!matrix) {
            return ingot_fail(INGOT_BAD_FILE, "tensor '%s' is missing", name.text);
        }
        if (matrix->rank != 2 || matrix->shape[0] != shape[1] || matrix->shape[1] != shape[2]) {
            return ingot_fail(INGOT_BAD_FILE, "tensor '%s': expected the shape [%zu, %zu]",
                              name.text, shape[1], shape[2]);
        }
        INGOT_TRY(take(s, matrix));
        s->matrices[expert] = matrix->data;
        s->tensor.elements += matrix->elements;
        s->tensor.bytes += matrix->bytes;
    }
    return INGOT_OK;
}

/* The room takes no memory until it is filled, which quantizing never does. */
static ingot_status reserve(ingot_checkpoint *checkpoint, ingot_stored_tensor *tensor) {
    INGOT_TRY(
        INGOT_GROW(checkpoint->stacks, checkpoint->stack_capacity, checkpoint->stack_count + 1));
    ingot_pages *room = &checkpoint->stacks[checkpoint->stack_count];
    INGOT_TRY(ingot_pages_alloc(tensor->bytes, false, room));
    checkpoint->stack_count++;
    tensor->data = room->data;
    return INGOT_OK;
}

static ingot_status add_stack(ingot_checkpoint *checkpoint, const ingot_tensor_table *stored,
                              int64_t layer, const projection *row, bool *taken) {
    const ingot_hyperparameters *h = &checkpoint->hyper;
    size_t outputs = (size_t)(row->is_down ? h->width : h->expert_width);
    size_t inputs = (size_t)(row->is_down ? h->expert_width : h->width);
    stack s = {
        .stored = stored,
        .taken = taken,
        .projection = row,
        .tensor = {.rank = 3, .shape = {(size_t)h->experts, outputs, inputs}},
    };
    snprintf(s.prefix, sizeof s.prefix, "model.layers.%" PRId64 ".mlp.experts", layer);
    s.tensor.name =
        ingot_arena_format(&checkpoint->arena, "blk.%" PRId64 ".%s.weight", layer, row->gguf_name);
    s.matrices = ingot_arena_alloc(&checkpoint->arena, (size_t)h->experts, sizeof *s.matrices);
    if (!s.tensor.name || !s.matrices) {
        return ingot_fail_memory();
    }
    s.tensor.matrices = s.matrices;

    const ingot_stored_tensor *fused = find_fused(&s);
    INGOT_TRY(fused ? take_fused(&s, fused) : take_separate(&s));
    INGOT_TRY(reserve(checkpoint, &s.tensor));
    return ingot_tensor_table_add(&checkpoint->tensors, &s.tensor);
}

ingot_status ingot_expert_stacks_add(ingot_checkpoint *checkpoint, const ingot_tensor_table *stored,
                                     bool *taken) {
    for (int64_t layer = 0; layer < checkpoint->hyper.layers; layer++) {
        for (size_t i = 0; i < INGOT_COUNT(projections); i++) {
            INGOT_TRY(add_stack(checkpoint, stored, layer, &projections[i], taken));
        }
    }
    return INGOT_OK;
}

void ingot_expert_stacks_fill(const ingot_checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->tensors.count; i++) {
        const ingot_stored_tensor *tensor = &checkpoint->tensors.items[i];
        for (size_t expert = 0; tensor->matrices && expert < tensor->shape[0]; expert++) {
            ingot_stored_tensor matrix = ingot_stored_matrix(tensor, expert);
            memcpy((uint8_t *)tensor->data + expert * matrix.bytes, matrix.data, matrix.bytes);
            ingot_file_release_pages(matrix.data, matrix.bytes);
        }
    }
}
