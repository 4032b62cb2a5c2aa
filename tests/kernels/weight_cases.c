/* Weights for the cases, and the case of packing them. */
#include "dtype/dtype.h"
#include "kernels/case.h"
#include "support/random_blocks.h"

ingot_type case_weight_type(kernel_case *self, bool blocks_only) {
    if (self->timed_tokens) {
        return blocks_only && !ingot_type_has_integer_codes(self->timed_weights)
                   ? INGOT_TYPE_NVFP4
                   : self->timed_weights;
    }
    /* These have loops of their own, so they come up more often. */
    static const ingot_type favoured[] = {INGOT_TYPE_NVFP4, INGOT_TYPE_NVFP4, INGOT_TYPE_FP8_128,
                                          INGOT_TYPE_FP8_32};
    size_t draw = case_below(self, 2 * INGOT_COUNT(favoured));
    ingot_type type = draw < INGOT_COUNT(favoured) ? favoured[draw] : INGOT_TYPE_I32;
    while (!(blocks_only ? ingot_type_has_integer_codes(type) : ingot_type_is_real(type))) {
        type = (ingot_type)case_below(self, INGOT_TYPE_COUNT);
    }
    return type;
}

size_t case_depth(kernel_case *self, ingot_type type) {
    size_t block = ingot_type_lookup(type)->block_elements;
    return block * case_size(self, 2048 / block, 800 / block);
}

/* Scales that lie close together, as a quantizer's do; or further apart, which is too far for AMX;
 * or anywhere, which takes the integer loop a second plane. */
static void spread_scales(kernel_case *self, ingot_nvfp4_block *blocks, size_t count) {
    static const size_t spreads[] = {32, 64, 72, INGOT_E4M3_MAX_CODE + 1};
    size_t spread = spreads[case_size(self, 1, INGOT_COUNT(spreads)) - 1];
    for (size_t i = 0; i < count * INGOT_NVFP4_RUNS; i++) {
        blocks[i / INGOT_NVFP4_RUNS].scales[i % INGOT_NVFP4_RUNS] =
            (uint8_t)(INGOT_E4M3_MAX_CODE - case_below(self, spread));
    }
}

void *case_matrix(kernel_case *self, ingot_type type, size_t rows, size_t depth) {
    void *matrix = case_alloc(self, rows * ingot_encoded_bytes(type, depth));
    if (!ingot_type_is_blocked(type)) {
        ingot_type_encoder(type)(case_floats(self, rows * depth), matrix, rows * depth);
        return matrix;
    }
    fill_random_blocks(&self->random, type, 1, matrix, rows * depth);
    if (type == INGOT_TYPE_NVFP4) {
        spread_scales(self, matrix, rows * depth / INGOT_NVFP4_BLOCK);
    }
    return matrix;
}

static void describe_packing(kernel_case *self, ingot_type type, size_t rows, size_t depth) {
    ingot_pack_args *args = &self->args.pack;
    *args = (ingot_pack_args){.rows = rows, .depth = depth, .type = type};
    float *scales = case_floats(self, rows);
    for (size_t row = 0; type == INGOT_TYPE_NVFP4 && row < rows; row++) {
        scales[row] /= 4096; /* keeps the GLU's argument where it curves */
    }
    args->data = case_matrix(self, type, rows, depth);
    args->scales = scales;
    args->scale_stride = case_flag(self, true);
    case_set_grid(self, rows, INGOT_PANEL_ROWS, 1);
}

void case_pack(kernel_case *self, ingot_type type, size_t rows, size_t depth, uint8_t *panels,
               size_t stride) {
    kernel_case packing = case_helper(self);
    describe_packing(&packing, type, rows, depth);
    packing.args.pack.panels = panels;
    packing.args.pack.panel_stride = stride;
    case_run_helper(self, &packing, INGOT_KERNEL_pack);
}

void make_pack(kernel_case *self) {
    ingot_type type = case_weight_type(self, false);
    size_t rows = case_size(self, self->timed_tokens, 100);
    size_t depth = case_depth(self, type);
    describe_packing(self, type, rows, depth);
    self->args.pack.panel_stride = ingot_panel_bytes(type, depth);
    self->args.pack.panels =
        case_output(self, ingot_panel_count(rows) * self->args.pack.panel_stride);
    case_describe(self, "%zu x %zu, %s", rows, depth, ingot_type_name(type));
}
