#include "text/tokenizer_gguf.h"

#include "text/sentencepiece_gguf.h"
#include "text/split_rules.h"
#include "text/tokenizer_parts.h"

#include <inttypes.h>

static const char model_key[] = "tokenizer.ggml.model";
static const char rule_key[] = "tokenizer.ggml.pre";
static const char tokens_key[] = "tokenizer.ggml.tokens";
static const char types_key[] = "tokenizer.ggml.token_type";
static const char merges_key[] = "tokenizer.ggml.merges";
static const char add_bos_key[] = "tokenizer.ggml.add_bos_token";
static const char add_eos_key[] = "tokenizer.ggml.add_eos_token";
static const char template_key[] = "tokenizer.chat_template";

/* GGUF has room for two end tokens beside EOS. Any more go in a list of our own. */
static const char *const end_keys[] = {"tokenizer.ggml.eot_token_id",
                                       "tokenizer.ggml.eom_token_id"};
static const char more_ends_key[] = "tokenizer.ingot.end_token_ids";

typedef enum gguf_token_type {
    TYPE_NORMAL = 1,
    TYPE_UNKNOWN = 2,
    TYPE_CONTROL = 3,
    TYPE_USER_DEFINED = 4,
    TYPE_UNUSED = 5,
    TYPE_BYTE = 6,
} gguf_token_type;

/* Reading */

static ingot_status read_alphabet(const ingot_gguf *file, ingot_alphabet *alphabet) {
    static const struct {
        const char *name;
        const char *family;
    } known[] = {{"t5", "Unigram"}, {"bert", "WordPiece"}};

    ingot_string model = ingot_string_of("missing");
    if (ingot_gguf_find(file, model_key)) {
        INGOT_TRY(ingot_gguf_get_string(file, model_key, &model));
    }
    if (ingot_string_is(model, "gpt2")) {
        *alphabet = INGOT_ALPHABET_BYTE_LEVEL;
        return INGOT_OK;
    }
    if (ingot_string_is(model, "llama")) {
        *alphabet = INGOT_ALPHABET_SENTENCEPIECE;
        return INGOT_OK;
    }
    if (ingot_string_is(model, "missing") || ingot_string_is(model, "no_vocab") ||
        ingot_string_is(model, "none")) {
        return ingot_fail(INGOT_UNSUPPORTED, "the file has no tokenizer (%s is %.*s)", model_key,
                          INGOT_STRING_ARGS(model));
    }
    const char *family = "unknown";
    for (size_t i = 0; i < INGOT_COUNT(known); i++) {
        if (ingot_string_is(model, known[i].name)) {
            family = known[i].family;
        }
    }
    return ingot_fail(
        INGOT_UNSUPPORTED,
        "%s is '%.*s' (%s); expected 'gpt2' (byte-level BPE) or 'llama' (SentencePiece BPE)",
        model_key, INGOT_STRING_ARGS(model), family);
}

static ingot_status read_rule(const ingot_gguf *file, const ingot_split_rule **rule) {
    ingot_string name;
    INGOT_TRY(ingot_gguf_get_string(file, rule_key, &name));
    *rule = ingot_split_rule_named(name);
    if (!*rule) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s: the splitting rule '%.*s' is not supported",
                          rule_key, INGOT_STRING_ARGS(name));
    }
    return INGOT_OK;
}

static ingot_token_kind kind_of_type(int64_t type) {
    switch (type) {
    case TYPE_UNKNOWN:
    case TYPE_CONTROL:
        return INGOT_TOKEN_CONTROL;
    case TYPE_USER_DEFINED:
        return INGOT_TOKEN_ADDED;
    case TYPE_UNUSED:
        return INGOT_TOKEN_UNUSED;
    default:
        return INGOT_TOKEN_ORDINARY;
    }
}

