/* Int8 activations for block-quantized weights: first as nodes of their own, then inside the nodes
 * that produce the floats. */
#include "dtype/dtype.h"
#include "kernels/activations.h"
#include "passes/rewrite.h"

/* The largest group that the producer can quantize by itself; zero if there is none. */
static size_t group_within(const ingot_node *producer) {
    if (!producer || !producer->op->output_stretch) {
        return 0;
    }
    size_t stretch = producer->op->output_stretch(producer);
    for (size_t group = INGOT_MAX_GROUP; group >= INGOT_SPAN; group /= 2) {
        if (stretch % group == 0) {
            return group;
        }
    }
    return 0;
}

static ingot_status insert_quantize(ingot_rewrite *rewrite, size_t index, ingot_tensor *floats) {
    ingot_graph *graph = rewrite->graph;
    size_t group = group_within(ingot_producer(rewrite, floats));
    ingot_tensor prototype = {
        .name = floats->name,
        .type = INGOT_TYPE_I8,
        .shape = floats->shape,
        .encoding = {INGOT_PER_BLOCK, floats->shape.rank - 1, group ? group : INGOT_MAX_GROUP,
                     NULL},
    };
    ingot_tensor **quantized = &rewrite->uses[floats->id].note;
    INGOT_TRY(ingot_graph_new_tensor(graph, &prototype, quantized));
    ingot_node node = {.op = &ingot_op_quantize, .inputs = {floats}, .outputs = {*quantized}};
    const char *name = ingot_arena_format(&graph->arena, "quantize(%s)", floats->name);
    return ingot_place_node(rewrite, node, name, &rewrite->inserted[index]);
}

/* Each tensor is quantized once, for all the matmuls that read it. */
ingot_status ingot_quantize_activations(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        ingot_node node = *rewrite->nodes[index];
        if (node.op != &ingot_op_linear || !ingot_type_is_blocked(node.inputs[1]->type)) {
            continue;
        }
        const ingot_tensor_uses *uses = &rewrite->uses[node.inputs[0]->id];
        if (!uses->note) {
            INGOT_TRY(insert_quantize(rewrite, index, node.inputs[0]));
        }
        node.inputs[0] = uses->note;
        INGOT_TRY(ingot_place_node(rewrite, node, node.info.name, &rewrite->nodes[index]));
    }
    return INGOT_OK;
}

/* quantize(f(x)) becomes f(x) with a quantized output, so the floats never reach memory. */
ingot_status ingot_fuse_quantization(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *quantize = rewrite->nodes[index];
        if (quantize->op != &ingot_op_quantize) {
            continue;
        }
        const ingot_node *producer = ingot_private_producer(rewrite, quantize->inputs[0]);
        if (group_within(producer) < ingot_tensor_group(quantize->outputs[0])) {
            continue;
        }
        ingot_node fused = *producer;
        fused.outputs[0] = quantize->outputs[0];
        const char *name =
            ingot_arena_format(&rewrite->graph->arena, "%s+quantize", producer->info.name);
        size_t place = rewrite->uses[quantize->inputs[0]->id].producer;
        INGOT_TRY(ingot_place_node(rewrite, fused, name, &rewrite->nodes[place]));
        rewrite->nodes[index] = NULL;
    }
    return INGOT_OK;
}
