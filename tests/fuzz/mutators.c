/* Mutations that keep an input's framing, which libFuzzer's own mostly break. */
#include "fuzz/fuzz.h"

#include "backends/npu/blob/blob.h"
#include "formats/protobuf.h"
#include "graph/dims.h"

static size_t below(fuzz_mutation *self, size_t bound) {
    return ingot_random_below(&self->random, bound);
}

/* Near the old one, small, or at the edge of some type. */
static uint64_t other_number(fuzz_mutation *self, uint64_t old) {
    static const uint8_t edges[] = {7, 8, 15, 16, 20, 24, 30, 31, 32, 40, 47, 48, 61, 62, 63};
    const uint64_t nudge = below(self, 3) - 1;
    switch (below(self, 6)) {
    case 0:
        return old + nudge;
    case 1:
        return below(self, 2) ? old * 2 : old / 2;
    case 2:
        return -(uint64_t)below(self, 4);
    case 3:
        return (UINT64_C(1) << edges[below(self, sizeof edges)]) + nudge;
    default:
        return below(self, below(self, 2) ? 5 : 34);
    }
}

static void replace(fuzz_mutation *self, size_t start, size_t end, ingot_string bytes) {
    const size_t size = self->size - (end - start) + bytes.size;
    ingot_buffer copy = {0}; /* they may be part of the data */
    if (size <= self->capacity && ingot_buffer_append(&copy, bytes.data, bytes.size) == INGOT_OK) {
        memmove(self->data + start + bytes.size, self->data + end, self->size - end);
        memcpy(self->data + start, copy.data, bytes.size);
        self->size = size;
    }
    ingot_buffer_free(&copy);
}

/* Strings leave our formats' words unaligned, so one is recognized by being small. */
static void mutate_word_in(fuzz_mutation *self, size_t start, size_t size) {
    const size_t width = below(self, 3) ? sizeof(uint64_t) : sizeof(uint32_t);
    for (size_t tries = 8; size >= width && tries-- > 0;) {
        uint8_t *place = self->data + start + below(self, size - width + 1);
        uint64_t word = 0;
        memcpy(&word, place, width);
        if (tries == 0 || (place[0] != 0 && (word & ~INGOT_FIRST_FORMULA) < 1 << 16)) {
            word = other_number(self, word);
            memcpy(place, &word, width);
            return;
        }
    }
}

void fuzz_mutate_word(fuzz_mutation *self) {
    mutate_word_in(self, 0, self->size);
}

/* Most of a blob is machine code and weights, which no parser reads. */
void fuzz_mutate_blob(fuzz_mutation *self) {
    ingot_npu_blob blob;
    if (ingot_npu_read_blob((ingot_mapping){self->data, self->size}, &blob) != INGOT_OK) {
        return;
    }
    const ingot_string tables = blob.data[INGOT_NPU_TILING_TABLE];
    const ingot_string parts[] = {tables,
                                  tables,
                                  tables,
                                  blob.data[INGOT_NPU_CMX_LAYOUT],
                                  blob.data[INGOT_NPU_GRAPH],
                                  blob.code.parts[INGOT_NPU_KERNELS]};
    const ingot_string part = parts[below(self, INGOT_COUNT(parts))];
    mutate_word_in(self, (size_t)((const uint8_t *)part.data - self->data), part.size);
}

/* ---- JSON ---- */

static size_t end_of_value(const fuzz_mutation *self, size_t at) {
    size_t depth = 0;
    for (bool is_quoted = false; at < self->size; at++) {
        const uint8_t byte = self->data[at];
        if (is_quoted) {
            at += byte == '\\';
            is_quoted = byte != '"';
        } else if (depth == 0 && (byte == ',' || byte == ']' || byte == '}')) {
            break;
        } else {
            is_quoted = byte == '"';
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        }
    }
    return ingot_min(at, self->size);
}

/* The place after one of these bytes, or the end. */
static size_t after_any(fuzz_mutation *self, const char *bytes) {
    size_t at = below(self, self->size + 1);
    while (at < self->size &&
           (at == 0 || !self->data[at - 1] || !strchr(bytes, self->data[at - 1]))) {
        at++;
    }
    return at;
}

