/* A language model on disk, in GGUF's terms whether it is a GGUF file or a Hugging Face folder. */
#ifndef INGOT_LLM_CHECKPOINT_H
#define INGOT_LLM_CHECKPOINT_H

#include "formats/gguf_parts.h"
#include "formats/safetensors.h"
#include "ingot/tokenizer.h"
#include "llm/architecture.h"
#include "llm/fp8_rows.h"
#include "llm/hyperparameters.h"

typedef struct ingot_checkpoint {
    bool only_headers; /* set before opening: a folder's tensors then stay out of `tensors` */
    const char *path;
    const ingot_architecture *architecture;
    ingot_hyperparameters hyper;
    ingot_tensor_table tensors; /* under GGUF's names */
    ingot_gguf *gguf;           /* one of these two is set */
    ingot_safetensors *safetensors;
    ingot_gguf_parts parts;
    ingot_fp8_tile fp8_tile; /* as a folder's config.json has it */
    ingot_arena arena;
} ingot_checkpoint;

/* Fills a zeroed checkpoint, which the caller closes after a failure too. Errors name the file. */
ingot_status ingot_checkpoint_open(const char *path, ingot_checkpoint *checkpoint);
void ingot_checkpoint_close(ingot_checkpoint *checkpoint);

/* The part of opening that is particular to a folder. */
ingot_status ingot_checkpoint_read_folder(ingot_checkpoint *checkpoint);

/* For a caller that has opened `gguf` or `safetensors` itself, and set `path`. They leave the
 * checkpoint as opening with `only_headers` does. `json` is the folder's config.json. */
ingot_status ingot_checkpoint_describe_gguf(ingot_checkpoint *checkpoint);
ingot_status ingot_checkpoint_describe_folder(ingot_checkpoint *checkpoint, const ingot_json *json);

typedef struct ingot_weight_name {
    char text[128];
} ingot_weight_name;

/* For messages: what the model's own files call the tensor that has this GGUF name. */
ingot_weight_name ingot_checkpoint_stored_name(const ingot_checkpoint *checkpoint,
                                               const char *name);

ingot_status ingot_checkpoint_tokenizer(const ingot_checkpoint *checkpoint,
                                        ingot_tokenizer **tokenizer);

#endif
