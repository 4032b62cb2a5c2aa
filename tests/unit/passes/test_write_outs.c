/* What moves into a matmul's write-out, and what must not. Every graph here also has to give the
 * bits that it gives without fusion. */
#include "support/graph_fusion.h"

enum {
    WIDTH = 64
};

typedef void (*graph_builder)(rig *r, const conformance_case *test);

static void check(graph_builder build, bool variant, const char *ops) {
    check_fusion(&(conformance_case){ops, build, .variant = variant}, ops);
}

static ingot_tensor *rows(rig *r, const char *name) {
    return rig_input(r, name, INGOT_SHAPE(rig_tokens(r), WIDTH));
}

static ingot_tensor *project(rig *r, ingot_tensor *x) {
    return rig_linear(r, x, F32_WEIGHTS, WIDTH);
}

static ingot_tensor *in_heads(rig *r, ingot_tensor *x, ingot_dim heads, ingot_dim size) {
    return ingot_reshape(x, INGOT_SHAPE(rig_tokens(r), heads, size));
}

/* ---- Addends ---- */

/* A linear of `input`, plus `addend` from either side. 35 outputs end within a vector. */
static void build_sum(rig *r, const conformance_case *test, ingot_shape input, ingot_shape addend) {
    ingot_tensor *product = rig_linear(r, rig_input(r, "x", input), test->format, 35);
    ingot_tensor *other = rig_input(r, "addend", addend);
    rig_output(r, test->variant ? ingot_add(other, product) : ingot_add(product, other), "y");
}

static void build_bias(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(rig_tokens(r), WIDTH), INGOT_SHAPE(35));
}

static void build_residual(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(rig_tokens(r), WIDTH), INGOT_SHAPE(rig_tokens(r), 35));
}

static void build_rank_1_sum(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(WIDTH), INGOT_SHAPE(35));
}

static void build_rank_3_bias(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(rig_tokens(r), 3, WIDTH), INGOT_SHAPE(35));
}

static void build_rank_3_residual(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(rig_tokens(r), 3, WIDTH), INGOT_SHAPE(rig_tokens(r), 3, 35));
}

static void a_bias_or_a_residual_fuses_at_any_rank(void **state) {
    (void)state;
    const graph_builder builders[] = {build_bias, build_residual, build_rank_1_sum,
                                      build_rank_3_bias, build_rank_3_residual};
    for (size_t i = 0; i < INGOT_COUNT(builders); i++) {
        conformance_case test = {"addend", builders[i], .format = F32_WEIGHTS};
        check_fusion(&test, "projections");
        test.format = NVFP4_WEIGHTS;
        test.variant = true;
        test.long_batch = builders[i] == build_residual;
        check_fusion(&test, "quantize projections");
    }
}

static void build_scalar_addend(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(rig_tokens(r), WIDTH), (ingot_shape){0});
}

static void build_repeated_matrix(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(rig_tokens(r), 3, WIDTH), INGOT_SHAPE(3, 35));
}

static void build_repeated_product(rig *r, const conformance_case *test) {
    build_sum(r, test, INGOT_SHAPE(WIDTH), INGOT_SHAPE(rig_tokens(r), 35));
}

static void an_add_that_repeats_otherwise_stays_apart(void **state) {
    (void)state;
    check(build_scalar_addend, false, "linear add");
    check(build_repeated_matrix, false, "linear add");
    check(build_repeated_product, false, "linear add");
    check(build_repeated_product, true, "linear add");
}

static void build_doubled(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *product = project(r, rows(r, "x"));
    rig_output(r, ingot_add(product, product), "y");
}

static void build_sum_of_projections(rig *r, const conformance_case *test) {
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *first = project(r, x);
    ingot_tensor *second = project(r, x);
    rig_output(r, ingot_add(first, second), "y");
    if (test->variant) {
        rig_output(r, first, "first");
    }
}

static void a_projection_is_ready_before_it_is_an_addend(void **state) {
    (void)state;
    check(build_doubled, false, "linear add");
    check(build_sum_of_projections, false, "linear projections");
    check(build_sum_of_projections, true, "linear projections");
}

/* ---- Several linears of one input ---- */

static void build_many_linears(rig *r, const conformance_case *test) {
    ingot_tensor *x = rows(r, "x");
    for (ingot_dim i = 0; i < test->outputs; i++) {
        weight_format format = i % 2 ? Q8_0_WEIGHTS : NVFP4_WEIGHTS;
        rig_output(r, rig_linear(r, x, format, 1 + 45 * i), (char[]){(char)('a' + i), '\0'});
    }
}

