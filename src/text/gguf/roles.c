/* The tokens that start a text, end it and end generation. */
#include "text/gguf/parts.h"

#include "text/gguf/values.h"

static const char add_bos_key[] = "tokenizer.ggml.add_bos_token";
static const char add_eos_key[] = "tokenizer.ggml.add_eos_token";

/* GGUF has room for two end tokens beside EOS. Any more go in a list of our own. */
static const char *const end_keys[] = {"tokenizer.ggml.eot_token_id",
                                       "tokenizer.ggml.eom_token_id"};
static const char more_ends_key[] = "tokenizer.ingot.end_token_ids";

/* Reading */

static ingot_status read_end_ids(const ingot_gguf *file, ingot_vocabulary *vocabulary) {
    for (size_t i = 0; i < INGOT_COUNT(end_keys); i++) {
        int32_t id = INGOT_NO_TOKEN;
        INGOT_TRY(ingot_read_optional_id(file, vocabulary, end_keys[i], &id));
        if (id != INGOT_NO_TOKEN) {
            vocabulary->tokens[id].ends_generation = true;
        }
    }
    if (ingot_gguf_find(file, more_ends_key)) {
        const ingot_gguf_entry *ids;
        INGOT_TRY(ingot_gguf_get_integers(file, more_ends_key, &ids));
        for (size_t i = 0; i < ids->count; i++) {
            ingot_token *token;
            INGOT_TRY(ingot_read_listed_token(vocabulary, ids, i, &token));
            token->ends_generation = true;
        }
    }
    return INGOT_OK;
}

/* llama.cpp takes these ids where a file gives none, as the earliest files do not. */
static void take_usual_ids(ingot_tokenizer *tokenizer) {
    static const struct {
        size_t role;
        int32_t id;
        const char *spelling;
    } usual[] = {
        {INGOT_ROLE_UNKNOWN, 0, "<unk>"},   {INGOT_ROLE_BOS, 1, "<s>"},
        {INGOT_ROLE_EOS, 2, "</s>"},                                          /* Llama */
        {INGOT_ROLE_EOS, 1, "</s>"},        {INGOT_ROLE_UNKNOWN, 2, "<unk>"}, /* T5 */
        {INGOT_ROLE_UNKNOWN, 100, "[UNK]"},                                   /* BERT */
    };
    for (size_t i = 0; i < INGOT_COUNT(usual); i++) {
        ingot_string spelling = ingot_string_of(usual[i].spelling);
        if (ingot_vocabulary_find(&tokenizer->vocabulary, spelling) == usual[i].id) {
            tokenizer->role_ids[usual[i].role] = usual[i].id;
        }
    }
}

ingot_status ingot_read_roles(ingot_tokenizer *tokenizer, const ingot_gguf *file,
                              ingot_framing framing) {
    int32_t *role_ids = tokenizer->role_ids;
    take_usual_ids(tokenizer);
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        const char *key = ingot_token_roles[role].gguf_key;
        INGOT_TRY(ingot_read_optional_id(file, &tokenizer->vocabulary, key, &role_ids[role]));
    }
    if (tokenizer->model != INGOT_WORDS_BY_BPE && role_ids[INGOT_ROLE_UNKNOWN] == INGOT_NO_TOKEN) {
        return ingot_fail(INGOT_BAD_FILE, "expected a token at %s",
                          ingot_token_roles[INGOT_ROLE_UNKNOWN].gguf_key);
    }
    INGOT_TRY(ingot_read_optional_flag(file, add_bos_key, &framing.adds_bos));
    INGOT_TRY(ingot_read_optional_flag(file, add_eos_key, &framing.adds_eos));
    tokenizer->opening_id = framing.adds_bos ? role_ids[INGOT_ROLE_BOS] : INGOT_NO_TOKEN;
    tokenizer->closing_id = framing.adds_eos ? role_ids[INGOT_ROLE_EOS] : INGOT_NO_TOKEN;
    return read_end_ids(file, &tokenizer->vocabulary);
}

/* Writing */

/* Only those that a reader could not tell by itself. */
static ingot_status write_end_ids(const ingot_tokenizer *tokenizer, ingot_arena *arena,
                                  ingot_gguf_writer *writer) {
    const ingot_vocabulary *vocabulary = &tokenizer->vocabulary;
    int32_t *ids = ingot_arena_alloc(arena, vocabulary->count, sizeof *ids);
    if (!ids) {
        return ingot_fail_memory();
    }
    size_t count = 0;
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        const ingot_token *token = &vocabulary->tokens[id];
        if (token->ends_generation && id != tokenizer->role_ids[INGOT_ROLE_EOS] &&
            !ingot_token_ends_by_name(vocabulary, token)) {
            ids[count++] = id;
        }
    }
    size_t written = 0;
    for (; written < count && written < INGOT_COUNT(end_keys); written++) {
        INGOT_TRY(ingot_gguf_set_u32(writer, end_keys[written], (uint32_t)ids[written]));
    }
    if (written < count) {
        INGOT_TRY(ingot_gguf_set_i32s(writer, more_ends_key, ids + written, count - written));
    }
    return INGOT_OK;
}

/* GGUF says only whether BOS and EOS are added, so an added token must be the one with the role. */
ingot_status ingot_write_roles(const ingot_tokenizer *tokenizer, ingot_arena *arena,
                               ingot_gguf_writer *writer) {
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        const ingot_role_names *names = &ingot_token_roles[role];
        int32_t named = tokenizer->role_ids[role];
        int32_t added = role == INGOT_ROLE_BOS   ? tokenizer->opening_id
                        : role == INGOT_ROLE_EOS ? tokenizer->closing_id
                                                 : INGOT_NO_TOKEN;
        if (named != INGOT_NO_TOKEN && added != INGOT_NO_TOKEN && named != added) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "GGUF cannot say that token %d is added while %s is token %d", added,
                              names->variable, named);
        }
        int32_t id = named != INGOT_NO_TOKEN ? named : added;
        if (id != INGOT_NO_TOKEN) {
            INGOT_TRY(ingot_gguf_set_u32(writer, names->gguf_key, (uint32_t)id));
        }
    }
    INGOT_TRY(ingot_gguf_set_bool(writer, add_bos_key, tokenizer->opening_id != INGOT_NO_TOKEN));
    INGOT_TRY(ingot_gguf_set_bool(writer, add_eos_key, tokenizer->closing_id != INGOT_NO_TOKEN));
    return write_end_ids(tokenizer, arena, writer);
}
