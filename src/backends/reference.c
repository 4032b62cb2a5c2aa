/* The backend "reference": each op's own evaluator, on floats, with no kernel and no plan. It is
 * slow, and it is what other backends are tested against. */
#include "backends/backend.h"
#include "base/config.h"
#include "graph/rounding.h"

typedef struct program {
    const ingot_graph *graph;
    const ingot_node_list *schedule;
    void **memory; /* by tensor id: decoded constants and internal values */
} program;

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_BACKEND_LOGGER), .logger = &backend->logger}, {0}};
    return ingot_config_read(configs, rules, "the reference backend");
}

static void destroy(ingot_backend *backend) {
    (void)backend;
}

static ingot_status prepare(ingot_backend *backend, ingot_graph *graph,
                            const ingot_node_list *schedule, void *memory) {
    (void)backend;
    program *self = memory;
    *self = (program){graph, schedule, ingot_alloc(graph->tensor_count, sizeof *self->memory)};
    if (!self->memory) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < graph->tensor_count; id++) {
        const ingot_tensor *tensor = graph->tensors[id];
        if (tensor->kind != INGOT_TENSOR_CONSTANT) {
            continue;
        }
        self->memory[id] = ingot_alloc(ingot_tensor_elements(tensor, NULL), sizeof(float));
        if (!self->memory[id]) {
            return ingot_fail_memory();
        }
        ingot_constant_decode(tensor, self->memory[id]);
    }
    return INGOT_OK;
}

static void release(void *memory) {
    program *self = memory;
    for (size_t id = 0; self->memory && id < self->graph->tensor_count; id++) {
        ingot_free(self->memory[id]);
    }
    ingot_free(self->memory);
}

static ingot_status reserve(void *memory, const int64_t *sizes) {
    program *self = memory;
    for (size_t id = 0; id < self->graph->tensor_count; id++) {
        const ingot_tensor *tensor = self->graph->tensors[id];
        if (tensor->kind != INGOT_TENSOR_INTERNAL || tensor->state) {
            continue;
        }
        ingot_free(self->memory[id]);
        self->memory[id] = ingot_alloc(ingot_tensor_elements(tensor, sizes), sizeof(float));
        if (!self->memory[id]) {
            return ingot_fail_memory();
        }
    }
    return INGOT_OK;
}

static ingot_value value_of(const program *self, const ingot_arguments *arguments,
                            const ingot_tensor *tensor) {
    tensor = tensor->state ? tensor->state : tensor;
    ingot_value value = {
        .data =
            ingot_tensor_is_bound(tensor) ? arguments->data[tensor->id] : self->memory[tensor->id],
        .type = tensor->type,
        .rank = tensor->shape.rank,
        .count = ingot_tensor_elements(tensor, arguments->sizes),
    };
    for (size_t i = 0; i < value.rank; i++) {
        value.shape[i] = ingot_dim_value(arguments->sizes, tensor->shape.dims[i]);
    }
    return value;
}

static ingot_status evaluate(const program *self, const ingot_arguments *arguments,
                             const ingot_node *node) {
    ingot_value inputs[INGOT_MAX_NODE_INPUTS];
    ingot_value outputs[INGOT_MAX_NODE_OUTPUTS];
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = value_of(self, arguments, node->inputs[i]);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        outputs[i] = value_of(self, arguments, node->outputs[i]);
    }
    INGOT_TRY(node->op->evaluate(node, inputs, outputs));
    for (size_t i = 0; i < node->output_count; i++) {
        ingot_round_as_encoded(node->outputs[i], &outputs[i]);
    }
    return INGOT_OK;
}

static ingot_status execute(void *memory, const ingot_arguments *arguments) {
    const program *self = memory;
    for (size_t index = 0; index < self->schedule->count; index++) {
        const ingot_node *node = self->schedule->items[index];
        for (size_t i = 0; i < ingot_member_count(node); i++) {
            INGOT_TRY_WITHIN(evaluate(self, arguments, ingot_member(node, i)), "node '%s'",
                             node->info.name);
        }
    }
    return INGOT_OK;
}

const ingot_backend_class ingot_reference_backend = {
    .info = {"reference",
             "plain evaluators that define the ops; for checking, not for speed",
             {0, 1, 0}},
    .backend_bytes = sizeof(ingot_backend),
    .program_bytes = sizeof(program),
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    .release = release,
    .reserve = reserve,
    .execute = execute,
};
