/* Which type each tensor gets in a file of some type. */
#ifndef INGOT_QUANTIZE_RECIPE_H
#define INGOT_QUANTIZE_RECIPE_H

#include "ingot/quantize.h"
#include "llm/checkpoint.h"

/* GGUF's general.file_type; false if no file is written with this type. */
bool ingot_recipe_file_type(ingot_type type, uint32_t *file_type);

/* Warns if the tensor's rows do not suit the type that it would get. */
ingot_type ingot_recipe_choose(const ingot_quantization *request,
                               const ingot_checkpoint *checkpoint,
                               const ingot_stored_tensor *tensor);

#endif
