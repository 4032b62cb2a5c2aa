/* An op's schema: what it accepts, what it yields, and a plain evaluator that defines its meaning.
 * A new op is an ingot_op in ops/ and a row here. */
#ifndef INGOT_GRAPH_OP_H
#define INGOT_GRAPH_OP_H

#include "graph/value.h"

/* clang-format off */
#define INGOT_UNARY_OPS(ROW) \
    ROW(abs) ROW(neg) ROW(sign) ROW(ceil) ROW(floor) ROW(round) ROW(round_to_f16) \
    ROW(round_to_bf16) ROW(sqrt) ROW(exp) ROW(ln) ROW(sin) ROW(cos) ROW(tan) ROW(asin) ROW(acos) \
    ROW(atan) ROW(sinh) ROW(cosh) ROW(tanh) ROW(asinh) ROW(acosh) ROW(atanh) ROW(erf) \
    ROW(sigmoid) ROW(softplus) ROW(silu) ROW(gelu) ROW(gelu_tanh) ROW(hard_swish) ROW(is_nan) \
    ROW(clip) ROW(leaky_relu) ROW(hard_sigmoid) ROW(cast)

#define INGOT_BINARY_OPS(ROW) \
    ROW(add) ROW(sub) ROW(mul) ROW(div) ROW(pow) ROW(mod) ROW(fmod) ROW(minimum) ROW(maximum) \
    ROW(bit_and) ROW(bit_or) ROW(bit_xor) ROW(shift_left) ROW(shift_right) \
    ROW(equal) ROW(less) ROW(less_equal)

#define INGOT_REDUCING_OPS(ROW) \
    ROW(reduce_sum) ROW(reduce_mean) ROW(reduce_product) ROW(reduce_min) ROW(reduce_max)

#define INGOT_OPS(ROW) \
    INGOT_UNARY_OPS(ROW) INGOT_BINARY_OPS(ROW) ROW(where) \
    INGOT_REDUCING_OPS(ROW) ROW(arg_extreme) ROW(accumulate) ROW(top_k) \
    ROW(reshape) ROW(bit_cast) ROW(transpose) ROW(slice) ROW(expand) ROW(concat) ROW(pad) \
    ROW(take) ROW(scatter) ROW(check_indices) ROW(nonzero) \
    ROW(sizes) ROW(measure) ROW(iota) ROW(if) ROW(loop) \
    ROW(matmul) ROW(conv) ROW(max_pool) ROW(sum_pool) ROW(max_pool_indices) \
    ROW(softmax) ROW(layer_norm) ROW(resize) ROW(grid_sample) ROW(roi_align) ROW(suppress_boxes) \
    ROW(quantize_linear) ROW(dequantize_linear) ROW(center) ROW(note_range) \
    ROW(rms_norm) ROW(linear) ROW(route) ROW(expert_linear) ROW(mix) ROW(gather) ROW(assign) \
    ROW(rotary_angles) ROW(rope) ROW(cache_write) ROW(attention) ROW(quantize) \
    ROW(gated_linear) ROW(projections) ROW(mix_add) ROW(product) ROW(dense_attention) ROW(fixed_point) \
    ROW(causal_conv) ROW(delta_net)
/* clang-format on */

enum {
    INGOT_MAX_OP_ATTRIBUTES = 9
};

