/* activation(matmul(x, gate)) * matmul(x, up) becomes one gated_linear. */
#include "passes/rewrite.h"

#include <string.h>

/* The two weights may differ in type. With experts, input 2 is their choices. */
static bool share_operands(const ingot_node *gate, const ingot_node *up) {
    const ingot_shape *shape = &gate->inputs[1]->shape;
    return gate->op == up->op && gate->inputs[0] == up->inputs[0] &&
           (gate->input_count == 2 || gate->inputs[2] == up->inputs[2]) &&
           memcmp(shape->dims, up->inputs[1]->shape.dims, shape->rank * sizeof(ingot_dim)) == 0;
}

static bool match(const ingot_rewrite *rewrite, const ingot_node *mul, size_t activated,
                  ingot_cluster *found) {
    const ingot_node *activation = ingot_private_producer(rewrite, mul->inputs[activated]);
    if (!activation ||
        (activation->op != &ingot_op_silu && activation->op != &ingot_op_gelu_tanh)) {
        return false;
    }
    const ingot_node *gate = ingot_private_producer(rewrite, activation->inputs[0]);
    const ingot_node *up = ingot_private_producer(rewrite, mul->inputs[1 - activated]);
    *found = (ingot_cluster){{gate, activation, up, mul}, .count = 4};
    return gate && up && ingot_op_is_matmul(gate->op) && share_operands(gate, up);
}

ingot_status ingot_fuse_glu(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *mul = rewrite->nodes[index];
        ingot_cluster glu;
        if (mul->op == &ingot_op_mul &&
            (match(rewrite, mul, 0, &glu) || match(rewrite, mul, 1, &glu))) {
            /* Where a projection ran, since a state that they read may be overwritten later. */
            INGOT_TRY(ingot_fuse(rewrite, &glu, &ingot_op_gated_linear, INGOT_AT_FIRST));
        }
    }
    return INGOT_OK;
}
