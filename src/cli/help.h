/* Help, generated from the commands' declarations and printed to stdout. */
#ifndef INGOT_CLI_HELP_H
#define INGOT_CLI_HELP_H

#include "cli/command.h"

/* `commands` ends with NULL. */
void cli_print_overview(const cli_command *const *commands);

ingot_status cli_print_help(const cli_command *command);

#endif
