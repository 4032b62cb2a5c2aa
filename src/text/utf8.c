#include "text/utf8.h"

/* Narrower ranges for the second byte rule out overlong forms, surrogates and values past
 * U+10FFFF. */
static bool may_continue(uint8_t lead, size_t place, uint8_t byte) {
    uint8_t lowest = 0x80;
    uint8_t highest = 0xBF;
    if (place == 1) {
        lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : lowest;
        highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : highest;
    }
    return byte >= lowest && byte <= highest;
}

ingot_utf8_char ingot_utf8_at(ingot_string text, size_t offset) {
    const uint8_t *bytes = (const uint8_t *)text.data + offset;
    uint8_t lead = bytes[0];
    if (lead < 0x80) {
        return (ingot_utf8_char){INGOT_UTF8_VALID, lead, 1};
    }
    if (lead < 0xC2 || lead > 0xF4) {
        return (ingot_utf8_char){INGOT_UTF8_MALFORMED, 0, 1};
    }
    size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    int32_t code_point = lead & (0x7F >> size);
    for (size_t place = 1; place < size; place++) {
        if (offset + place == text.size) {
            return (ingot_utf8_char){INGOT_UTF8_INCOMPLETE, 0, place};
        }
        if (!may_continue(lead, place, bytes[place])) {
            return (ingot_utf8_char){INGOT_UTF8_MALFORMED, 0, place};
        }
        code_point = code_point << 6 | (bytes[place] & 0x3F);
    }
    return (ingot_utf8_char){INGOT_UTF8_VALID, code_point, size};
}

ingot_utf8_char ingot_utf8_before(ingot_string text, size_t offset) {
    do {
        offset--;
    } while (offset > 0 && (text.data[offset] & 0xC0) == 0x80);
    return ingot_utf8_at(text, offset);
}

ingot_status ingot_utf8_check(ingot_string text) {
    for (size_t offset = 0; offset < text.size;) {
        ingot_utf8_char next = ingot_utf8_at(text, offset);
        if (next.state != INGOT_UTF8_VALID) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "invalid UTF-8 at offset %zu (byte 0x%02X)",
                              offset, (uint8_t)text.data[offset]);
        }
        offset += next.size;
    }
    return INGOT_OK;
}