static ingot_status read_tokens(const ingot_gguf *file, ingot_vocabulary *vocabulary) {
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
    for (size_t id = 0; id < tokens->count; id++) {
        ingot_token_kind kind =
            kind_of_type(types ? ingot_gguf_integer_at(types, id) : TYPE_NORMAL);
        INGOT_TRY(ingot_vocabulary_define(vocabulary, (int64_t)id, tokens->strings[id], kind));
    }
    return INGOT_OK;
}

static ingot_status read_merges(const ingot_gguf *file, ingot_tokenizer *tokenizer) {
    const ingot_gguf_entry *merges;
    INGOT_TRY(ingot_gguf_get_strings(file, merges_key, &merges));
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, merges->count));
    ingot_buffer scratch = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < merges->count; i++) {
        status = ingot_bpe_add_merge_line(&tokenizer->bpe, merges->strings[i], &scratch);
    }
    ingot_buffer_free(&scratch);
    return status;
}

static ingot_status check_id(const ingot_vocabulary *vocabulary, const char *key, int64_t id) {
    if ((uint64_t)id >= vocabulary->count) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected an id below %zu, found %" PRId64, key,
                          vocabulary->count, id);
    }
    return INGOT_OK;
}

/* Converters write -1, signed or not, for a token that the model lacks. */
static ingot_status read_optional_id(const ingot_gguf *file, const ingot_vocabulary *vocabulary,
                                     const char *key, int32_t *id) {
    int64_t value = -1;
    if (ingot_gguf_find(file, key)) {
        INGOT_TRY(ingot_gguf_get_integer(file, key, &value));
    }
    *id = INGOT_NO_TOKEN;
    if (value != -1 && value != UINT32_MAX) {
        INGOT_TRY(check_id(vocabulary, key, value));
        *id = (int32_t)value;
    }
    return INGOT_OK;
}

static ingot_status read_end_ids(const ingot_gguf *file, ingot_vocabulary *vocabulary) {
    for (size_t i = 0; i < INGOT_COUNT(end_keys); i++) {
        int32_t id;
        INGOT_TRY(read_optional_id(file, vocabulary, end_keys[i], &id));
        if (id != INGOT_NO_TOKEN) {
            vocabulary->tokens[id].ends_generation = true;
        }
    }
    if (ingot_gguf_find(file, more_ends_key)) {
        const ingot_gguf_entry *ids;
        INGOT_TRY(ingot_gguf_get_integers(file, more_ends_key, &ids));
        for (size_t i = 0; i < ids->count; i++) {
            int64_t id = ingot_gguf_integer_at(ids, i);
            INGOT_TRY(check_id(vocabulary, more_ends_key, id));
            vocabulary->tokens[id].ends_generation = true;
        }
    }
    return INGOT_OK;
}

static ingot_status read_optional_flag(const ingot_gguf *file, const char *key, bool *value) {
    return ingot_gguf_find(file, key) ? ingot_gguf_get_bool(file, key, value) : INGOT_OK;
}

static ingot_status read_special_ids(const ingot_gguf *file, bool add_bos,
                                     ingot_tokenizer *tokenizer) {
    int32_t *role_ids = tokenizer->role_ids;
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        const char *key = ingot_token_roles[role].gguf_key;
        INGOT_TRY(read_optional_id(file, &tokenizer->vocabulary, key, &role_ids[role]));
    }
    bool add_eos = false;
    INGOT_TRY(read_optional_flag(file, add_bos_key, &add_bos));
    INGOT_TRY(read_optional_flag(file, add_eos_key, &add_eos));
    tokenizer->opening_id = add_bos ? role_ids[INGOT_ROLE_BOS] : INGOT_NO_TOKEN;
    tokenizer->closing_id = add_eos ? role_ids[INGOT_ROLE_EOS] : INGOT_NO_TOKEN;
    return read_end_ids(file, &tokenizer->vocabulary);
}

