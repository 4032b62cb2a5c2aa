/* Running a graph on the files of one sample. */
#ifndef INGOT_CLI_GRAPH_SAMPLES_H
#define INGOT_CLI_GRAPH_SAMPLES_H

#include "cli/command.h"
#include "cli/graph/input_list.h"
#include "graph/value.h"

/* How files become inputs. */
extern const cli_option_group cli_input_options;

/* The outputs are then those of ingot_graph_result. Errors name the list's line. States go on from
 * the sample before, and the first starts them as zeros. */
ingot_status cli_run_sample(ingot_graph *graph, cli_input_list *list, size_t index);

/* Room for a binding for each input, and after them ones for the outputs in the graph's memory and
 * for zeroed states. */
ingot_status cli_make_bindings(ingot_arena *arena, const ingot_graph *graph,
                               ingot_binding **bindings, size_t *count);

/* Reads the sample's files into the bindings of the inputs. */
ingot_status cli_bind_sample(ingot_arena *arena, const ingot_graph *graph, const cli_sample *sample,
                             ingot_binding *bindings);

/* Gives `value` another type, in new memory. Refuses to change a number that is to be an integer.
 */
ingot_status cli_convert(ingot_arena *arena, ingot_type type, ingot_value *value);

static inline ingot_value cli_value_of(ingot_type type, ingot_shape shape, const void *data) {
    return ingot_value_of(&(ingot_tensor){.type = type, .shape = shape}, (void *)data, NULL);
}

#endif
