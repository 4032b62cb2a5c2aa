/* Attention and RotaryEmbedding, written out. A pass finds the attention again. */
#include "formats/onnx/terms.h"

#include <math.h>

/* [batch, tokens, heads * size] to [batch, heads, tokens, size]; the latter stays. */
static ingot_tensor *split_heads(onnx_call *c, ingot_tensor *x, const char *count_name) {
    if (rank_of(x) != 3) {
        return rank_of(x) == 4 ? x
                               : onnx_refuse(c, "expected a rank of 3 or 4, found %zu", rank_of(x));
    }
    ingot_dim heads = onnx_integer(c, count_name, 0);
    return onnx_move_axis(
        ingot_reshape(x, INGOT_SHAPE(dim_of(x, 0), dim_of(x, 1), heads,
                                     ingot_dim_floor_div(c->graph, dim_of(x, 2), heads))),
        1, 2);
}

static ingot_tensor *shaped_as_input(onnx_call *c, ingot_tensor *heads) {
    return rank_of(input(c, 0)) == 3 ? onnx_merge_axes(c, onnx_move_axis(heads, 1, 2), 2, 4)
                                     : heads;
}

static ingot_tensor *after_past(ingot_tensor *past, ingot_tensor *x) {
    return past ? ingot_concat((ingot_tensor *[]){past, x}, 2, 2) : x;
}

static ingot_tensor *repeat_heads(onnx_call *c, ingot_tensor *x, ingot_dim heads) {
    ingot_dim copies = ingot_dim_floor_div(c->graph, heads, dim_of(x, 1));
    return copies == 1
               ? x
               : onnx_merge_axes(
                     c, ingot_expand(onnx_insert_axis(c, x, 2), INGOT_SHAPE(copies, 1, 1)), 1, 3);
}

static ingot_tensor *as_bias(ingot_tensor *is_visible, const ingot_tensor *like) {
    return ingot_where(is_visible, onnx_like(like, 0), onnx_like(like, -INFINITY));
}

/* NULL if nothing is masked. */
static ingot_tensor *mask_of(onnx_call *c, const ingot_tensor *scores) {
    ingot_graph *graph = c->graph;
    ingot_tensor *bias = input(c, 3);
    ingot_tensor *keys = ingot_iota(graph, dim_of(scores, -1));
    if (bias) {
        bias = bias->type == INGOT_TYPE_BOOL ? as_bias(bias, scores)
                                             : onnx_cast(bias, type_of(scores));
    }
    if (rank_of(bias) > 0 && c->opset >= 24) { /* before, a short mask could only be broadcast */
        ingot_shape missing = onnx_filled_shape(0, 0);
        missing.dims[rank_of(bias) - 1] =
            ingot_dim_sub(graph, dim_of(scores, -1), dim_of(bias, -1));
        bias = onnx_pad(bias, onnx_like(scores, -INFINITY), onnx_filled_shape(0, 0), missing);
    }
    if (onnx_integer(c, "is_causal", 0)) {
        ingot_tensor *past = onnx_size_scalar(graph, input(c, 4) ? dim_of(input(c, 4), 2) : 0);
        ingot_tensor *queries =
            onnx_along(ingot_add(ingot_iota(graph, dim_of(scores, -2)), past), 0, 2);
        bias = onnx_add_if(as_bias(ingot_less_equal(keys, queries), scores), bias);
    }
    return input(c, 6)
               ? onnx_add_if(as_bias(ingot_less(keys, onnx_along(input(c, 6), 0, 4)), scores), bias)
               : bias;
}

/* A row whose keys are all masked attends to nothing. The pass knows this form. */
static ingot_tensor *weights_of(onnx_call *c, ingot_tensor *scores) {
    ingot_tensor *weights = onnx_softmax_along(scores, 3);
    return input(c, 3) || input(c, 6)
               ? ingot_where(ingot_is_nan(weights), onnx_like(weights, 0), weights)
               : weights;
}

