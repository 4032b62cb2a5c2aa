#include "text/jinja/print.h"

#include "text/jinja/compare.h"
#include "text/jinja/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum {
    STEPS_PER_FLOAT = 300 /* finding the shortest digits is slow */
};

/* repr and JSON differ in how they spell scalars; containers share one walk. */
typedef struct printer {
    jinja_heap *heap;
    jinja_text *text;
    const jinja_json_style *style;
    bool is_json;
} printer;

static bool spell_backslashed(int32_t code, const char *codes, const char *letters,
                              char *spelling) {
    const char *found = code > 0 && code < 0x80 ? strchr(codes, code) : NULL;
    if (found) {
        spelling[0] = '\\';
        spelling[1] = letters[found - codes];
    }
    return found != NULL;
}

static bool is_printable(int32_t code) {
    return code == ' ' || (utf8proc_category(code) != UTF8PROC_CATEGORY_CN &&
                           utf8proc_category(code) < UTF8PROC_CATEGORY_ZS);
}

static bool spell_in_double_quotes(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    if (spell_backslashed(code, "\\\n\r\t", "\\nrt", spelling)) {
        return true;
    }
    if (is_printable(code)) {
        return false;
    }
    const char *format = code <= 0xFF ? "\\x%02x" : code <= 0xFFFF ? "\\u%04x" : "\\U%08x";
    snprintf(spelling, JINJA_MAX_SPELLING, format, code);
    return true;
}

static bool spell_in_single_quotes(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    return spell_backslashed(code, "'", "'", spelling) || spell_in_double_quotes(code, spelling);
}

static bool spell_in_json(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    if (spell_backslashed(code, "\"\\\n\r\t\b\f", "\"\\nrtbf", spelling)) {
        return true;
    }
    if (code < ' ') {
        snprintf(spelling, JINJA_MAX_SPELLING, "\\u%04x", code);
    }
    return code < ' ';
}

static bool spell_in_ascii_json(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    if (code <= '~') {
        return spell_in_json(code, spelling);
    }
    if (code <= 0xFFFF) {
        snprintf(spelling, JINJA_MAX_SPELLING, "\\u%04x", code);
    } else {
        snprintf(spelling, JINJA_MAX_SPELLING, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10),
                 0xDC00 + (code & 0x3FF));
    }
    return true;
}

static bool spell_in_html(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    static const char *const entities[] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['\''] = "&#39;", ['"'] = "&#34;",
    };
    if ((size_t)code >= INGOT_COUNT(entities) || !entities[code]) {
        return false;
    }
    snprintf(spelling, JINJA_MAX_SPELLING, "%s", entities[code]);
    return true;
}

static ingot_status put(const printer *out, const char *literal) {
    return jinja_append_literal(out->heap, out->text, literal);
}

static ingot_status put_string(const printer *out, jinja_text string) {
    const char *quote = "\"";
    jinja_speller *spell = spell_in_double_quotes;
    if (out->is_json) {
        spell = out->style->ascii_only ? spell_in_ascii_json : spell_in_json;
    } else if (jinja_text_find(string, 0, jinja_literal("'")) == SIZE_MAX ||
               jinja_text_find(string, 0, jinja_literal("\"")) != SIZE_MAX) {
        quote = "'";
        spell = spell_in_single_quotes;
    }
    INGOT_TRY(put(out, quote));
    INGOT_TRY(jinja_append_respelled(out->heap, out->text, string, spell));
    return put(out, quote);
}

static ingot_status put_number(const printer *out, jinja_value number) {
    if (number.kind == JINJA_REAL) {
        INGOT_TRY(jinja_spend(out->heap, STEPS_PER_FLOAT));
        if (out->is_json && !isfinite(number.real)) {
            const char *infinity = number.real < 0 ? "-Infinity" : "Infinity";
            return put(out, isnan(number.real) ? "NaN" : infinity);
        }
    }
    char spelling[JINJA_MAX_NUMBER_BYTES];
    jinja_spell_number(number, spelling);
    return jinja_append_copy(out->heap, out->text, ingot_string_of(spelling), false);
}

static ingot_status put_line_break(const printer *out, unsigned depth) {
    if (out->style->indent) {
        INGOT_TRY(put(out, "\n"));
        for (unsigned i = 0; i < depth; i++) {
            INGOT_TRY(jinja_append(out->heap, out->text, *out->style->indent));
        }
    }
    return INGOT_OK;
}

static ingot_status put_separator(const printer *out, const jinja_text *chosen, const char *usual) {
    return chosen ? jinja_append(out->heap, out->text, *chosen) : put(out, usual);
}

