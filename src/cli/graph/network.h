/* The graphs of an ONNX model or a context binary, opened with the command line's options. */
#ifndef INGOT_CLI_GRAPH_NETWORK_H
#define INGOT_CLI_GRAPH_NETWORK_H

#include "base/memory.h"
#include "cli/model_options.h"
#include "ingot/cpu.h"
#include "ingot/files.h"

#define CLI_NETWORK_HELP                                                                           \
    "an ONNX model, a context binary, or a hub name such as owner/repo:model.onnx"

/* --shape, --bound and --op_packages */
extern const cli_option_group cli_network_options;
const cli_texts *cli_network_shapes(void);

/* Start from {0}, and close it after a failure too. */
typedef struct cli_network {
    ingot_backend *backend;
    ingot_context *context;
    ingot_config *configs; /* for ingot_context_load */
    ingot_arena arena;
} cli_network;

/* Whether the file holds graphs, and is no language model. */
bool cli_is_network(const char *path);

/* Creates the backend and an empty context. `name` is for the profile; `debug` may be NULL. */
ingot_status cli_network_start(cli_network *network, const char *name,
                               const cli_model_settings *settings,
                               const ingot_debug_callback *debug);

/* `name` is anything that CLI_NETWORK_HELP lists. */
ingot_status cli_network_add(cli_network *network, const char *name);
void cli_network_close(cli_network *network);

#endif
