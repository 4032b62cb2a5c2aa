/* The models that `ingot serve` is given. */
#ifndef INGOT_CLI_SERVE_MODELS_H
#define INGOT_CLI_SERVE_MODELS_H

#include "cli/graph/network.h"
#include "server/server.h"

/* Start from {0}, and close it after a failure too. */
typedef struct cli_served_model {
    ingot_buffer name;
    ingot_buffer path;
    const char *source; /* as it was typed */
    bool is_encoder;
    ingot_model *model;
    cli_network network;
    server_encoder encoder;
} cli_served_model;

/* Reads MODEL or NAME=MODEL. */
ingot_status cli_served_model_name(cli_served_model *served, const char *operand);

/* Downloads it if need be. */
ingot_status cli_served_model_find(cli_served_model *served);
ingot_status cli_served_model_open(cli_served_model *served, server_pooling pooling);
void cli_served_model_close(cli_served_model *served);

#endif
