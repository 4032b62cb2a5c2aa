/* Bindings, and the sizes that they give the symbols. */
#include "support/graph_cache.h"
#include "support/graph_constants.h"
#include "support/graph_targets.h"

#include <string.h>

/* sum = a + b, all [n, 2] with n at most 8, bound for n = 3. */
static void build_sum(rig *r) {
    ingot_dim n = ingot_graph_symbol(r->graph, "n", 8);
    ingot_tensor *a = rig_given(r, "a", INGOT_TYPE_F32, INGOT_SHAPE(n, 2));
    ingot_tensor *b = rig_given(r, "b", INGOT_TYPE_F32, INGOT_SHAPE(n, 2));
    rig_output(r, ingot_add(a, b), "sum");
    rig_bind(r, "a", INGOT_SHAPE(3, 2), (float[]){1, 2, 3, 4, 5, 6});
    rig_bind(r, "b", INGOT_SHAPE(3, 2), (float[]){1, 1, 1, 1, 1, 1});
    assert_ok(rig_execute(r));
}

/* Executes with `spoiled` in place of the binding of "b", and restores it afterwards. */
static ingot_status execute_with(rig *r, ingot_binding *spoiled) {
    ingot_binding bindings[] = {*rig_binding(r, "a"), *spoiled, *rig_binding(r, "sum")};
    *spoiled = *rig_binding(r, "b");
    return ingot_graph_execute(r->graph, bindings, INGOT_COUNT(bindings));
}

static void bad_memory_is_refused(rig *r) {
    build_sum(r);
    ingot_binding b = *rig_binding(r, "b");
    b.bytes = 23;
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT,
                 "'b' needs 24 bytes, and its binding has 23");
    b.data = NULL;
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT,
                 "'b' needs 24 bytes, and its binding has 0");
    float roomy[8] = {0};
    b.data = (char *)roomy + 2;
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "'b' is not aligned to 4 bytes");

    b.data = roomy;
    b.bytes = sizeof roomy;
    assert_ok(execute_with(r, &b));
    rig_expect(r, "sum", 0, 1, 2, 3, 4, 5, 6);
}

static void each_tensor_needs_one_binding(rig *r) {
    build_sum(r);
    assert_fails(ingot_graph_execute(r->graph, r->bindings, 2), INGOT_BAD_ARGUMENT,
                 "'sum' has no binding");
    ingot_binding b = *rig_binding(r, "a");
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "'a' has two bindings");
    b.tensor = NULL;
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "binding 1 is for no input");

    ingot_graph *other;
    assert_ok(ingot_graph_create(r->context, "other", NULL, &other));
    b.tensor = ingot_graph_input(other, "b", INGOT_TYPE_F32, INGOT_SHAPE(3, 2));
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "no input, state or output of 'test'");
}

static void shapes_must_agree(rig *r) {
    build_sum(r);
    ingot_binding b = *rig_binding(r, "b");
    b.shape = INGOT_SHAPE(2, 2);
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT,
                 "'b': expected the shape [3, 2], found [2, 2]");
    b.shape = INGOT_SHAPE(3, 1);
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT,
                 "'b': expected the shape [3, 2], found [3, 1]");
    b.shape = INGOT_SHAPE(6);
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT,
                 "'b': expected the shape [n, 2], found [6]");
    b.shape = INGOT_SHAPE(-3, 2);
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "found [-3, 2]");
    b.shape = ingot_tensor_shape(b.tensor);
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "found [n, 2]");
    b.shape.rank = 100;
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT, "'b': expected the shape [n, 2]");

    b.shape.rank = 0; /* "a" gives n */
    assert_ok(execute_with(r, &b));
    rig_binding(r, "a")->shape.rank = 0;
    b.shape.rank = 0;
    assert_fails(execute_with(r, &b), INGOT_BAD_ARGUMENT,
                 "no binding's shape gives the value of 'n'");
}

static void a_symbol_may_reach_its_bound_and_no_more(rig *r) {
    build_sum(r);
    rig_bind(r, "a", INGOT_SHAPE(9, 2), NULL);
    rig_bind(r, "b", INGOT_SHAPE(9, 2), NULL);
    assert_fails(rig_execute(r), INGOT_LIMIT, "'a': n is 9, above its bound of 8");
    rig_bind(r, "a", INGOT_SHAPE(8, 2), NULL);
    rig_bind(r, "b", INGOT_SHAPE(8, 2), NULL);
    assert_ok(rig_execute(r));
    rig_expect_floats(r, "sum", (float[16]){0}, 16, 0);
}

