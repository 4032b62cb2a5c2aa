/* The lifetimes that a plan gives its buffers, seen from outside. */
#include "support/graph_conformance.h"

#include <stdio.h>
#include <string.h>

enum {
    VALUES = 40,
    WIDTH = 32
};

/* Only ops with exact results, so that any difference is a buffer that was overwritten too soon. */
static ingot_tensor *random_op(rig *r, ingot_tensor *a, ingot_tensor *b, ingot_tensor **state) {
    ingot_shape shape = ingot_tensor_shape(a);
    switch (ingot_random_below(&r->random, 5)) {
    case 0:
        return ingot_mul(a, rig_constant(r, "factor", (ingot_shape){0}, &(float){-0.75F}));
    case 1:
        return ingot_reshape(ingot_reshape(a, INGOT_SHAPE(WIDTH, shape.dims[0])), shape);
    case 2: {
        ingot_tensor *previous = ingot_reshape(*state, shape);
        *state = ingot_assign(*state, a);
        return previous;
    }
    default:
        return ingot_add(a, b);
    }
}

static void build_random_graph(rig *r, const conformance_case *test) {
    r->random.state = test->seed;
    ingot_tensor *values[VALUES] = {rig_input(r, "x", INGOT_SHAPE(3, WIDTH))};
    ingot_tensor *state = rig_state(r, "state", INGOT_TYPE_F32, INGOT_SHAPE(3, WIDTH));
    rig_bind(r, "state", INGOT_SHAPE(3, WIDTH), NULL);
    for (size_t i = 1; i < VALUES; i++) {
        ingot_tensor *recent = values[i - 1 - ingot_random_below(&r->random, i < 3 ? i : 3)];
        ingot_tensor *any = values[ingot_random_below(&r->random, i)];
        values[i] = random_op(r, recent, any, &state);
    }
    rig_output(r, values[ingot_random_below(&r->random, VALUES)], "middle");
    rig_output(r, values[VALUES - 1], "last");
}

static void random_graphs_with_views_and_states_match_the_reference(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        char name[32];
        snprintf(name, sizeof name, "graph %d", (int)seed);
        check_conformance(
            &(conformance_case){name, build_random_graph, EXACT, .cancels = true, .seed = seed});
    }
}

static void a_deep_graph_needs_the_memory_of_one_layer(void **state) {
    (void)state;
    rig_log log;
    ingot_logger logger = rig_logger(&log, INGOT_LOG_INFO);
    rig *r = rig_open((rig_options){.logger = &logger});
    ingot_tensor *x = rig_input(r, "x", INGOT_SHAPE(250));
    for (int layer = 0; layer < 50; layer++) {
        x = ingot_add(x, ingot_reshape(ingot_silu(x), INGOT_SHAPE(250)));
    }
    rig_output(r, x, "y");
    rig_finalize(r);

    /* The sum and its two operands, of 1024 bytes each once aligned. */
    require(strstr(log.text, " 3072 bytes of activations"), "the log was:\n%s", log.text);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_with_views_and_states_match_the_reference),
        cmocka_unit_test(a_deep_graph_needs_the_memory_of_one_layer),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_shared_contexts);
}
