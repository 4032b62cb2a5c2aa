/* What the parts of the importer share. As in building any graph, a failure is recorded in the
 * graph and shows as NULL, so a translation reads like the operator's definition. */
#ifndef INGOT_FORMATS_ONNX_IMPORTER_H
#define INGOT_FORMATS_ONNX_IMPORTER_H

#include "formats/onnx/tensors.h"
#include "graph/formulas.h"
#include "graph/op.h"
#include "ingot/tensor_ops.h"

/* Values of F16 and BF16 are carried as F32, and rounded after each op that computes. */
typedef struct onnx_value {
    ingot_tensor *tensor;
    ingot_type half; /* or F32 */
    bool is_narrow;  /* 4-bit codes, in bytes */
} onnx_value;

typedef struct onnx_importer {
    onnx_model model;
    onnx_storage storage;
    ingot_arena arena;
    ingot_string_map
        operators; /* by "domain.op:overload": indices into the table, then functions */
    size_t operator_count;
    size_t translated; /* nodes, counting each call of a function anew */
} onnx_importer;

/* A subgraph being built, and its parent's tensors that it takes as its last inputs. */
typedef struct onnx_body {
    ingot_graph *graph;
    ingot_tensor *captured[INGOT_MAX_OPERANDS];
    size_t captured_count;
    ingot_dim (*symbols)[2]; /* a size of the parent's, and the symbol that stands for it */
    size_t symbol_count;
} onnx_body;

/* The names of a graph, of a subgraph or of one call of a function. */
typedef struct onnx_scope {
    onnx_importer *importer;
    ingot_graph *graph;
    struct onnx_scope *outer;       /* whose names it sees too */
    onnx_body *body;                /* unless it builds in the graph of `outer` */
    const struct onnx_call *caller; /* inside a function */
    const onnx_function *function;
    int64_t opset;
    size_t depth;
    ingot_string_map names;
    onnx_value *values;
    size_t value_count;
    size_t value_capacity;
} onnx_scope;

/* One node, being translated. */
typedef struct onnx_call {
    onnx_scope *scope;
    ingot_graph *graph;
    const onnx_node *node;
    const struct onnx_operator *operator;
    int64_t opset;
    onnx_value *inputs; /* an absent one has no tensor */
    size_t input_count;
    onnx_value *outputs;
    size_t output_count;
    ingot_type half; /* of its first float input, and so of its float outputs */
} onnx_call;

typedef struct onnx_operator {
    const char *name;
    size_t least_inputs;
    /* Returns the first output, and sets any others. */
    ingot_tensor *(*translate)(onnx_call *c);
    bool is_exact; /* it makes no new numbers, so halves need no rounding */

    /* For translations that several operators share. */
    int variant;
    ingot_tensor *(*unary)(ingot_tensor *);
    ingot_tensor *(*binary)(ingot_tensor *, ingot_tensor *);
    ingot_tensor *(*reduce)(ingot_tensor *, ingot_shape);
} onnx_operator;

/* Each file of operators/ has one list, which ends with {0}. */
/* clang-format off */
#define ONNX_FAMILIES(ROW) \
    ROW(elementwise) ROW(reduction) ROW(shape) ROW(slicing) ROW(indexing) ROW(product) ROW(window) \
    ROW(normalization) ROW(attention) ROW(recurrent) ROW(image) ROW(quantization) ROW(control)
/* clang-format on */
#define ONNX_DECLARE_FAMILY(name) extern const onnx_operator onnx_##name##_operators[];
ONNX_FAMILIES(ONNX_DECLARE_FAMILY)

/* ---- attributes.c ---- */

typedef struct onnx_attribute_rule {
    ingot_string name;
    ingot_string type;
    bool is_required;
} onnx_attribute_rule;

/* The text that onnx_next_rule takes an operator's rules off, until it gives false. */
const char *onnx_attribute_rules(const char *operator_name);
bool onnx_next_rule(const char **rules, onnx_attribute_rule *rule);
const char *onnx_attribute_type_name(int64_t type);

/* ---- catalogue.c ---- */

/* What a node is. All are NULL if it is unknown. */
typedef struct onnx_meaning {
    const onnx_operator *operator;
    const onnx_function *function;
    const ingot_op *packaged;
} onnx_meaning;

ingot_status onnx_index_operators(onnx_importer *importer);
onnx_meaning onnx_look_up(const onnx_importer *importer, const onnx_node *node);

/* Fails with one message that lists all that the model needs and Ingot lacks. */
ingot_status onnx_survey(onnx_importer *importer);

/* ---- ports.c ---- */

/* Those that an INGOT_LOAD_STATE names become states. */
ingot_status onnx_declare_inputs(onnx_scope *scope, const ingot_config *configs);

/* Writes `value` to each state whose next value the output of this name is, and tells if one is. */
bool onnx_assign_states(ingot_graph *graph, const ingot_config *configs, const char *output,
                        ingot_tensor *value);

/* ---- ranges.c ---- */

/* After the main graph's nodes. */
void onnx_note_ranges(onnx_scope *scope);

/* ---- scope.c ---- */

ingot_status onnx_define(onnx_scope *scope, const char *name, onnx_value value);
ingot_status onnx_resolve(onnx_scope *scope, const char *name, onnx_value *value);
onnx_value onnx_constant_value(onnx_scope *scope, const onnx_tensor *tensor);

/* A scope inside the call's, which builds in `body`, or for NULL in the same graph. */
onnx_scope onnx_inner_scope(const onnx_call *c, onnx_body *body);
void onnx_scope_free(onnx_scope *scope);

/* NULL after a failure. */
onnx_body *onnx_begin_body(onnx_call *c, const char *role);

/* An input like a tensor of the parent's. If `may_vary`, all of its sizes are symbols of its own.
 */
ingot_tensor *onnx_body_input(onnx_body *body, const ingot_tensor *like, bool may_vary);
ingot_tensor *onnx_capture(onnx_body *body, ingot_tensor *outer);
void onnx_body_output(onnx_body *body, ingot_tensor *value);

/* ---- translate.c ---- */

/* Defines the initializers, translates the nodes, and gives the values of the outputs. */
ingot_status onnx_translate_graph(onnx_scope *scope, const onnx_graph *graph, onnx_value *outputs);

/* ---- operators/control.c ---- */

/* Starts a loop's body with its iteration and its condition. */
onnx_body *onnx_begin_loop(onnx_call *c, ingot_tensor **iteration, ingot_tensor **condition);

/* `leading` are the limit, the condition and the carried values. */
void onnx_end_loop(onnx_call *c, onnx_body *body, ingot_tensor *const *leading, size_t carried,
                   ingot_tensor **outputs, size_t output_count);

#endif