static void formulas_are_resolved_from_shapes_alone(rig *r) {
    ingot_dim windows = ingot_dim_div(r->graph, ingot_dim_add(r->graph, rig_tokens(r), -3), 2);
    ingot_binding x = {.tensor = rig_input(r, "x", INGOT_SHAPE(rig_tokens(r)))};
    ingot_tensor *y = ingot_silu(rig_input(r, "windows", INGOT_SHAPE(windows, 5)));
    rig_output(r, y, "y");
    ingot_shape shape;
    assert_fails(ingot_graph_resolve_shape(r->graph, &x, 1, y, &shape), INGOT_BAD_ARGUMENT,
                 "not finalized");
    rig_finalize(r);

    x.shape = INGOT_SHAPE(12);
    assert_ok(ingot_graph_resolve_shape(r->graph, &x, 1, y, &shape));
    assert_int_equal(shape.rank, 2);
    assert_int_equal(shape.dims[0], 4);
    assert_int_equal(shape.dims[1], 5);
    assert_fails(ingot_graph_resolve_shape(r->graph, &x, 1, NULL, &shape), INGOT_BAD_ARGUMENT,
                 "the tensor is not of the graph 'test'");
    x.shape = INGOT_SHAPE(2);
    assert_fails(ingot_graph_resolve_shape(r->graph, &x, 1, y, &shape), INGOT_BAD_ARGUMENT,
                 "the size tokens - 3 comes to -1");
    x.shape = INGOT_SHAPE((ingot_dim)1 << 47);
    assert_fails(ingot_graph_resolve_shape(r->graph, &x, 1, y, &shape), INGOT_LIMIT, "2^48");
}

/* Several intermediates are alive together, in floats and in int8. */
static void build_layers(rig *r, ingot_dim rows) {
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(rows, 64));
    for (int layer = 0; layer < 2; layer++) {
        ingot_tensor *weight = rig_weight(r, "weight", NVFP4_WEIGHTS, INGOT_SHAPE(64, 64));
        x = ingot_add(x, ingot_silu(ingot_linear(x, weight)));
    }
    rig_output(r, x, "y");
}

static void an_unbounded_symbol_grows_and_shrinks(rig *r) {
    const size_t row_counts[] = {9, 1, 40, 9};
    build_layers(r, rig_tokens(r));
    for (size_t i = 0; i < INGOT_COUNT(row_counts); i++) {
        rig_feed(r, row_counts[i]);
        assert_ok(rig_execute(r));

        rig *fresh = rig_open(r->options);
        build_layers(fresh, rig_tokens(fresh));
        rig_bind(fresh, "x", rig_binding(r, "x")->shape, rig_data(r, "x"));
        assert_ok(rig_execute(fresh));
        rig_expect_same_bits(r, fresh, "y");
        rig_close(fresh);
    }
}

static void within_its_bounds_a_graph_needs_no_more_memory(void **state) {
    (void)state;
    rig_log log;
    ingot_logger logger = rig_logger(&log, INGOT_LOG_INFO);
    rig *r = rig_open((rig_options){.logger = &logger});
    r->tokens = ingot_graph_symbol(r->graph, "tokens", 40);
    build_layers(r, r->tokens);
    rig_finalize(r);
    assert_non_null(strstr(log.text, "bytes of activations"));
    log.text[0] = '\0';
    for (size_t tokens = 0; tokens <= 40; tokens++) {
        rig_feed(r, tokens);
        assert_ok(rig_execute(r));
    }
    assert_string_equal(log.text, "");
    rig_close(r);
}

