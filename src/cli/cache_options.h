/* -ctk and -ctv: the types of the KV cache. */
#ifndef INGOT_CLI_CACHE_OPTIONS_H
#define INGOT_CLI_CACHE_OPTIONS_H

#include "cli/command.h"

enum {
    CLI_CACHE_F16,
    CLI_CACHE_Q8_0
};

/* Each is one of the choices above. */
typedef struct cli_cache_types {
    int keys;
    int values;
} cli_cache_types;

extern const char *const cli_cache_type_names[]; /* by choice */
ingot_type cli_cache_type(int choice);

/* Fills cli_model_flags. `bench` has its own lists instead. */
extern const cli_option_group cli_cache_options;

#endif
