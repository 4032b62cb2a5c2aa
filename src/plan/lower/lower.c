#include "plan/lower/lower.h"

void ingot_lower_node(ingot_builder *builder, const ingot_node *node) {
#define LOWERING(name) {&ingot_op_##name, ingot_lower_##name},
    static const struct {
        const ingot_op *op;
        void (*lower)(ingot_builder *, const ingot_node *);
    } lowerings[] = {INGOT_OPS(LOWERING)};
    for (size_t i = 0; i < INGOT_COUNT(lowerings); i++) {
        if (lowerings[i].op == node->op) {
            lowerings[i].lower(builder, node);
        }
    }
}
