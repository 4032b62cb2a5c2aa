#include "passes/rebuild.h"

static bool reads_state(const ingot_node *node) {
    bool found = false;
    for (size_t i = 0; i < node->input_count; i++) {
        found |= node->inputs[i]->state != NULL;
    }
    return found;
}

const ingot_node *ingot_source(const ingot_tensor *tensor, const ingot_op *op) {
    const ingot_node *node = tensor ? tensor->source : NULL;
    return node && (!op || node->op == op) && !reads_state(node) ? node : NULL;
}

bool ingot_is_private(const ingot_rewrite *rewrite, const ingot_tensor *tensor) {
    return tensor->id >= rewrite->tensor_count || rewrite->uses[tensor->id].readers == 1;
}

ingot_tensor *ingot_repeat(const ingot_node *node, ingot_tensor *const *inputs,
                           const ingot_attribute *attributes) {
    ingot_tensor *output;
    ingot_op_emit(node->outputs[0]->graph, node->op, inputs, node->input_count, attributes, &output,
                  1);
    return output;
}

/* `aliases` holds, by id, the tensor to read in place of each one that is no longer made. */
static ingot_status follow_aliases(ingot_rewrite *rewrite, ingot_tensor *const *aliases,
                                   const ingot_node **node) {
    for (size_t i = 0; i < (*node)->input_count; i++) {
        size_t id = (*node)->inputs[i]->id;
        if (id < rewrite->tensor_count && aliases[id]) {
            INGOT_TRY(ingot_replace_input(rewrite, i, aliases[id], node));
        }
    }
    return INGOT_OK;
}

/* The nodes from `first_new` on are the visitor's, and nothing else has seen them yet. */
static ingot_status redefine(ingot_rewrite *rewrite, const ingot_node *node, ingot_tensor *value,
                             size_t first_new, ingot_tensor **aliases) {
    ingot_node_list *result = rewrite->result;
    ingot_tensor *old = node->outputs[0];
    const ingot_node *last = result->count > first_new ? result->items[result->count - 1] : NULL;
    if (last && last->outputs[0] == value && value->shape.rank == old->shape.rank) {
        last->outputs[0] = old;
        return INGOT_OK;
    }
    if (!ingot_tensor_is_bound(old) && ingot_shape_equal(&old->shape, &value->shape)) {
        aliases[old->id] = value;
        return INGOT_OK;
    }
    rewrite->graph->folds = false;
    INGOT_TRY(ingot_reshape(value, old->shape) ? INGOT_OK : ingot_graph_status(rewrite->graph));
    result->items[result->count - 1]->outputs[0] = old;
    return INGOT_OK;
}

static ingot_status rebuild_node(ingot_rewrite *rewrite, ingot_visitor visit,
                                 const ingot_node *node, ingot_tensor **aliases) {
    ingot_node_list *result = rewrite->result;
    size_t first_new = result->count;
    INGOT_TRY(follow_aliases(rewrite, aliases, &node));
    rewrite->graph->node_name = node->info.name;
    rewrite->graph->folds = true;
    ingot_tensor *value =
        node->output_count == 1 && !reads_state(node) ? visit(rewrite, node) : NULL;
    INGOT_TRY(ingot_graph_status(rewrite->graph));
    INGOT_TRY(value ? redefine(rewrite, node, value, first_new, aliases)
                    : ingot_node_list_append(result, node));
    for (size_t index = first_new; index < result->count; index++) {
        result->items[index]->outputs[0]->source = result->items[index];
    }
    return INGOT_OK;
}

ingot_status ingot_rebuild(ingot_rewrite *rewrite, ingot_visitor visit) {
    ingot_graph *graph = rewrite->graph;
    ingot_tensor **aliases = ingot_alloc(rewrite->tensor_count, sizeof *aliases);
    ingot_status status = aliases ? INGOT_OK : ingot_fail_memory();
    graph->emitted = rewrite->result;
    graph->defers_checks = true;
    for (size_t index = 0; index < rewrite->count && status == INGOT_OK; index++) {
        status = rebuild_node(rewrite, visit, rewrite->nodes[index], aliases);
        rewrite->nodes[index] = NULL;
    }
    graph->emitted = NULL;
    ingot_free(aliases);
    return status;
}
