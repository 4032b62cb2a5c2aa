/* Each op refuses the wrong types and shapes, and says which node and which input. */
#include "support/graph_cache.h"
#include "support/graph_constants.h"
#include "support/graph_targets.h"

#include <math.h>

#define FLOATS(name, ...) rig_given(r, name, INGOT_TYPE_F32, INGOT_SHAPE(__VA_ARGS__))
#define INTEGERS(name, ...) rig_given(r, name, INGOT_TYPE_I32, INGOT_SHAPE(__VA_ARGS__))
#define STATE(name, type, ...) rig_state(r, name, type, INGOT_SHAPE(__VA_ARGS__))
#define WEIGHT(...) rig_weight(r, "w", F32_WEIGHTS, INGOT_SHAPE(__VA_ARGS__))

static void refuse(rig *r, const ingot_tensor *result, const char *message) {
    rig_expect_refusal(r, result, INGOT_BAD_ARGUMENT, message);
}

static void elementwise(rig *r) {
    refuse(r, ingot_add(FLOATS("a", 2, 3), FLOATS("b", 2)),
           "node 'add_0': [2, 3] and [2] do not broadcast");
    refuse(r, ingot_add(INTEGERS("a", 3), FLOATS("b", 3)),
           "node 'add_0': operand 'b': expected i32, found f32");
    refuse(r, ingot_mul(FLOATS("a", 3), INTEGERS("b", 3)),
           "node 'mul_0': operand 'b': expected f32, found i32");
    refuse(r, ingot_add(NULL, FLOATS("b", 3)), "node 'add_0': input 0 is no tensor");
    refuse(r, ingot_silu(STATE("s", INGOT_TYPE_F16, 3)),
           "node 'silu_0': operand 's': expected f32 or f64, found f16");
    refuse(r, ingot_gelu_tanh(STATE("s", INGOT_TYPE_Q8_0, 32)),
           "node 'gelu_tanh_0': 's' is q8_0, which only attention reads");
}

static void rms_norm(rig *r) {
    refuse(r, ingot_rms_norm(FLOATS("x", 2, 3), WEIGHT(4), 0),
           "node 'rms_norm_0': weight 'w': expected the shape [3], found [4]");
    refuse(r, ingot_rms_norm(FLOATS("x", 2, 3), WEIGHT(1, 3), 0),
           "node 'rms_norm_0': weight 'w': expected rank 1, found [1, 3]");
    refuse(r, ingot_rms_norm(INTEGERS("x", 3), WEIGHT(3), 0),
           "node 'rms_norm_0': input 'x': expected f32");
    refuse(r, ingot_rms_norm(FLOATS("x", rig_tokens(r)), WEIGHT(3), 0),
           "node 'rms_norm_0': input 'x': expected a shape that ends in a positive number");
    refuse(r, ingot_rms_norm(FLOATS("x", 3), WEIGHT(3), -1), "node 'rms_norm_0': epsilon is -1");
    refuse(r, ingot_rms_norm(FLOATS("x", 3), WEIGHT(3), NAN), "node 'rms_norm_0': epsilon is nan");
}

static void linear(rig *r) {
    refuse(r, ingot_linear(FLOATS("x", 2, 3), WEIGHT(3, 5)),
           "node 'linear_0': weight 'w': expected the shape [3, 3], found [3, 5]");
    refuse(r, ingot_linear(FLOATS("x", 3), WEIGHT(3)),
           "node 'linear_0': weight 'w': expected rank 2");
    refuse(r, ingot_linear(INTEGERS("x", 3), WEIGHT(2, 3)),
           "node 'linear_0': input 'x': expected f32");
    refuse(r, ingot_linear(FLOATS("x", 2, 0), WEIGHT(2, 3)), "positive number, found [2, 0]");
    refuse(r, ingot_linear(rig_input(r, "x", (ingot_shape){0}), WEIGHT(2, 1)),
           "positive number, found []");
    rig_expect_refusal(r, ingot_linear(FLOATS("x", 3), FLOATS("w", 2, 3)), INGOT_UNSUPPORTED,
                       "node 'linear_0': weight 'w' is no constant");
}

