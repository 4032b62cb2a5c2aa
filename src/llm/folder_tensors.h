/* A folder's tensors, under GGUF's names and in GGUF's forms. */
#ifndef INGOT_LLM_FOLDER_TENSORS_H
#define INGOT_LLM_FOLDER_TENSORS_H

#include "llm/checkpoint.h"

/* Adds those of the open safetensors that belong to the text model. */
ingot_status ingot_add_folder_tensors(ingot_checkpoint *checkpoint, bool tied);

#endif
