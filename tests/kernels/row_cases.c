/* Cases for the kernels of src/kernels/rows. */
#include "dtype/dtype.h"
#include "kernels/case.h"

enum {
    WIDTH = 2048
};

void make_softmax(kernel_case *self) {
    ingot_norm_args *args = &self->args.norm;
    args->rows = case_tokens(self, 40);
    args->width = case_size(self, WIDTH, 300);
    args->input = case_floats(self, args->rows * args->width);
    args->output = case_output(self, args->rows * args->width * sizeof(float));
    case_set_grid(self, args->rows, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu", args->rows, args->width);
}

void make_layer_norm(kernel_case *self) {
    ingot_norm_args *args = &self->args.norm;
    make_softmax(self);
    args->weight = case_floats(self, args->width);
    args->bias = case_floats(self, args->width);
    args->epsilon = 1e-5F;
}

void make_reduce(kernel_case *self) {
    ingot_reduce_args *args = &self->args.reduce;
    args->outer = case_tokens(self, 20);
    args->length = case_size(self, 49, 70);
    args->inner = case_flag(self, true) ? case_size(self, WIDTH, 300) : 1;
    args->reduction = (ingot_reduction)case_below(self, INGOT_REDUCTION_MAX + 1);
    args->input = case_floats(self, args->outer * args->length * args->inner);
    args->output = case_output(self, args->outer * args->inner * sizeof(float));
    case_set_grid(self, args->outer, INGOT_TILE_ROWS,
                  ingot_ceil_div(args->inner, INGOT_REDUCE_TILE_COLUMNS));
    case_describe(self, "%zu x %zu x %zu", args->outer, args->length, args->inner);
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
