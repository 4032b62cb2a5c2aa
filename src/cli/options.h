/* Filling a command's variables from the command line. */
#ifndef INGOT_CLI_OPTIONS_H
#define INGOT_CLI_OPTIONS_H

#include "base/string.h"
#include "cli/command.h"

enum {
    CLI_MAX_OPTIONS = 96
};

typedef struct cli_option_list {
    const cli_option *items[CLI_MAX_OPTIONS];
    size_t count;
} cli_option_list;

/* A command's options, and then those of its groups. */
cli_option_list cli_list_options(const cli_command *command);

/* argv[0] is the command's name. At -h or --help it sets `wants_help` and reads no further. */
ingot_status cli_parse_arguments(const cli_command *command, int argc, char **argv,
                                 bool *wants_help);

/* Frees what parsing allocated, whether it succeeded or not. */
void cli_free_arguments(const cli_command *command);

/* Appends "a|b|c". */
ingot_status cli_format_choices(const cli_option *option, ingot_buffer *out);

#endif
