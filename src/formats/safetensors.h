/* Reading safetensors in place: one file, or the weights of a Hugging Face folder. */
#ifndef INGOT_FORMATS_SAFETENSORS_H
#define INGOT_FORMATS_SAFETENSORS_H

#include "base/file.h"
#include "base/json.h"
#include "formats/stored_tensor.h"

#define INGOT_SAFETENSORS_WEIGHTS "model.safetensors"
#define INGOT_SAFETENSORS_INDEX "model.safetensors.index.json"

typedef struct ingot_safetensors_shard {
    const char *path;
    ingot_mapping mapping;
    const ingot_json *metadata; /* its "__metadata__" object, or NULL */
} ingot_safetensors_shard;

/* Read-only for its users. Whatever is taken from it lives until it is closed. */
typedef struct ingot_safetensors {
    ingot_tensor_table tensors; /* of all shards */
    ingot_safetensors_shard *shards;
    size_t shard_count;
    size_t shard_capacity;
    ingot_arena arena;
} ingot_safetensors;

/* `path` is a file, or a folder that holds INGOT_SAFETENSORS_WEIGHTS or else
 * INGOT_SAFETENSORS_INDEX and its shards. Tensor data is not touched. Errors name the file. */
ingot_status ingot_safetensors_open(const char *path, ingot_safetensors **weights);
void ingot_safetensors_close(ingot_safetensors *weights); /* accepts NULL */

/* NULL if there is none. */
const ingot_stored_tensor *ingot_safetensors_tensor(const ingot_safetensors *weights,
                                                    const char *name);

/* Reads an index's "weight_map": an object whose members give a tensor's shard. Each is checked to
 * be a file name that stays inside the folder. */
ingot_status ingot_safetensors_read_index(ingot_arena *arena, const char *path,
                                          const ingot_json **weight_map);

#endif
