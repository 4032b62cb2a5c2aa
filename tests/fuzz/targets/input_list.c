/* An input list, and the arrays and images that it names. */
#include "fuzz/fuzz.h"

#include "cli/graph/samples.h"

enum {
    MOST_SAMPLES = 4
};

/* Gives its inputs back: an image, and a list of any length. */
static ingot_graph *make_graph(void) {
    ingot_context *context;
    ingot_graph *graph;
    fuzz_require(ingot_context_create(fuzz_cpu(), NULL, &context) == INGOT_OK &&
                 ingot_graph_create(context, "echo", NULL, &graph) == INGOT_OK);
    const ingot_dim batch = ingot_graph_symbol(graph, "batch", 0);
    const ingot_dim length = ingot_graph_symbol(graph, "length", 0);
    ingot_graph_output(ingot_graph_input(graph, "x", INGOT_TYPE_F32, INGOT_SHAPE(batch, 3, 2, 2)),
                       "same x");
    ingot_graph_output(ingot_graph_input(graph, "ids", INGOT_TYPE_I64, INGOT_SHAPE(batch, length)),
                       "same ids");
    fuzz_require(ingot_graph_finalize(graph) == INGOT_OK);
    return graph;
}

void fuzz_input_list(ingot_string input) {
    static ingot_graph *graph;
    graph = graph ? graph : make_graph();
    fuzz_write_files(".", input, "list");
    cli_input_list list = {0};
    bool goes_on = fuzz_ok(cli_read_input_list("list", graph, &list));
    for (size_t i = 0; goes_on && i < list.count && i < MOST_SAMPLES; i++) {
        goes_on = fuzz_ok(cli_run_sample(graph, &list, i));
    }
    cli_input_list_free(&list);
}
