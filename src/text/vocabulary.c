#include "text/vocabulary.h"

#include "base/size.h"
#include "text/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A printable Latin-1 byte is its own letter. The others take the letters from U+0100 on, in order:
 * 0x00 to 0x20, then 0x7F to 0xA0, then the soft hyphen. */
enum {
    FIRST_LOW_LETTER = 0x100,
    FIRST_MIDDLE_LETTER = 0x121,
    SOFT_HYPHEN_LETTER = 0x143,
    SOFT_HYPHEN = 0xAD,
};

static int32_t letter_of(uint8_t byte) {
    if (byte <= 0x20) {
        return FIRST_LOW_LETTER + byte;
    }
    if (byte >= 0x7F && byte <= 0xA0) {
        return FIRST_MIDDLE_LETTER + byte - 0x7F;
    }
    return byte == SOFT_HYPHEN ? SOFT_HYPHEN_LETTER : byte;
}

/* False for a character outside the alphabet. */
static bool byte_of(int32_t letter, uint8_t *byte) {
    if (letter == SOFT_HYPHEN_LETTER) {
        *byte = SOFT_HYPHEN;
    } else if (letter >= FIRST_MIDDLE_LETTER) {
        *byte = (uint8_t)(letter - FIRST_MIDDLE_LETTER + 0x7F);
    } else {
        *byte = (uint8_t)letter;
    }
    return letter_of(*byte) == letter;
}

ingot_string ingot_spell_bytes(ingot_string bytes, char *spelling) {
    size_t size = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        int32_t letter = letter_of((uint8_t)bytes.data[i]);
        if (letter < 0x80) {
            spelling[size++] = (char)letter;
        } else {
            spelling[size++] = (char)(0xC0 | letter >> 6);
            spelling[size++] = (char)(0x80 | (letter & 0x3F));
        }
    }
    return (ingot_string){spelling, size};
}

/* A spelling that strays from the alphabet stands for itself. */
static ingot_string read_byte_level(ingot_string spelling, uint8_t *bytes) {
    size_t size = 0;
    for (size_t offset = 0; offset < spelling.size;) {
        ingot_utf8_char letter = ingot_utf8_at(spelling, offset);
        if (letter.state != INGOT_UTF8_VALID || !byte_of(letter.code_point, &bytes[size++])) {
            return spelling;
        }
        offset += letter.size;
    }
    return (ingot_string){(const char *)bytes, size};
}

bool ingot_spells_lone_byte(ingot_string spelling) {
    return spelling.size == strlen("<0x00>") && ingot_string_starts_with(spelling, "<0x") &&
           isxdigit((uint8_t)spelling.data[3]) && isxdigit((uint8_t)spelling.data[4]) &&
           spelling.data[5] == '>';
}

static ingot_string read_sentencepiece(ingot_string spelling, char *bytes) {
    if (ingot_spells_lone_byte(spelling)) {
        bytes[0] = (char)strtol(spelling.data + 1, NULL, 16);
        return (ingot_string){bytes, 1};
    }
    size_t size = 0;
    for (size_t offset = 0; offset < spelling.size;) {
        ingot_string rest = {spelling.data + offset, spelling.size - offset};
        if (ingot_string_starts_with(rest, INGOT_SPACE_MARK)) {
            bytes[size++] = ' ';
            offset += strlen(INGOT_SPACE_MARK);
        } else {
            bytes[size++] = spelling.data[offset++];
        }
    }
    return (ingot_string){bytes, size};
}

static ingot_string read_wordpiece(ingot_string spelling, char *bytes) {
    if (ingot_string_starts_with(spelling, INGOT_CONTINUATION_MARK)) {
        size_t mark_size = strlen(INGOT_CONTINUATION_MARK);
        return (ingot_string){spelling.data + mark_size, spelling.size - mark_size};
    }
    bytes[0] = ' ';
    memcpy(bytes + 1, spelling.data, spelling.size);
    return (ingot_string){bytes, spelling.size + 1};
}

