#include "text/jinja/lexer.h"

#include "text/jinja/number.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define DIGITS "0123456789"

typedef struct lexer {
    jinja_heap *heap;
    jinja_text source; /* NUL-terminated, so looking one byte ahead is always safe */
    size_t at;         /* after a failure, where the fault is */
    jinja_tokens *tokens;
} lexer;

ingot_status jinja_clean_source(jinja_heap *heap, ingot_string raw, ingot_string *source) {
    raw = ingot_string_skip_bom(raw);
    char *clean;
    INGOT_TRY(JINJA_NEW(heap, clean, raw.size + 1));
    size_t size = 0;
    for (size_t i = 0; i < raw.size; i++) {
        if (raw.data[i] == '\r') {
            clean[size++] = '\n';
        } else if (raw.data[i] != '\n' || i == 0 || raw.data[i - 1] != '\r') {
            clean[size++] = raw.data[i];
        }
    }
    if (size > 0 && clean[size - 1] == '\n') {
        clean[--size] = '\0';
    }
    *source = (ingot_string){clean, size};
    return INGOT_OK;
}

void jinja_error_locate(ingot_string source, size_t offset) {
    size_t line = 1;
    size_t line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        if (source.data[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    jinja_text before = jinja_text_slice(jinja_text_of(source), line_start, offset);
    ingot_error_prefix("line %zu, column %zu", line, jinja_text_length(before) + 1);
}

static bool is_one_of(char byte, const char *set) {
    return byte != '\0' && strchr(set, byte);
}

static bool has_at(const lexer *lex, size_t offset, const char *text) {
    return strncmp(lex->source.data + offset, text, strlen(text)) == 0;
}

static size_t after_spaces(const lexer *lex, size_t offset) {
    jinja_text rest = jinja_text_slice(lex->source, offset, lex->source.size);
    return lex->source.size - jinja_text_trim_start(rest).size;
}

/* Adds the token that reaches from the current place to `end`, and moves past it. */
static ingot_status emit(lexer *lex, jinja_token_kind kind, size_t end, jinja_value value) {
    jinja_tokens *tokens = lex->tokens;
    INGOT_TRY(INGOT_GROW(tokens->items, tokens->capacity, tokens->count + 1));
    ingot_string spelling = {lex->source.data + lex->at, end - lex->at};
    tokens->items[tokens->count++] = (jinja_token){kind, (uint32_t)lex->at, spelling, value};
    lex->at = end;
    return INGOT_OK;
}

static ingot_status emit_symbol(lexer *lex, size_t size) {
    return emit(lex, JINJA_TOKEN_SYMBOL, lex->at + size, jinja_none());
}

/* Reads a code point written as `least` to `most` digits. */
static ingot_status read_code(const lexer *lex, size_t *at, int base, size_t least, size_t most,
                              int32_t *code) {
    const char *allowed = base == 8 ? "01234567" : DIGITS "abcdefABCDEF";
    char digits[9] = "";
    size_t count = 0;
    while (count < most && is_one_of(lex->source.data[*at], allowed)) {
        digits[count++] = lex->source.data[(*at)++];
    }
    long value = strtol(digits, NULL, base);
    if (count < least || value > 0x10FFFF || !utf8proc_codepoint_valid((int32_t)value)) {
        return ingot_fail(INGOT_BAD_FILE, "a string has an escape that names no character");
    }
    *code = (int32_t)value;
    return INGOT_OK;
}

/* `*at` is just past a backslash. As in Python, an unknown escape keeps its backslash. */
static ingot_status read_escape(const lexer *lex, size_t *at, jinja_text *text) {
    static const char letters[] = "\\'\"abfnrtv";
    static const uint8_t meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = lex->source.data[*at];
    int32_t code = '\\';
    if (letter == '\n') {
        ++*at;
        return INGOT_OK;
    }
    if (is_one_of(letter, letters)) {
        code = meanings[strchr(letters, letter) - letters];
        ++*at;
    } else if (is_one_of(letter, "xuU")) {
        size_t count = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
        ++*at;
        INGOT_TRY(read_code(lex, at, 16, count, count, &code));
    } else if (letter >= '0' && letter <= '7') {
        INGOT_TRY(read_code(lex, at, 8, 1, 3, &code));
    }
    char bytes[4];
    size_t size = (size_t)utf8proc_encode_char(code, (uint8_t *)bytes);
    return jinja_append_copy(lex->heap, text, (ingot_string){bytes, size}, false);
}

static ingot_status read_string(lexer *lex) {
    const char *source = lex->source.data;
    jinja_text text = {0};
    size_t at = lex->at + 1;
    while (source[at] != source[lex->at]) {
        if (at == lex->source.size) {
            return ingot_fail(INGOT_BAD_FILE, "a string is never closed");
        }
        if (source[at++] == '\\') {
            INGOT_TRY(read_escape(lex, &at, &text));
        } else {
            INGOT_TRY(jinja_append(lex->heap, &text, jinja_text_slice(lex->source, at - 1, at)));
        }
    }
    return emit(lex, JINJA_TOKEN_LITERAL, at + 1, jinja_string(text));
}

static ingot_status read_number(lexer *lex) {
    const char *source = lex->source.data;
    size_t end = lex->at + strspn(source + lex->at, DIGITS "_");
    size_t integer_end = end;
    if (source[lex->at - 1] != '.') { /* pairs.0.1 is two indices */
        if (source[end] == '.' && is_one_of(source[end + 1], DIGITS)) {
            end += 1 + strspn(source + end + 1, DIGITS "_");
        }
        if (is_one_of(source[end], "eE")) {
            size_t exponent = end + 1 + is_one_of(source[end + 1], "+-");
            size_t digits = strspn(source + exponent, DIGITS);
            end = digits > 0 ? exponent + digits : end;
        }
    }
    jinja_value number;
    INGOT_TRY(jinja_parse_number((ingot_string){source + lex->at, end - lex->at}, &number));
    if (number.kind != (end == integer_end ? JINJA_INTEGER : JINJA_REAL)) {
        return ingot_fail(INGOT_LIMIT, "a number does not fit 64 bits");
    }
    return emit(lex, JINJA_TOKEN_LITERAL, end, number);
}

static bool is_name_part(const lexer *lex, size_t offset) {
    int32_t code = offset < lex->source.size ? jinja_text_code_at(lex->source, offset) : 0;
    utf8proc_category_t category = utf8proc_category(code);
    return code == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND);
}

static ingot_status read_token(lexer *lex) {
    static const char *const pairs[] = {"**", "//", "==", "!=", "<=", ">="};
    char first = lex->source.data[lex->at];
    if (first == '"' || first == '\'') {
        return read_string(lex);
    }
    if (is_one_of(first, DIGITS)) {
        return read_number(lex);
    }
    size_t end = lex->at;
    while (is_name_part(lex, end)) {
        end = jinja_text_next(lex->source, end);
    }
    if (end > lex->at) {
        return emit(lex, JINJA_TOKEN_NAME, end, jinja_none());
    }
    for (size_t i = 0; i < INGOT_COUNT(pairs); i++) {
        if (has_at(lex, lex->at, pairs[i])) {
            return emit_symbol(lex, 2);
        }
    }
    if (is_one_of(first, "+-*/%~<>=()[]{}.,:|")) {
        return emit_symbol(lex, 1);
    }
    return ingot_fail(INGOT_BAD_FILE, "unexpected character U+%04X",
                      (unsigned)jinja_text_code_at(lex->source, lex->at));
}

/* The size of the closing delimiter at `offset` with its sign, or zero if there is none. */
static size_t closer_size(const lexer *lex, size_t offset, const char *closer) {
    size_t sign = is_one_of(lex->source.data[offset], closer[0] == '}' ? "-" : "+-");
    return has_at(lex, offset + sign, closer) ? sign + 2 : 0;
}

/* Just past a closing delimiter: "-" drops all spaces, and trim_blocks one newline. */
static void trim_after_tag(lexer *lex) {
    const char *end = lex->source.data + lex->at;
    if (end[-3] == '-') {
        lex->at = after_spaces(lex, lex->at);
    } else if (end[-3] != '+' && end[-2] != '}' && end[0] == '\n') {
        lex->at++;
    }
}

/* Emits the text before the tag at `tag`: "-" drops all spaces, and lstrip_blocks an indent. */
static ingot_status read_text(lexer *lex, size_t tag) {
    const char *source = lex->source.data;
    size_t end = tag;
    if (tag < lex->source.size && source[tag + 2] != '+') {
        size_t solid =
            lex->at + jinja_text_trim_end(jinja_text_slice(lex->source, lex->at, tag)).size;
        size_t line = tag;
        while (line > solid && source[line - 1] != '\n') {
            line--;
        }
        if (source[tag + 2] == '-') {
            end = solid;
        } else if (source[tag + 1] != '{' && (line == 0 || source[line - 1] == '\n')) {
            end = line;
        }
    }
    if (end > lex->at) {
        jinja_text text = jinja_text_slice(lex->source, lex->at, end);
        INGOT_TRY(emit(lex, JINJA_TOKEN_TEXT, end, jinja_string(text)));
    }
    lex->at = tag;
    return INGOT_OK;
}

/* The next "{{", "{%" or "{#", or the end of the source. */
static size_t find_tag(const lexer *lex, size_t from) {
    const char *source = lex->source.data;
    while (from < lex->source.size &&
           !(source[from] == '{' && is_one_of(source[from + 1], "{%#"))) {
        from++;
    }
    return from;
}

/* The end of the tag at `tag` if that is {% word %}, else zero. */
static size_t bare_tag_end(const lexer *lex, size_t tag, const char *word) {
    if (!has_at(lex, tag, "{%")) {
        return 0;
    }
    size_t at = after_spaces(lex, tag + 2 + is_one_of(lex->source.data[tag + 2], "+-"));
    if (!has_at(lex, at, word)) {
        return 0;
    }
    at = after_spaces(lex, at + strlen(word));
    size_t size = closer_size(lex, at, "%}");
    return size > 0 ? at + size : 0;
}

static ingot_status read_raw(lexer *lex, size_t start) {
    size_t tag = find_tag(lex, start);
    while (bare_tag_end(lex, tag, "endraw") == 0) {
        if (tag == lex->source.size) {
            return ingot_fail(INGOT_BAD_FILE, "'raw' is never closed");
        }
        tag = find_tag(lex, tag + 1);
    }
    lex->at = lex->source.data[start - 3] == '-' ? after_spaces(lex, start) : start;
    INGOT_TRY(read_text(lex, tag));
    lex->at = bare_tag_end(lex, tag, "endraw");
    return INGOT_OK;
}

static ingot_status read_comment(lexer *lex) {
    size_t close = jinja_text_find(lex->source, lex->at + 2, jinja_literal("#}"));
    if (close == SIZE_MAX) {
        return ingot_fail(INGOT_BAD_FILE, "a comment is never closed");
    }
    lex->at = close + 2;
    return INGOT_OK;
}

static ingot_status read_code_tag(lexer *lex, const char *closer) {
    size_t tag = lex->at;
    INGOT_TRY(emit_symbol(lex, 2));
    lex->at += is_one_of(lex->source.data[lex->at], "+-");
    int open_braces = 0; /* inside a dict, "}}" closes no tag */
    for (;;) {
        lex->at = after_spaces(lex, lex->at);
        if (lex->at == lex->source.size) {
            lex->at = tag;
            return ingot_fail(INGOT_BAD_FILE, "a tag is never closed with '%s'", closer);
        }
        size_t size = open_braces > 0 ? 0 : closer_size(lex, lex->at, closer);
        if (size > 0) {
            lex->at += size - 2;
            return emit_symbol(lex, 2);
        }
        open_braces += (lex->source.data[lex->at] == '{') - (lex->source.data[lex->at] == '}');
        INGOT_TRY(read_token(lex));
    }
}

static ingot_status read_tag(lexer *lex) {
    char second = lex->source.data[lex->at + 1];
    if (second == '#') {
        return read_comment(lex);
    }
    size_t raw_start = bare_tag_end(lex, lex->at, "raw");
    if (raw_start > 0) {
        return read_raw(lex, raw_start);
    }
    return read_code_tag(lex, second == '{' ? "}}" : "%}");
}

static ingot_status read_all(lexer *lex) {
    for (;;) {
        INGOT_TRY(read_text(lex, find_tag(lex, lex->at)));
        if (lex->at == lex->source.size) {
            return emit(lex, JINJA_TOKEN_END, lex->at, jinja_none());
        }
        INGOT_TRY(read_tag(lex));
        trim_after_tag(lex);
    }
}

ingot_status jinja_tokenize(jinja_heap *heap, ingot_string source, jinja_tokens *tokens) {
    lexer lex = {.heap = heap, .source = jinja_text_of(source), .tokens = tokens};
    ingot_status status = read_all(&lex);
    if (status != INGOT_OK) {
        jinja_error_locate(source, lex.at);
    }
    return status;
}