static void linears_merge_three_at_a_time(void **state) {
    (void)state;
    conformance_case test = {"many linears", build_many_linears, .outputs = 4};
    check_fusion(&test, "quantize projections linear");
    test.outputs = 8;
    check_fusion(&test, "quantize projections projections projections");
}

static void build_early_reader(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *x = rows(r, "x");
    rig_output(r, ingot_silu(project(r, x)), "early");
    rig_output(r, project(r, x), "late");
}

/* More nodes than a fusion reaches across. */
static void build_distant_add(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *product = project(r, x);
    for (size_t i = 0; i < 100; i++) {
        x = ingot_silu(x);
    }
    rig_output(r, ingot_add(product, x), "y");
}

static void a_linear_does_not_wait_past_its_reader_or_for_long(void **state) {
    (void)state;
    check(build_early_reader, false, "linear silu linear");

    rig *r = rig_open((rig_options){0});
    expect_same_bits_unfused(r, &(conformance_case){"distant add", .build = build_distant_add});
    assert_string_equal(ingot_graph_node(r->graph, 0)->op, "linear");
    rig_close(r);
}

static void build_shared_weight(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *weight = rig_weight(r, "weight", NVFP4_WEIGHTS, INGOT_SHAPE(WIDTH, WIDTH));
    ingot_tensor *x = ingot_gather(weight, rig_indices(r, "i", INGOT_SHAPE(rig_tokens(r)), WIDTH));
    rig_output(r, ingot_linear(x, weight), "plain");
    rig_output(r, ingot_add(ingot_linear(x, weight), x), "with residual");
    ingot_tensor *gate = ingot_gelu_tanh(ingot_linear(x, weight));
    rig_output(r, ingot_mul(gate, ingot_linear(x, weight)), "gated by itself");
}

static void one_weight_serves_several_nodes(void **state) {
    (void)state;
    check(build_shared_weight, false, "gather quantize projections gated_linear");
}

/* ---- States ---- */

static void build_state_as_input(rig *r, const conformance_case *test) {
    ingot_tensor *state = rig_random_state(r, "s", INGOT_SHAPE(rig_tokens(r), WIDTH));
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *product = project(r, state);
    if (test->variant) {
        ingot_assign(state, x);
    }
    rig_output(r, ingot_add(product, x), "y");
}

static void build_state_as_addend(rig *r, const conformance_case *test) {
    ingot_tensor *state = rig_random_state(r, "s", INGOT_SHAPE(rig_tokens(r), WIDTH));
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *sum = ingot_add(project(r, x), state);
    ingot_assign(state, test->variant ? sum : x);
    rig_output(r, sum, "sum");
    rig_output(r, project(r, x), "later");
}

static void a_state_is_read_before_it_is_overwritten(void **state) {
    (void)state;
    check(build_state_as_input, false, "projections");
    check(build_state_as_input, true, "linear assign add");
    check(build_state_as_addend, false, "projections assign linear");
    check(build_state_as_addend, true, "projections assign linear");
}

/* ---- Heads ---- */

static ingot_tensor *angles_for(rig *r, ingot_dim pairs) {
    return rig_input(r, "angles", INGOT_SHAPE(rig_tokens(r), 2, pairs));
}

static ingot_tensor *biased_heads(rig *r, const conformance_case *test, ingot_tensor *x,
                                  ingot_dim heads) {
    ingot_dim width = heads * test->heads.size;
    ingot_tensor *bias = rig_weight(r, "bias", F32_WEIGHTS, INGOT_SHAPE(width));
    ingot_tensor *sum = ingot_add(rig_linear(r, x, test->format, width), bias);
    return in_heads(r, sum, heads, test->heads.size);
}

/* Every stage at once, which is the largest node that the pass can make. */
static void build_attention_layer(rig *r, const conformance_case *test) {
    head_layout heads = test->heads;
    ingot_kv_pages cache = rig_cache(r, heads);
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *angles = angles_for(r, heads.size / (test->variant ? 3 : 2));
    ingot_tensor *qkv[3];
    for (size_t i = 0; i < INGOT_COUNT(qkv); i++) {
        ingot_tensor *split = biased_heads(r, test, x, i == 0 ? heads.heads : heads.kv_heads);
        qkv[i] = ingot_rope(rig_norm(r, split), angles, test->variant);
    }
    rig_output(r, ingot_attention(ingot_cache_write(cache, qkv[1], qkv[2]), qkv[0], 1), "y");
}

