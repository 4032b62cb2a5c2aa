/* GGUF's numbers for tensor types and metadata values, shared by the reader and the writer. */
#ifndef INGOT_FORMATS_GGUF_TYPES_H
#define INGOT_FORMATS_GGUF_TYPES_H

#include "ingot/core.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "files are read in place, as little-endian with 64-bit sizes");

#define INGOT_GGUF_ALIGNMENT_KEY "general.alignment"

enum {
    INGOT_GGUF_DEFAULT_ALIGNMENT = 32,
    INGOT_GGUF_MAX_RANK = 4
};

typedef enum ingot_gguf_kind {
    INGOT_GGUF_U8 = 0,
    INGOT_GGUF_I8 = 1,
    INGOT_GGUF_U16 = 2,
    INGOT_GGUF_I16 = 3,
    INGOT_GGUF_U32 = 4,
    INGOT_GGUF_I32 = 5,
    INGOT_GGUF_F32 = 6,
    INGOT_GGUF_BOOL = 7,
    INGOT_GGUF_STRING = 8,
    INGOT_GGUF_ARRAY = 9,
    INGOT_GGUF_U64 = 10,
    INGOT_GGUF_I64 = 11,
    INGOT_GGUF_F64 = 12,
} ingot_gguf_kind;

const char *ingot_gguf_kind_name(ingot_gguf_kind kind); /* "u32", "string" and so on */
size_t ingot_gguf_kind_bytes(ingot_gguf_kind kind);     /* zero for strings and arrays */

typedef struct ingot_gguf_type {
    uint32_t id;
    const char *name;
    uint32_t block_elements;
    uint32_t block_bytes;
} ingot_gguf_type;

/* Both return NULL if GGUF has no such type. */
const ingot_gguf_type *ingot_gguf_type_by_id(uint32_t id);
const ingot_gguf_type *ingot_gguf_type_for(ingot_type type);

/* The name of a general.file_type that mixes K-quants, such as "Q4_K_M"; NULL for any other. */
const char *ingot_gguf_mix_name(int64_t file_type);

#endif
