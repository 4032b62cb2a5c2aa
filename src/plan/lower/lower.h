/* The steps that each op becomes. */
#ifndef INGOT_PLAN_LOWER_LOWER_H
#define INGOT_PLAN_LOWER_LOWER_H

#include "plan/builder.h"

#define INGOT_DECLARE_LOWERING(name)                                                               \
    void ingot_lower_##name(ingot_builder *b, const ingot_node *node);
INGOT_OPS(INGOT_DECLARE_LOWERING)

/* The parts of steps that write-outs share. `node` is a cache_write or an attention. */
void ingot_pass_rotation(ingot_builder *b, ingot_rotation *rotation, const ingot_node *rope);
void ingot_pass_cache(ingot_builder *b, ingot_paged_cache *cache, const ingot_node *node);

typedef struct ingot_sorted_choices {
    size_t buffer;
    ingot_dim batch_count;
} ingot_sorted_choices;

/* Adds the step that sorts an expert_linear's slots, unless an earlier one has. */
ingot_sorted_choices ingot_sort_choices(ingot_builder *b, const ingot_node *matmul);

#endif
