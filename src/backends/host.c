#include "backends/host.h"

ingot_status ingot_measure_node(const ingot_graph *graph, const ingot_node *node,
                                const ingot_value *inputs, int64_t *sizes) {
    if (!node->op->measure) {
        return INGOT_OK;
    }
    INGOT_TRY(node->op->measure(node, inputs, sizes + node->first_measured));
    return ingot_dims_evaluate_late(&graph->dims, node->first_measured, node->measured_count,
                                    sizes);
}

ingot_status ingot_observe_node(const ingot_debug_callback *debug, const ingot_node *node,
                                const ingot_value *outputs) {
    for (size_t i = 0; i + node->op->workspaces < node->output_count; i++) {
        const ingot_tensor *tensor = node->outputs[i];
        ingot_debug_output output = {
            .struct_size = sizeof output,
            .node = node->info.name,
            .op = node->info.op,
            .name = tensor->name,
            .is_intermediate = tensor->is_intermediate,
            .type = outputs[i].type,
            .shape = ingot_value_shape(&outputs[i]),
            .data = outputs[i].data,
            .bytes = ingot_value_bytes(&outputs[i]),
        };
        bool has_plain_form = !tensor->state && ingot_tensor_group(tensor) == 0;
        if (has_plain_form && !debug->on_output(debug->user, &output)) {
            return ingot_fail(INGOT_CANCELLED, "the debug callback ended the execution");
        }
    }
    return INGOT_OK;
}
