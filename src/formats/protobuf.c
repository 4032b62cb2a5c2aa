#include "formats/protobuf.h"

#include <pb_decode.h>
#include <pb_encode.h>

static pb_istream_t stream_over(ingot_string bytes) {
    return pb_istream_from_buffer((const pb_byte_t *)bytes.data, bytes.size);
}

static ingot_string rest_of(ingot_string bytes, const pb_istream_t *stream) {
    return (ingot_string){bytes.data + bytes.size - stream->bytes_left, stream->bytes_left};
}

static bool read_field(ingot_string *message, ingot_proto_field *field) {
    pb_istream_t stream = stream_over(*message);
    pb_wire_type_t type;
    bool at_end;
    *field = (ingot_proto_field){.whole = *message};
    if (!pb_decode_tag(&stream, &type, &field->number, &at_end) || field->number == 0) {
        return false;
    }
    field->is_delimited = type == PB_WT_STRING;
    field->is_varint = type == PB_WT_VARINT;
    uint64_t size = type == PB_WT_32BIT ? 4 : 8;
    if (field->is_delimited && !pb_decode_varint(&stream, &size)) {
        return false;
    }
    field->payload = rest_of(*message, &stream);
    if (field->is_varint) {
        if (!pb_decode_varint(&stream, &field->integer)) {
            return false;
        }
        size = field->payload.size - stream.bytes_left;
    } else if (size > stream.bytes_left ||
               !(field->is_delimited || type == PB_WT_32BIT || type == PB_WT_64BIT)) {
        return false;
    }
    *message = (ingot_string){field->payload.data + size, field->payload.size - size};
    field->payload.size = size;
    field->whole.size -= message->size;
    return true;
}

bool ingot_proto_next(ingot_string *message, ingot_proto_field *field, bool *is_malformed) {
    if (message->size == 0) {
        return false;
    }
    bool is_read = read_field(message, field);
    *is_malformed |= !is_read;
    return is_read;
}

bool ingot_proto_next_varint(ingot_string *payload, uint64_t *value, bool *is_malformed) {
    pb_istream_t stream = stream_over(*payload);
    if (payload->size == 0) {
        return false;
    }
    bool is_read = pb_decode_varint(&stream, value);
    *is_malformed |= !is_read;
    *payload = rest_of(*payload, &stream);
    return is_read;
}

size_t ingot_proto_count(ingot_string message, uint32_t number) {
    size_t count = 0;
    bool is_malformed = false;
    for (ingot_proto_field field; ingot_proto_next(&message, &field, &is_malformed);) {
        count += field.number == number;
    }
    return count;
}

void ingot_proto_put_raw(ingot_proto_writer *out, ingot_string bytes) {
    if (out->status == INGOT_OK) {
        out->status = ingot_buffer_append(&out->bytes, bytes.data, bytes.size);
    }
}

static void put_head(ingot_proto_writer *out, pb_wire_type_t type, uint32_t number,
                     uint64_t varint) {
    pb_byte_t room[16];
    pb_ostream_t stream = pb_ostream_from_buffer(room, sizeof room);
    pb_encode_tag(&stream, type, number);
    pb_encode_varint(&stream, varint);
    ingot_proto_put_raw(out, (ingot_string){(const char *)room, stream.bytes_written});
}

void ingot_proto_put_integer(ingot_proto_writer *out, uint32_t number, int64_t value) {
    put_head(out, PB_WT_VARINT, number, (uint64_t)value);
}

void ingot_proto_put_bytes(ingot_proto_writer *out, uint32_t number, ingot_string bytes) {
    put_head(out, PB_WT_STRING, number, bytes.size);
    ingot_proto_put_raw(out, bytes);
}

void ingot_proto_put_message(ingot_proto_writer *out, uint32_t number, ingot_proto_writer *inner) {
    out->status = out->status == INGOT_OK ? inner->status : out->status;
    ingot_proto_put_bytes(out, number, ingot_buffer_view(&inner->bytes));
    ingot_buffer_free(&inner->bytes);
}
