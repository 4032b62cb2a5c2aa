/* What `ingot inspect` learns about a model, and its two ways of showing it. */
#ifndef INGOT_CLI_INSPECT_CONTENTS_H
#define INGOT_CLI_INSPECT_CONTENTS_H

#include "llm/memory.h"

typedef struct inspect_total {
    const char *type_name;
    bool supported;
    size_t tensors;
    size_t elements;
    size_t bytes;
} inspect_total;

typedef struct inspect_contents {
    ingot_checkpoint model; /* its `gguf` or `safetensors` is open even if Ingot cannot run it */
    bool has_config;
    const ingot_json *metadata; /* for safetensors: config.json, else the file's own; or NULL */
    ingot_string architecture;  /* NULL data if the model does not say */
    const ingot_tensor_table *tensors;
    size_t file_bytes;
    ingot_memory_estimate memory;
    size_t default_context; /* on this machine; zero if Ingot does not know the model */
    inspect_total all;
    inspect_total *types; /* the one with the most bytes first */
    size_t type_count;
    size_t type_capacity;
} inspect_contents;

/* Borrows `path`. Free `contents` after a failure too. */
ingot_status inspect_read(const char *path, inspect_contents *contents);
void inspect_free(inspect_contents *contents);

double inspect_bits_per_weight(const inspect_total *total); /* NaN if there are no weights */

/* False unless the item is a u64, which ingot_gguf_integer_at could clamp. */
bool inspect_read_u64(const ingot_gguf_entry *entry, size_t index, uint64_t *value);

void inspect_print_text(const inspect_contents *contents);
ingot_status inspect_print_json(const inspect_contents *contents);

#endif