/* `bytes` has room for one more than the spelling. */
static ingot_string read_spelling(ingot_alphabet alphabet, const ingot_token *token, char *bytes) {
    /* Gemma's added tokens include runs of space marks. */
    if (alphabet == INGOT_ALPHABET_SENTENCEPIECE && token->kind != INGOT_TOKEN_CONTROL) {
        return read_sentencepiece(token->spelling, bytes);
    }
    if (token->kind != INGOT_TOKEN_ORDINARY) {
        return token->spelling;
    }
    return alphabet == INGOT_ALPHABET_WORDPIECE
               ? read_wordpiece(token->spelling, bytes)
               : read_byte_level(token->spelling, (uint8_t *)bytes);
}

static ingot_status extend_to(ingot_vocabulary *vocabulary, int64_t id) {
    if (id < 0 || id >= INGOT_MAX_TOKENS) {
        return ingot_fail(id < 0 ? INGOT_BAD_FILE : INGOT_LIMIT,
                          "expected a token id from 0 to %d, found %" PRId64, INGOT_MAX_TOKENS - 1,
                          id);
    }
    INGOT_TRY(INGOT_GROW(vocabulary->tokens, vocabulary->capacity, (size_t)id + 1));
    while (vocabulary->count <= (size_t)id) {
        vocabulary->tokens[vocabulary->count++] = (ingot_token){.kind = INGOT_TOKEN_UNUSED};
    }
    return INGOT_OK;
}

ingot_status ingot_vocabulary_define(ingot_vocabulary *vocabulary, int64_t id,
                                     ingot_string spelling, ingot_token_kind kind) {
    INGOT_TRY(extend_to(vocabulary, id));
    ingot_token *token = &vocabulary->tokens[id];
    if (token->kind != INGOT_TOKEN_UNUSED && !ingot_string_equal(token->spelling, spelling)) {
        return ingot_fail(INGOT_BAD_FILE, "id %" PRId64 " is given to both '%.*s' and '%.*s'", id,
                          INGOT_STRING_ARGS(token->spelling), INGOT_STRING_ARGS(spelling));
    }
    if (vocabulary->alphabet != INGOT_ALPHABET_BYTE_LEVEL &&
        spelling.size > INGOT_MAX_PIECE_BYTES) {
        return ingot_fail(INGOT_LIMIT, "token %" PRId64 ": expected at most %d bytes, found %zu",
                          id, INGOT_MAX_PIECE_BYTES, spelling.size);
    }
    /* The spelling, then the bytes. */
    char *storage = ingot_arena_alloc(&vocabulary->arena, 2, spelling.size + 1);
    if (!storage) {
        return ingot_fail_memory();
    }
    memcpy(storage, spelling.data, spelling.size);
    token->spelling = (ingot_string){storage, spelling.size};
    token->kind = kind;
    vocabulary->longest_spelling = ingot_max(vocabulary->longest_spelling, spelling.size);
    if (kind == INGOT_TOKEN_UNUSED) {
        return INGOT_OK;
    }
    token->bytes = read_spelling(vocabulary->alphabet, token, storage + spelling.size);
    return ingot_string_map_put(&vocabulary->ids_by_spelling, token->spelling, (uint32_t)id);
}

void ingot_token_make_control(ingot_token *token) {
    token->kind = INGOT_TOKEN_CONTROL;
    token->bytes = token->spelling;
}

int32_t ingot_vocabulary_find(const ingot_vocabulary *vocabulary, ingot_string spelling) {
    uint32_t id;
    bool found = ingot_string_map_get(&vocabulary->ids_by_spelling, spelling, &id);
    return found ? (int32_t)id : INGOT_NO_TOKEN;
}

int32_t ingot_vocabulary_find_text(const ingot_vocabulary *vocabulary, ingot_string spelling) {
    int32_t id = ingot_vocabulary_find(vocabulary, spelling);
    bool is_control = id != INGOT_NO_TOKEN && vocabulary->tokens[id].kind == INGOT_TOKEN_CONTROL;
    return is_control ? INGOT_NO_TOKEN : id;
}

void ingot_vocabulary_free(ingot_vocabulary *vocabulary) {
    ingot_free(vocabulary->tokens);
    ingot_string_map_free(&vocabulary->ids_by_spelling);
    ingot_arena_free(&vocabulary->arena);
    *vocabulary = (ingot_vocabulary){0};
}
