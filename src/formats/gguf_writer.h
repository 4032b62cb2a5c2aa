/* Writing GGUF version 3 without holding the tensors in memory: set the metadata and declare the
 * tensors, in any order; then write the tensors' data; then commit. */
#ifndef INGOT_FORMATS_GGUF_WRITER_H
#define INGOT_FORMATS_GGUF_WRITER_H

#include "formats/gguf.h"

typedef struct ingot_gguf_writer ingot_gguf_writer;

/* Nothing appears at `path` before the commit. With NULL, there is only the header to ask for. */
ingot_status ingot_gguf_writer_open(const char *path, ingot_gguf_writer **writer);

/* The setters copy their arguments. A key that is set again keeps its place and takes the new
 * value. "general.alignment", as a u32, sets the file's alignment. */
ingot_status ingot_gguf_set_u32(ingot_gguf_writer *writer, const char *key, uint32_t value);
ingot_status ingot_gguf_set_u64(ingot_gguf_writer *writer, const char *key, uint64_t value);
ingot_status ingot_gguf_set_f32(ingot_gguf_writer *writer, const char *key, float value);
ingot_status ingot_gguf_set_bool(ingot_gguf_writer *writer, const char *key, bool value);
ingot_status ingot_gguf_set_string(ingot_gguf_writer *writer, const char *key, ingot_string value);
ingot_status ingot_gguf_set_strings(ingot_gguf_writer *writer, const char *key,
                                    const ingot_string *items, size_t count);
ingot_status ingot_gguf_set_i32s(ingot_gguf_writer *writer, const char *key, const int32_t *items,
                                 size_t count);
ingot_status ingot_gguf_set_f32s(ingot_gguf_writer *writer, const char *key, const float *items,
                                 size_t count);

/* Copies an entry, of an open file or made by hand. Strings are taken from `strings`, other kinds
 * from `data`. */
ingot_status ingot_gguf_set_entry(ingot_gguf_writer *writer, const ingot_gguf_entry *entry);

/* `shape` is outermost first. */
ingot_status ingot_gguf_declare_tensor(ingot_gguf_writer *writer, const char *name, ingot_type type,
                                       size_t rank, const size_t *shape);

ingot_status ingot_gguf_writer_header(ingot_gguf_writer *writer, ingot_buffer *header);

/* The next bytes of the tensors, in the order of their declaration, in pieces of any size. The
 * writer adds the padding. The first call ends the setting and declaring. */
ingot_status ingot_gguf_write_data(ingot_gguf_writer *writer, const void *bytes, size_t size);

/* Both free `writer`. Discarding accepts NULL; a commit fails, and discards, if data is missing. */
ingot_status ingot_gguf_writer_commit(ingot_gguf_writer *writer);
void ingot_gguf_writer_discard(ingot_gguf_writer *writer);

#endif