static void gather(rig *r) {
    refuse(r, ingot_gather(WEIGHT(4), INTEGERS("i", 2)),
           "node 'gather_0': table 'w': expected rank 2");
    refuse(r, ingot_gather(INTEGERS("t", 4, 4), INTEGERS("i", 2)),
           "node 'gather_0': table 't': expected f32, found i32");
    refuse(r, ingot_gather(WEIGHT(4, 4), FLOATS("i", 2)),
           "node 'gather_0': indices 'i': expected i32, found f32");
    rig_expect_refusal(r, ingot_gather(WEIGHT(4, 4), INTEGERS("i", 1, 1, 1, 1, 1, 1, 1, 1)),
                       INGOT_LIMIT, "node 'gather_0': the result's rank would exceed 8");
}

static void reshape(rig *r) {
    refuse(r, ingot_reshape(FLOATS("x", rig_tokens(r), 4), INGOT_SHAPE(4, 4)),
           "node 'reshape_0': 'x' is [tokens, 4], and [4, 4] has another number of elements");
    refuse(r, ingot_reshape(FLOATS("x", 4), INGOT_SHAPE(-2, -2)),
           "node 'reshape_0': the shape [-2, -2] has a negative size");
}

static void assign(rig *r) {
    refuse(r, ingot_assign(FLOATS("x", 3), FLOATS("v", 3)),
           "node 'assign_0': 'x' is written, so it must be a state");
    refuse(r, ingot_assign(STATE("s", INGOT_TYPE_F32, 3), FLOATS("v", 4)),
           "node 'assign_0': value 'v': expected the shape [3], found [4]");
    refuse(r, ingot_assign(STATE("s", INGOT_TYPE_I32, 3), FLOATS("v", 3)),
           "node 'assign_0': value 'v': expected i32, found f32");
    refuse(r, ingot_assign(STATE("s", INGOT_TYPE_F16, 3), FLOATS("v", 3)),
           "node 'assign_0': input 's': expected f32, found f16");

    ingot_tensor *old_version = STATE("s", INGOT_TYPE_F32, 3);
    assert_non_null(ingot_assign(old_version, FLOATS("v", 3)));
    refuse(r, ingot_silu(old_version),
           "node 'silu_1': this version of the state 's' has been overwritten");
}

static void rotary_angles_and_rope(rig *r) {
    refuse(r, ingot_rotary_angles(FLOATS("p", 2), WEIGHT(4)),
           "node 'rotary_angles_0': positions 'p': expected i32, found f32");
    refuse(r, ingot_rotary_angles(INTEGERS("p", 2), WEIGHT(2, 2)),
           "node 'rotary_angles_0': frequencies 'w': expected rank 1");
    refuse(r, ingot_rope(FLOATS("x", 2, 8), FLOATS("a", 2, 2, 4), true),
           "node 'rope_0': input 'x': expected rank 3");
    refuse(r, ingot_rope(FLOATS("x", 2, 1, 8), FLOATS("a", 3, 2, 4), true),
           "node 'rope_0': angles 'a': expected the shape [2, 2, 4], found [3, 2, 4]");
    refuse(r, ingot_rope(FLOATS("x", 2, 1, 8), FLOATS("a", 2, 2, rig_tokens(r)), true),
           "node 'rope_0': angles 'a': expected a shape that ends in a positive number");
    refuse(r, ingot_rope(FLOATS("x", 2, 1, 7), FLOATS("a", 2, 2, 4), true),
           "node 'rope_0': 4 pairs do not fit a head of 7");
}

/* Two KV heads of 64, a size at which the keys and the values have one shape. */
static ingot_kv_pages cache_of(rig *r) {
    return rig_cache(r, (head_layout){.kv_heads = 2, .size = 64});
}

static ingot_tensor *heads(rig *r, const char *name, ingot_dim count, ingot_dim size) {
    return FLOATS(name, rig_tokens(r), count, size);
}

static void refuse_write(rig *r, ingot_kv_pages *cache, const char *message) {
    ingot_kv_pages written = ingot_cache_write(*cache, heads(r, "k", 2, 64), heads(r, "v", 2, 64));
    assert_null(written.values);
    refuse(r, written.keys, message);
    *cache = cache_of(r);
}

