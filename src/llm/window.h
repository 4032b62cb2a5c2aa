/* Which layers have a sliding window, as GGUF and config.json say it. */
#ifndef INGOT_LLM_WINDOW_H
#define INGOT_LLM_WINDOW_H

#include "llm/hyperparameters.h"

/* Both set the window, its pattern and its RoPE. They need the layers and the context. */
ingot_status ingot_window_from_gguf(const ingot_gguf *file, const ingot_architecture *architecture,
                                    ingot_hyperparameters *hyper);
ingot_status ingot_window_from_json(const ingot_folder_config *config,
                                    const ingot_architecture *architecture,
                                    ingot_hyperparameters *hyper);
ingot_status ingot_window_write(const ingot_hyperparameters *hyper,
                                const ingot_architecture *architecture, ingot_gguf_writer *writer);

#endif
