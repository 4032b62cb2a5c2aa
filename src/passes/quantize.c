/* Quantized activations for block-quantized weights and for tensor cores: first as nodes of their
 * own, then inside the nodes that produce the floats. */
#include "dtype/dtype.h"
#include "kernels/activations.h"
#include "passes/rewrite.h"

#include <math.h>

static const ingot_type form_types[] = {INGOT_TYPE_I8, INGOT_TYPE_NVFP4, INGOT_TYPE_FP8_128,
                                        INGOT_TYPE_F16, INGOT_TYPE_BF16};

/* The forms of one float tensor. Each is made once, for all the matmuls that read it. */
typedef struct quantized_forms {
    ingot_tensor *tensors[INGOT_COUNT(form_types)];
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

static size_t group_of(ingot_type type, const ingot_node *producer) {
    switch (type) {
    case INGOT_TYPE_I8:
        return int8_group(producer);
    case INGOT_TYPE_NVFP4:
        return INGOT_RUN;
    case INGOT_TYPE_FP8_128:
        return INGOT_FP8_GROUP;
    default:
        return INGOT_SPAN;
    }
}

/* FP8 weights are exact in F16, which serves where there are no FP8 cores. */
static ingot_type operand_type(uint32_t cores, const ingot_tensor *weight) {
    if (weight->type == INGOT_TYPE_F32 || ingot_last_dim(weight) % INGOT_SPAN != 0) {
        return INGOT_TYPE_F32;
    }
    if (weight->type == INGOT_TYPE_BF16) {
        return cores & INGOT_CORES_BF16 ? INGOT_TYPE_BF16 : INGOT_TYPE_F32;
    }
    if (weight->type == INGOT_TYPE_FP8_128 && (cores & INGOT_CORES_FP8)) {
        return INGOT_TYPE_FP8_128;
    }
    return cores & INGOT_CORES_F16 ? INGOT_TYPE_F16 : INGOT_TYPE_F32;
}

static ingot_type input_type(const ingot_rewrite *rewrite, const ingot_node *node) {
    ingot_activations activations = rewrite->options->activations;
    if (!ingot_op_is_matmul(node->op) || activations == INGOT_ACTIVATIONS_F32) {
        return INGOT_TYPE_F32;
    }
    if (!ingot_type_has_integer_codes(node->inputs[1]->type)) {
        return operand_type(rewrite->options->keeps_floats ? 0 : rewrite->options->tensor_cores,
                            node->inputs[1]);
    }
    if (node->inputs[1]->type != INGOT_TYPE_NVFP4 || activations == INGOT_ACTIVATIONS_A8) {
        return INGOT_TYPE_I8;
    }
    return activations == INGOT_ACTIVATIONS_A4 ? INGOT_TYPE_NVFP4 : INGOT_TYPE_BF16;
}

static ingot_status insert_quantize(ingot_rewrite *rewrite, size_t index, ingot_type type,
                                    float global_scale, ingot_tensor **quantized) {
    ingot_graph *graph = rewrite->graph;
    ingot_tensor *floats = rewrite->nodes[index]->inputs[0];
    size_t group = group_of(type, ingot_producer(rewrite, floats));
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
        ingot_tensor **quantized = own->tensors;
        while (form_types[quantized - own->tensors] != type) {
            quantized++;
        }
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

/* A norm whose readers take several forms runs once for each, which moves fewer bytes than its
 * floats would. Its input must last until then, as only a state may not. */
static bool is_worth_repeating(const ingot_rewrite *rewrite, const ingot_node *producer,
                               const size_t *quantizers) {
    if (!producer || producer->op != &ingot_op_rms_norm) {
        return false;
    }
    bool repeats =
        quantizers[producer->outputs[0]->id] == rewrite->uses[producer->outputs[0]->id].readers;
    for (size_t i = 0; i < producer->input_count; i++) {
        repeats &= !producer->inputs[i]->state && producer->inputs[i]->kind != INGOT_TENSOR_STATE;
    }
    return repeats;
}

/* `quantizers` counts those that read each tensor. */
static ingot_status fuse_quantizer(ingot_rewrite *rewrite, const ingot_node *quantize,
                                   const size_t *quantizers) {
    const ingot_node *producer = ingot_producer(rewrite, quantize->inputs[0]);
    const bool is_shared = !ingot_private_producer(rewrite, quantize->inputs[0]);
    if (!can_write(producer, quantize->outputs[0]) ||
        (is_shared && !is_worth_repeating(rewrite, producer, quantizers))) {
        return INGOT_OK;
    }
    ingot_cluster cluster = {{producer, quantize}, .count = 2, .shared = is_shared};
    return ingot_fuse(rewrite, &cluster, producer->op, INGOT_AT_FIRST);
}

/* quantize(f(x)) becomes f(x) with a quantized output, so the floats never reach memory. */
ingot_status ingot_fuse_quantization(ingot_rewrite *rewrite) {
    size_t *quantizers = ingot_alloc(rewrite->tensor_count, sizeof *quantizers);
    ingot_status status = quantizers ? INGOT_OK : ingot_fail_memory();
    for (size_t index = 0; status == INGOT_OK && index < rewrite->count; index++) {
        if (rewrite->nodes[index]->op == &ingot_op_quantize) {
            quantizers[rewrite->nodes[index]->inputs[0]->id]++;
        }
    }
    for (size_t index = 0; status == INGOT_OK && index < rewrite->count; index++) {
        if (rewrite->nodes[index]->op == &ingot_op_quantize) {
            status = fuse_quantizer(rewrite, rewrite->nodes[index], quantizers);
        }
    }
    ingot_free(quantizers);
    return status;
}
