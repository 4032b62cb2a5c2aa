/* Reading GGUF, versions 2 and 3, in place from a mapped file. */
#ifndef INGOT_FORMATS_GGUF_H
#define INGOT_FORMATS_GGUF_H

#include "base/file.h"
#include "base/memory.h"
#include "formats/gguf_types.h"
#include "formats/stored_tensor.h"

enum {
    INGOT_GGUF_MAX_ENTRIES = 1 << 20,
    INGOT_GGUF_MAX_TENSORS = 1 << 20,
    INGOT_GGUF_MAX_NAME_BYTES = 65535 /* of a key or a tensor */
};

/* One piece of metadata. A scalar reads as an array of one item. */
typedef struct ingot_gguf_entry {
    const char *key;
    ingot_gguf_kind kind; /* of the items; never INGOT_GGUF_ARRAY */
    bool is_array;
    size_t count;
    const ingot_string *strings; /* [count] if the items are strings; not NUL-terminated */
    const uint8_t *data;         /* the items as the file encodes them; not aligned */
    size_t bytes;
} ingot_gguf_entry;

/* Read-only for its users. Whatever is taken from it lives until it is closed. */
typedef struct ingot_gguf {
    const char *path;
    ingot_mapping whole;
    ingot_mapping mapping; /* the same, or the metadata within a language model's context binary */
    uint32_t version;
    size_t alignment;
    ingot_gguf_entry *entries;
    size_t entry_count;
    ingot_tensor_table tensors;         /* empty in a vocabulary-only file */
    const struct ingot_gguf *next_part; /* once a split model's parts are open */
    ingot_string_map entries_by_key;
    ingot_arena arena;
} ingot_gguf;

/* Checks that every tensor lies inside the file, without touching its data. Errors name `path`. */
ingot_status ingot_gguf_open(const char *path, ingot_gguf **file);
void ingot_gguf_close(ingot_gguf *file); /* accepts NULL */

/* Both return NULL if there is none. A tensor may be in a later part. */
const ingot_gguf_entry *ingot_gguf_find(const ingot_gguf *file, const char *key);
const ingot_stored_tensor *ingot_gguf_tensor(const ingot_gguf *file, const char *name);

/* The getters fail if the key is missing or holds something else; ask ingot_gguf_find first about
 * an optional key. Their errors name the key and leave the path to the caller. */
ingot_status ingot_gguf_get_integer(const ingot_gguf *file, const char *key, int64_t *value);
ingot_status ingot_gguf_get_real(const ingot_gguf *file, const char *key, double *value);
ingot_status ingot_gguf_get_bool(const ingot_gguf *file, const char *key, bool *value);
ingot_status ingot_gguf_get_string(const ingot_gguf *file, const char *key, ingot_string *value);
ingot_status ingot_gguf_get_strings(const ingot_gguf *file, const char *key,
                                    const ingot_gguf_entry **array);
ingot_status ingot_gguf_get_integers(const ingot_gguf *file, const char *key,
                                     const ingot_gguf_entry **array);
ingot_status ingot_gguf_get_reals(const ingot_gguf *file, const char *key,
                                  const ingot_gguf_entry **array);

/* An item of any integer kind, or a bool. A u64 past INT64_MAX reads as INT64_MAX. */
int64_t ingot_gguf_integer_at(const ingot_gguf_entry *entry, size_t index);

/* An item of any kind but string. */
double ingot_gguf_real_at(const ingot_gguf_entry *entry, size_t index);

#endif