static ingot_string item_after(fuzz_mutation *self, const char *bytes) {
    const size_t start = after_any(self, bytes);
    return (ingot_string){(const char *)self->data + start, end_of_value(self, start) - start};
}

void fuzz_mutate_json(fuzz_mutation *self) {
    static const char *const values[] = {
        "null",   "true",   "false", "[]",     "{}",          "\"\"",        "[[]]",
        "[\"\"]", "[null]", "1e308", "-1e999", "1e-320",      "0.5",         "-0.0",
        "[0,0]",  "\"a\"",  "\" \"", "[{}]",   "\"\\u0000\"", "\"\\ud800\"", "\"#\""};
    const size_t start = after_any(self, below(self, 2) ? ":" : "[");
    const size_t end = end_of_value(self, start);
    ingot_buffer text = {0};
    ingot_string member;
    switch (below(self, 4)) {
    case 0:
        replace(self, start, end, ingot_string_of(values[below(self, INGOT_COUNT(values))]));
        break;
    case 1:
        ingot_buffer_format(&text, "%lld", (long long)other_number(self, 32));
        replace(self, start, end, ingot_buffer_view(&text));
        break;
    case 2:
        replace(self, start, end, item_after(self, ":["));
        break;
    default:
        member = item_after(self, "{,");
        ingot_buffer_format(&text, ",%.*s", (int)member.size, member.data);
        replace(self, end, end, ingot_buffer_view(&text));
    }
    ingot_buffer_free(&text);
}

/* ---- Protocol buffers ---- */

/* Zero if it is no message. A text may pass for one, which does no harm. */
static size_t count_fields(ingot_string message) {
    ingot_proto_field field;
    bool is_malformed = false;
    size_t count = 0;
    while (ingot_proto_next(&message, &field, &is_malformed)) {
        count++;
    }
    return is_malformed ? 0 : count;
}

static void mutate_message(fuzz_mutation *self, ingot_string message, ingot_proto_writer *out);

static void mutate_field(fuzz_mutation *self, ingot_proto_field field, ingot_proto_writer *out) {
    const size_t choice = below(self, 24);
    if (choice < 2) { /* it is dropped, or doubled */
        for (size_t i = 0; i < 2 * choice; i++) {
            ingot_proto_put_raw(out, field.whole);
        }
    } else if (field.is_varint) {
        ingot_proto_put_integer(out, field.number, (int64_t)other_number(self, field.integer));
    } else if (field.is_delimited && count_fields(field.payload) > 0) {
        ingot_proto_writer inner = {0};
        mutate_message(self, field.payload, &inner);
        ingot_proto_put_message(out, field.number, &inner);
    } else {
        ingot_proto_put_raw(out, field.whole);
        const size_t words = field.payload.size / sizeof(uint64_t);
        const uint64_t number = other_number(self, 1);
        if (words > 0 && out->status == INGOT_OK) { /* it may be a tensor of sizes */
            memcpy(out->bytes.data + out->bytes.size - (1 + below(self, words)) * sizeof number,
                   &number, sizeof number);
        }
    }
}

/* A field's chance goes with its size, so that the way mostly leads inwards. */
static void mutate_message(fuzz_mutation *self, ingot_string message, ingot_proto_writer *out) {
    const char *chosen = message.data + below(self, message.size);
    ingot_proto_field field;
    bool is_malformed = false;
    size_t by_place = below(self, 3) ? SIZE_MAX : below(self, count_fields(message));
    const bool goes_by_size = by_place == SIZE_MAX;
    while (ingot_proto_next(&message, &field, &is_malformed)) {
        if (goes_by_size ? chosen >= field.whole.data && chosen < message.data : by_place-- == 0) {
            mutate_field(self, field, out);
        } else {
            ingot_proto_put_raw(out, field.whole);
        }
    }
}

void fuzz_mutate_protobuf(fuzz_mutation *self) {
    const ingot_string message = {(const char *)self->data, self->size};
    ingot_proto_writer out = {0};
    if (count_fields(message) > 0) {
        mutate_message(self, message, &out);
        replace(self, 0, self->size, ingot_buffer_view(&out.bytes));
    }
    ingot_buffer_free(&out.bytes);
}
