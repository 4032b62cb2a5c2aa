/* Protocol buffers, field by field, over nanopb's low-level codec. Nothing is copied. */
#ifndef INGOT_FORMATS_PROTOBUF_H
#define INGOT_FORMATS_PROTOBUF_H

#include "base/string.h"

typedef struct ingot_proto_field {
    uint32_t number;
    bool is_delimited;
    bool is_varint;
    uint64_t integer;     /* a varint's value */
    ingot_string payload; /* the bytes of any kind, without the tag and a length */
    ingot_string whole;
} ingot_proto_field;

/* Takes the next field off `message`. At a malformed one it sets the flag and gives false. */
bool ingot_proto_next(ingot_string *message, ingot_proto_field *field, bool *is_malformed);

/* Takes one off the payload of a repeated field, packed or not. */
bool ingot_proto_next_varint(ingot_string *payload, uint64_t *value, bool *is_malformed);

size_t ingot_proto_count(ingot_string message, uint32_t number);

/* A message under construction. It keeps its first failure, so the calls need no checks. */
typedef struct ingot_proto_writer {
    ingot_buffer bytes;
    ingot_status status;
} ingot_proto_writer;

void ingot_proto_put_raw(ingot_proto_writer *out, ingot_string bytes);
void ingot_proto_put_integer(ingot_proto_writer *out, uint32_t number, int64_t value);
void ingot_proto_put_bytes(ingot_proto_writer *out, uint32_t number, ingot_string bytes);

static inline void ingot_proto_put_text(ingot_proto_writer *out, uint32_t number,
                                        const char *text) {
    ingot_proto_put_bytes(out, number, ingot_string_of(text));
}

/* Frees `inner`. */
void ingot_proto_put_message(ingot_proto_writer *out, uint32_t number, ingot_proto_writer *inner);

#endif
