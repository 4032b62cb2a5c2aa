/* qnn-net-run's input list: a line for each sample, with a file for each input. */
#ifndef INGOT_CLI_GRAPH_INPUT_LIST_H
#define INGOT_CLI_GRAPH_INPUT_LIST_H

#include "graph/graph.h"

typedef struct cli_sample {
    size_t line;
    const char **paths; /* by the graph's inputs */
} cli_sample;

/* Start from {0}, and free it after a failure too. */
typedef struct cli_input_list {
    const char *path; /* borrowed */
    cli_sample *samples;
    size_t count;
    size_t capacity;
    ingot_binding *bindings; /* while its samples are run: they hold the states */
    size_t binding_count;
    ingot_arena arena;
} cli_input_list;

/* Checks that every file exists. */
ingot_status cli_read_input_list(const char *path, const ingot_graph *graph, cli_input_list *list);
void cli_input_list_free(cli_input_list *list);

#endif
