/* From what a user calls a model to where it is on this machine. */
#ifndef INGOT_CLI_MODEL_PATH_H
#define INGOT_CLI_MODEL_PATH_H

#include "base/string.h"

#define CLI_MODEL_HELP                                                                             \
    "a GGUF file, a Hugging Face folder, a context binary, or a hub name: owner/repo, "            \
    "owner/repo:file or owner/repo:Q8_0"

/* Which of a Hugging Face folder's files to fetch. A GGUF file always comes whole. */
typedef enum cli_model_parts {
    CLI_NEED_TOKENIZER, /* configuration, tokenizer and chat template */
    CLI_NEED_WEIGHTS,   /* those and the weights */
} cli_model_parts;

/* Puts the path of a file or a folder in an empty `path` that the caller frees, after a failure
 * too. A local path wins over a hub name, and a cached model needs no network. */
ingot_status cli_resolve_model(const char *name, cli_model_parts needed, ingot_buffer *path);

#endif
