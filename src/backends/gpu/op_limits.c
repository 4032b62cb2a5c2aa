#include "backends/gpu/op_limits.h"

#include "backends/gpu/steps/steps.h"
#include "dtype/dtype.h"
#include "graph/ops/attention.h"
#include "graph/packages.h"

/* A size of a node, or a formula if it varies. */
typedef struct measure {
    const char *name;
    ingot_dim (*of)(const ingot_node *node);
    size_t most;
} measure;

typedef struct op_limits {
    const ingot_op *op;
    uint64_t inputs; /* a bit for each type of the first input, as ops read it; zero for all */
    uint64_t outputs;
    const measure *measures[2];
    bool keeps_floats;
} op_limits;

static ingot_dim first_width(const ingot_node *node) {
    return ingot_last_dim(node->inputs[0]);
}

static ingot_dim cached_width(const ingot_node *node) {
    return ingot_last_dim(node->inputs[INGOT_KV_VALUES]);
}

static ingot_dim count_queries_per_kv(const ingot_node *node) {
    return node->inputs[INGOT_KV_QUERIES]->shape.dims[1] /
           node->inputs[INGOT_KV_KEYS]->shape.dims[1];
}

static ingot_dim state_rows(const ingot_node *node) {
    return node->inputs[0]->shape.dims[3];
}

static ingot_dim count_experts(const ingot_node *node) {
    return node->inputs[1]->shape.dims[0];
}

static ingot_dim count_operands(const ingot_node *node) {
    return (ingot_dim)ingot_max(node->input_count, node->output_count);
}

static const measure head_size = {"head size", first_width, INGOT_GPU_MAX_HEAD};
static const measure cached_head_size = {"head size", cached_width, INGOT_GPU_MAX_HEAD};
static const measure queries_per_kv = {"heads for each KV head", count_queries_per_kv,
                                       INGOT_GPU_MAX_QUERIES_PER_KV};
static const measure key_size = {"key size", state_rows, INGOT_GPU_MAX_HEAD};
static const measure experts = {"experts", count_experts, INGOT_GPU_MAX_EXPERTS};
static const measure operands = {"inputs or outputs", count_operands, INGOT_GPU_MAX_OPERANDS};

#define TYPE(name) (1ULL << INGOT_TYPE_##name)
#define CODES (TYPE(I8) | TYPE(U8) | TYPE(I16) | TYPE(U16))
#define ON_FLOATS(name) &ingot_op_##name, .inputs = TYPE(F32)
#define ON_ALL(name) &ingot_op_##name, .inputs = 0

/* Sums that grow with their length, and angles, would lose too much as halves. */
static const op_limits table[] = {
    {ON_FLOATS(clip)},
    {ON_FLOATS(leaky_relu)},
    {ON_FLOATS(hard_sigmoid)},
    {ON_FLOATS(hard_swish)},
    {ON_FLOATS(sigmoid)},
    {ON_FLOATS(tanh)},
    {ON_FLOATS(silu)},
    {ON_FLOATS(gelu)},
    {ON_FLOATS(gelu_tanh)},
    {ON_FLOATS(round_to_f16)},
    {ON_FLOATS(add)},
    {ON_FLOATS(sub)},
    {ON_FLOATS(mul)},
    {ON_FLOATS(div)},
    {&ingot_op_cast, TYPE(F32) | TYPE(F16) | CODES | TYPE(I32) | TYPE(I64) | TYPE(BOOL),
     TYPE(F32) | TYPE(F16), .keeps_floats = true},
    {ON_FLOATS(quantize_linear), .outputs = CODES},
    {&ingot_op_dequantize_linear, .inputs = CODES},
    {ON_ALL(reshape)},
    {ON_ALL(assign)},
    {ON_ALL(transpose)},
    {ON_ALL(slice)},
    {ON_ALL(expand)},
    {ON_ALL(concat)},
    {ON_ALL(pad)},
    {ON_ALL(take)},
    {ON_FLOATS(reduce_sum), .keeps_floats = true},
    {ON_FLOATS(reduce_mean)},
    {ON_FLOATS(reduce_min)},
    {ON_FLOATS(reduce_max)},
    {ON_FLOATS(softmax)},
    {ON_FLOATS(layer_norm)},
    {ON_FLOATS(matmul)},
    {ON_FLOATS(conv)},
    {ON_FLOATS(max_pool)},
    {ON_FLOATS(sum_pool), .keeps_floats = true},
    {ON_FLOATS(quantize)},
    {ON_FLOATS(rms_norm)},
    {ON_FLOATS(gather)},
    {ON_FLOATS(linear)},
    {ON_FLOATS(expert_linear), .measures = {&experts}},
    {ON_FLOATS(route)},
    {ON_FLOATS(mix)},
    {ON_ALL(rotary_angles), .keeps_floats = true},
    {ON_FLOATS(rope), .measures = {&head_size}},
    {ON_ALL(cache_write), .measures = {&cached_head_size}},
    {ON_ALL(attention), .measures = {&cached_head_size, &queries_per_kv}},
    {ON_FLOATS(causal_conv)},
    {ON_FLOATS(delta_net), .measures = {&key_size}, .keeps_floats = true},
};

