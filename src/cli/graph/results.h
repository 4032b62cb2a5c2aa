/* One sample's folder of results, as qnn-net-run lays it out. */
#ifndef INGOT_CLI_GRAPH_RESULTS_H
#define INGOT_CLI_GRAPH_RESULTS_H

#include "graph/value.h"

typedef struct cli_results {
    bool as_npy;
    bool as_native; /* of a .raw file, which otherwise holds float32 */
    const char *folder;
    ingot_string_map stems; /* of the files so far */
    ingot_arena arena;
} cli_results;

/* Makes ROOT[/GRAPH]/Result_INDEX and starts afresh in it. `graph` may be NULL. */
ingot_status cli_results_begin(cli_results *results, const char *root, const char *graph,
                               size_t index);

/* Keeps a name's file for it, so that no later name that looks the same takes its place. */
ingot_status cli_results_reserve(cli_results *results, const char *name, const char **stem);
ingot_status cli_results_write(cli_results *results, const char *stem, ingot_value value);
void cli_results_free(cli_results *results);

#endif
