/* --profile: collects the steps of every model that a command opens, and reports them at its end.
 */
#ifndef INGOT_CLI_PROFILE_H
#define INGOT_CLI_PROFILE_H

#include "cli/model_options.h"
#include "ingot/profile.h"

/* Gives the profiler for a model that is about to be opened with `settings`. */
ingot_status cli_profile_model(const char *path, const cli_model_settings *settings,
                               ingot_profiler *profiler);

/* Takes the command's status. If that is success and a model was profiled, writes the trace and
 * prints the tables. */
ingot_status cli_profile_finish(ingot_status status);

#endif
