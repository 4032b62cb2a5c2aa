/* The dispatch of an op from a package. */
#include "backends/gpu/steps/steps.h"
#include "graph/packages.h"

ingot_status ingot_gpu_describe_custom(ingot_gpu_work *work) {
    static const char *const names[2][INGOT_GPU_MAX_OPERANDS] = {
        {"input0", "input1", "input2", "input3", "input4", "input5", "input6", "input7"},
        {"output0", "output1", "output2", "output3", "output4", "output5", "output6", "output7"},
    };
    const ingot_node *node = work->node;
    ingot_gpu_call call = {.struct_size = sizeof call};
    if (work->has_sizes) {
        call.count = ingot_tensor_elements(node->outputs[0], work->sizes);
        INGOT_TRY(ingot_describe_gpu_call(node, work->sizes, &call));
    }
    size_t sizes[INGOT_COUNT(call.sizes)];
    for (size_t i = 0; i < INGOT_COUNT(sizes); i++) {
        sizes[i] = call.sizes[i];
    }
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "custom", call.count);
    d->package = ingot_package_of(node->op);
    d->custom_source = ingot_gpu_kernel_of(node->op);
    for (size_t i = 0; i < INGOT_GPU_MAX_OPERANDS; i++) {
        ingot_gpu_tensor(d, names[0][i],
                         i < node->input_count ? ingot_gpu_place_of(work, node->inputs[i]) : NULL);
        ingot_gpu_tensor(d, names[1][i],
                         i < node->output_count ? ingot_gpu_place_of(work, node->outputs[i])
                                                : NULL);
    }
    ingot_gpu_words(d, "sizes", sizes, INGOT_COUNT(sizes));
    ingot_gpu_reals(d, "reals", call.reals, INGOT_COUNT(call.reals));
    return INGOT_OK;
}
