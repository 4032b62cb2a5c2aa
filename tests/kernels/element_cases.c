/* Cases for the kernels of src/kernels/elements. */
#include "dtype/dtype.h"
#include "kernels/case.h"

static size_t count_elements(kernel_case *self, size_t *width) {
    size_t tokens = case_tokens(self, 200);
    *width = case_size(self, 2048, 700);
    case_set_grid(self, tokens * *width, INGOT_TILE_ELEMENTS, 1);
    case_describe(self, "%zu x %zu", tokens, *width);
    return tokens * *width;
}

/* A copy, or a transposition. */
void make_rearrange(kernel_case *self) {
    ingot_rearrange_args *args = &self->args.rearrange;
    size_t width;
    size_t count = count_elements(self, &width);
    bool transposes = case_flag(self, true);
    args->element_bytes = (size_t)1 << (case_size(self, 3, 4) - 1);
    args->walk = (ingot_walk){
        2,
        {count / width, width},
        .strides = {{transposes ? 1 : width, transposes ? count / width : 1}, {width, 1}}};
    args->input = case_bytes(self, count * args->element_bytes);
    args->output = case_output(self, count * args->element_bytes);
}

void make_take(kernel_case *self) {
    ingot_take_args *args = &self->args.take;
    args->outer = case_size(self, 1, 3);
    args->length = case_size(self, 512, 30);
    args->count = case_tokens(self, 40);
    args->row_bytes = case_size(self, 1536, 200);
    args->tile_rows = case_size(self, 32, 20);
    int64_t *indices = case_alloc(self, args->count * sizeof *indices);
    for (size_t i = 0; i < args->count; i++) {
        indices[i] = (int64_t)case_below(self, 2 * args->length) - (int64_t)args->length;
    }
    args->indices = indices;
    args->index_type = INGOT_TYPE_I64;
    args->table = case_bytes(self, args->outer * args->length * args->row_bytes);
    args->output = case_output(self, args->outer * args->count * args->row_bytes);
    case_set_grid(self, args->outer * args->count, args->tile_rows, 1);
    case_describe(self, "%zu rows of %zu bytes", args->outer * args->count, args->row_bytes);
}

void make_unary(kernel_case *self) {
    size_t width;
    size_t count = count_elements(self, &width);
    float *input = case_floats(self, count);
    input[0] = -200; /* where the exponential is clamped */
    input[count - 1] = 200;
    float *output = case_output(self, count * sizeof(float));
    self->args.unary = (ingot_unary_args){input, output, count, case_activation(self)};
}

/* Either operand may repeat along either axis. */
void make_binary(kernel_case *self) {
    ingot_binary_args *args = &self->args.binary;
    size_t width;
    size_t count = count_elements(self, &width);
    args->walk = (ingot_walk){2, .shape = {count / width, width}};
    for (size_t side = 0; side < 2; side++) {
        float *operand = case_floats(self, count);
        for (size_t i = 0; i < count; i++) {
            operand[i] = operand[i] == 0 ? 1 : operand[i]; /* the NaN of 0 / 0 has no fixed sign */
        }
        args->operands[side] = operand;
        args->walk.strides[side][0] = case_flag(self, true) ? width : 0;
        args->walk.strides[side][1] = case_flag(self, true);
    }
    args->operation = (ingot_operator)case_below(self, INGOT_OPERATOR_COUNT);
    args->output = case_output(self, count * sizeof(float));
}

static ingot_codes_args *begin_codes(kernel_case *self) {
    static const ingot_type types[] = {INGOT_TYPE_U8, INGOT_TYPE_I8, INGOT_TYPE_U16,
                                       INGOT_TYPE_I16};
    size_t width;
    self->args.codes.count = count_elements(self, &width);
    self->args.codes.codes = case_codes(self, types[case_size(self, 1, 4) - 1]);
    return &self->args.codes;
}

void make_quantize_linear(kernel_case *self) {
    ingot_codes_args *args = begin_codes(self);
    args->input = case_floats(self, args->count);
    args->output = case_output(self, args->count * ingot_type_size(args->codes.type));
}

void make_dequantize_linear(kernel_case *self) {
    ingot_codes_args *args = begin_codes(self);
    args->input = case_bytes(self, args->count * ingot_type_size(args->codes.type));
    args->output = case_output(self, args->count * sizeof(float));
}

void make_to_floats(kernel_case *self) {
    static const ingot_type types[] = {INGOT_TYPE_I64, INGOT_TYPE_I32, INGOT_TYPE_BOOL};
    ingot_codes_args *args = begin_codes(self);
    args->codes.type = types[case_size(self, 1, 3) - 1];
    args->input = case_bytes(self, args->count * ingot_type_size(args->codes.type));
    args->output = case_output(self, args->count * sizeof(float));
}
