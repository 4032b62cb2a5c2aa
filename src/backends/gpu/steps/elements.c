/* The dispatches that work element by element. */
#include "backends/gpu/steps/steps.h"
#include "dtype/dtype.h"

static void convert(ingot_gpu_work *work, ingot_unary_args args, ingot_codes from, ingot_codes to) {
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "unary", args.count);
    ingot_gpu_tensor(d, "input", args.input);
    ingot_gpu_tensor(d, "output", args.output);
    ingot_gpu_pass_codes(d, "input_scale", "input_zero", from);
    ingot_gpu_pass_codes(d, "output_scale", "output_zero", to);
    ingot_gpu_pass_activation(work, d, args.activation);
}

void ingot_gpu_describe_unary(ingot_gpu_work *work, const ingot_kernel_args *any) {
    convert(work, any->unary, (ingot_codes){0}, (ingot_codes){0});
}

void ingot_gpu_describe_encoding(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_codes_args *args = &any->codes;
    convert(work, (ingot_unary_args){args->input, args->output, .count = args->count},
            (ingot_codes){0}, args->codes);
}

void ingot_gpu_describe_decoding(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_codes_args *args = &any->codes;
    convert(work, (ingot_unary_args){args->input, args->output, .count = args->count}, args->codes,
            (ingot_codes){0});
}

void ingot_gpu_describe_cast(ingot_gpu_work *work) {
    const ingot_tensor *output = work->node->outputs[0];
    ingot_unary_args args = {(const float *)ingot_gpu_place_of(work, work->node->inputs[0]),
                             (float *)ingot_gpu_place_of(work, output),
                             .count = ingot_tensor_elements(output, work->sizes)};
    if (output->type == INGOT_TYPE_F16) { /* a store alone would keep large values finite */
        args.activation.function = INGOT_FUNCTION_ROUND_TO_F16;
    }
    convert(work, args, (ingot_codes){0}, (ingot_codes){0});
}

static ingot_gpu_dispatch *begin_walk(ingot_gpu_work *work, const char *kernel, ingot_walk walk) {
    size_t count = 1;
    for (size_t axis = 0; axis < INGOT_MAX_RANK; axis++) {
        walk.shape[axis] = axis < walk.rank ? walk.shape[axis] : 1;
        count *= walk.shape[axis];
    }
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, kernel, count);
    ingot_gpu_words(d, "shape", walk.shape, INGOT_MAX_RANK);
    ingot_gpu_words(d, "first_strides", walk.strides[0], INGOT_MAX_RANK);
    ingot_gpu_words(d, "second_strides", walk.strides[1], INGOT_MAX_RANK);
    ingot_gpu_words(d, "starts", walk.starts, 2);
    return d;
}

void ingot_gpu_describe_binary(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_binary_args *args = &any->binary;
    ingot_gpu_dispatch *d = begin_walk(work, "binary", args->walk);
    ingot_gpu_tensor(d, "first", args->operands[0]);
    ingot_gpu_tensor(d, "second", args->operands[1]);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "operation", args->operation);
}

void ingot_gpu_describe_rearrange(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_rearrange_args *args = &any->rearrange;
    ingot_gpu_dispatch *d = begin_walk(work, "rearrange", args->walk);
    ingot_gpu_tensor(d, "input", args->input);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "element_bytes", args->element_bytes);
}

void ingot_gpu_describe_take(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_take_args *args = &any->take;
    size_t element_bytes = ingot_type_size(work->node->outputs[0]->type);
    size_t inner = args->row_bytes / element_bytes;
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "take", args->outer * args->count * inner);
    ingot_gpu_tensor(d, "input", args->table);
    ingot_gpu_tensor(d, "indices", args->indices);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "element_bytes", element_bytes);
    ingot_gpu_size(d, "length", args->length);
    ingot_gpu_size(d, "index_count", args->count);
    ingot_gpu_size(d, "inner", inner);
    ingot_gpu_pass_faults(work, d);
}