static void heads_fuse_up_to_the_cache_write(void **state) {
    (void)state;
    const head_layout layouts[] = {{34, 17, 6}, {6, 3, 80}, {3, 3, 96}, {2, 1, 256}};
    for (size_t i = 0; i < INGOT_COUNT(layouts); i++) {
        conformance_case test = {"heads", build_attention_layer, .format = NVFP4_WEIGHTS,
                                 .heads = layouts[i], .variant = i % 2};
        check_fusion(&test, "quantize projections attention");
    }
    conformance_case test = {"long batch", build_attention_layer, .format = F32_WEIGHTS,
                             .heads = {2, 1, 6}, .long_batch = true};
    check_fusion(&test, "projections attention");
}

static void heads_fuse_into_a_q8_0_cache(void **state) {
    (void)state;
    const cache_types caches[] = {{true, false}, {false, true}, {true, true}};
    for (size_t i = 0; i < INGOT_COUNT(caches); i++) {
        conformance_case test = {"q8_0 cache", build_attention_layer, .format = Q8_0_WEIGHTS,
                                 .heads = {2, 2, 96}, .cache = caches[i]};
        check_fusion(&test, "quantize projections attention");
    }
}

static void build_heads(rig *r, const conformance_case *test) {
    ingot_tensor *heads = rig_norm(r, biased_heads(r, test, rows(r, "x"), 2));
    rig_output(r, ingot_rope(heads, angles_for(r, 3), false), "y");
}

/* A tile has at most 256 outputs, and heads of 288 or 72 line up with panels only at 288. */
static void heads_that_no_tile_holds_stay_apart(void **state) {
    (void)state;
    conformance_case test = {"wide heads", build_heads, .heads = {.size = 288}};
    check_fusion(&test, "projections reshape rms_norm rope");
    test.heads.size = 72;
    check_fusion(&test, "projections reshape rms_norm rope");
}

/* Stage number `test->choice` is needed too: as an output, or by a second reader. */
static void build_needed_stage(rig *r, const conformance_case *test) {
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *stages[4] = {project(r, x)};
    stages[1] = ingot_add(stages[0], x);
    stages[2] = in_heads(r, stages[1], 2, WIDTH / 2);
    stages[3] = rig_norm(r, stages[2]);
    rig_output(r, ingot_rope(stages[3], angles_for(r, 4), true), "y");
    ingot_tensor *needed = stages[test->choice];
    rig_output(r, test->variant ? ingot_silu(needed) : needed, "needed");
}

static void fusion_ends_at_a_result_that_is_needed(void **state) {
    (void)state;
    const char *const ops[][2] = {
        {"linear add reshape rms_norm rope", "linear add reshape rms_norm rope silu"},
        {"projections reshape rms_norm rope", "projections reshape rms_norm rope silu"},
        {"projections rms_norm rope", "projections rms_norm rope silu"},
        {"projections rope", "projections rope silu"},
    };
    for (size_t i = 0; i < 2 * INGOT_COUNT(ops); i++) {
        conformance_case test = {"needed", build_needed_stage, .choice = i / 2, .variant = i % 2};
        check_fusion(&test, ops[i / 2][i % 2]);
    }
}

static void build_heads_across_tokens(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *product = project(r, rows(r, "x"));
    rig_output(r, rig_norm(r, ingot_reshape(product, INGOT_SHAPE(2, rig_tokens(r), 32))), "y");
}

static void build_projected_angles(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *angles = in_heads(r, project(r, x), 2, WIDTH / 2);
    rig_output(r, ingot_rope(in_heads(r, project(r, x), 1, WIDTH), angles, false), "y");
}

static void build_quantized_heads(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *heads = rig_norm(r, in_heads(r, project(r, rows(r, "x")), 2, WIDTH / 2));
    rig_output(r, rig_through_identity(r, heads), "y");
}

static void what_only_resembles_a_stage_stays_apart(void **state) {
    (void)state;
    check(build_heads_across_tokens, false, "linear reshape rms_norm");
    check(build_projected_angles, false, "projections projections");
    check(build_quantized_heads, false, "projections rms_norm linear");
}

/* ---- The cache write ---- */

typedef enum cache_graph {
    VALUES_FIRST,
    KEYS_ARE_VALUES,
    KEYS_ARE_AN_OUTPUT,
    VALUES_ARE_QUERIES,
    VALUES_OF_ANOTHER_INPUT,
} cache_graph;

static void build_cache_write(rig *r, const conformance_case *test) {
    cache_graph kind = (cache_graph)test->choice;
    ingot_kv_pages cache = rig_cache(r, (head_layout){2, 2, 32});
    ingot_tensor *x = rows(r, "x");
    ingot_tensor *value_input = kind == VALUES_OF_ANOTHER_INPUT ? rows(r, "other") : x;
    ingot_tensor *v = in_heads(r, project(r, value_input), 2, 32);
    ingot_tensor *k = kind == KEYS_ARE_VALUES ? v : in_heads(r, project(r, x), 2, 32);
    ingot_tensor *q =
        kind == VALUES_ARE_QUERIES ? v : rig_input(r, "q", INGOT_SHAPE(rig_tokens(r), 2, 32));
    rig_output(r, ingot_attention(ingot_cache_write(cache, k, v), q, 1), "y");
    if (kind == KEYS_ARE_AN_OUTPUT) {
        rig_output(r, k, "k");
    }
}

