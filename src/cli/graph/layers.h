/* The differences between two runs of a model, layer by layer, summed over the samples. */
#ifndef INGOT_CLI_GRAPH_LAYERS_H
#define INGOT_CLI_GRAPH_LAYERS_H

#include "graph/value.h"
#include "ingot/cpu.h"

typedef struct cli_layer {
    const char *name;
    const char *node; /* borrowed from the base's graph */
    ingot_value base; /* of the current sample; without data once it has been compared */
    bool is_compared;
    bool differs_in_form; /* in its shape, or in where it is not finite */
    double largest_error;
    double squared_error;
    double squared_base;
    double squared_own;
    double product;
} cli_layer;

/* Start from {0}. The layers are in the base's order. */
typedef struct cli_layers {
    cli_layer *items;
    size_t count;
    size_t capacity;
    ingot_string_map by_name;
    ingot_arena names;
    bool is_out_of_memory;
} cli_layers;

/* The debug callbacks of the base, which runs first, and of the model. `user` is the cli_layers. */
bool cli_layers_keep(void *user, const ingot_debug_output *output);
bool cli_layers_compare(void *user, const ingot_debug_output *output);
void cli_layers_free(cli_layers *layers);

/* NULL if the base has none of this name. */
cli_layer *cli_layers_find(const cli_layers *layers, const char *name);

/* The length of the difference over the length of the base. */
double cli_layer_error(const cli_layer *layer);
double cli_layer_cosine(const cli_layer *layer);

#endif
