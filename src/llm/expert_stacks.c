#include "llm/expert_stacks.h"

#include "base/size.h"
#include "llm/scales.h"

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
    ingot_checkpoint *checkpoint;
    const ingot_tensor_table *stored;
    bool *taken;
    const projection *projection;
    int64_t layer;
    char prefix[64]; /* of the stored names */
    size_t shape[3];
    ingot_stored_tensor *matrices; /* one for each expert; they are the lazy rows' source */
} stack;

static ingot_status write_rows(const void *source, size_t first, size_t count, uint8_t *rows) {
    const ingot_stored_tensor *matrices = source;
    size_t height = matrices->shape[0];
    for (size_t row = first; row < first + count;) {
        size_t within = row % height;
        size_t length = ingot_min(height - within, first + count - row);
        ingot_stored_tensor part = ingot_stored_rows(&matrices[row / height], within, length);
        INGOT_TRY(ingot_stored_read(&part, rows));
        rows += part.bytes;
        row += length;
    }
    return INGOT_OK;
}

/* NULL if there is none. */
static const ingot_stored_tensor *take(const stack *s, const char *name) {
    const ingot_stored_tensor *tensor = ingot_tensor_table_find(s->stored, name);
    if (tensor) {
        s->taken[tensor - s->stored->items] = true;
    }
    return tensor;
}

static ingot_weight_name separate_name(const stack *s, size_t expert, const char *suffix) {
    ingot_weight_name name;
    snprintf(name.text, sizeof name.text, "%s.%zu.%s.%s", s->prefix, expert,
             s->projection->separate_name, suffix);
    return name;
}

static ingot_status add(const stack *s, const char *suffix, ingot_stored_tensor tensor) {
    tensor.name = ingot_arena_format(&s->checkpoint->arena, "blk.%" PRId64 ".%s.%s", s->layer,
                                     s->projection->gguf_name, suffix);
    return tensor.name ? ingot_tensor_table_add(&s->checkpoint->tensors, &tensor)
                       : ingot_fail_memory();
}

static ingot_status take_fused(const stack *s, const ingot_stored_tensor *fused) {
    size_t count = s->projection->fused_count;
    const size_t expected[] = {s->shape[0], count * s->shape[1], s->shape[2]};
    INGOT_TRY(ingot_stored_tensor_require_supported(fused));
    if (fused->rank != 3 || memcmp(fused->shape, expected, sizeof expected) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s': expected the shape [%zu, %zu, %zu]",
                          fused->name, expected[0], expected[1], expected[2]);
    }
    for (size_t expert = 0; expert < s->shape[0]; expert++) {
        size_t first = (expert * count + s->projection->fused_index) * s->shape[1];
        s->matrices[expert] = ingot_stored_rows(fused, first, s->shape[1]);
    }
    return INGOT_OK;
}

static ingot_status take_matrix(const stack *s, size_t expert) {
    ingot_weight_name name = separate_name(s, expert, "weight");
    const ingot_stored_tensor *matrix = take(s, name.text);
    if (!matrix) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s' is missing", name.text);
    }
    INGOT_TRY(ingot_stored_tensor_require_supported(matrix));
    if (matrix->rank != 2 || matrix->shape[0] != s->shape[1] || matrix->shape[1] != s->shape[2]) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s': expected the shape [%zu, %zu]", name.text,
                          s->shape[1], s->shape[2]);
    }
    if (expert > 0 && matrix->type != s->matrices->type) {
        return ingot_fail(INGOT_UNSUPPORTED, "tensor '%s' is %s, and the experts before it are %s",
                          matrix->name, matrix->type_name, s->matrices->type_name);
    }
    s->matrices[expert] = *matrix;
    return INGOT_OK;
}

/* Joins the experts' own scales of one kind, if any has one. The others get `usual`. */
static ingot_status add_scales(const stack *s, const char *suffix, float usual) {
    float *values = ingot_arena_alloc(&s->checkpoint->arena, s->shape[0], sizeof *values);
    if (!values) {
        return ingot_fail_memory();
    }
    bool has_any = false;
    for (size_t expert = 0; expert < s->shape[0]; expert++) {
        const ingot_stored_tensor *scale = take(s, separate_name(s, expert, suffix).text);
        if (scale && (!ingot_holds_floats(scale) || scale->elements != 1)) {
            return ingot_fail(INGOT_BAD_FILE, "tensor '%s': expected one float", scale->name);
        }
        values[expert] = scale ? ingot_float_at(scale, 0) : usual;
        has_any |= scale != NULL;
    }
    return has_any ? add(s, suffix, ingot_scales_as_tensor(values, s->shape[0])) : INGOT_OK;
}

static ingot_status take_separate(const stack *s) {
    for (size_t expert = 0; expert < s->shape[0]; expert++) {
        INGOT_TRY(take_matrix(s, expert));
    }
    INGOT_TRY(add_scales(s, "scale", 1));
    return add_scales(s, "input_scale", 0);
}

static ingot_status add_stack(ingot_checkpoint *checkpoint, const ingot_tensor_table *stored,
                              int64_t layer, const projection *row, bool *taken) {
    const ingot_hyperparameters *h = &checkpoint->hyper;
    size_t experts = (size_t)h->experts;
    size_t outputs = (size_t)(row->is_down ? h->width : h->expert_width);
    size_t inputs = (size_t)(row->is_down ? h->expert_width : h->width);
    stack s = {checkpoint, stored, taken, row, layer, .shape = {experts, outputs, inputs}};
    snprintf(s.prefix, sizeof s.prefix, "model.layers.%" PRId64 ".mlp.experts", layer);
    if (!(s.matrices = ingot_arena_alloc(&checkpoint->arena, experts, sizeof *s.matrices))) {
        return ingot_fail_memory();
    }
    ingot_weight_name fused_name;
    snprintf(fused_name.text, sizeof fused_name.text, "%s.%s", s.prefix, row->fused_name);
    const ingot_stored_tensor *fused = take(&s, fused_name.text);
    if (!fused && checkpoint->architecture->folder_alternates_experts) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s' is missing, as are its _blocks",
                          fused_name.text);
    }
    INGOT_TRY(fused ? take_fused(&s, fused) : take_separate(&s));
    ingot_stored_tensor tensor = {
        .type_name = s.matrices->type_name,
        .supported = true,
        .type = s.matrices->type,
        .rank = 3,
        .shape = {experts, outputs, inputs},
        .elements = experts * s.matrices->elements,
        .bytes = experts * s.matrices->bytes,
        .lazy = {.write = write_rows, .source = s.matrices},
    };
    return add(&s, "weight", tensor);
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
