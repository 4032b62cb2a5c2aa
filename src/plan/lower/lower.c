#include "plan/lower/lower.h"

typedef struct lowering {
    const ingot_op *op;
    bool (*lower)(ingot_builder *, const ingot_node *);
    const char *forms;
} lowering;

static const lowering *find_lowering(const ingot_op *op) {
#define LOWERING(op, lowering, forms) {&ingot_op_##op, ingot_lower_##lowering, forms},
    static const lowering lowerings[] = {INGOT_LOWERINGS(LOWERING)};
    for (size_t i = 0; i < INGOT_COUNT(lowerings); i++) {
        if (lowerings[i].op == op) {
            return &lowerings[i];
        }
    }
    return NULL;
}

const char *ingot_kernel_forms(const ingot_op *op) {
    return find_lowering(op) ? find_lowering(op)->forms : NULL;
}

void ingot_lower_node(ingot_builder *builder, const ingot_node *node) {
    const lowering *row = find_lowering(node->op);
    if (!row || !row->lower(builder, node)) {
        ingot_add_host_step(builder, INGOT_STEP_EVALUATES, node);
    }
}
