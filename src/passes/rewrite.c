#include "passes/rewrite.h"

#include "base/size.h"

#include <string.h>

#include <assert.h>

enum {
    MAX_FUSED_OPERANDS = 3 * INGOT_MAX_MEMBERS
};

const ingot_node *ingot_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor) {
    size_t index = rewrite->uses[tensor->id].producer;
    return index == INGOT_NO_PRODUCER ? NULL : rewrite->nodes[index];
}

const ingot_node *ingot_private_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor) {
    return rewrite->uses[tensor->id].readers == 1 ? ingot_producer(rewrite, tensor) : NULL;
}

const ingot_node *ingot_sole_reader(const ingot_rewrite *rewrite, const ingot_tensor *tensor,
                                    const ingot_op *op) {
    const ingot_tensor_uses *uses = &rewrite->uses[tensor->id];
    if (uses->readers != 1 || tensor->kind == INGOT_TENSOR_OUTPUT) {
        return NULL;
    }
    const ingot_node *reader = rewrite->nodes[uses->last_reader];
    return reader && (!op || reader->op == op) ? reader : NULL;
}

size_t ingot_place_of(const ingot_rewrite *rewrite, const ingot_node *node) {
    return rewrite->uses[node->outputs[0]->id].producer;
}

ingot_status ingot_place_node(ingot_rewrite *rewrite, ingot_node node, const char *name,
                              const ingot_node **place) {
    ingot_arena *arena = &rewrite->graph->arena;
    node.info = (ingot_node_info){name, node.op->name};
    node.inputs = ingot_arena_copy(arena, node.inputs, node.input_count, sizeof *node.inputs);
    node.outputs = ingot_arena_copy(arena, node.outputs, node.output_count, sizeof *node.outputs);
    const ingot_node *copy = ingot_arena_copy(arena, &node, 1, sizeof node);
    if (!copy || !name || !node.inputs || !node.outputs) {
        return ingot_fail_memory();
    }
    *place = copy;
    return INGOT_OK;
}

ingot_status ingot_replace_input(ingot_rewrite *rewrite, size_t index, ingot_tensor *input,
                                 const ingot_node **node) {
    INGOT_TRY(ingot_place_node(rewrite, **node, (*node)->info.name, node));
    (*node)->inputs[index] = input;
    return INGOT_OK;
}

static bool is_among(ingot_tensor *const *tensors, size_t count, const ingot_tensor *tensor) {
    while (count > 0 && tensors[count - 1] != tensor) {
        count--;
    }
    return count > 0;
}

bool ingot_cluster_makes(const ingot_cluster *cluster, const ingot_tensor *tensor) {
    bool found = false;
    for (size_t i = 0; i < cluster->count; i++) {
        found |= is_among(cluster->nodes[i]->outputs, cluster->nodes[i]->output_count, tensor);
    }
    return found;
}

bool ingot_cluster_reads(const ingot_cluster *cluster, const ingot_tensor *tensor) {
    bool found = false;
    for (size_t i = 0; i < cluster->count; i++) {
        found |= is_among(cluster->nodes[i]->inputs, cluster->nodes[i]->input_count, tensor);
    }
    return found;
}

static size_t find_place(const ingot_rewrite *rewrite, const ingot_cluster *cluster,
                         ingot_placement placement) {
    size_t place = ingot_place_of(rewrite, cluster->nodes[cluster->shared]);
    for (size_t i = cluster->shared + 1; i < cluster->count; i++) {
        size_t other = ingot_place_of(rewrite, cluster->nodes[i]);
        place = placement == INGOT_AT_FIRST ? ingot_min(place, other) : ingot_max(place, other);
    }
    return place;
}

bool ingot_cluster_can_wait(const ingot_rewrite *rewrite, const ingot_cluster *cluster) {
    size_t first = find_place(rewrite, cluster, INGOT_AT_FIRST);
    size_t last = find_place(rewrite, cluster, INGOT_AT_LAST);
    bool clear = last - first <= INGOT_FUSION_REACH;
    for (size_t index = first; clear && index < last; index++) {
        const ingot_node *node = rewrite->nodes[index];
        if (!node || ingot_cluster_makes(cluster, node->outputs[0])) {
            continue;
        }
        for (size_t i = 0; i < node->input_count; i++) {
            clear &= !ingot_cluster_makes(cluster, node->inputs[i]);
        }
        for (size_t i = 0; i < node->output_count; i++) {
            clear &= !node->outputs[i]->state;
        }
    }
    return clear;
}

static void add_operands(const ingot_cluster *cluster, const ingot_node *part, ingot_node *fused) {
    for (size_t i = 0; i < part->input_count; i++) {
        ingot_tensor *input = part->inputs[i];
        if (!ingot_cluster_makes(cluster, input) &&
            !is_among(fused->inputs, fused->input_count, input)) {
            assert(fused->input_count < MAX_FUSED_OPERANDS);
            fused->inputs[fused->input_count++] = input;
        }
    }
    for (size_t i = 0; i < part->output_count; i++) {
        if (!ingot_cluster_reads(cluster, part->outputs[i])) {
            assert(fused->output_count < MAX_FUSED_OPERANDS);
            fused->outputs[fused->output_count++] = part->outputs[i];
        }
    }
}

ingot_status ingot_fuse(ingot_rewrite *rewrite, const ingot_cluster *cluster, const ingot_op *op,
                        ingot_placement placement) {
    ingot_arena *arena = &rewrite->graph->arena;
    const ingot_node **members = ingot_arena_alloc(arena, INGOT_MAX_MEMBERS, sizeof *members);
    ingot_tensor *operands[2][MAX_FUSED_OPERANDS];
    ingot_node fused = {
        .op = op, .inputs = operands[0], .outputs = operands[1], .members = members};
    const char *name = members ? "" : NULL;
    size_t place = find_place(rewrite, cluster, placement);
    for (size_t i = 0; name && i < cluster->count; i++) {
        const ingot_node *part = cluster->nodes[i];
        for (size_t member = 0; member < ingot_member_count(part); member++) {
            assert(fused.member_count < INGOT_MAX_MEMBERS);
            members[fused.member_count++] = ingot_member(part, member);
        }
        add_operands(cluster, part, &fused);
        if (i < cluster->shared) {
            name = part->op == op ? part->info.name : name; /* a repeated node keeps its name */
            continue;
        }
        const char *part_name = part->op == &ingot_op_quantize ? "quantize" : part->info.name;
        if (i == cluster->shared || strcmp(part_name, cluster->nodes[i - 1]->info.name) != 0) {
            name = ingot_arena_format(arena, "%s%s%s", name, name[0] ? "+" : "", part_name);
        }
        rewrite->nodes[ingot_place_of(rewrite, part)] = NULL;
    }
    return ingot_place_node(rewrite, fused, name, &rewrite->nodes[place]);
}
