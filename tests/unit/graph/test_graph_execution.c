/* States, indices that turn out to be wrong, and several threads. */
#include "support/graph_cache.h"
#include "support/graph_constants.h"
#include "support/graph_targets.h"

#include <pthread.h>
#include <string.h>

static ingot_tensor *float_state(rig *r, const char *name, ingot_shape shape, const float *data) {
    ingot_tensor *state = rig_state(r, name, INGOT_TYPE_F32, shape);
    rig_bind(r, name, shape, data);
    return state;
}

static void each_version_of_a_state_has_its_own_value(rig *r) {
    ingot_tensor *first = float_state(r, "s", INGOT_SHAPE(2), (float[]){1, 2});
    ingot_tensor *view_of_first = ingot_reshape(first, INGOT_SHAPE(1, 2));
    ingot_tensor *second = ingot_assign(first, ingot_add(first, first));
    rig_output(r, second, "second");
    ingot_tensor *third = ingot_assign(second, ingot_mul(second, second));
    ingot_tensor *unchanged = ingot_assign(third, third);
    rig_output(r, ingot_add(view_of_first, unchanged), "first plus third");
    assert_ok(rig_execute(r));
    rig_expect(r, "second", 0, 2, 4);
    rig_expect(r, "first plus third", 0, 5, 18);
    rig_expect(r, "s", 0, 4, 16);
}

static void a_state_can_give_a_symbol_and_hold_integers(rig *r) {
    ingot_shape shape = INGOT_SHAPE(rig_tokens(r));
    ingot_tensor *previous = rig_state(r, "previous", INGOT_TYPE_I32, shape);
    rig_output(r, previous, "delayed");
    ingot_assign(previous, rig_given(r, "next", INGOT_TYPE_I32, shape));
    const int32_t before[] = {-1, INT32_MAX};
    const int32_t after[] = {7, INT32_MIN};
    rig_bind(r, "previous", INGOT_SHAPE(2), before);
    rig_bind(r, "next", INGOT_SHAPE(2), after);
    rig_binding(r, "next")->shape.rank = 0;
    assert_ok(rig_execute(r));
    assert_memory_equal(rig_data(r, "delayed"), before, sizeof before);
    assert_memory_equal(rig_data(r, "previous"), after, sizeof after);
}

static void binding_a_copy_of_a_state_rolls_it_back(rig *r) {
    ingot_tensor *state = float_state(r, "s", INGOT_SHAPE(1), (float[]){1});
    ingot_assign(state, ingot_add(state, state));
    assert_ok(rig_execute(r));
    float snapshot = *(float *)rig_data(r, "s");
    assert_ok(rig_execute(r));
    assert_ok(rig_execute(r));
    rig_expect(r, "s", 0, 8);
    rig_bind(r, "s", INGOT_SHAPE(1), &snapshot);
    assert_ok(rig_execute(r));
    rig_expect(r, "s", 0, 4);
}

static void a_bad_row_leaves_the_graph_usable(rig *r) {
    ingot_tensor *table = rig_constant(r, "table", INGOT_SHAPE(2, 1), (float[]){10, 20});
    rig_output(r, ingot_gather(table, rig_given(r, "i", INGOT_TYPE_I32, INGOT_SHAPE(2))), "y");
    const int32_t bad_rows[] = {2, -1, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < INGOT_COUNT(bad_rows); i++) {
        rig_bind(r, "i", INGOT_SHAPE(2), (int32_t[]){0, bad_rows[i]});
        assert_fails(rig_execute(r), INGOT_BAD_ARGUMENT,
                     "node 'gather_0': an index lies outside the table");
        rig_bind(r, "i", INGOT_SHAPE(2), (int32_t[]){1, 0});
        assert_ok(rig_execute(r));
        rig_expect(r, "y", 0, 20, 10);
    }
}

static void a_bad_row_is_noticed_even_if_rows_are_empty(rig *r) {
    ingot_tensor *table = rig_input(r, "table", INGOT_SHAPE(2, rig_tokens(r)));
    rig_output(r, ingot_gather(table, rig_given(r, "i", INGOT_TYPE_I32, INGOT_SHAPE(1))), "y");
    rig_feed(r, 0);
    rig_bind(r, "i", INGOT_SHAPE(1), &(int32_t){2});
    assert_fails(rig_execute(r), INGOT_BAD_ARGUMENT, "an index lies outside the table");
}

/* Runs the stream's first token with each wrong index in turn, and then with the right ones. */
static void refuse_bad_cache_indices(rig *r, const char *node) {
    const struct {
        const char *tensor;
        int32_t past_the_end;
        const char *cause;
    } indices[] = {
        {"positions", CACHE_PAGES_PER_SEQUENCE * INGOT_PAGE_TOKENS, "a position lies outside"},
        {"sequences", CACHE_SEQUENCES, "a sequence lies outside"},
        {"page_table", CACHE_PAGES, "a page lies outside"},
    };
    rig_feed(r, 1);
    rig_place_tokens(r, 0, 1);
    for (size_t i = 0; i < INGOT_COUNT(indices); i++) {
        const int32_t bad_values[] = {indices[i].past_the_end, -1, INT32_MAX, INT32_MIN};
        int32_t *index = rig_data(r, indices[i].tensor);
        int32_t good_value = *index;
        for (size_t j = 0; j < INGOT_COUNT(bad_values); j++) {
            *index = bad_values[j];
            assert_fails(rig_execute(r), INGOT_BAD_ARGUMENT, indices[i].cause);
            assert_non_null(strstr(ingot_last_error(), node));
        }
        *index = good_value;
    }
    assert_ok(rig_execute(r));
}

