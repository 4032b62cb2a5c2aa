/* A plan: the steps that run a graph, for any sizes, and the buffers between them.
 *
 * A step is a kernel id, its arguments, and a grid of tiles. The arguments hold no pointers and no
 * sizes that vary; relocations say where an execution writes those in. */
#ifndef INGOT_PLAN_PLAN_H
#define INGOT_PLAN_PLAN_H

#include "graph/graph.h"
#include "kernels/kernels.h"

typedef enum ingot_buffer_kind {
    INGOT_BUFFER_ARENA,    /* lives from one step to another */
    INGOT_BUFFER_LATE,     /* the same, with a size that is known only when its first step is due */
    INGOT_BUFFER_BOUND,    /* the caller's memory for `tensors[0]` */
    INGOT_BUFFER_STORED,   /* a constant's own bytes */
    INGOT_BUFFER_SOURCE,   /* the same, and read only at load */
    INGOT_BUFFER_DECODED,  /* a constant through ingot_constant_decode */
    INGOT_BUFFER_PACKED,   /* a weight in panels, or a gate's and an up projection's */
    INGOT_BUFFER_PREPARED, /* written by a step at load */
} ingot_buffer_kind;

#define INGOT_NO_TENSOR UINT32_MAX

typedef struct ingot_plan_buffer {
    ingot_buffer_kind kind;
    bool is_workspace;   /* it holds no tensor's elements, and `tensors[0]` only owns it */
    uint32_t tensors[2]; /* ids */
    ingot_dim bytes;     /* of those that the backend allocates */
    size_t first_step;
    size_t last_step;
    size_t pool; /* late buffers whose lives do not overlap share one */
} ingot_plan_buffer;

/* A weight [rows, depth], or one for each expert. */
typedef struct ingot_matrices {
    size_t count;
    size_t rows;
    size_t depth;
} ingot_matrices;

static inline ingot_matrices ingot_matrices_of(const ingot_tensor *weight) {
    const ingot_dim *dims = weight->shape.dims + weight->shape.rank - 2;
    return (ingot_matrices){weight->shape.rank == 3 ? (size_t)dims[-1] : 1, (size_t)dims[0],
                            (size_t)dims[1]};
}

typedef struct ingot_relocation {
    uint32_t offset; /* into the arguments */
    bool is_buffer;  /* the buffer's address goes there, or else the size's value */
    int64_t buffer_or_size;
} ingot_relocation;

enum {
    INGOT_MAX_RELOCATIONS = 40
};

typedef enum ingot_step_action {
    INGOT_STEP_IS_EMPTY,
    INGOT_STEP_LAUNCHES,  /* a kernel */
    INGOT_STEP_PREPARES,  /* the same, once, at load */
    INGOT_STEP_EVALUATES, /* its node, on the host */
    INGOT_STEP_OBSERVES,  /* shows its node's outputs to the debug callback */
} ingot_step_action;

typedef struct ingot_step {
    ingot_step_action action;
    ingot_kernel_id kernel;
    uint32_t node; /* an index into the schedule */
    ingot_dim grid[2];
    ingot_kernel_args args;
    ingot_relocation relocations[INGOT_MAX_RELOCATIONS];
    size_t relocation_count;
} ingot_step;

static inline const char *ingot_step_name(const ingot_step *step) {
    return step->action == INGOT_STEP_EVALUATES  ? "evaluator"
           : step->action == INGOT_STEP_OBSERVES ? "debug"
                                                 : ingot_kernel_name(step->kernel);
}

typedef struct ingot_plan {
    ingot_step *preparations;
    size_t preparation_count;
    size_t preparation_capacity;
    ingot_step *steps;
    size_t step_count;
    size_t step_capacity;
    ingot_plan_buffer *buffers; /* in the order of their first steps */
    size_t buffer_count;
    size_t buffer_capacity;
    size_t scratch_bytes; /* for each thread; a multiple of 64 */
    size_t pool_count;
    uint32_t *tensor_buffers; /* by id, for the operands of the steps on the host */
    size_t most_operands;     /* of one such step */
} ingot_plan;

typedef struct ingot_plan_options {
    ingot_isa isa; /* it chooses only among kernels that give the same results */
    bool observed; /* by a debug callback */
    bool skips_winograd;
    ingot_dim most_winograd_channels; /* zero for as many as pay */
} ingot_plan_options;

/* Fills a zeroed plan, which the caller frees after a failure too. Adds formulas to the graph. */
ingot_status ingot_plan_build(ingot_graph *graph, const ingot_node_list *schedule,
                              const ingot_plan_options *options, ingot_plan *plan);
void ingot_plan_free(ingot_plan *plan);

/* For the manual: the types and forms of an op that have a kernel; NULL if none has. */
const char *ingot_kernel_forms(const struct ingot_op *op);

/* A step's arguments for one execution. `addresses` is by buffer, `sizes` by formula. */
ingot_kernel_args ingot_step_relocate(const ingot_step *step, void *const *addresses,
                                      const int64_t *sizes);

#endif
