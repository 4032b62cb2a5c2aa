#include "passes/passes.h"

#include "passes/rewrite.h"

typedef struct pass_row {
    ingot_status (*run)(ingot_rewrite *rewrite);
    bool is_fusion;
    bool needs_a8;
} pass_row;

/* Activations are quantized before any fusion, so that turning fusion off changes no rounding. */
static const pass_row passes[] = {
    {.run = ingot_remove_dead_nodes},
    {.run = ingot_quantize_activations, .needs_a8 = true},
    {.run = ingot_fuse_glu, .is_fusion = true},
    {.run = ingot_fuse_quantization, .is_fusion = true},
};

const ingot_node *ingot_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor) {
    size_t index = rewrite->uses[tensor->id].producer;
    return index == INGOT_NO_PRODUCER ? NULL : rewrite->nodes[index];
}

const ingot_node *ingot_private_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor) {
    return rewrite->uses[tensor->id].readers == 1 ? ingot_producer(rewrite, tensor) : NULL;
}

ingot_status ingot_place_node(ingot_rewrite *rewrite, ingot_node node, const char *name,
                              const ingot_node **place) {
    node.info = (ingot_node_info){name, node.op->name};
    const ingot_node *copy = ingot_arena_copy(&rewrite->graph->arena, &node, 1, sizeof node);
    if (!copy || !name) {
        return ingot_fail_memory();
    }
    *place = copy;
    return INGOT_OK;
}

static void count_uses(ingot_rewrite *rewrite) {
    for (size_t id = 0; id < rewrite->graph->tensor_count; id++) {
        rewrite->uses[id].readers = rewrite->graph->tensors[id]->kind == INGOT_TENSOR_OUTPUT;
        rewrite->uses[id].producer = INGOT_NO_PRODUCER;
    }
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *node = rewrite->nodes[index];
        for (size_t i = 0; i < node->op->inputs; i++) {
            rewrite->uses[node->inputs[i]->id].readers++;
        }
        for (size_t i = 0; i < node->op->outputs; i++) {
            rewrite->uses[node->outputs[i]->id].producer = index;
        }
    }
}

static ingot_status rewrite_into(ingot_rewrite *rewrite, const pass_row *pass,
                                 ingot_node_list *result) {
    if (!rewrite->inserted || !rewrite->uses) {
        return ingot_fail_memory();
    }
    count_uses(rewrite);
    INGOT_TRY(pass->run(rewrite));
    for (size_t i = 0; i < rewrite->count; i++) {
        if (rewrite->inserted[i]) {
            INGOT_TRY(ingot_node_list_append(result, rewrite->inserted[i]));
        }
        if (rewrite->nodes[i]) {
            INGOT_TRY(ingot_node_list_append(result, rewrite->nodes[i]));
        }
    }
    return INGOT_OK;
}

static ingot_status run_pass(ingot_graph *graph, const pass_row *pass, ingot_node_list *schedule) {
    ingot_rewrite rewrite = {
        .graph = graph,
        .nodes = schedule->items,
        .inserted = ingot_alloc(schedule->count, sizeof *rewrite.inserted),
        .count = schedule->count,
        .uses = ingot_alloc(graph->tensor_count, sizeof *rewrite.uses),
    };
    *schedule = (ingot_node_list){0};
    ingot_status status = rewrite_into(&rewrite, pass, schedule);
    ingot_free(rewrite.nodes);
    ingot_free(rewrite.inserted);
    ingot_free(rewrite.uses);
    return status;
}

ingot_status ingot_run_passes(ingot_graph *graph, const ingot_pass_options *options,
                              ingot_node_list *schedule) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        INGOT_TRY(ingot_node_list_append(schedule, graph->nodes.items[i]));
    }
    bool a8 = options->activations == INGOT_ACTIVATIONS_A8;
    for (size_t i = 0; i < INGOT_COUNT(passes); i++) {
        if ((options->fuse || !passes[i].is_fusion) && (a8 || !passes[i].needs_a8)) {
            INGOT_TRY(run_pass(graph, &passes[i], schedule));
        }
    }
    return INGOT_OK;
}
