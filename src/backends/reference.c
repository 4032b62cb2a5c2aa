/* The backend "reference": each op's own evaluator, on floats, with no kernel and no plan. It is
 * slow, and it is what other backends are tested against. */
#include "backends/host.h"
#include "base/config.h"
#include "graph/rounding.h"

typedef struct program {
    const ingot_graph *graph;
    const ingot_program_source *source;
    void **memory; /* by tensor id: decoded constants and internal values */
} program;

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_BACKEND_LOGGER), .logger = &backend->logger}, {0}};
    return ingot_config_read(configs, rules, "the reference backend");
}

static ingot_status prepare(ingot_backend *backend, const ingot_program_source *source,
                            void *memory) {
    (void)backend;
    program *self = memory;
    const ingot_graph *graph = source->graph;
    *self = (program){graph, source, ingot_alloc(graph->tensor_count, sizeof *self->memory)};
    if (!self->memory) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < graph->tensor_count; id++) {
        const ingot_tensor *tensor = graph->tensors[id];
        if (tensor->kind != INGOT_TENSOR_CONSTANT) {
            continue;
        }
        self->memory[id] = ingot_alloc(ingot_tensor_elements(tensor, NULL),
                                       ingot_type_size(ingot_operand_type(tensor)));
        if (!self->memory[id]) {
            return ingot_fail_memory();
        }
        INGOT_TRY(ingot_constant_decode(tensor, self->memory[id]));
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

static ingot_status place(const program *self, const ingot_arguments *arguments,
                          const ingot_tensor *tensor) {
    if (tensor->kind == INGOT_TENSOR_OUTPUT || tensor->state) {
        return ingot_tensor_is_late(tensor) ? arguments->place_output(tensor) : INGOT_OK;
    }
    ingot_free(self->memory[tensor->id]);
    self->memory[tensor->id] = ingot_alloc(ingot_tensor_elements(tensor, arguments->sizes),
                                           ingot_type_size(ingot_operand_type(tensor)));
    return self->memory[tensor->id] ? INGOT_OK : ingot_fail_memory();
}

static ingot_value value_of(const program *self, const ingot_arguments *arguments,
                            const ingot_tensor *tensor) {
    tensor = tensor->state ? tensor->state : tensor;
    void *const *data = ingot_tensor_is_bound(tensor) ? arguments->data : self->memory;
    return ingot_value_of(tensor, data[tensor->id], arguments->sizes);
}

static ingot_status evaluate(const program *self, const ingot_arguments *arguments,
                             const ingot_node *node, ingot_value *inputs) {
    ingot_value *outputs = inputs + node->input_count;
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = value_of(self, arguments, node->inputs[i]);
    }
    INGOT_TRY(ingot_measure_node(self->graph, node, inputs, arguments->sizes));
    for (size_t i = 0; i < node->output_count; i++) {
        INGOT_TRY(place(self, arguments, node->outputs[i]));
        outputs[i] = value_of(self, arguments, node->outputs[i]);
    }
    INGOT_TRY(node->op->evaluate(node, inputs, outputs));
    for (size_t i = 0; i < node->output_count; i++) {
        ingot_round_as_encoded(node->outputs[i], &outputs[i]);
    }
    return self->source->debug.on_output ? ingot_observe_node(&self->source->debug, node, outputs)
                                         : INGOT_OK;
}

static ingot_status run_member(const program *self, const ingot_arguments *arguments,
                               const ingot_node *node) {
    ingot_value *operands = ingot_alloc(node->input_count + node->output_count, sizeof *operands);
    ingot_status status =
        operands ? evaluate(self, arguments, node, operands) : ingot_fail_memory();
    ingot_free(operands);
    return status;
}

static ingot_status execute(void *memory, const ingot_arguments *arguments) {
    const program *self = memory;
    for (size_t index = 0; index < self->source->schedule.count; index++) {
        const ingot_node *node = self->source->schedule.items[index];
        INGOT_TRY(ingot_control_check(arguments->control));
        for (size_t i = 0; i < ingot_member_count(node); i++) {
            INGOT_TRY_WITHIN(run_member(self, arguments, ingot_member(node, i)), "node '%s'",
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
    .prepare = prepare,
    .release = release,
    .execute = execute,
};
