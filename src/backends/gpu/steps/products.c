/* The dispatches of convolutions, pooling and general matmuls. */
#include "backends/gpu/steps/steps.h"

/* For image.cl. */
static void pass_image(ingot_gpu_dispatch *d, const ingot_image *image) {
    ingot_gpu_tensor(d, "input", image->data);
    ingot_gpu_size(d, "input_channels", image->channels);
    ingot_gpu_words(d, "input_sizes", image->input, 3);
    ingot_gpu_words(d, "output_sizes", image->output, 3);
    ingot_gpu_words(d, "before", image->before, 3);
    ingot_gpu_words(d, "window", image->kernel, 3);
    ingot_gpu_words(d, "strides", image->strides, 3);
    ingot_gpu_words(d, "dilations", image->dilations, 3);
}

/* For write_out.cl. */
static void pass_write_out(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                           const ingot_write_out *out) {
    ingot_gpu_tensor(d, "factors", out->factors.values);
    ingot_gpu_size(d, "factor_stride", out->factors.stride);
    ingot_gpu_tensor(d, "biases", out->biases.values);
    ingot_gpu_size(d, "bias_stride", out->biases.stride);
    ingot_gpu_pass_codes(d, "rounding_scale", "rounding_zero", out->rounding);
    ingot_gpu_tensor(d, "residual", out->residual);
    ingot_gpu_pass_codes(d, "residual_scale", "residual_zero", out->residual_codes);
    ingot_gpu_pass_activation(work, d, out->activation);
    ingot_gpu_pass_codes(d, "output_scale", "output_zero", out->output_codes);
    ingot_gpu_tensor(d, "output", out->output);
    ingot_gpu_size(d, "width", out->width);
}

void ingot_gpu_describe_pack_strips(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_pack_strips_args *args = &any->pack_strips;
    size_t strips = work->grid[0] * work->grid[1];
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(
        work, "pack_strips", strips * args->taps * args->channels * INGOT_STRIP_COLUMNS);
    ingot_gpu_tensor(d, "source", args->source);
    ingot_gpu_tensor(d, "strips", args->strips);
    ingot_gpu_size(d, "columns", args->columns);
    ingot_gpu_size(d, "taps", args->taps);
    ingot_gpu_size(d, "channels", args->channels);
    ingot_gpu_size(d, "matrix_stride", args->matrix_stride);
    ingot_gpu_size(d, "column_stride", args->column_stride);
    ingot_gpu_size(d, "channel_stride", args->channel_stride);
}

void ingot_gpu_describe_gemm(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_gemm_args *args = &any->gemm;
    const ingot_gpu_tiling *tiling = work->settings->tilings[INGOT_GPU_GEMM];
    size_t tiles = ingot_ceil_div(args->rows, ingot_gpu_tile_rows(tiling)) *
                   ingot_ceil_div(args->columns, ingot_gpu_tile_columns(tiling));
    ingot_gpu_dispatch *d =
        ingot_gpu_begin(work, "gemm", tiles, work->grid[1] / ingot_max(args->row_parts, 1));
    ingot_gpu_pass_tile(work, d, INGOT_GPU_GEMM,
                        ingot_gpu_is_half(args->image.data) && ingot_gpu_is_half(args->strips));
    ingot_image image = args->image;
    for (size_t axis = 0; args->is_pointwise && axis < 3; axis++) { /* a matmul has no image */
        image.input[axis] = image.output[axis] = 1;
    }
    pass_image(d, &image);
    ingot_gpu_tensor(d, "strips", args->strips);
    ingot_gpu_size(d, "rows", args->rows);
    ingot_gpu_size(d, "columns", args->columns);
    ingot_gpu_size(d, "channels", args->channels);
    ingot_gpu_size(d, "is_pointwise", args->is_pointwise);
    ingot_gpu_size(d, "is_grouped", args->is_grouped);
    pass_write_out(work, d, &args->out);
}

void ingot_gpu_describe_window(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_window_args *args = &any->window;
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(
        work, "window", ingot_tensor_elements(work->node->outputs[0], work->sizes));
    pass_image(d, &args->image);
    ingot_gpu_tensor(d, "strips", args->strips);
    ingot_gpu_size(d, "mode", args->mode);
    pass_write_out(work, d, &args->out);
}