/* m - n is largest where n is smallest, not at the symbols' bounds. */
static void a_size_may_be_a_difference(void **state) {
    (void)state;
    rig_log log;
    ingot_logger logger = rig_logger(&log, INGOT_LOG_INFO);
    rig *r = rig_open((rig_options){.logger = &logger});
    ingot_dim m = ingot_graph_symbol(r->graph, "m", 40);
    ingot_dim n = ingot_graph_symbol(r->graph, "n", 40);
    rig_given(r, "whole", INGOT_TYPE_F32, INGOT_SHAPE(m));
    rig_given(r, "part", INGOT_TYPE_F32, INGOT_SHAPE(n));
    ingot_dim rest = ingot_dim_add(r->graph, m, ingot_dim_mul(r->graph, n, -1));
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(rest, 64));
    rig_output(r, ingot_silu(ingot_add(x, x)), "y");
    rig_finalize(r);
    log.text[0] = '\0';

    rig_bind(r, "whole", INGOT_SHAPE(40), NULL);
    rig_bind(r, "part", INGOT_SHAPE(3), NULL);
    rig_bind(r, "x", INGOT_SHAPE(37, 64), NULL);
    assert_ok(rig_execute(r));
    assert_int_equal(rig_binding(r, "y")->bytes, sizeof(float[37][64]));
    assert_string_equal(log.text, "");

    rig_bind(r, "whole", INGOT_SHAPE(2), NULL);
    assert_fails(ingot_graph_execute(r->graph, r->bindings, r->binding_count), INGOT_BAD_ARGUMENT,
                 "the size -n + m comes to -1");
    rig_close(r);
}

/* Two live intermediates of 2^47 bytes are more than any address space. */
static void a_bound_too_large_for_memory_fails_at_finalize(rig *r) {
    build_layers(r, ingot_graph_symbol(r->graph, "rows", (int64_t)1 << 39));
    rig_expect_refusal(r, NULL, INGOT_NO_MEMORY, "out of memory");
}

static void zero_rows_need_no_memory_and_change_no_state(rig *r) {
    ingot_tensor *mixed = rig_attention(r, (head_layout){2, 1, 32});
    ingot_tensor *norm = rig_weight(r, "norm", F32_WEIGHTS, INGOT_SHAPE(64));
    ingot_tensor *normed = ingot_rms_norm(rig_through_identity(r, mixed), norm, 0);
    rig_output(r, ingot_add(ingot_silu(normed), norm), "y");
    rig_feed(r, 0);
    rig_place_tokens(r, 0, 0);
    assert_ok(rig_execute(r));
    assert_int_equal(rig_binding(r, "y")->bytes, 0);

    ingot_binding bindings[RIG_MAX_BINDINGS];
    for (size_t i = 0; i < r->binding_count; i++) {
        bindings[i] = r->bindings[i];
        bindings[i].data = bindings[i].bytes > 0 ? bindings[i].data : NULL;
    }
    assert_ok(ingot_graph_execute(r->graph, bindings, r->binding_count));
    const uint8_t *keys = rig_data(r, "keys");
    for (size_t i = 0; i < rig_binding(r, "keys")->bytes; i++) {
        assert_int_equal(keys[i], 0xFF);
    }
}

static void any_value_can_be_an_output(rig *r) {
    ingot_tensor *x = rig_given(r, "x", INGOT_TYPE_F32, INGOT_SHAPE(2));
    ingot_tensor *doubled = ingot_add(x, x);
    ingot_tensor *view = ingot_reshape(doubled, INGOT_SHAPE(1, 2));
    rig_output(r, ingot_mul(view, view), "read through a view");
    rig_output(r, x, "an input");
    rig_output(r, doubled, "once");
    rig_output(r, doubled, "twice");
    rig_output(r, view, "a view");
    rig_bind(r, "x", INGOT_SHAPE(2), (float[]){1, 3});
    assert_ok(rig_execute(r));
    rig_expect(r, "read through a view", 0, 4, 36);
    rig_expect(r, "an input", 0, 1, 3);
    rig_expect(r, "once", 0, 2, 6);
    rig_expect(r, "twice", 0, 2, 6);
    rig_expect(r, "a view", 0, 2, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(bad_memory_is_refused),
        rig_test(each_tensor_needs_one_binding),
        rig_test(shapes_must_agree),
        every_target_test(a_symbol_may_reach_its_bound_and_no_more),
        rig_test(formulas_are_resolved_from_shapes_alone),
        every_target_test(an_unbounded_symbol_grows_and_shrinks),
        cmocka_unit_test(within_its_bounds_a_graph_needs_no_more_memory),
        cmocka_unit_test(a_size_may_be_a_difference),
        rig_test(a_bound_too_large_for_memory_fails_at_finalize),
        every_target_test(zero_rows_need_no_memory_and_change_no_state),
        every_target_test(any_value_can_be_an_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