/* A lone token attends only to itself, so it gets its own value, rounded to F16. */
static void a_bad_cache_write_leaves_the_graph_usable(rig *r) {
    rig_output(r, rig_attention(r, (head_layout){1, 1, 8}), "y");
    refuse_bad_cache_indices(r, "node 'cache_write_0'");
    rig_expect_floats(r, "y", rig_data(r, "v"), 8, 0x1p-11);
}

static void attention_checks_its_own_indices(rig *r) {
    ingot_kv_pages cache = rig_cache(r, (head_layout){1, 1, 2});
    rig_bind(r, "keys", rig_binding(r, "keys")->shape, NULL);
    rig_bind(r, "values", rig_binding(r, "values")->shape, NULL);
    ingot_tensor *queries = rig_input(r, "q", INGOT_SHAPE(rig_tokens(r), 1, 2));
    rig_output(r, ingot_attention(cache, queries, 1), "y");
    refuse_bad_cache_indices(r, "node 'attention_0'");
    rig_expect(r, "y", 0, 0, 0);
}

enum {
    CALLERS = 4,
    MOST_ROWS = 40,
    WIDTH = 64,
    ROUNDS = 300 /* each caller outlasts a time slice, so they overlap even on one processor */
};

typedef struct caller {
    pthread_t thread;
    ingot_graph *graph;
    ingot_binding input;
    const ingot_tensor *output;
    const float *expected; /* for MOST_ROWS rows */
    ingot_random random;
    size_t wrong_results;
} caller;

/* cmocka's assertions belong to the main thread, so this only counts. */
static void *execute_repeatedly(void *argument) {
    caller *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        size_t rows = 1 + ingot_random_below(&self->random, MOST_ROWS);
        float results[MOST_ROWS * WIDTH];
        ingot_binding bindings[] = {self->input, {self->output, results, .bytes = sizeof results}};
        bindings[0].shape.dims[0] = (ingot_dim)rows;
        self->wrong_results += ingot_graph_execute(self->graph, bindings, 2) != INGOT_OK ||
                               memcmp(results, self->expected, rows * WIDTH * sizeof(float)) != 0;
    }
    return NULL;
}

static ingot_graph *build_chain(rig *r, const char *name) {
    ingot_graph *graph;
    assert_ok(ingot_graph_create(r->context, name, NULL, &graph));
    ingot_shape shape = INGOT_SHAPE(ingot_graph_symbol(graph, "rows", 0), WIDTH);
    ingot_tensor *x = ingot_graph_input(graph, "x", INGOT_TYPE_F32, shape);
    ingot_tensor *weight = ingot_graph_constant(
        graph, &(ingot_constant_desc){sizeof(ingot_constant_desc), .shape = INGOT_SHAPE(WIDTH),
                                      .data = rig_data(r, "x"), .bytes = WIDTH * sizeof(float)});
    ingot_graph_output(ingot_add(ingot_silu(ingot_rms_norm(x, weight, 0)), x), "y");
    assert_ok(ingot_graph_finalize(graph));
    return graph;
}

/* Two callers share each graph, and the graphs share the backend. */
static void graphs_can_be_executed_from_several_threads(rig *r) {
    rig_input(r, "x", INGOT_SHAPE(MOST_ROWS, WIDTH));
    rig_feed(r, 0);
    ingot_graph *alone = build_chain(r, "alone");
    float expected[MOST_ROWS * WIDTH];
    ingot_binding bindings[] = {
        *rig_binding(r, "x"),
        {ingot_graph_find_tensor(alone, "y"), expected, .bytes = sizeof expected},
    };
    bindings[0].tensor = ingot_graph_find_tensor(alone, "x");
    assert_ok(ingot_graph_execute(alone, bindings, 2));

    ingot_graph *graphs[] = {build_chain(r, "first"), build_chain(r, "second")};
    caller callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++) {
        ingot_graph *graph = graphs[i % 2];
        callers[i] = (caller){.graph = graph, .input = bindings[0], .expected = expected};
        callers[i].input.tensor = ingot_graph_find_tensor(graph, "x");
        callers[i].output = ingot_graph_find_tensor(graph, "y");
        callers[i].random.state = i;
        assert_int_equal(pthread_create(&callers[i].thread, NULL, execute_repeatedly, &callers[i]),
                         0);
    }
    size_t wrong_results = 0;
    for (size_t i = 0; i < CALLERS; i++) {
        pthread_join(callers[i].thread, NULL);
        wrong_results += callers[i].wrong_results;
    }
    assert_int_equal(wrong_results, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        every_target_test(each_version_of_a_state_has_its_own_value),
        every_target_test(a_state_can_give_a_symbol_and_hold_integers),
        every_target_test(binding_a_copy_of_a_state_rolls_it_back),
        every_target_test(a_bad_row_leaves_the_graph_usable),
        every_target_test(a_bad_row_is_noticed_even_if_rows_are_empty),
        every_target_test(a_bad_cache_write_leaves_the_graph_usable),
        every_target_test(attention_checks_its_own_indices),
        every_target_test(graphs_can_be_executed_from_several_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