static void the_parts_of_a_cache(rig *r) {
    ingot_kv_pages cache = cache_of(r);
    cache.keys = STATE("s", INGOT_TYPE_F32, CACHE_PAGES, 2, 64, 64);
    refuse_write(r, &cache, "node 'cache_write_0': keys 's': expected f16, found f32");
    cache.keys = STATE("s", INGOT_TYPE_F16, CACHE_PAGES, 2, 64, 32);
    refuse_write(r, &cache, "keys 's': expected the shape [12, 2, 64, 64]");
    cache.keys = STATE("s", INGOT_TYPE_F16, CACHE_PAGES, rig_tokens(r), 64, 64);
    refuse_write(r, &cache, "the KV heads and their size must be positive numbers");
    cache.values = STATE("s", INGOT_TYPE_F16, 1, 2, 64, 64);
    refuse_write(r, &cache, "values 's': expected the shape [12, 2, 64, 64]");
    cache.values = cache.keys;
    refuse_write(r, &cache, "the keys and the values are one state");
    cache.values = NULL;
    refuse_write(r, &cache, "input 1 is no tensor");
    cache.positions = FLOATS("p", rig_tokens(r));
    refuse_write(r, &cache, "positions 'p': expected i32");
    cache.sequences = INTEGERS("s", 5);
    refuse_write(r, &cache, "sequences 's': expected the shape [tokens], found [5]");
    cache.page_table = INTEGERS("t", 5);
    refuse_write(r, &cache, "page table 't': expected rank 2");
}

static void cache_write_and_attention(rig *r) {
    refuse(r, ingot_cache_write(cache_of(r), heads(r, "k", 3, 64), heads(r, "v", 2, 64)).keys,
           "node 'cache_write_0': new keys 'k': expected the shape [tokens, 2, 64]");
    refuse(r, ingot_cache_write(cache_of(r), heads(r, "k", 2, 64), heads(r, "v", 2, 8)).keys,
           "node 'cache_write_0': new values 'v': expected the shape [tokens, 2, 64]");
    refuse(r, ingot_attention(cache_of(r), heads(r, "q", 4, 8), 1),
           "node 'attention_0': queries 'q': expected the shape [tokens, 4, 64]");
    refuse(r, ingot_attention(cache_of(r), heads(r, "q", 3, 64), 1),
           "node 'attention_0': 3 heads are no multiple of 2 KV heads");
    refuse(r, ingot_attention(cache_of(r), heads(r, "q", 4, 64), INFINITY),
           "node 'attention_0': the scale is inf");

    ingot_kv_pages stale = cache_of(r);
    ingot_cache_write(stale, heads(r, "k", 2, 64), heads(r, "v", 2, 64));
    refuse(r, ingot_attention(stale, heads(r, "q", 4, 64), 1),
           "node 'attention_1': this version of the state 'keys' has been overwritten");
}

static void a_q8_0_cache_needs_heads_of_whole_blocks(rig *r) {
    const head_layout layout = {.kv_heads = 2, .size = 48};
    r->options.cache = (cache_types){.q8_0_keys = true};
    rig_expect_refusal(r, ingot_attention(rig_cache(r, layout), heads(r, "q", 2, 48), 1),
                       INGOT_UNSUPPORTED,
                       "keys 'keys': q8_0 needs a head size that is a multiple of 32, found 48");
    r->options.cache = (cache_types){.q8_0_values = true};
    rig_expect_refusal(r, ingot_attention(rig_cache(r, layout), heads(r, "q", 2, 48), 1),
                       INGOT_UNSUPPORTED, "values 'values': q8_0 needs a head size");
}

static void route(rig *r) {
    refuse(r, ingot_route(FLOATS("l", 4), 1).weights,
           "node 'route_0': logits 'l': expected rank 2");
    refuse(r, ingot_route(INTEGERS("l", 2, 4), 1).choices, "logits 'l': expected f32, found i32");
    refuse(r, ingot_route(FLOATS("l", 2, rig_tokens(r)), 1).weights,
           "logits 'l': expected a shape that ends in a positive number");
    refuse(r, ingot_route(FLOATS("l", 2, 4), 0).weights, "cannot use 0 of 4 experts");
    refuse(r, ingot_route(FLOATS("l", 2, 4), 5).choices, "cannot use 5 of 4 experts");
    assert_null(ingot_route(NULL, 1).choices);
}