#define INGOT_ANY_COUNT SIZE_MAX
#define INGOT_ATTRIBUTE(KIND, attribute_name)                                                      \
    { .name = (attribute_name), .kind = INGOT_ATTRIBUTE_##KIND }

typedef struct ingot_op {
    const char *name;
    size_t inputs; /* these two may be INGOT_ANY_COUNT, and `infer` then checks */
    size_t outputs;
    ingot_attribute attributes[INGOT_MAX_OP_ATTRIBUTES]; /* names and kinds */
    bool takes_any_attributes;
    size_t optional_attributes; /* the last so many are zero if they are not given */
    size_t states;     /* this many leading inputs are overwritten, and are its leading outputs */
    size_t workspaces; /* this many trailing outputs are the evaluator's own: it may not allocate */

    /* Checks the inputs and gives the type and shape of the outputs that are not states. NULL for
     * an op that only a pass makes. */
    ingot_status (*infer)(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs);

    /* For an op whose `infer` makes measured symbols: sets them, before the outputs have a size. */
    ingot_status (*measure)(const ingot_node *node, const ingot_value *inputs, int64_t *symbols);

    /* NULL for an op whose nodes are all compound. */
    ingot_status (*evaluate)(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs);
    const void *details; /* for functions that several ops share */

    bool is_elementwise; /* over its inputs, broadcast */
    bool only_moves;     /* each output element is a copy of an input's */
    bool keeps_weights;  /* it is not folded at once, so that passes see the quantized form */

    /* For an op that can quantize as it writes: how many neighbouring outputs of a row it has at
     * hand together, or zero for any number. */
    size_t (*output_stretch)(const ingot_node *node);
    bool writes_whole_rows; /* so it can also find a row's own scale */
} ingot_op;

#define INGOT_DECLARE_OP(name) extern const ingot_op ingot_op_##name;
INGOT_OPS(INGOT_DECLARE_OP)

/* The built-in ops, by index; NULL after the last. */
const ingot_op *ingot_op_at(size_t index);

/* Adds a node for a function of the public headers and returns its first output. `attributes` has
 * the values alone, in the op's order. */
ingot_tensor *ingot_op_apply(const ingot_op *op, ingot_tensor *const *inputs,
                             const ingot_attribute *attributes);

/* The same for any counts. After a failure the outputs are NULL. */
void ingot_op_emit(ingot_graph *graph, const ingot_op *op, ingot_tensor *const *inputs,
                   size_t input_count, const ingot_attribute *attributes, ingot_tensor **outputs,
                   size_t output_count);

/* The graph of the first of these that is not NULL; or NULL. */
ingot_graph *ingot_graph_of(ingot_tensor *const *tensors, size_t count);

/* If the single output of `node`, which has at most `limit` elements, can be known before any
 * execution, gives a tensor that holds it. Otherwise gives NULL. */
ingot_status ingot_fold(ingot_graph *graph, const ingot_node *node, size_t limit,
                        ingot_tensor **folded);

static inline int64_t ingot_integer_attribute(const ingot_node *node, size_t index) {
    return node->attributes[index].value.integer;
}

static inline const int64_t *ingot_list_attribute(const ingot_node *node, size_t index) {
    return node->attributes[index].value.integers.items;
}

/* Whether it multiplies its input 0 by its constant input 1. */
static inline bool ingot_op_is_matmul(const ingot_op *op) {
    return op == &ingot_op_linear || op == &ingot_op_expert_linear;
}

/* The input of a binary node that is not `value`. */
static inline ingot_tensor *ingot_other_operand(const ingot_node *node, const ingot_tensor *value) {
    return node->inputs[node->inputs[0] == value ? 1 : 0];
}

/* ---- For `infer`. `role` names an input in the error. ---- */

/* In an expected shape, matches any size. */
#define INGOT_ANY_DIM ((ingot_dim)-1)

enum {
    INGOT_FLOATS = 1, /* F32 and F64 */
    INGOT_INTEGERS = 2,
    INGOT_NUMBERS = INGOT_FLOATS | INGOT_INTEGERS
};

ingot_status ingot_expect_type(const ingot_tensor *tensor, const char *role, ingot_type type);
ingot_status ingot_expect_types(const ingot_tensor *tensor, const char *role, unsigned types);
ingot_status ingot_expect(const ingot_tensor *tensor, const char *role, ingot_type type,
                          ingot_shape shape);
ingot_status ingot_expect_rank(const ingot_tensor *tensor, const char *role, size_t least,
                               size_t most);
ingot_status ingot_expect_axis(const ingot_tensor *tensor, int64_t axis);
ingot_status ingot_expect_count(const ingot_attribute *attribute, size_t count);
ingot_status ingot_expect_between(const char *name, int64_t value, int64_t least, int64_t most);

/* F32 with a last dimension, which is a positive number. */
ingot_status ingot_expect_rows(const ingot_tensor *tensor, const char *role);

/* Where the graph defers checks, these three leave to each execution what they cannot decide.
 * Between nodes, `node` is NULL and graph->node_name stands for it. */
ingot_status ingot_expect_equal(ingot_graph *graph, const ingot_node *node, ingot_dim a,
                                ingot_dim b, const char *demand);
ingot_status ingot_expect_shape(const ingot_node *node, const ingot_tensor *tensor,
                                const char *role, ingot_type type, ingot_shape shape);
ingot_status ingot_broadcast(ingot_graph *graph, const ingot_node *node, const ingot_shape *other,
                             ingot_shape *shape);

size_t ingot_any_stretch(const ingot_node *node);

#endif
