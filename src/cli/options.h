/* Filling a command's variables from the command line. */
#ifndef INGOT_CLI_OPTIONS_H
#define INGOT_CLI_OPTIONS_H

#include "base/string.h"
#include "cli/command.h"

/* argv[0] is the command's name. At -h or --help it sets `wants_help` and reads no further. */
ingot_status cli_parse_arguments(const cli_command *command, int argc, char **argv,
                                 bool *wants_help);

/* Frees what parsing allocated, whether it succeeded or not. */
void cli_free_arguments(const cli_command *command);

/* Appends "a|b|c". */
ingot_status cli_format_choices(const cli_option *option, ingot_buffer *out);

#endif
