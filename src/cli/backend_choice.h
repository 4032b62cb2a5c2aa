/* What `--backend auto` stands for. */
#ifndef INGOT_CLI_BACKEND_CHOICE_H
#define INGOT_CLI_BACKEND_CHOICE_H

#include "cli/model_options.h"

/* Opens a device of "opencl" or "cuda" only to ask about it, so with no CPU workers. The caller
 * frees it. */
ingot_status cli_probe_gpu(const char *name, int64_t device, ingot_backend **backend);

/* Whether `auto` should try the language model at `path` on CUDA. If there is a GPU and it should
 * not, a warning says why. */
bool cli_auto_tries_cuda(const char *path, const cli_model_settings *settings);
void cli_warn_cuda_is_unused(const char *cause);

/* The one that the settings name, or else the best other than CUDA. */
const char *cli_choose_backend(const cli_model_settings *settings);

/* NULL unless the file is an NPU blob. */
const char *cli_target_of_blob(const char *path);

#endif
