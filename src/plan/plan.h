/* A plan: the steps that run a graph, for any sizes, and the buffers between them.
 *
 * A step is a kernel id, its arguments, and a grid of tiles. The arguments hold no pointers and no
 * sizes that vary; relocations say where an execution writes those in. */
#ifndef INGOT_PLAN_PLAN_H
#define INGOT_PLAN_PLAN_H

#include "graph/graph.h"
#include "kernels/kernels.h"

typedef enum ingot_buffer_kind {
    INGOT_BUFFER_ARENA,   /* lives from one step to another */
    INGOT_BUFFER_BOUND,   /* the caller's memory for `tensors[0]` */
    INGOT_BUFFER_STORED,  /* a constant's own bytes */
    INGOT_BUFFER_DECODED, /* a constant through ingot_constant_decode */
    INGOT_BUFFER_PACKED,  /* a weight in panels, or a gate's and an up projection's */
} ingot_buffer_kind;

#define INGOT_NO_TENSOR UINT32_MAX

typedef struct ingot_plan_buffer {
    ingot_buffer_kind kind;
    uint32_t tensors[2]; /* ids */
    ingot_dim bytes;     /* of those that the backend allocates */
    size_t first_step;
    size_t last_step;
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
    INGOT_MAX_RELOCATIONS = 32
};

typedef struct ingot_step {
    ingot_kernel_id kernel;
    uint32_t node; /* an index into the schedule */
    ingot_dim grid[2];
    ingot_kernel_args args;
    ingot_relocation relocations[INGOT_MAX_RELOCATIONS];
    size_t relocation_count;
} ingot_step;

typedef struct ingot_plan {
    ingot_step *steps;
    size_t step_count;
    size_t step_capacity;
    ingot_plan_buffer *buffers; /* in the order of their first steps */
    size_t buffer_count;
    size_t buffer_capacity;
    size_t scratch_bytes; /* for each thread; a multiple of 64 */
} ingot_plan;

/* Fills a zeroed plan, which the caller frees after a failure too. Adds formulas to the graph. */
ingot_status ingot_plan_build(ingot_graph *graph, const ingot_node_list *schedule,
                              ingot_plan *plan);
void ingot_plan_free(ingot_plan *plan);

/* A step's arguments for one execution. `addresses` is by buffer, `sizes` by formula. */
ingot_kernel_args ingot_step_relocate(const ingot_step *step, void *const *addresses,
                                      const int64_t *sizes);

#endif
