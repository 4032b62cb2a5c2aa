/* A language model as a context binary. Its attachment is a GGUF header with the model's metadata
 * and tokenizer, and no tensors. */
#ifndef INGOT_LLM_BINARY_H
#define INGOT_LLM_BINARY_H

#include "llm/model.h"

/* Fills a model that has only its backend and an empty context. Of `options`, what is not zero, for
 * the chunk, or F32, for a type, must fit what the file was compiled with. */
ingot_status ingot_model_load_binary(ingot_model *model, const char *path,
                                     ingot_config *graph_configs, const ingot_llm_options *options);

#endif
