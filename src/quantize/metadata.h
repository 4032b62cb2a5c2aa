#ifndef INGOT_QUANTIZE_METADATA_H
#define INGOT_QUANTIZE_METADATA_H

#include "llm/checkpoint.h"

/* Sets every key of a file of the given type. A GGUF source's keys are all kept. */
ingot_status ingot_write_model_metadata(const ingot_checkpoint *checkpoint, ingot_type type,
                                        const ingot_logger *logger, ingot_gguf_writer *writer);

#endif
