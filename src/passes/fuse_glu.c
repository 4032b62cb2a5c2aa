/* activation(matmul(x, gate)) * matmul(x, up) becomes one gated_linear. */
#include "passes/rewrite.h"

#include <string.h>

static const ingot_tensor *floats_of(const ingot_rewrite *rewrite, const ingot_node *matmul) {
    const ingot_node *producer = ingot_producer(rewrite, matmul->inputs[0]);
    return producer && producer->op == &ingot_op_quantize ? producer->inputs[0] : matmul->inputs[0];
}

/* The two weights may differ in type, and so take the input in different forms, except on
 * tensor cores, where they become one matrix. With experts, input 2 is their choices. */
static bool share_operands(const ingot_rewrite *rewrite, const ingot_node *gate,
                           const ingot_node *up) {
    const ingot_shape *shape = &gate->inputs[1]->shape;
    return gate->op == up->op &&
           (!rewrite->options->tensor_cores || gate->inputs[1]->type == up->inputs[1]->type) &&
           floats_of(rewrite, gate) == floats_of(rewrite, up) &&
           (gate->input_count == 2 || gate->inputs[2] == up->inputs[2]) &&
           memcmp(shape->dims, up->inputs[1]->shape.dims, shape->rank * sizeof(ingot_dim)) == 0;
}

static bool is_gate(const ingot_op *op) {
    return op == &ingot_op_silu || op == &ingot_op_gelu || op == &ingot_op_gelu_tanh;
}

static bool match(const ingot_rewrite *rewrite, const ingot_node *mul, size_t activated,
                  ingot_cluster *found) {
    const ingot_node *activation = ingot_private_producer(rewrite, mul->inputs[activated]);
    if (!activation || !is_gate(activation->op)) {
        return false;
    }
    const ingot_node *gate = ingot_private_producer(rewrite, activation->inputs[0]);
    const ingot_node *up = ingot_private_producer(rewrite, mul->inputs[1 - activated]);
    *found = (ingot_cluster){{gate, activation, up, mul}, .count = 4};
    return gate && up && ingot_op_is_matmul(gate->op) && share_operands(rewrite, gate, up);
}

ingot_status ingot_fuse_glu(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *mul = rewrite->nodes[index];
        ingot_cluster glu;
        if (mul->op != &ingot_op_mul ||
            !(match(rewrite, mul, 0, &glu) || match(rewrite, mul, 1, &glu))) {
            continue;
        }
        if (glu.nodes[0]->inputs[0] == glu.nodes[2]->inputs[0]) {
            /* Where a projection ran, since a state that they read may be overwritten later. */
            INGOT_TRY(ingot_fuse(rewrite, &glu, &ingot_op_gated_linear, INGOT_AT_FIRST));
        } else if (ingot_cluster_can_wait(rewrite, &glu)) { /* for both forms to exist */
            INGOT_TRY(ingot_fuse(rewrite, &glu, &ingot_op_gated_linear, INGOT_AT_LAST));
        }
    }
    return INGOT_OK;
}
