/* The tokens: their spellings, their kinds, and the white space that they swallow. */
#include "text/gguf/parts.h"

#include "text/gguf/values.h"
#include "text/sentencepiece.h"

#include <string.h>
#include <strings.h>

static const char tokens_key[] = "tokenizer.ggml.tokens";
static const char types_key[] = "tokenizer.ggml.token_type";

typedef enum side {
    LEFT,
    RIGHT,
    SIDE_COUNT
} side;

static const char *const stripping_keys[SIDE_COUNT] = {
    [LEFT] = "tokenizer.ingot.lstrip_token_ids",
    [RIGHT] = "tokenizer.ingot.rstrip_token_ids",
};

static bool *stripping_on(side which, ingot_token_matching *matching) {
    return which == LEFT ? &matching->strips_left : &matching->strips_right;
}

/* Reading */

/* GGUF marks the WordPiece tokens that start a word, where BERT marks those that continue one. */
static ingot_status respell_wordpiece(ingot_token_kind kind, ingot_buffer *storage,
                                      ingot_string *spelling) {
    if (ingot_string_starts_with(*spelling, INGOT_SPACE_MARK)) {
        size_t mark_size = strlen(INGOT_SPACE_MARK);
        *spelling = (ingot_string){spelling->data + mark_size, spelling->size - mark_size};
    } else if (kind == INGOT_TOKEN_ORDINARY) {
        storage->size = 0;
        INGOT_TRY(ingot_buffer_format(storage, INGOT_CONTINUATION_MARK));
        INGOT_TRY(ingot_buffer_append(storage, spelling->data, spelling->size));
        *spelling = ingot_buffer_view(storage);
    }
    return INGOT_OK;
}

static ingot_status define_tokens(ingot_vocabulary *vocabulary, const ingot_gguf_entry *tokens,
                                  const ingot_gguf_entry *types, ingot_buffer *scratch) {
    for (size_t id = 0; id < tokens->count; id++) {
        ingot_string spelling = tokens->strings[id];
        ingot_token_kind kind = INGOT_TOKEN_ORDINARY;
        if (types) {
            INGOT_TRY_WITHIN(ingot_kind_of_piece(ingot_gguf_integer_at(types, id), &kind),
                             "%s: item %zu", types_key, id);
        }
        if (vocabulary->alphabet == INGOT_ALPHABET_WORDPIECE) {
            INGOT_TRY(respell_wordpiece(kind, scratch, &spelling));
        }
        INGOT_TRY(ingot_vocabulary_define(vocabulary, (int64_t)id, spelling, kind));
    }
    return INGOT_OK;
}

/* Phi-3's turn markers swallow the white space after them, which its usual files do not record. */
static void strip_like_phi3(ingot_vocabulary *vocabulary) {
    for (size_t id = 0; id < vocabulary->count; id++) {
        ingot_string name = vocabulary->tokens[id].spelling;
        bool is_marker =
            ingot_string_starts_with(name, "<|") && !ingot_string_is(name, "<|endoftext|>");
        vocabulary->tokens[id].matching.strips_right = is_marker || ingot_string_is(name, "</s>");
    }
}

/* And so does XLM-RoBERTa's mask, with the white space before it. */
static void strip_like_xlm_roberta(ingot_vocabulary *vocabulary) {
    int32_t mask = ingot_vocabulary_find(vocabulary, ingot_string_of("<mask>"));
    if (mask != INGOT_NO_TOKEN) {
        vocabulary->tokens[mask].matching.strips_left = true;
    }
}

static bool mentions(ingot_string text, const char *word) {
    const size_t length = strlen(word);
    for (size_t start = 0; start + length <= text.size; start++) {
        if (strncasecmp(text.data + start, word, length) == 0) {
            return true;
        }
    }
    return false;
}

/* Phi-3 is also published as a Llama, and then only its title tells. */
static ingot_status strip_by_architecture(ingot_vocabulary *vocabulary, const ingot_gguf *file) {
    ingot_string name = ingot_string_of("");
    ingot_string title = ingot_string_of("");
    INGOT_TRY(ingot_read_optional_string(file, "general.name", &title));
    INGOT_TRY(ingot_read_optional_string(file, "general.architecture", &name));
    if (ingot_string_is(name, "phi3") || mentions(title, "phi-3") || mentions(title, "phi3")) {
        strip_like_phi3(vocabulary);
    } else if (ingot_string_is(name, "nomic-bert-moe") || ingot_string_is(name, "jina-bert-v3")) {
        strip_like_xlm_roberta(vocabulary);
    }
    return INGOT_OK;
}

static ingot_status read_stripping(ingot_vocabulary *vocabulary, const ingot_gguf *file,
                                   side which) {
    if (!ingot_gguf_find(file, stripping_keys[which])) {
        return INGOT_OK;
    }
    const ingot_gguf_entry *ids;
    INGOT_TRY(ingot_gguf_get_integers(file, stripping_keys[which], &ids));
    for (size_t i = 0; i < ids->count; i++) {
        ingot_token *token;
        INGOT_TRY(ingot_read_listed_token(vocabulary, ids, i, &token));
        *stripping_on(which, &token->matching) = true;
    }
    return INGOT_OK;
}

