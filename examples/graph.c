/* Builds y = silu(x * weight^T + bias) once, then runs it on one row and on three. It prints:
 *
 *     1 row(s):
 *       1.226  0.000
 *     3 row(s):
 *       1.226  0.000
 *       4.451  7.997
 *      -0.189 -0.269 */
#include <ingot/ops.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    INPUTS = 3,
    OUTPUTS = 2,
    MAX_ROWS = 16
};

/* Any function that returns a status leaves the cause of a failure in ingot_last_error(). */
static void check(ingot_status status) {
    if (status != INGOT_OK) {
        fprintf(stderr, "error: %s\n", ingot_last_error());
        exit(EXIT_FAILURE);
    }
}

static ingot_tensor *constant(ingot_graph *graph, const char *name, ingot_shape shape,
                              const float *data, size_t bytes) {
    ingot_constant_desc desc = {
        .struct_size = sizeof desc,
        .name = name,
        .type = INGOT_TYPE_F32,
        .shape = shape,
        .data = data, /* copied, unless .storage says otherwise */
        .bytes = bytes,
    };
    return ingot_graph_constant(graph, &desc);
}

/* Nothing here needs a check: the graph keeps its first failure, and finalizing reports it. */
static void build(ingot_graph *graph) {
    const float weights[OUTPUTS * INPUTS] = {1, 0, 0, 0, 1, 1};
    const float biases[OUTPUTS] = {0.5F, -3};

    /* Each execution chooses `rows`. Since it has a bound, all memory is set aside at finalize. */
    ingot_dim rows = ingot_graph_symbol(graph, "rows", MAX_ROWS);
    ingot_tensor *x = ingot_graph_input(graph, "x", INGOT_TYPE_F32, INGOT_SHAPE(rows, INPUTS));
    ingot_tensor *weight =
        constant(graph, "weight", INGOT_SHAPE(OUTPUTS, INPUTS), weights, sizeof weights);
    ingot_tensor *bias = constant(graph, "bias", INGOT_SHAPE(OUTPUTS), biases, sizeof biases);
    ingot_graph_output(ingot_silu(ingot_add(ingot_linear(x, weight), bias)), "y");
}

static void run(ingot_graph *graph, int rows) {
    float x[MAX_ROWS][INPUTS] = {{1, 1, 2}, {4, 5, 6}, {-1, 1, 1}};
    float y[MAX_ROWS][OUTPUTS];

    /* The memory is the caller's. The input's shape gives the symbol its value. */
    const ingot_binding bindings[] = {
        {ingot_graph_find_tensor(graph, "x"), x, sizeof x, .shape = INGOT_SHAPE(rows, INPUTS)},
        {ingot_graph_find_tensor(graph, "y"), y, .bytes = sizeof y},
    };
    check(ingot_graph_execute(graph, bindings, 2));

    printf("%d row(s):\n", rows);
    for (int row = 0; row < rows; row++) {
        printf("%7.3f%7.3f\n", y[row][0], y[row][1]);
    }
}

int main(void) {
    ingot_backend *backend;
    ingot_context *context;
    ingot_graph *graph;
    check(ingot_backend_create("auto", NULL, &backend)); /* NULL: the default options */
    check(ingot_context_create(backend, NULL, &context));
    check(ingot_graph_create(context, "example", NULL, &graph));

    build(graph);
    check(ingot_graph_finalize(graph));
    run(graph, 1);
    run(graph, 3);

    ingot_context_free(context); /* and with it, the graph */
    ingot_backend_free(backend);
    return EXIT_SUCCESS;
}