static ingot_status read_byte_level(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const ingot_split_rule *rule;
    INGOT_TRY(read_rule(file, &rule));
    INGOT_TRY(ingot_split_rule_build(rule, &tokenizer->splitter));
    INGOT_TRY(read_tokens(file, &tokenizer->vocabulary));
    INGOT_TRY(read_merges(file, tokenizer));
    tokenizer->bpe.whole_words = rule->whole_words;
    if (rule->nfc) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_NFC};
        INGOT_TRY(ingot_normalizer_add(&tokenizer->normalizer, step));
    }
    return read_special_ids(file, rule->adds_bos, tokenizer);
}

static ingot_status read_sentencepiece(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(read_tokens(file, &tokenizer->vocabulary));
    INGOT_TRY(read_special_ids(file, true, tokenizer));
    return ingot_sentencepiece_read(tokenizer, file);
}

ingot_status ingot_tokenizer_load_gguf(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(read_alphabet(file, &tokenizer->vocabulary.alphabet));
    if (tokenizer->vocabulary.alphabet == INGOT_ALPHABET_SENTENCEPIECE) {
        INGOT_TRY(read_sentencepiece(tokenizer, file));
    } else {
        INGOT_TRY(read_byte_level(tokenizer, file));
    }
    if (!ingot_gguf_find(file, template_key)) {
        return INGOT_OK;
    }
    ingot_string source;
    INGOT_TRY(ingot_gguf_get_string(file, template_key, &source));
    return ingot_buffer_append(&tokenizer->chat.source, source.data, source.size);
}

/* Writing */

static ingot_status write_rule(const ingot_tokenizer *tokenizer, ingot_gguf_writer *writer) {
    const ingot_splitter *splitter = &tokenizer->splitter;
    bool whole_words = tokenizer->bpe.whole_words;
    for (size_t i = 0; i < tokenizer->normalizer.step_count; i++) {
        if (tokenizer->normalizer.steps[i].kind != INGOT_NORMALIZE_NFC) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "GGUF holds byte-level BPE with no normalizer but NFC");
        }
    }
    bool nfc = tokenizer->normalizer.step_count > 0;
    const ingot_split_rule *rule = ingot_split_rule_like(splitter, nfc, whole_words);
    if (!rule) {
        const char *first = splitter->steps[0].pattern.data;
        return ingot_fail(INGOT_UNSUPPORTED,
                          "GGUF has no name for this splitting rule (steps: %zu, first pattern: "
                          "'%s', NFC: %s, ignore_merges: %s)",
                          splitter->step_count, first ? first : "", nfc ? "yes" : "no",
                          whole_words ? "yes" : "no");
    }
    INGOT_TRY(ingot_gguf_set_string(writer, model_key, ingot_string_of("gpt2")));
    return ingot_gguf_set_string(writer, rule_key, ingot_string_of(rule->names[0]));
}

static ingot_status write_tokens(const ingot_vocabulary *vocabulary, size_t count,
                                 ingot_arena *arena, ingot_gguf_writer *writer) {
    static const gguf_token_type type_of_kind[] = {
        [INGOT_TOKEN_UNUSED] = TYPE_UNUSED,
        [INGOT_TOKEN_ORDINARY] = TYPE_NORMAL,
        [INGOT_TOKEN_ADDED] = TYPE_USER_DEFINED,
        [INGOT_TOKEN_CONTROL] = TYPE_CONTROL,
    };
    if (count < vocabulary->count) {
        return ingot_fail(INGOT_BAD_FILE, "the tokenizer has %zu tokens, but the model only %zu",
                          vocabulary->count, count);
    }
    bool sentencepiece = vocabulary->alphabet == INGOT_ALPHABET_SENTENCEPIECE;
    ingot_string *spellings = ingot_arena_alloc(arena, count, sizeof *spellings);
    int32_t *types = ingot_arena_alloc(arena, count, sizeof *types);
    if (!spellings || !types) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < count; id++) {
        ingot_token token = id < vocabulary->count ? vocabulary->tokens[id] : (ingot_token){0};
        if (token.matching.strips_left || (token.matching.strips_right && !sentencepiece) ||
            token.matching.whole_word) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "GGUF cannot hold the lstrip, rstrip or single_word of '%.*s'",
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
        bool is_byte = sentencepiece && token.kind == INGOT_TOKEN_ORDINARY &&
                       ingot_spells_lone_byte(token.spelling);
        types[id] = (int32_t)(is_byte ? TYPE_BYTE : type_of_kind[token.kind]);
    }
    INGOT_TRY(ingot_gguf_set_strings(writer, tokens_key, spellings, count));
    return ingot_gguf_set_i32s(writer, types_key, types, count);
}

