/* What `--backend auto` stands for. */
#ifndef INGOT_CLI_BACKEND_CHOICE_H
#define INGOT_CLI_BACKEND_CHOICE_H

#include "cli/model_options.h"

/* Opens a device of "opencl" or "cuda" only to ask about it, so with no CPU workers. The caller
 * frees it. */
ingot_status cli_probe_gpu(const char *name, int64_t device, ingot_backend **backend);

/* The one that the settings name, or else the best for the model at `path`. */
const char *cli_choose_backend(const char *path, const cli_model_settings *settings);

#endif
