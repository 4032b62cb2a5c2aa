/* The steps around a mixture of experts' matmuls. */
#include "plan/lower/lower.h"

bool ingot_lower_route(ingot_builder *b, const ingot_node *node) {
    const ingot_dim *dims = node->inputs[0]->shape.dims;
    ingot_route_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_route, dims[0], INGOT_TILE_ROWS)->route;
    ingot_pass_tensor(b, &args->logits, node->inputs[0]);
    ingot_pass_tensor(b, &args->weights, node->outputs[0]);
    ingot_pass_tensor(b, &args->choices, node->outputs[1]);
    ingot_pass_size(b, &args->tokens, dims[0]);
    ingot_pass_size(b, &args->experts, dims[1]);
    ingot_pass_size(b, &args->used, ingot_last_dim(node->outputs[0]));
    return true;
}

ingot_sorted_choices ingot_sort_choices(ingot_builder *b, const ingot_node *matmul) {
    const ingot_tensor *choices = matmul->inputs[2];
    size_t experts = ingot_matrices_of(matmul->inputs[1]).count;
    ingot_dim slots = ingot_count_elements(b, choices);

    /* Each expert in use has a batch, and one more for every full one that it overflows. */
    ingot_dim full_batches =
        ingot_plus(b, ingot_count_tiles(b, ingot_plus(b, slots, 1), INGOT_LINEAR_TILE_TOKENS), -1);
    ingot_dim batches = ingot_plus(b, ingot_at_most(b, slots, experts), full_batches);
    ingot_tensor_buffers *known = &b->buffers[choices->id];
    if (known->sorted == 0 || known->sorted_experts != experts) {
        ingot_sort_by_expert_args *args =
            &ingot_begin_step(b, INGOT_KERNEL_sort_by_expert, 1, 1)->sort_by_expert;
        ingot_dim bytes = ingot_plus(b, ingot_times(b, batches, sizeof(ingot_expert_batch)),
                                     ingot_times(b, slots, sizeof(size_t)));
        known->sorted = ingot_add_workspace(b, choices, bytes);
        known->sorted_experts = experts;
        ingot_pass_tensor(b, &args->choices, choices);
        ingot_pass_buffer(b, &args->sorted.batches, known->sorted);
        ingot_pass_size(b, &args->sorted.batch_count, batches);
        ingot_pass_size(b, &args->slots, slots);
        args->experts = experts;
        args->batch_slots = INGOT_LINEAR_TILE_TOKENS;
        ingot_need_scratch(b, experts * sizeof(size_t));
    }
    return (ingot_sorted_choices){known->sorted, batches};
}

bool ingot_lower_mix(ingot_builder *b, const ingot_node *node) {
    const ingot_node *mix = ingot_member(node, 0);
    const ingot_dim *dims = mix->inputs[0]->shape.dims;
    ingot_mix_args *args = &ingot_begin_step(b, INGOT_KERNEL_mix, dims[0], INGOT_TILE_ROWS)->mix;
    ingot_pass_tensor(b, &args->input, mix->inputs[0]);
    ingot_pass_tensor(b, &args->weights, mix->inputs[1]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->tokens, dims[0]);
    ingot_pass_size(b, &args->used, dims[1]);
    ingot_pass_size(b, &args->width, dims[2]);
    return true;
}

bool ingot_lower_mix_add(ingot_builder *b, const ingot_node *node) {
    ingot_lower_mix(b, node);
    const ingot_tensor *residual =
        ingot_other_operand(node->members[1], node->members[0]->outputs[0]);
    ingot_pass_tensor(b, &b->step.args.mix.residual, residual);
    return true;
}
