/* Quantized activations for block-quantized weights: first as nodes of their own, then inside the
 * nodes that produce the floats. */
#include "dtype/dtype.h"
#include "kernels/activations.h"
#include "passes/rewrite.h"

#include <math.h>

/* The forms of one float tensor. Each is made once, for all the matmuls that read it. */
typedef struct quantized_forms {
    ingot_tensor *int8;
    ingot_tensor *nvfp4;
    float global_scale; /* the largest that its readers ask for; infinite if one has none */
} quantized_forms;

static bool can_write_groups(const ingot_node *producer, size_t group) {
    return producer && producer->op->output_stretch &&
           producer->op->output_stretch(producer) % group == 0;
}

/* The largest that the producer can quantize by itself, if it can. */
static size_t int8_group(const ingot_node *producer) {
    size_t group = INGOT_MAX_GROUP;
    while (group >= INGOT_SPAN && !can_write_groups(producer, group)) {
        group /= 2;
    }
    return group >= INGOT_SPAN ? group : INGOT_MAX_GROUP;
}

static ingot_type input_type(const ingot_rewrite *rewrite, const ingot_node *node) {
    ingot_activations activations = rewrite->options->activations;
    if (!ingot_op_is_matmul(node->op) || activations == INGOT_ACTIVATIONS_F32 ||
        !ingot_type_has_integer_codes(node->inputs[1]->type)) {
        return INGOT_TYPE_F32;
    }
    bool is_w4a4 = activations == INGOT_ACTIVATIONS_A4 && node->inputs[1]->type == INGOT_TYPE_NVFP4;
    return is_w4a4 ? INGOT_TYPE_NVFP4 : INGOT_TYPE_I8;
}

static ingot_status insert_quantize(ingot_rewrite *rewrite, size_t index, ingot_type type,
                                    float global_scale, ingot_tensor **quantized) {
    ingot_graph *graph = rewrite->graph;
    ingot_tensor *floats = rewrite->nodes[index]->inputs[0];
    size_t group = type == INGOT_TYPE_I8 ? int8_group(ingot_producer(rewrite, floats)) : INGOT_RUN;
    ingot_tensor prototype = {
        .name = floats->name,
        .type = type,
        .shape = floats->shape,
        .encoding = {INGOT_PER_BLOCK, floats->shape.rank - 1, group, NULL},
        .global_scale = type == INGOT_TYPE_NVFP4 && isfinite(global_scale) ? global_scale : 0,
    };
    INGOT_TRY(ingot_graph_new_tensor(graph, &prototype, quantized));
    ingot_node node = {.op = &ingot_op_quantize,
                       .inputs = &floats,
                       .outputs = quantized,
                       .input_count = 1,
                       .output_count = 1};
    const char *name = ingot_arena_format(&graph->arena, "quantize(%s)", floats->name);
    return ingot_place_node(rewrite, node, name, &rewrite->inserted[index]);
}

/* `forms` is by tensor id. */
static ingot_status quantize_inputs(ingot_rewrite *rewrite, quantized_forms *forms) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *node = rewrite->nodes[index];
        if (input_type(rewrite, node) == INGOT_TYPE_NVFP4) {
            float *largest = &forms[node->inputs[0]->id].global_scale;
            float asked = node->inputs[1]->global_scale;
            *largest = fmaxf(*largest, asked != 0 ? asked : INFINITY);
        }
    }
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *node = rewrite->nodes[index];
        ingot_type type = input_type(rewrite, node);
        if (type == INGOT_TYPE_F32) {
            continue;
        }
        quantized_forms *own = &forms[node->inputs[0]->id];
        ingot_tensor **quantized = type == INGOT_TYPE_I8 ? &own->int8 : &own->nvfp4;
        if (!*quantized) {
            INGOT_TRY(insert_quantize(rewrite, index, type, own->global_scale, quantized));
        }
        INGOT_TRY(ingot_replace_input(rewrite, 0, *quantized, &rewrite->nodes[index]));
    }
    return INGOT_OK;
}

ingot_status ingot_quantize_activations(ingot_rewrite *rewrite) {
    quantized_forms *forms = ingot_alloc(rewrite->graph->tensor_count, sizeof *forms);
    ingot_status status = forms ? quantize_inputs(rewrite, forms) : ingot_fail_memory();
    ingot_free(forms);
    return status;
}

static bool can_write(const ingot_node *producer, const ingot_tensor *quantized) {
    bool needs_whole_rows = quantized->type == INGOT_TYPE_NVFP4 && quantized->global_scale == 0;
    return can_write_groups(producer, quantized->encoding.block_size) &&
           (!needs_whole_rows || producer->op->writes_whole_rows);
}

/* quantize(f(x)) becomes f(x) with a quantized output, so the floats never reach memory. */
ingot_status ingot_fuse_quantization(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *quantize = rewrite->nodes[index];
        if (quantize->op != &ingot_op_quantize) {
            continue;
        }
        const ingot_node *producer = ingot_private_producer(rewrite, quantize->inputs[0]);
        if (can_write(producer, quantize->outputs[0])) {
            ingot_cluster cluster = {{producer, quantize}, .count = 2};
            INGOT_TRY(ingot_fuse(rewrite, &cluster, producer->op, INGOT_AT_FIRST));
        }
    }
    return INGOT_OK;
}
