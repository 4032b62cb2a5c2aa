/* The dispatches around a mixture of experts' matmuls. */
#include "backends/gpu/steps/steps.h"

enum {
    SORTING_ITEMS = 512
};

void ingot_gpu_describe_route(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_route_args *args = &any->route;
    const size_t token_items = work->settings->dialect == INGOT_CUDA_CPP ? INGOT_GPU_WARP : 1;
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "route", args->tokens * token_items);
    ingot_gpu_tensor(d, "logits", args->logits);
    ingot_gpu_tensor(d, "weights", args->weights);
    ingot_gpu_tensor(d, "choices", args->choices);
    ingot_gpu_size(d, "experts", args->experts);
    ingot_gpu_size(d, "used", args->used);
}

void ingot_gpu_describe_sort_by_expert(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_sort_by_expert_args *args = &any->sort_by_expert;
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, "sort_by_expert", args->slots > 0, 1);
    d->launch.items = work->settings->dialect == INGOT_CUDA_CPP ? SORTING_ITEMS : INGOT_GPU_ITEMS;
    ingot_gpu_constant(d, "MAX_EXPERTS", INGOT_GPU_MAX_EXPERTS);
    ingot_gpu_tensor(d, "choices", args->choices);
    ingot_gpu_tensor(d, "sorted", args->sorted.batches);
    ingot_gpu_size(d, "batch_count", args->sorted.batch_count);
    ingot_gpu_size(d, "slots", args->slots);
    ingot_gpu_size(d, "experts", args->experts);
    ingot_gpu_constant(d, "BATCH_SLOTS", args->batch_slots);
    ingot_gpu_pass_faults(work, d);
}

void ingot_gpu_describe_mix(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_mix_args *args = &any->mix;
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "mix", args->tokens * args->width);
    ingot_gpu_tensor(d, "input", args->input);
    ingot_gpu_tensor(d, "weights", args->weights);
    ingot_gpu_tensor(d, "residual", args->residual);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "used", args->used);
    ingot_gpu_size(d, "width", args->width);
}
