/* Cases for the kernels of src/kernels/linear, and the weights that they need. */
#include "dtype/blocks.h"
#include "dtype/dtype.h"
#include "kernels/case.h"
#include "kernels/linear/panel.h"

#include <string.h>

ingot_type case_weight_type(kernel_case *self) {
    static const ingot_type types[] = {INGOT_TYPE_NVFP4, INGOT_TYPE_Q8_0, INGOT_TYPE_F32,
                                       INGOT_TYPE_F16, INGOT_TYPE_BF16};
    return types[case_size(self, 1, INGOT_COUNT(types)) - 1];
}

size_t case_depth(kernel_case *self, ingot_type type) {
    size_t block = ingot_type_lookup(type)->block_elements;
    return block * case_size(self, 2048 / block, 1200 / block);
}

/* Any code, under scales that lie close together as a quantizer's do, or anywhere, which takes the
 * integer loops a second plane. */
static void fill_nvfp4(kernel_case *self, ingot_nvfp4_block *blocks, size_t count) {
    bool close = case_flag(self, true);
    for (ingot_nvfp4_block *block = blocks; block < blocks + count; block++) {
        for (size_t run = 0; run < INGOT_NVFP4_RUNS; run++) {
            uint64_t codes = ingot_random_next(&self->random);
            memcpy(block->codes[run], &codes, sizeof codes);
            block->scales[run] = (uint8_t)(INGOT_E4M3_MAX_CODE -
                                           case_below(self, close ? 32 : INGOT_E4M3_MAX_CODE + 1));
        }
    }
}

void *case_matrix(kernel_case *self, ingot_type type, size_t rows, size_t depth) {
    const ingot_type_info *info = ingot_type_lookup(type);
    size_t row_bytes = depth / info->block_elements * info->block_bytes;
    void *matrix = case_alloc(self, rows * row_bytes);
    if (type == INGOT_TYPE_NVFP4) {
        fill_nvfp4(self, matrix, rows * depth / INGOT_NVFP4_BLOCK);
    } else {
        info->encode(case_floats(self, rows * depth), matrix, rows * depth);
    }
    return matrix;
}

/* All but the panels. */
static ingot_pack_args describe_packing(kernel_case *self, ingot_type type, size_t rows,
                                        size_t depth, bool gated) {
    ingot_pack_args args = {.rows = rows, .depth = depth, .type = type, .gated = gated};
    for (size_t i = 0; i < (gated ? 2 : 1); i++) {
        float *scales = case_floats(self, rows);
        for (size_t row = 0; type == INGOT_TYPE_NVFP4 && row < rows; row++) {
            scales[row] /= 4096; /* keeps the GLU's argument where it curves */
        }
        args.sources[i].data = case_matrix(self, type, rows, depth);
        args.sources[i].scales = scales;
        args.sources[i].scale_stride = case_flag(self, true);
    }
    return args;
}

static size_t packed_bytes(const ingot_pack_args *args) {
    return ingot_panel_count(args->rows, args->gated) * ingot_panel_bytes(args->type, args->depth);
}

uint8_t *case_panels(kernel_case *self, ingot_type type, size_t rows, size_t depth, bool gated) {
    kernel_case packing = {.random = self->random, .timed_tokens = self->timed_tokens};
    packing.args.pack = describe_packing(&packing, type, rows, depth, gated);
    packing.args.pack.panels = case_alloc(self, packed_bytes(&packing.args.pack));
    case_set_grid(&packing, ingot_panel_count(rows, gated), 1, 1);
    case_run(&packing, ingot_kernels_for(INGOT_ISA_SCALAR)[INGOT_KERNEL_pack]);
    case_free(&packing);
    self->random = packing.random;
    return packing.args.pack.panels;
}

void make_pack(kernel_case *self) {
    ingot_type type = case_weight_type(self);
    size_t rows = case_size(self, self->timed_tokens, 100);
    size_t depth = case_depth(self, type);
    bool gated = case_flag(self, false);
    self->args.pack = describe_packing(self, type, rows, depth, gated);
    self->args.pack.panels = case_output(self, packed_bytes(&self->args.pack));
    case_set_grid(self, ingot_panel_count(rows, gated), 1, 1);
    case_describe(self, "%zu x %zu, %s%s", rows, depth, ingot_type_name(type),
                  gated ? ", gated" : "");
}

/* Some rows are all at the peak, where a sum of 16 bits would be the first to overflow. */
static ingot_rows quantized_input(kernel_case *self, size_t tokens, size_t depth) {
    size_t group = case_group(self, INGOT_MAX_GROUP);
    ingot_rows rows = {.width = depth, .group = group ? group : INGOT_MAX_GROUP};
    rows.data = case_alloc(self, case_rows_bytes(tokens, depth, rows.group));

    kernel_case quantizing = {.random = self->random};
    float *input = case_floats(&quantizing, tokens * depth);
    for (size_t token = 2; token < tokens; token += 3) {
        for (size_t i = 0; i < depth; i++) {
            input[token * depth + i] = token % 2 ? 1 : -1;
        }
    }
    quantizing.args.quantize = (ingot_quantize_args){input, rows, tokens};
    case_set_grid(&quantizing, tokens, INGOT_TILE_ROWS, 1);
    case_run(&quantizing, ingot_kernels_for(INGOT_ISA_SCALAR)[INGOT_KERNEL_quantize]);
    case_free(&quantizing);
    return rows;
}

static void make_linear(kernel_case *self, ingot_type type, bool quantized) {
    ingot_linear_args *args = &self->args.linear;
    size_t depth = case_depth(self, type);
    size_t group = case_group(self, INGOT_MAX_GROUP);
    bool is_tall = case_below(self, 8) == 0; /* several tiles of tokens, and then few outputs */
    size_t most = is_tall ? 32 : 320;
    size_t outputs = group ? INGOT_SPAN * case_size(self, 1024 / INGOT_SPAN, most / INGOT_SPAN)
                           : case_size(self, 1024, most);
    args->tokens = case_tokens(self, is_tall ? 2 * INGOT_LINEAR_TILE_TOKENS : 30);
    args->type = type;
    args->gated = case_flag(self, true);
    args->panels = case_panels(self, type, outputs, depth, args->gated);
    args->input = quantized ? quantized_input(self, args->tokens, depth)
                            : (ingot_rows){case_floats(self, args->tokens * depth), depth, 0};
    args->output = case_output_rows(self, args->tokens, outputs, group);

    self->scratch = case_alloc(self, INGOT_LINEAR_SCRATCH_BYTES);
    self->multiply_adds = (double)(args->tokens * depth * outputs) * (args->gated ? 2 : 1);
    case_set_grid(self, ingot_panel_count(outputs, args->gated), INGOT_LINEAR_TILE_PANELS,
                  ingot_ceil_div(args->tokens, INGOT_LINEAR_TILE_TOKENS));
    case_describe(self, "%zu x %zu to %zu, %s%s, group %zu", args->tokens, depth, outputs,
                  ingot_type_name(type), args->gated ? ", gated" : "", group);
}

void make_linear_f32(kernel_case *self) {
    make_linear(self, self->timed_tokens ? INGOT_TYPE_F16 : case_weight_type(self), false);
}

void make_linear_q8_0_a8(kernel_case *self) {
    make_linear(self, INGOT_TYPE_Q8_0, true);
}

void make_linear_nvfp4_a8(kernel_case *self) {
    make_linear(self, INGOT_TYPE_NVFP4, true);
}
