/* Which values are quantized. */
#include "quantize/onnx/quantizer.h"

#include <string.h>

qdq_value *qdq_find(const qdq_quantizer *self, const char *name) {
    uint32_t index;
    return ingot_string_map_get(&self->by_name, ingot_string_of(name), &index) &&
                   index < self->value_count
               ? &self->values[index]
               : NULL;
}

static ingot_status add_value(qdq_quantizer *self, qdq_value value) {
    self->values[self->value_count] = value;
    return value.name[0] ? ingot_string_map_put(&self->by_name, ingot_string_of(value.name),
                                                (uint32_t)self->value_count++)
                         : INGOT_OK;
}

static bool is_op(const onnx_node *node, const char *op) {
    return node && !node->domain[0] && strcmp(node->op, op) == 0 && node->inputs.count > 0 &&
           node->outputs.count > 0;
}

/* `owner` is the node of the main graph that `graph` lies in, or NULL. */
static void count_readers(qdq_quantizer *self, const onnx_graph *graph, const onnx_node *owner) {
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (size_t i = 0; i < node->inputs.count; i++) {
            qdq_value *value = qdq_find(self, node->inputs.items[i]);
            if (value) {
                value->reader = owner ? owner : node;
                value->float_readers = ++value->readers;
            }
        }
        for (size_t i = 0; i < node->attributes.count; i++) {
            if (node->attributes.items[i].graph) {
                count_readers(self, node->attributes.items[i].graph, owner ? owner : node);
            }
        }
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        qdq_value *value = qdq_find(self, graph->outputs[i].name);
        if (value) {
            value->is_output = true;
            value->float_readers = ++value->readers;
        }
    }
}

static qdq_value output_of(const qdq_quantizer *self, const onnx_node *node, size_t index) {
    qdq_value value = {node->outputs.items[index], .producer = node};
    const onnx_attribute *given = onnx_find_attribute(node->attributes, "value");
    qdq_value *same = is_op(node, "Identity") ? qdq_find(self, node->inputs.items[0]) : NULL;
    if (same && same->initializer) {
        value.initializer = same->initializer;
        value.repeats = same;
    } else if (given && !node->domain[0] && strcmp(node->op, "Constant") == 0) {
        value.initializer = given->tensor;
    }
    return value;
}

ingot_status qdq_index_values(qdq_quantizer *self) {
    const onnx_graph *graph = self->model.graph;
    size_t count = graph->input_count + graph->initializer_count + 1;
    for (size_t i = 0; i < graph->node_count; i++) {
        count += graph->nodes[i].outputs.count;
    }
    if (!(self->values = ingot_arena_alloc(&self->files.arena, count, sizeof *self->values))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < graph->input_count; i++) {
        INGOT_TRY(add_value(self, (qdq_value){.name = graph->inputs[i].name}));
    }
    for (size_t i = 0; i < graph->initializer_count; i++) {
        INGOT_TRY(add_value(self, (qdq_value){graph->initializers[i].name,
                                              .initializer = &graph->initializers[i]}));
    }
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (is_op(node, "DequantizeLinear") || is_op(node, "DynamicQuantizeLinear") ||
            is_op(node, "QuantizeLinear")) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "it is already quantized");
        }
        for (size_t i = 0; i < node->outputs.count; i++) {
            INGOT_TRY(add_value(self, output_of(self, node, i)));
        }
    }
    count_readers(self, graph, NULL);
    return INGOT_OK;
}

static qdq_value *input_of(const qdq_quantizer *self, const onnx_node *node, size_t index) {
    return index < node->inputs.count ? qdq_find(self, node->inputs.items[index]) : NULL;
}

bool qdq_is_product(const qdq_quantizer *self, const onnx_node *node) {
    bool is_conv = is_op(node, "Conv");
    const qdq_value *input =
        is_conv || is_op(node, "Gemm") || is_op(node, "MatMul") ? input_of(self, node, 0) : NULL;
    const qdq_value *weight = input ? input_of(self, node, 1) : NULL;
    return weight && weight->initializer &&
           weight->initializer->type == onnx_number_of(INGOT_TYPE_F32) &&
           (is_conv || weight->initializer->dims.count == 2) && !weight->stays_float &&
           !input->initializer && !input->stays_float;
}

static bool is_shared_code(const qdq_value *value) {
    return value && value->serves_all;
}

/* A result is rounded for its readers only where they can go on in integers. */
static void quantize_result(qdq_quantizer *self, const onnx_node *node, qdq_value *follows) {
    static const char *const integer_ops[] = {
        "Conv", "Add", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "Concat"};
    qdq_value *value = qdq_find(self, node->outputs.items[0]);
    if (value && !follows && value->readers == 1 && !value->is_output &&
        (is_op(value->reader, "Relu") || is_op(value->reader, "Clip"))) {
        value = qdq_find(self, value->reader->outputs.items[0]);
    }
    for (size_t i = 0;
         value && !value->is_output && !value->stays_float && i < INGOT_COUNT(integer_ops); i++) {
        if (is_op(value->reader, integer_ops[i])) {
            value->is_quantized = value->serves_all = true;
            value->follows = value->scales ? NULL : follows;
        }
    }
}

ingot_status qdq_choose_values(qdq_quantizer *self) {
    const onnx_graph *graph = self->model.graph;
    size_t products = 0;
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        qdq_value *first = input_of(self, node, 0);
        bool is_product = qdq_is_product(self, node);
        if (is_product) {
            first->is_quantized = true;
            products++;
        }
        if ((is_product && is_op(node, "Conv")) || (is_op(node, "Add") && is_shared_code(first) &&
                                                    is_shared_code(input_of(self, node, 1)))) {
            quantize_result(self, node, NULL);
        } else if (is_op(node, "MaxPool") && is_shared_code(first)) {
            quantize_result(self, node, first);
        }
    }
    return products > 0
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED,
                            "it has no Conv, Gemm or MatMul with float32 weights to quantize");
}
