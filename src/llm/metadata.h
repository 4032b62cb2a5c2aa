#ifndef INGOT_LLM_METADATA_H
#define INGOT_LLM_METADATA_H

#include "formats/gguf_writer.h"
#include "llm/checkpoint.h"

/* Sets the keys that describe the model and its tokenizer. A GGUF source's keys are all kept. */
ingot_status ingot_write_model_metadata(const ingot_checkpoint *checkpoint,
                                        const ingot_logger *logger, ingot_gguf_writer *writer);

#endif