static ingot_tensor *attention(onnx_call *c) {
    ingot_tensor *queries = split_heads(c, input(c, 0), "q_num_heads");
    ingot_tensor *keys = after_past(input(c, 4), split_heads(c, input(c, 1), "kv_num_heads"));
    ingot_tensor *values = after_past(input(c, 5), split_heads(c, input(c, 2), "kv_num_heads"));
    c->outputs[1].tensor = keys;
    c->outputs[2].tensor = values;
    ingot_tensor *head_size =
        ingot_cast(onnx_size_scalar(c->graph, dim_of(queries, 3)), type_of(queries));
    ingot_tensor *scale = onnx_attribute_of(c, "scale")
                              ? onnx_like(queries, onnx_real(c, "scale", 1))
                              : ingot_div(onnx_like(queries, 1), ingot_sqrt(head_size));
    double cap = onnx_real(c, "softcap", 0);
    keys = repeat_heads(c, keys, dim_of(queries, 1));

    /* Halves are rounded after each step of the operator's definition. */
    ingot_type half = c->half;
    ingot_tensor *root = onnx_round_to(ingot_sqrt(scale), half);
    ingot_tensor *stages[4];
    stages[0] = onnx_round_to(ingot_matmul(onnx_round_to(ingot_mul(queries, root), half),
                                           onnx_round_to(ingot_mul(keys, root), half), true),
                              half);
    stages[1] = cap > 0 ? onnx_scale(ingot_tanh(onnx_scale(stages[0], 1 / cap)), cap) : stages[0];
    stages[2] = onnx_round_to(onnx_add_if(stages[1], mask_of(c, stages[0])), half);
    stages[3] = onnx_round_to(weights_of(c, stages[2]), half);
    c->outputs[3].tensor =
        stages[onnx_axis(c, onnx_integer(c, "qk_matmul_output_mode", 0), INGOT_COUNT(stages))];
    return shaped_as_input(
        c, ingot_matmul(stages[3], repeat_heads(c, values, dim_of(queries, 1)), false));
}

static ingot_tensor *angles_by_head(onnx_call *c, ingot_tensor *table) {
    return onnx_insert_axis(c, input(c, 3) ? ingot_take(table, input(c, 3), 0) : table, 1);
}

static ingot_tensor *rotary_embedding(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = split_heads(c, input(c, 0), "num_heads");
    ingot_dim rotated = onnx_integer(c, "rotary_embedding_dim", 0);
    rotated = rotated != 0 ? rotated : dim_of(x, 3);
    ingot_dim pairs = ingot_dim_floor_div(graph, rotated, 2);
    size_t member_axis = onnx_integer(c, "interleaved", 0) ? 4 : 3;
    ingot_shape shape = INGOT_SHAPE(dim_of(x, 0), dim_of(x, 1), dim_of(x, 2), pairs, pairs);
    shape.dims[member_axis] = 2;
    ingot_tensor *paired = ingot_reshape(onnx_narrow(x, 3, 0, rotated), shape);
    ingot_tensor *first = onnx_pick(paired, member_axis, 0);
    ingot_tensor *second = onnx_pick(paired, member_axis, 1);
    ingot_tensor *cosines = angles_by_head(c, input(c, 1));
    ingot_tensor *sines = angles_by_head(c, input(c, 2));
    ingot_tensor *turned[] = {
        onnx_insert_axis(c, ingot_sub(ingot_mul(first, cosines), ingot_mul(second, sines)),
                         member_axis),
        onnx_insert_axis(c, ingot_add(ingot_mul(first, sines), ingot_mul(second, cosines)),
                         member_axis),
    };
    ingot_tensor *parts[] = {
        onnx_merge_axes(c, ingot_concat(turned, 2, (int64_t)member_axis), 3, 5),
        onnx_narrow(x, 3, rotated, ingot_dim_sub(graph, dim_of(x, 3), rotated))};
    return shaped_as_input(c, rotated == dim_of(x, 3) ? parts[0] : ingot_concat(parts, 2, 3));
}

const onnx_operator onnx_attention_operators[] = {
    {"Attention", 3, .translate = attention},
    {"RotaryEmbedding", 3, .translate = rotary_embedding},
    {0},
};
