/* silu(linear(x, gate)) * linear(x, up) becomes one gated_linear. */
#include "base/size.h"
#include "passes/rewrite.h"

typedef struct glu {
    const ingot_node *gate;
    const ingot_node *silu;
    const ingot_node *up;
} glu;

static const ingot_node *made_by(const ingot_rewrite *rewrite, const ingot_tensor *tensor,
                                 const ingot_op *op) {
    const ingot_node *producer = ingot_private_producer(rewrite, tensor);
    return producer && producer->op == op ? producer : NULL;
}

static bool match(const ingot_rewrite *rewrite, const ingot_tensor *activated,
                  const ingot_tensor *other, glu *found) {
    found->silu = made_by(rewrite, activated, &ingot_op_silu);
    found->gate = found->silu ? made_by(rewrite, found->silu->inputs[0], &ingot_op_linear) : NULL;
    found->up = made_by(rewrite, other, &ingot_op_linear);

    /* One input and one output shape imply weights of one shape. */
    return found->gate && found->up && found->gate->inputs[0] == found->up->inputs[0] &&
           found->gate->inputs[1]->type == found->up->inputs[1]->type;
}

static size_t drop(ingot_rewrite *rewrite, const ingot_node *node) {
    size_t index = rewrite->uses[node->outputs[0]->id].producer;
    rewrite->nodes[index] = NULL;
    return index;
}

ingot_status ingot_fuse_glu(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *mul = rewrite->nodes[index];
        glu found;
        if (mul->op != &ingot_op_mul || !(match(rewrite, mul->inputs[0], mul->inputs[1], &found) ||
                                          match(rewrite, mul->inputs[1], mul->inputs[0], &found))) {
            continue;
        }
        ingot_node fused = {
            .op = &ingot_op_gated_linear,
            .inputs = {found.gate->inputs[0], found.gate->inputs[1], found.up->inputs[1]},
            .outputs = {mul->outputs[0]},
        };
        const char *name =
            ingot_arena_format(&rewrite->graph->arena, "%s+%s+%s+%s", found.gate->info.name,
                               found.silu->info.name, found.up->info.name, mul->info.name);
        drop(rewrite, mul);
        drop(rewrite, found.silu);

        /* It runs where a projection did, since a state that they read may be overwritten later. */
        size_t place = ingot_min(drop(rewrite, found.gate), drop(rewrite, found.up));
        INGOT_TRY(ingot_place_node(rewrite, fused, name, &rewrite->nodes[place]));
    }
    return INGOT_OK;
}