static const op_limits *find_limits(const ingot_op *op) {
    static const op_limits packaged = {.measures = {&operands}};
    for (size_t i = 0; i < INGOT_COUNT(table); i++) {
        if (table[i].op == op) {
            return &table[i];
        }
    }
    return ingot_gpu_kernel_of(op) ? &packaged : NULL;
}

static ingot_status check_type(uint64_t allowed, const ingot_tensor *tensor, const char *verb) {
    ingot_type type = ingot_operand_type(tensor);
    return allowed == 0 || (allowed >> type & 1)
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED, "its kernel %s no %s", verb, ingot_type_name(type));
}

static ingot_status check_member(const ingot_node *node) {
    const op_limits *limits = find_limits(node->op);
    if (!limits) {
        return ingot_fail(INGOT_UNSUPPORTED, "it has no kernel");
    }
    INGOT_TRY(limits->inputs ? check_type(limits->inputs, node->inputs[0], "takes") : INGOT_OK);
    INGOT_TRY(check_type(limits->outputs, node->outputs[0], "gives"));
    for (size_t i = 0; i < INGOT_COUNT(limits->measures) && limits->measures[i]; i++) {
        const measure *size = limits->measures[i];
        if (size->of(node) > (ingot_dim)size->most) {
            return ingot_fail(
                INGOT_UNSUPPORTED, "%s: expected at most %zu, found %s", size->name, size->most,
                ingot_dim_format(&node->outputs[0]->graph->dims, size->of(node)).text);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_gpu_check_limits(const ingot_node *node) {
    if (node->op == &ingot_op_dense_attention) { /* its kernel takes all that the pass fuses */
        return INGOT_OK;
    }
    for (size_t i = 0; i < ingot_member_count(node); i++) {
        const ingot_node *member = ingot_member(node, i);
        INGOT_TRY_WITHIN(check_member(member), "%s", member->op->name);
    }
    return INGOT_OK;
}

bool ingot_gpu_keeps_floats(const ingot_op *op) {
    return find_limits(op) && find_limits(op)->keeps_floats;
}

static ingot_status write_types(uint64_t types, const char *separator, ingot_buffer *text) {
    for (unsigned type = 0; type < INGOT_TYPE_COUNT; type++) {
        if (types >> type & 1) {
            INGOT_TRY(
                ingot_buffer_format(text, "%s%s", separator, ingot_type_name((ingot_type)type)));
            separator = ", ";
        }
    }
    return INGOT_OK;
}

ingot_status ingot_gpu_write_limits(const ingot_op *op, ingot_buffer *text) {
    const op_limits *limits = find_limits(op);
    if (!limits) {
        return INGOT_OK;
    }
    INGOT_TRY(limits->inputs ? write_types(limits->inputs, "", text)
                             : ingot_buffer_format(text, "all"));
    INGOT_TRY(write_types(limits->outputs, " to ", text));
    for (size_t i = 0; i < INGOT_COUNT(limits->measures) && limits->measures[i]; i++) {
        INGOT_TRY(ingot_buffer_format(text, "; %s up to %zu", limits->measures[i]->name,
                                      limits->measures[i]->most));
    }
    return limits->keeps_floats ? ingot_buffer_format(text, "; never stored as halves") : INGOT_OK;
}
