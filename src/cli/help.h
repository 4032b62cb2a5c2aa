/* Help, generated from the commands' declarations and printed to stdout. */
#ifndef INGOT_CLI_HELP_H
#define INGOT_CLI_HELP_H

#include "base/string.h"
#include "cli/command.h"

/* `commands` ends with NULL. */
void cli_print_overview(const cli_command *const *commands);

ingot_status cli_print_help(const cli_command *command);

typedef void cli_row_printer(const char *term, const char *help);
ingot_status cli_print_options(const cli_option *options, cli_row_printer *print,
                               ingot_buffer *scratch);

/* From manual.c and completion.c, to stdout. */
ingot_status cli_print_manual(const cli_command *const *commands);
void cli_print_completion(const cli_command *const *commands);

#endif
