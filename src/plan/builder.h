/* What the lowering of an op works with. The calls need no checks: the graph keeps the first
 * failure. */
#ifndef INGOT_PLAN_BUILDER_H
#define INGOT_PLAN_BUILDER_H

#include "graph/op.h"
#include "plan/plan.h"

/* The buffers that hold one tensor, each as index + 1, or zero. */
typedef struct ingot_tensor_buffers {
    size_t elements; /* as ops read them */
    size_t packed;
    size_t sorted; /* of experts' choices: their slots in order, for `sorted_experts` experts */
    size_t sorted_experts;
    bool feeds_linear;
    const ingot_tensor *home; /* an output that is only a reshaping of it, and so holds it */
} ingot_tensor_buffers;

typedef struct ingot_builder {
    ingot_graph *graph;
    const ingot_plan_options *options;
    ingot_plan *plan;
    ingot_tensor_buffers *buffers; /* by tensor id */
    ingot_step step;               /* being written */
} ingot_builder;

/* Adds the node's steps. */
void ingot_lower_node(ingot_builder *builder, const ingot_node *node);

/* Starts a step with a grid of one row, whose tiles cover `total`. */
ingot_kernel_args *ingot_begin_step(ingot_builder *builder, ingot_kernel_id kernel, ingot_dim total,
                                    size_t tile_size);
void ingot_end_step(ingot_builder *builder);
void ingot_add_host_step(ingot_builder *builder, ingot_step_action action, const ingot_node *node);
void ingot_need_scratch(ingot_builder *builder, size_t bytes);

/* Memory that lives from the current step to its last use, for ingot_pass_buffer. */
size_t ingot_add_workspace(ingot_builder *builder, const ingot_tensor *owner, ingot_dim bytes);

/* Has the current step run once, at load, and returns the buffer that it is to write. */
size_t ingot_prepare_at_load(ingot_builder *builder, const ingot_tensor *source, ingot_dim bytes);

/* Formulas. `ingot_count_rows` is the product of all dimensions but the last. */
ingot_dim ingot_count_elements(ingot_builder *builder, const ingot_tensor *tensor);
ingot_dim ingot_count_rows(ingot_builder *builder, const ingot_tensor *tensor);
ingot_dim ingot_count_tiles(ingot_builder *builder, ingot_dim total, size_t tile_size);
ingot_dim ingot_times(ingot_builder *builder, ingot_dim dim, size_t factor);
ingot_dim ingot_plus(ingot_builder *builder, ingot_dim a, ingot_dim b);
ingot_dim ingot_at_most(ingot_builder *builder, ingot_dim dim, size_t cap);

/* Each of these sets a member of builder->step.args. `pointer` is that member's address. */
void ingot_pass_size(ingot_builder *builder, size_t *member, ingot_dim size);
void ingot_pass_buffer(ingot_builder *builder, void *pointer, size_t buffer);
void ingot_pass_tensor(ingot_builder *builder, void *pointer, const ingot_tensor *tensor);
void ingot_pass_rows(ingot_builder *builder, ingot_rows *member, const ingot_tensor *tensor);
void ingot_pass_stored(ingot_builder *builder, void *pointer, const ingot_tensor *constant);
/* As ingot_pass_tensor, but a constant is read where it lies if it needs no decoding. */
void ingot_pass_unaligned(ingot_builder *builder, void *pointer, const ingot_tensor *tensor);
void ingot_pass_packed(ingot_builder *builder, void *pointer, const ingot_tensor *weight,
                       const ingot_tensor *up_or_null);

/* Lets `view` use the memory of `tensor`, unless it has its own place or that may be overwritten.
 */
bool ingot_share_buffer(ingot_builder *builder, const ingot_tensor *view,
                        const ingot_tensor *tensor);

#endif
