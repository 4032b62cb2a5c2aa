/* The passes that bring a graph to the form that the conversion expects. */
#include "dtype/dtype.h"
#include "passes/rebuild.h"

ingot_status ingot_take_noted_ranges(ingot_rewrite *rewrite) {
    for (size_t index = rewrite->count; index-- > 0;) {
        const ingot_node *node = rewrite->nodes[index];
        if (node->op == &ingot_op_note_range) {
            node->inputs[0]->range = (ingot_interval){(float)node->attributes[0].value.real,
                                                      (float)node->attributes[1].value.real, true};
        } else if ((node->op == &ingot_op_transpose || node->op == &ingot_op_reshape) &&
                   !node->inputs[0]->range.is_known) {
            node->inputs[0]->range = node->outputs[0]->range;
        }
    }
    return INGOT_OK;
}

static ingot_tensor *pool_decoded(const ingot_rewrite *rewrite, const ingot_node *node) {
    if (node->op != &ingot_op_max_pool || !ingot_type_is_byte(node->inputs[0]->type)) {
        return NULL;
    }
    ingot_tensor *one = ingot_graph_scalar(rewrite->graph, INGOT_TYPE_F32, 1);
    ingot_tensor *zero = ingot_graph_scalar(rewrite->graph, node->inputs[0]->type, 0);
    ingot_tensor *floats = ingot_dequantize_linear(node->inputs[0], one, zero);
    return ingot_quantize_linear(ingot_repeat(node, &floats, node->attributes), one, zero);
}

/* A model of QLinear operators pools its codes as they are. */
ingot_status ingot_decode_pooled_codes(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, pool_decoded);
}
