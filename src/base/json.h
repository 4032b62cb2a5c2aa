/* JSON as a read-only tree, parsed by yajl. Key order and embedded NULs are kept. */
#ifndef INGOT_BASE_JSON_H
#define INGOT_BASE_JSON_H

#include "base/memory.h"
#include "base/string.h"

enum {
    INGOT_JSON_MAX_DEPTH = 64,
    INGOT_JSON_MAX_BYTES = 128 << 20
};

typedef enum ingot_json_kind {
    INGOT_JSON_NULL,
    INGOT_JSON_BOOL,
    INGOT_JSON_INTEGER,
    INGOT_JSON_REAL, /* also integers beyond 64 bits */
    INGOT_JSON_STRING,
    INGOT_JSON_ARRAY,
    INGOT_JSON_OBJECT,
} ingot_json_kind;

typedef struct ingot_json {
    ingot_json_kind kind;
    ingot_string key; /* of an object's member; NUL-terminated */
    union {
        bool boolean;
        int64_t integer;
        double real;
        ingot_string string; /* NUL-terminated */
        struct {             /* an array's items or an object's members */
            const struct ingot_json *items;
            size_t count;
        };
    };
} ingot_json;

/* The tree lives in `arena`. A leading byte-order mark is skipped; errors give the line. */
ingot_status ingot_json_parse(ingot_arena *arena, ingot_string text, const ingot_json **root);
ingot_status ingot_json_read_file(ingot_arena *arena, const char *path, const ingot_json **root);

/* `root` becomes NULL if the folder has no such file. */
ingot_status ingot_json_read_optional(ingot_arena *arena, const char *folder, const char *name,
                                      const ingot_json **root);

/* The accessors accept NULL, so lookups chain. */

/* The last member named `key`; NULL if there is none, it is null, or `object` is no object. */
const ingot_json *ingot_json_get(const ingot_json *object, const char *key);
bool ingot_json_is(const ingot_json *value, ingot_json_kind kind);
const char *ingot_json_text(const ingot_json *value);            /* NULL unless a string */
bool ingot_json_number(const ingot_json *value, double *number); /* an integer or a real */
bool ingot_json_flag(const ingot_json *value, bool otherwise);

/* For trees that are put together in place. */

static inline ingot_json ingot_json_string_member(const char *key, ingot_string value) {
    return (ingot_json){.kind = INGOT_JSON_STRING, .key = ingot_string_of(key), .string = value};
}

static inline ingot_json ingot_json_container(ingot_json_kind kind, const ingot_json *items,
                                              size_t count) {
    return (ingot_json){.kind = kind, .items = items, .count = count};
}

static inline ingot_json ingot_json_with_key(const char *key, ingot_json value) {
    value.key = ingot_string_of(key);
    return value;
}

#endif
