/* Within its bounds a graph executes without allocating. The linker sends the library's calls of
 * the allocators through here. */
#include "support/graph_rig.h"

#include "ingot/tensor_ops.h"

#include <stdatomic.h>
#include <sys/types.h>

static atomic_size_t allocations;

#define COUNTED(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        allocations++;                                                                             \
        return __real_##name arguments;                                                            \
    }
COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *old, size_t size), (old, size))
COUNTED(mmap, (void *at, size_t size, int rights, int flags, int file, off_t offset),
        (at, size, rights, flags, file, offset))

enum {
    MAX_SIDE = 24,
    CHANNELS = 32
};

static void executing_within_bounds_allocates_nothing(void **state) {
    (void)state;
    static float weights[CHANNELS * CHANNELS * 9];
    static float x[MAX_SIDE * MAX_SIDE * CHANNELS];
    static float y[MAX_SIDE * MAX_SIDE * MAX_SIDE];
    rig *r = rig_open((rig_options){.extra_threads = 1});
    ingot_dim side = ingot_graph_symbol(r->graph, "side", MAX_SIDE);
    ingot_tensor *input =
        ingot_graph_input(r->graph, "x", INGOT_TYPE_F32, INGOT_SHAPE(1, side, side, CHANNELS));
    ingot_constant_desc desc = {sizeof desc,     "w",
                                INGOT_TYPE_F32,  INGOT_SHAPE(CHANNELS, CHANNELS, 3, 3),
                                .data = weights, .bytes = sizeof weights};
    ingot_tensor *features =
        ingot_conv(input, ingot_graph_constant(r->graph, &desc), (ingot_window){0}, 1);
    ingot_graph_output(ingot_softmax(ingot_matmul(ingot_erf(features), features, true)), "y");
    assert_ok(ingot_graph_finalize(r->graph));

    size_t before = allocations;
    assert_true(before > 0);
    for (ingot_dim size = 3; size <= MAX_SIDE; size += 7) {
        const ingot_binding bindings[] = {
            {input, x, sizeof x, INGOT_SHAPE(1, size, size, CHANNELS)},
            {ingot_graph_output_at(r->graph, 0), y, .bytes = sizeof y},
        };
        assert_ok(ingot_graph_execute(r->graph, bindings, 2));
    }
    assert_int_equal(allocations, before);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(executing_within_bounds_allocates_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
