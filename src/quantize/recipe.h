/* Which type each tensor gets in a file of some type. */
#ifndef INGOT_QUANTIZE_RECIPE_H
#define INGOT_QUANTIZE_RECIPE_H

#include "llm/checkpoint.h"

/* GGUF's general.file_type; false if no file is written with this type. */
bool ingot_recipe_file_type(ingot_type type, uint32_t *file_type);

typedef struct ingot_type_choice {
    ingot_type wanted;
    ingot_type type; /* a wider one if the tensor's rows are not whole blocks of that */
} ingot_type_choice;

ingot_type_choice ingot_recipe_choose(ingot_type file_type, const ingot_checkpoint *checkpoint,
                                      const ingot_stored_tensor *tensor);

/* Whether llama.cpp would apply a tensor scale beside it. */
bool ingot_recipe_allows_scale(const ingot_checkpoint *checkpoint,
                               const ingot_stored_tensor *tensor);

#endif
