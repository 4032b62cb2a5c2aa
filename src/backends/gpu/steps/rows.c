/* The dispatches that work on whole rows. */
#include "backends/gpu/steps/steps.h"

static ingot_gpu_dispatch *begin_rows(ingot_gpu_work *work, const char *kernel,
                                      const ingot_norm_args *args) {
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, kernel, args->rows, 1);
    ingot_gpu_tensor(d, "input", args->input);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "width", args->width);
    return d;
}

void ingot_gpu_describe_softmax(ingot_gpu_work *work, const ingot_kernel_args *any) {
    begin_rows(work, "softmax", &any->norm);
}

void ingot_gpu_describe_layer_norm(ingot_gpu_work *work, const ingot_kernel_args *any) {
    ingot_gpu_dispatch *d = begin_rows(work, "layer_norm", &any->norm);
    ingot_gpu_tensor(d, "weight", any->norm.weight);
    ingot_gpu_tensor(d, "bias", any->norm.bias);
    ingot_gpu_real(d, "epsilon", any->norm.epsilon);
}

void ingot_gpu_describe_reduce(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_reduce_args *args = &any->reduce;
    size_t count = args->outer * args->inner;
    size_t sharers = args->inner > 1 ? 4 : args->length < 4 * INGOT_GPU_ITEMS ? 8 : INGOT_GPU_ITEMS;
    ingot_gpu_dispatch *d =
        ingot_gpu_begin(work, "reduce", ingot_ceil_div(count, INGOT_GPU_ITEMS / sharers), 1);
    ingot_gpu_tensor(d, "input", args->input);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "count", count);
    ingot_gpu_size(d, "length", args->length);
    ingot_gpu_size(d, "inner", args->inner);
    ingot_gpu_size(d, "sharers", sharers);
    ingot_gpu_size(d, "reduction", args->reduction);
}

/* A row that all the warps could not keep busy, such as a head, has only one. */
static void share_rows_among_warps(ingot_gpu_dispatch *d, const ingot_rms_norm_args *args) {
    const size_t warps = 8;
    const size_t row_warps = args->output.width >= 4 * warps * INGOT_GPU_WARP ? warps : 1;
    d->launch.items = warps * INGOT_GPU_WARP;
    d->launch.groups[0] = ingot_ceil_div(args->rows * row_warps, warps);
    ingot_gpu_size(d, "rows", args->rows);
    ingot_gpu_size(d, "row_warps", row_warps);
}

void ingot_gpu_describe_rms_norm(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_rms_norm_args *args = &any->rms_norm;
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, "rms_norm", args->rows, 1);
    if (work->settings->dialect == INGOT_CUDA_CPP) {
        share_rows_among_warps(d, args);
    }
    ingot_gpu_tensor(d, "input", args->input);
    ingot_gpu_tensor(d, "weight", args->weight);
    ingot_gpu_real(d, "epsilon", args->epsilon);
    ingot_gpu_pass_output_rows(d, args->output);
}

void ingot_gpu_describe_quantize(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_quantize_args *args = &any->quantize;
    ingot_kernel_args norm = {
        .rms_norm = {.input = args->input, .output = args->output, .rows = args->rows}};
    ingot_gpu_describe_rms_norm(work, &norm);
}