static void the_cache_write_fuses_only_if_it_alone_reads_both_halves(void **state) {
    (void)state;
    const char *const ops[] = {
        [VALUES_FIRST] = "projections attention",
        [KEYS_ARE_VALUES] = "projections cache_write attention",
        [KEYS_ARE_AN_OUTPUT] = "projections cache_write attention",
        [VALUES_ARE_QUERIES] = "projections cache_write attention",
        [VALUES_OF_ANOTHER_INPUT] = "projections projections cache_write attention",
    };
    for (size_t kind = 0; kind < INGOT_COUNT(ops); kind++) {
        check_fusion(&(conformance_case){"cache write", build_cache_write, .choice = kind},
                     ops[kind]);
    }
}

static void a_fused_cache_write_checks_its_indices(rig *r) {
    build_cache_write(r, &(conformance_case){.choice = VALUES_FIRST});
    rig_run_tokens(r, 0, 3);
    ((int32_t *)rig_data(r, "positions"))[2] = -1;
    assert_fails(rig_execute(r), INGOT_BAD_ARGUMENT,
                 r->options.on_array ? "'cache_write_4': a position lies outside the page table"
                                     : "+cache_write_4': a position lies outside the page table");
}

/* ---- A mixture's residual ---- */

static ingot_tensor *mixture(rig *r) {
    ingot_tensor *slots = rig_input(r, "slots", INGOT_SHAPE(rig_tokens(r), 3, 35));
    return ingot_mix(slots, rig_input(r, "weights", INGOT_SHAPE(rig_tokens(r), 3)));
}

static void build_mix_and_residual(rig *r, const conformance_case *test) {
    ingot_tensor *mixed = mixture(r);
    rig_output(r, ingot_add(rig_input(r, "x", INGOT_SHAPE(rig_tokens(r), 35)), mixed), "y");
    if (test->variant) {
        rig_output(r, mixed, "mixed");
    }
}

static void build_mix_and_bias(rig *r, const conformance_case *test) {
    (void)test;
    ingot_tensor *mixed = mixture(r);
    rig_output(r, ingot_add(mixed, rig_input(r, "bias", INGOT_SHAPE(35))), "y");
}

static void build_mix_of_a_state(rig *r, const conformance_case *test) {
    (void)test;
    ingot_shape shape = INGOT_SHAPE(rig_tokens(r), 3);
    ingot_tensor *slots = rig_input(r, "slots", INGOT_SHAPE(rig_tokens(r), 3, 3));
    ingot_tensor *weights = rig_random_state(r, "weights", shape);
    ingot_tensor *mixed = ingot_mix(slots, weights);
    rig_output(r, ingot_add(mixed, ingot_assign(weights, rig_input(r, "x", shape))), "y");
}

static void a_mixture_takes_its_residual(void **state) {
    (void)state;
    check(build_mix_and_residual, false, "mix_add");
    check(build_mix_and_residual, true, "mix add");
    check(build_mix_and_bias, false, "mix add");
    check(build_mix_of_a_state, false, "mix assign add");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bias_or_a_residual_fuses_at_any_rank),
        cmocka_unit_test(an_add_that_repeats_otherwise_stays_apart),
        cmocka_unit_test(a_projection_is_ready_before_it_is_an_addend),
        cmocka_unit_test(linears_merge_three_at_a_time),
        cmocka_unit_test(a_linear_does_not_wait_past_its_reader_or_for_long),
        cmocka_unit_test(one_weight_serves_several_nodes),
        cmocka_unit_test(a_state_is_read_before_it_is_overwritten),
        cmocka_unit_test(heads_fuse_up_to_the_cache_write),
        cmocka_unit_test(heads_fuse_into_a_q8_0_cache),
        cmocka_unit_test(heads_that_no_tile_holds_stay_apart),
        cmocka_unit_test(fusion_ends_at_a_result_that_is_needed),
        cmocka_unit_test(what_only_resembles_a_stage_stays_apart),
        cmocka_unit_test(the_cache_write_fuses_only_if_it_alone_reads_both_halves),
        every_target_test(a_fused_cache_write_checks_its_indices),
        cmocka_unit_test(a_mixture_takes_its_residual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