static void expert_linear(rig *r) {
    refuse(r, ingot_expert_linear(FLOATS("x", 2, 3), WEIGHT(5, 3), INTEGERS("c", 2, 1)),
           "node 'expert_linear_0': weight 'w': expected rank 3");
    refuse(r, ingot_expert_linear(FLOATS("x", 2, 3), WEIGHT(4, 5, 6), INTEGERS("c", 2, 1)),
           "weight 'w': expected the shape [4, 5, 3], found [4, 5, 6]");
    refuse(r, ingot_expert_linear(FLOATS("x", 2, 3), WEIGHT(4, 5, 3), FLOATS("c", 2, 1)),
           "choices 'c': expected i32, found f32");
    refuse(r, ingot_expert_linear(FLOATS("x", 2, 3), WEIGHT(4, 5, 3), INTEGERS("c", 2)),
           "choices 'c': expected rank 2");
    refuse(r, ingot_expert_linear(FLOATS("x", 7, 3), WEIGHT(4, 5, 3), INTEGERS("c", 2, 1)),
           "input 'x': expected the shape [2, 3], found [7, 3]");
    refuse(r, ingot_expert_linear(FLOATS("x", 2, 7, 3), WEIGHT(4, 5, 3), INTEGERS("c", 2, 1)),
           "input 'x': expected the shape [2, 1, 3], found [2, 7, 3]");
    refuse(r, ingot_expert_linear(FLOATS("x", 3), WEIGHT(4, 5, 3), INTEGERS("c", 1, 1)),
           "input 'x': expected rank 2");
    rig_expect_refusal(
        r, ingot_expert_linear(FLOATS("x", 2, 3), FLOATS("w", 4, 5, 3), INTEGERS("c", 2, 1)),
        INGOT_UNSUPPORTED, "weight 'w' is no constant");
}

static void mix(rig *r) {
    refuse(r, ingot_mix(FLOATS("x", 2, 3), FLOATS("w", 2, 3)),
           "node 'mix_0': input 'x': expected rank 3");
    refuse(r, ingot_mix(FLOATS("x", 2, 3, 4), FLOATS("w", 2, 4)),
           "weights 'w': expected the shape [2, 3], found [2, 4]");
    refuse(r, ingot_mix(FLOATS("x", 2, 3, 4), INTEGERS("w", 2, 3)),
           "weights 'w': expected f32, found i32");
}

static void an_input_scale_is_zero_or_positive_and_normal(rig *r) {
    const float wrong[] = {-1, 1e-40F, INFINITY, NAN};
    for (size_t i = 0; i < INGOT_COUNT(wrong); i++) {
        ingot_constant_desc desc = {sizeof desc,
                                    .name = "w",
                                    .shape = INGOT_SHAPE(1, 1),
                                    .data = &(float){1},
                                    .bytes = sizeof(float),
                                    .input_scale = wrong[i]};
        refuse(r, ingot_graph_constant(r->graph, &desc), "tensor 'w': the input scale is");
    }
}

static void the_ops_that_passes_make_cannot_be_asked_for(rig *r) {
    const char *const names[] = {"quantize", "gated_linear", "projections", "mix_add"};
    for (size_t i = 0; i < INGOT_COUNT(names); i++) {
        ingot_node_desc desc = {sizeof desc, .op = names[i]};
        ingot_tensor *output;
        ingot_graph_add_node(r->graph, &desc, &output, 1);
        rig_expect_refusal(r, output, INGOT_UNSUPPORTED, "there is no op");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(elementwise),
        rig_test(rms_norm),
        rig_test(linear),
        rig_test(gather),
        rig_test(reshape),
        rig_test(assign),
        rig_test(rotary_angles_and_rope),
        rig_test(the_parts_of_a_cache),
        rig_test(cache_write_and_attention),
        rig_test(a_q8_0_cache_needs_heads_of_whole_blocks),
        rig_test(route),
        rig_test(expert_linear),
        rig_test(mix),
        rig_test(an_input_scale_is_zero_or_positive_and_normal),
        rig_test(the_ops_that_passes_make_cannot_be_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