ingot_status ingot_read_tokens(ingot_vocabulary *vocabulary, const ingot_gguf *file) {
    const ingot_gguf_entry *tokens;
    const ingot_gguf_entry *types = NULL;
    INGOT_TRY(ingot_gguf_get_strings(file, tokens_key, &tokens));
    if (tokens->count == 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s is empty", tokens_key);
    }
    if (ingot_gguf_find(file, types_key)) {
        INGOT_TRY(ingot_gguf_get_integers(file, types_key, &types));
        if (types->count != tokens->count) {
            return ingot_fail(INGOT_BAD_FILE, "%s: expected %zu items, found %zu", types_key,
                              tokens->count, types->count);
        }
    }
    ingot_buffer scratch = {0};
    ingot_status status = define_tokens(vocabulary, tokens, types, &scratch);
    ingot_buffer_free(&scratch);
    INGOT_TRY(status);

    if (vocabulary->alphabet == INGOT_ALPHABET_SENTENCEPIECE &&
        !ingot_gguf_find(file, stripping_keys[RIGHT])) {
        INGOT_TRY(strip_by_architecture(vocabulary, file));
    }
    INGOT_TRY(read_stripping(vocabulary, file, LEFT));
    return read_stripping(vocabulary, file, RIGHT);
}

/* Writing */

static ingot_status write_stripping(const ingot_vocabulary *vocabulary, side which,
                                    ingot_arena *arena, ingot_gguf_writer *writer) {
    int32_t *ids = ingot_arena_alloc(arena, vocabulary->count, sizeof *ids);
    if (!ids) {
        return ingot_fail_memory();
    }
    size_t count = 0;
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        if (*stripping_on(which, &vocabulary->tokens[id].matching)) {
            ids[count++] = id;
        }
    }
    /* Even an empty list keeps a reader from going by the architecture. */
    bool is_expected = which == RIGHT && vocabulary->alphabet == INGOT_ALPHABET_SENTENCEPIECE;
    if (count == 0 && !is_expected) {
        return INGOT_OK;
    }
    return ingot_gguf_set_i32s(writer, stripping_keys[which], ids, count);
}

static ingot_piece_type type_of(const ingot_vocabulary *vocabulary, const ingot_token *token) {
    static const ingot_piece_type type_of_kind[] = {
        [INGOT_TOKEN_UNUSED] = INGOT_PIECE_UNUSED,
        [INGOT_TOKEN_ORDINARY] = INGOT_PIECE_NORMAL,
        [INGOT_TOKEN_ADDED] = INGOT_PIECE_USER_DEFINED,
        [INGOT_TOKEN_CONTROL] = INGOT_PIECE_CONTROL,
    };
    bool is_byte = vocabulary->alphabet == INGOT_ALPHABET_SENTENCEPIECE &&
                   token->kind == INGOT_TOKEN_ORDINARY && ingot_spells_lone_byte(token->spelling);
    return is_byte ? INGOT_PIECE_BYTE : type_of_kind[token->kind];
}

ingot_status ingot_write_tokens(const ingot_vocabulary *vocabulary, size_t token_count,
                                ingot_arena *arena, ingot_gguf_writer *writer) {
    /* Added tokens past the model's are left out: Gemma 3's text models list one for images. */
    for (size_t id = token_count; id < vocabulary->count; id++) {
        if (vocabulary->tokens[id].kind == INGOT_TOKEN_ORDINARY) {
            return ingot_fail(INGOT_BAD_FILE,
                              "the tokenizer has %zu tokens, but the model only %zu",
                              vocabulary->count, token_count);
        }
    }
    ingot_string *spellings = ingot_arena_alloc(arena, token_count, sizeof *spellings);
    int32_t *types = ingot_arena_alloc(arena, token_count, sizeof *types);
    if (!spellings || !types) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < token_count; id++) {
        ingot_token token = id < vocabulary->count ? vocabulary->tokens[id] : (ingot_token){0};
        if (token.matching.whole_word) {
            return ingot_fail(INGOT_UNSUPPORTED, "GGUF cannot hold the single_word of '%.*s'",
                              INGOT_STRING_ARGS(token.spelling));
        }
        if (!token.spelling.data) { /* llama.cpp needs every spelling to be distinct */
            const char *name = ingot_arena_format(arena, "[PAD%zu]", id);
            if (!name) {
                return ingot_fail_memory();
            }
            token.spelling = ingot_string_of(name);
        }
        spellings[id] = token.spelling;
        types[id] = (int32_t)type_of(vocabulary, &token);
    }
    INGOT_TRY(ingot_gguf_set_strings(writer, tokens_key, spellings, token_count));
    INGOT_TRY(ingot_gguf_set_i32s(writer, types_key, types, token_count));
    INGOT_TRY(write_stripping(vocabulary, LEFT, arena, writer));
    return write_stripping(vocabulary, RIGHT, arena, writer);
}
