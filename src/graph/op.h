/* An op's schema: what it accepts, what it yields, and a plain evaluator that defines its meaning.
 * A new op is an ingot_op in ops/ and a row here. */
#ifndef INGOT_GRAPH_OP_H
#define INGOT_GRAPH_OP_H

#include "graph/graph.h"

/* clang-format off */
#define INGOT_OPS(ROW) \
    ROW(add) \
    ROW(mul) \
    ROW(silu) \
    ROW(rms_norm) \
    ROW(linear) \
    ROW(gather) \
    ROW(reshape) \
    ROW(assign) \
    ROW(rotary_angles) \
    ROW(rope) \
    ROW(cache_write) \
    ROW(attention) \
    ROW(quantize) \
    ROW(gated_linear)
/* clang-format on */

/* A tensor during an evaluation. Real values are floats, except in an F16 state. */
typedef struct ingot_value {
    void *data;
    size_t shape[INGOT_MAX_RANK];
    size_t rank;
    size_t count;
} ingot_value;

typedef struct ingot_op {
    const char *name;
    size_t inputs;
    size_t outputs;
    ingot_attribute attributes[INGOT_MAX_NODE_ATTRIBUTES]; /* names and kinds; all are required */
    size_t states; /* this many leading inputs are overwritten, and are its leading outputs */

    /* Checks the inputs and gives the type and shape of the outputs that are not states. NULL for
     * an op that only a pass makes. */
    ingot_status (*infer)(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs);

    ingot_status (*evaluate)(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs);

    /* For an op that can quantize as it writes: how many neighbouring outputs of a row it has at
     * hand together, or zero for any number. */
    size_t (*output_stretch)(const ingot_node *node);
} ingot_op;

#define INGOT_DECLARE_OP(name) extern const ingot_op ingot_op_##name;
INGOT_OPS(INGOT_DECLARE_OP)

/* Adds a node for a function of ingot/ops.h and returns its first output. `attribute` may be NULL.
 */
ingot_tensor *ingot_op_apply(const ingot_op *op, ingot_tensor *const *inputs,
                             const ingot_attribute *attribute);

/* ---- For `infer` ---- */

/* The type that ops read: F32 for a constant of any real type. */
ingot_type ingot_operand_type(const ingot_tensor *tensor);

/* In an expected shape, matches any size. */
#define INGOT_ANY_DIM ((ingot_dim)-1)

/* `role` names the input in the error. */
ingot_status ingot_expect_type(const ingot_tensor *tensor, const char *role, ingot_type type);
ingot_status ingot_expect(const ingot_tensor *tensor, const char *role, ingot_type type,
                          ingot_shape shape);

/* F32 with a last dimension, which is a positive number. */
ingot_status ingot_expect_rows(const ingot_tensor *tensor, const char *role);

size_t ingot_any_stretch(const ingot_node *node);

#endif
