/* Cases for the kernels of src/kernels/experts. */
#include "kernels/case.h"

void make_route(kernel_case *self) {
    ingot_route_args *args = &self->args.route;
    args->tokens = case_tokens(self, 40);
    args->experts = case_size(self, 128, 40);
    args->used = case_size(self, 8, args->experts);
    args->logits = case_floats(self, args->tokens * args->experts); /* whose zeros tie */
    args->weights = case_output(self, args->tokens * args->used * sizeof(float));
    args->choices = case_output(self, args->tokens * args->used * sizeof(int32_t));
    case_set_grid(self, args->tokens, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu of %zu", args->tokens, args->used, args->experts);
}

static size_t describe_sorting(kernel_case *self, size_t slots, size_t experts) {
    int32_t *choices = case_alloc(self, slots * sizeof *choices);
    for (size_t slot = 0; slot < slots; slot++) {
        choices[slot] = (int32_t)case_below(self, experts);
    }
    size_t batches = ingot_min(slots, experts) + slots / INGOT_LINEAR_TILE_TOKENS;
    self->args.sort_by_expert = (ingot_sort_by_expert_args){
        choices, {NULL, batches}, slots, experts, INGOT_LINEAR_TILE_TOKENS};
    self->scratch = case_alloc(self, experts * sizeof(size_t));
    case_set_grid(self, 1, 1, 1);
    return batches * sizeof(ingot_expert_batch) + slots * sizeof(size_t);
}

ingot_sorted_slots case_sorted_slots(kernel_case *self, size_t slots, size_t experts) {
    kernel_case sorting = case_helper(self);
    size_t bytes = describe_sorting(&sorting, slots, experts);
    sorting.args.sort_by_expert.sorted.batches = case_alloc(self, bytes);
    case_run_helper(self, &sorting, INGOT_KERNEL_sort_by_expert);
    return sorting.args.sort_by_expert.sorted;
}

void make_sort_by_expert(kernel_case *self) {
    size_t slots = 8 * case_tokens(self, 200);
    size_t experts = case_size(self, 128, 9);
    size_t bytes = describe_sorting(self, slots, experts);
    self->args.sort_by_expert.sorted.batches = case_output(self, bytes);
    case_describe(self, "%zu slots, %zu experts", slots, experts);
}

void make_mix(kernel_case *self) {
    ingot_mix_args *args = &self->args.mix;
    args->tokens = case_tokens(self, 40);
    args->used = case_size(self, 8, 5);
    args->width = case_size(self, 2048, 300);
    args->input = case_floats(self, args->tokens * args->used * args->width);
    args->weights = case_floats(self, args->tokens * args->used);
    args->residual = case_flag(self, true) ? case_floats(self, args->tokens * args->width) : NULL;
    args->output = case_output(self, args->tokens * args->width * sizeof(float));
    case_set_grid(self, args->tokens, INGOT_TILE_ROWS, 1);
    case_describe(self, "%zu x %zu x %zu", args->tokens, args->used, args->width);
}
