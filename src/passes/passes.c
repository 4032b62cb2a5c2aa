#include "passes/passes.h"

#include "passes/rewrite.h"

typedef struct pass_row {
    ingot_status (*run)(ingot_rewrite *rewrite);
    uint32_t fusions; /* it runs if any of these is wanted, or always if there are none */
    bool leaves_dead_nodes;
} pass_row;

/* Activations are quantized before any fusion, so that turning fusion off changes no rounding. */
static const pass_row passes[] = {
    {.run = ingot_remove_dead_nodes},
    {ingot_simplify, INGOT_FUSION_PATTERNS, .leaves_dead_nodes = true},
    {ingot_recognize_expansions, INGOT_FUSION_PATTERNS, .leaves_dead_nodes = true},
    {ingot_keep_channels_last, INGOT_FUSION_LAYOUT, .leaves_dead_nodes = true},
    {ingot_compute_on_codes, INGOT_FUSION_INTEGER, .leaves_dead_nodes = true},
    {ingot_fold_constants, .leaves_dead_nodes = true},
    {ingot_merge_affine, INGOT_FUSION_WRITE_OUT, .leaves_dead_nodes = true},
    {.run = ingot_fuse_attention, .fusions = INGOT_FUSION_PATTERNS},
    {ingot_fuse_products, .leaves_dead_nodes = true},
    {.run = ingot_quantize_activations},
    {.run = ingot_fuse_glu, .fusions = INGOT_FUSION_GLU},
    {ingot_fuse_quantization, INGOT_FUSION_QUANTIZE, .leaves_dead_nodes = true},
    {.run = ingot_fuse_projections, .fusions = INGOT_FUSION_MERGE | INGOT_FUSION_WRITE_OUT},
    {.run = ingot_fuse_mix, .fusions = INGOT_FUSION_WRITE_OUT},
};

/* An expansion such as LayerNorm's has no integer form, so patterns are always found. */
static const pass_row fixed_point_passes[] = {
    {ingot_take_noted_ranges, .leaves_dead_nodes = true},
    {ingot_simplify, .leaves_dead_nodes = true},
    {ingot_recognize_expansions, .leaves_dead_nodes = true},
    {ingot_keep_channels_last, INGOT_FUSION_LAYOUT, .leaves_dead_nodes = true},
    {ingot_decode_pooled_codes, .leaves_dead_nodes = true},
    {ingot_fold_constants, .leaves_dead_nodes = true},
    {.run = ingot_convert_to_fixed_point},
};

static void count_uses(ingot_rewrite *rewrite) {
    for (size_t id = 0; id < rewrite->graph->tensor_count; id++) {
        rewrite->uses[id].readers = rewrite->graph->tensors[id]->kind == INGOT_TENSOR_OUTPUT;
        rewrite->uses[id].producer = INGOT_NO_PRODUCER;
        rewrite->graph->tensors[id]->source = NULL;
    }
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *node = rewrite->nodes[index];
        for (size_t i = 0; i < node->input_count; i++) {
            rewrite->uses[node->inputs[i]->id].readers++;
            rewrite->uses[node->inputs[i]->id].last_reader = index;
        }
        for (size_t i = 0; i < node->output_count; i++) {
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

static ingot_status run_pass(ingot_graph *graph, const ingot_pass_options *options,
                             const pass_row *pass, ingot_node_list *schedule) {
    ingot_rewrite rewrite = {
        .graph = graph,
        .options = options,
        .nodes = schedule->items,
        .inserted = ingot_alloc(schedule->count, sizeof *rewrite.inserted),
        .count = schedule->count,
        .uses = ingot_alloc(graph->tensor_count, sizeof *rewrite.uses),
        .tensor_count = graph->tensor_count,
        .result = schedule,
    };
    *schedule = (ingot_node_list){0};
    ingot_status status = rewrite_into(&rewrite, pass, schedule);
    ingot_free(rewrite.nodes);
    ingot_free(rewrite.inserted);
    ingot_free(rewrite.uses);
    return status == INGOT_OK && pass->leaves_dead_nodes
               ? run_pass(graph, options, &passes[0], schedule)
               : status;
}

ingot_status ingot_run_passes(ingot_graph *graph, const ingot_pass_options *options,
                              ingot_node_list *schedule) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        INGOT_TRY(ingot_node_list_append(schedule, graph->nodes.items[i]));
    }
    const pass_row *rows = options->is_fixed_point ? fixed_point_passes : passes;
    size_t count = options->is_fixed_point ? INGOT_COUNT(fixed_point_passes) : INGOT_COUNT(passes);
    for (size_t i = 0; i < count; i++) {
        if (rows[i].fusions == 0 || (rows[i].fusions & options->fusions) != 0) {
            INGOT_TRY(run_pass(graph, options, &rows[i], schedule));
        }
    }
    return INGOT_OK;
}