static ingot_status begin_item(const printer *out, size_t index, unsigned depth) {
    if (index > 0) {
        INGOT_TRY(put_separator(out, out->style->item_separator, out->style->indent ? "," : ", "));
    }
    return put_line_break(out, depth + 1);
}

static ingot_status end_items(const printer *out, size_t count, unsigned depth, const char *close) {
    if (count > 0) {
        INGOT_TRY(put_line_break(out, depth));
    }
    return put(out, close);
}

static ingot_status put_value(const printer *out, jinja_value value, unsigned depth);

static ingot_status put_list(const printer *out, jinja_list list, const char *open,
                             const char *close, unsigned depth) {
    INGOT_TRY(put(out, open));
    for (size_t i = 0; i < list.count; i++) {
        INGOT_TRY(begin_item(out, i, depth));
        INGOT_TRY(put_value(out, jinja_list_at(list, i), depth + 1));
    }
    return end_items(out, list.count, depth, close);
}

static ingot_status put_key(const printer *out, jinja_value key, unsigned depth) {
    if (!out->is_json || key.kind == JINJA_STRING) {
        return put_value(out, key, depth);
    }
    if (!jinja_is_number(key) && key.kind != JINJA_NONE) {
        return jinja_fail_type("a key that JSON can hold", key);
    }
    INGOT_TRY(put(out, "\""));
    INGOT_TRY(put_value(out, key, depth));
    return put(out, "\"");
}

static ingot_status put_dict(const printer *out, const jinja_dict *dict, unsigned depth) {
    jinja_entry *entries = dict->entries;
    if (out->style->sort_keys && dict->count > 1) {
        INGOT_TRY(JINJA_NEW(out->heap, entries, dict->count));
        memcpy(entries, dict->entries, dict->count * sizeof *entries);
        INGOT_TRY(jinja_sort(out->heap, entries, dict->count, false));
    }
    INGOT_TRY(put(out, "{"));
    for (size_t i = 0; i < dict->count; i++) {
        INGOT_TRY(begin_item(out, i, depth));
        INGOT_TRY(put_key(out, entries[i].key, depth + 1));
        INGOT_TRY(put_separator(out, out->style->key_separator, ": "));
        INGOT_TRY(put_value(out, entries[i].value, depth + 1));
    }
    return end_items(out, dict->count, depth, "}");
}

static ingot_status put_value(const printer *out, jinja_value value, unsigned depth) {
    INGOT_TRY(jinja_descend(out->heap, depth));
    switch (value.kind) {
    case JINJA_NONE:
        return put(out, out->is_json ? "null" : "None");
    case JINJA_BOOL:
        if (out->is_json) {
            return put(out, value.integer ? "true" : "false");
        }
        return put(out, value.integer ? "True" : "False");
    case JINJA_INTEGER:
    case JINJA_REAL:
        return put_number(out, value);
    case JINJA_STRING:
        return put_string(out, value.text);
    case JINJA_LIST:
    case JINJA_TUPLE:
        if (value.kind == JINJA_TUPLE && !out->is_json) {
            return put_list(out, value.list, "(", value.list.count == 1 ? ",)" : ")", depth);
        }
        return put_list(out, value.list, "[", "]", depth);
    case JINJA_DICT:
        return put_dict(out, value.dict, depth);
    default:
        if (value.kind == JINJA_UNDEFINED && !out->is_json) {
            return put(out, "Undefined");
        }
        /* Python would print an address, which is of no use in a prompt. */
        return jinja_fail_type(out->is_json ? "a value that JSON can hold" : "a printable value",
                               value);
    }
}

ingot_status jinja_print(jinja_heap *heap, jinja_text *text, jinja_value value) {
    if (value.kind == JINJA_STRING) {
        return jinja_append(heap, text, value.text);
    }
    return value.kind == JINJA_UNDEFINED ? INGOT_OK : jinja_print_repr(heap, text, value);
}

ingot_status jinja_print_repr(jinja_heap *heap, jinja_text *text, jinja_value value) {
    return put_value(&(printer){heap, text, &(jinja_json_style){0}, false}, value, 0);
}

ingot_status jinja_print_json(jinja_heap *heap, jinja_text *text, jinja_value value,
                              const jinja_json_style *style) {
    return put_value(&(printer){heap, text, style, true}, value, 0);
}

ingot_status jinja_print_escaped(jinja_heap *heap, jinja_text *text, jinja_value value) {
    if (value.is_markup) {
        return jinja_print(heap, text, value);
    }
    jinja_text plain = {0};
    INGOT_TRY(jinja_print(heap, &plain, value));
    return jinja_append_respelled(heap, text, plain, spell_in_html);
}