static ingot_status write_merges(const ingot_bpe *bpe, ingot_arena *arena,
                                 ingot_gguf_writer *writer) {
    ingot_string *lines = ingot_arena_alloc(arena, bpe->merge_count, sizeof *lines);
    if (!lines) {
        return ingot_fail_memory();
    }
    for (size_t rank = 0; rank < bpe->merge_count; rank++) {
        ingot_string left = bpe->vocabulary->tokens[bpe->merges[rank].left].spelling;
        ingot_string right = bpe->vocabulary->tokens[bpe->merges[rank].right].spelling;
        const char *line = ingot_arena_format(arena, "%.*s %.*s", (int)left.size, left.data,
                                              (int)right.size, right.data);
        if (!line) {
            return ingot_fail_memory();
        }
        lines[rank] = ingot_string_of(line);
    }
    return ingot_gguf_set_strings(writer, merges_key, lines, bpe->merge_count);
}

/* GGUF says only whether BOS and EOS are added, so an added token must be the one with the role. */
static ingot_status write_roles(const ingot_tokenizer *tokenizer, ingot_gguf_writer *writer) {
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
    return ingot_gguf_set_bool(writer, add_eos_key, tokenizer->closing_id != INGOT_NO_TOKEN);
}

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

static ingot_status write_model(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                ingot_arena *arena, ingot_gguf_writer *writer) {
    if (tokenizer->model != INGOT_WORDS_BY_BPE) {
        return ingot_fail(INGOT_UNSUPPORTED, "a %s tokenizer cannot be written to GGUF",
                          tokenizer->model == INGOT_WORDS_BY_UNIGRAM ? "Unigram" : "WordPiece");
    }
    if (tokenizer->vocabulary.alphabet == INGOT_ALPHABET_SENTENCEPIECE) {
        INGOT_TRY(ingot_gguf_set_string(writer, model_key, ingot_string_of("llama")));
        INGOT_TRY(write_tokens(&tokenizer->vocabulary, vocabulary_size, arena, writer));
        return ingot_sentencepiece_write(tokenizer, vocabulary_size, arena, writer);
    }
    INGOT_TRY(write_rule(tokenizer, writer));
    INGOT_TRY(write_tokens(&tokenizer->vocabulary, vocabulary_size, arena, writer));
    return write_merges(&tokenizer->bpe, arena, writer);
}

static ingot_status write_metadata(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                   ingot_arena *arena, ingot_gguf_writer *writer) {
    INGOT_TRY(write_model(tokenizer, vocabulary_size, arena, writer));
    INGOT_TRY(write_roles(tokenizer, writer));
    INGOT_TRY(write_end_ids(tokenizer, arena, writer));
    if (!ingot_tokenizer_has_chat_template(tokenizer)) {
        return INGOT_OK;
    }
    return ingot_gguf_set_string(writer, template_key, ingot_buffer_view(&tokenizer->chat.source));
}

ingot_status ingot_tokenizer_write_gguf(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                        ingot_gguf_writer *writer) {
    ingot_arena arena = {0};
    ingot_status status = write_metadata(tokenizer, vocabulary_size, &arena, writer);
    ingot_arena_free(&arena);
    return status == INGOT_OK ? INGOT_OK : ingot_fail_within(status, "%s", tokenizer->path.data);
}
