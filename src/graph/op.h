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
    ROW(gelu_tanh) \
    ROW(rms_norm) \
    ROW(linear) \
    ROW(route) \
    ROW(expert_linear) \
    ROW(mix) \
    ROW(gather) \
    ROW(reshape) \
    ROW(assign) \
    ROW(rotary_angles) \
    ROW(rope) \
    ROW(cache_write) \
    ROW(attention) \
    ROW(quantize) \
    ROW(gated_linear) \
    ROW(projections) \
    ROW(mix_add)
/* clang-format on */

/* A tensor during an evaluation. Real values are floats, except in a KV cache. */
typedef struct ingot_value {
    void *data;
    ingot_type type; /* of the tensor */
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

    /* NULL for an op whose nodes are all compound. */
    ingot_status (*evaluate)(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs);

    /* For an op that can quantize as it writes: how many neighbouring outputs of a row it has at
     * hand together, or zero for any number. */
    size_t (*output_stretch)(const ingot_node *node);
    bool writes_whole_rows; /* so it can also find a row's own scale */
} ingot_op;

#define INGOT_DECLARE_OP(name) extern const ingot_op ingot_op_##name;
INGOT_OPS(INGOT_DECLARE_OP)

/* Adds a node for a function of ingot/ops.h and returns its first output. `attribute` may be NULL.
 */
ingot_tensor *ingot_op_apply(const ingot_op *op, ingot_tensor *const *inputs,
                             const ingot_attribute *attribute);

/* Whether it multiplies its input 0 by its constant input 1. */
static inline bool ingot_op_is_matmul(const ingot_op *op) {
    return op == &ingot_op_linear || op == &ingot_op_expert_linear;
}

/* The operand of `add` that is not `value`. */
static inline ingot_tensor *ingot_addend(const ingot_node *add, const ingot_tensor *value) {
    return add->inputs[add->inputs[0] == value ? 1 : 0];
}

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
