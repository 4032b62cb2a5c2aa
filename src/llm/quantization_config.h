/* What a folder's config.json says of its quantized weights. */
#ifndef INGOT_LLM_QUANTIZATION_CONFIG_H
#define INGOT_LLM_QUANTIZATION_CONFIG_H

#include "llm/checkpoint.h"

/* Refuses, by name, what the tensors would not reveal. The checkpoint has its architecture. */
ingot_status ingot_read_quantization_config(ingot_checkpoint *checkpoint,
                                            const ingot_folder_config *config);

#endif
