/* Drops the nodes that lead to no output, write no state and measure no size. */
#include "passes/rewrite.h"

static bool is_needed(const ingot_rewrite *rewrite, const ingot_node *node) {
    bool needed = node->op->states > 0 || node->measured_count > 0;
    for (size_t i = 0; i < node->output_count; i++) {
        needed |= rewrite->uses[node->outputs[i]->id].readers > 0;
    }
    return needed;
}

ingot_status ingot_remove_dead_nodes(ingot_rewrite *rewrite) {
    for (size_t index = rewrite->count; index-- > 0;) {
        const ingot_node *node = rewrite->nodes[index];
        if (is_needed(rewrite, node)) {
            continue;
        }
        for (size_t i = 0; i < node->input_count; i++) {
            rewrite->uses[node->inputs[i]->id].readers--;
        }
        rewrite->nodes[index] = NULL;
    }
    return INGOT_OK;
}
