/* Cases for the kernels of src/kernels/rows. */
#include "dtype/dtype.h"
#include "kernels/case.h"

enum {
    WIDTH = 2048
};

static size_t count_elements(kernel_case *self, size_t *width) {
    size_t tokens = case_tokens(self, 200);
    *width = case_size(self, WIDTH, 700);
    case_set_grid(self, tokens * *width, INGOT_TILE_ELEMENTS, 1);
    case_describe(self, "%zu x %zu", tokens, *width);
    return tokens * *width;
}

void make_copy(kernel_case *self) {
    size_t width;
    size_t count = count_elements(self, &width);
    const void *input = case_floats(self, ingot_ceil_div(count, sizeof(float)));
    self->args.copy = (ingot_copy_args){input, case_output(self, count), count};
}

void make_silu(kernel_case *self) {
    size_t width;
    size_t count = count_elements(self, &width);
    float *input = case_floats(self, count);
    input[0] = -200; /* where the exponential is clamped */
    input[count - 1] = 200;
    self->args.unary = (ingot_unary_args){input, case_output(self, count * sizeof(float)), count};
}

void make_gelu_tanh(kernel_case *self) {
    make_silu(self);
}

void make_add(kernel_case *self) {
    ingot_binary_args *args = &self->args.binary;
    size_t width;
    args->count = count_elements(self, &width);
    args->period = case_flag(self, false) ? width : args->count;
    args->left = case_floats(self, args->count);
    args->right = case_floats(self, args->period);
    args->output = case_output(self, args->count * sizeof(float));
}

void make_mul(kernel_case *self) {
    make_add(self);
}

static size_t count_rows(kernel_case *self, ingot_rows *output) {
    ingot_rows form = case_row_form(self, INGOT_MAX_GROUP);
    size_t group = form.group;
    form.global_scale *= (float)case_below(self, 2); /* zero: one for each token */
    size_t rows = case_tokens(self, 40);
    size_t width =
        group ? INGOT_SPAN * case_size(self, WIDTH / INGOT_SPAN, 20) : case_size(self, WIDTH, 700);
    *output = case_output_rows(self, rows, width, form);
    case_set_grid(self, rows, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu, group %zu", rows, width, group);
    return rows;
}

void make_quantize(kernel_case *self) {
    ingot_quantize_args *args = &self->args.quantize;
    args->rows = count_rows(self, &args->output);
    float *input = case_floats(self, args->rows * args->output.width);
    for (size_t i = 0; args->rows > 1 && i < args->output.width; i++) {
        input[i] = 0; /* a row with no scale */
    }
    args->input = input;
}

void make_rms_norm(kernel_case *self) {
    ingot_rms_norm_args *args = &self->args.rms_norm;
    args->rows = count_rows(self, &args->output);
    args->input = case_floats(self, args->rows * args->output.width);
    args->weight = case_floats(self, args->output.width);
    args->epsilon = 1e-5F;
}

void make_gather(kernel_case *self) {
    ingot_gather_args *args = &self->args.gather;
    args->rows = case_tokens(self, 40);
    args->type = case_weight_type(self, false);
    args->width = case_depth(self, args->type);
    args->table_rows = case_size(self, 512, 100);
    args->packed = case_flag(self, true);
    if (args->packed) {
        size_t stride = ingot_panel_bytes(args->type, args->width);
        uint8_t *panels = case_alloc(self, ingot_panel_count(args->table_rows) * stride);
        case_pack(self, args->type, args->table_rows, args->width, panels, stride);
        args->table = panels;
    } else {
        args->table = case_matrix(self, args->type, args->table_rows, args->width);
    }
    int32_t *indices = case_alloc(self, args->rows * sizeof *indices);
    for (size_t i = 0; i < args->rows; i++) {
        indices[i] = (int32_t)case_below(self, args->table_rows);
    }
    args->indices = indices;
    args->output = case_output(self, args->rows * args->width * sizeof(float));
    case_set_grid(self, args->rows, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu, %s%s", args->rows, args->width, ingot_type_name(args->type),
                  args->packed ? ", packed" : "");
}
