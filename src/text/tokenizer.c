/* A tokenizer's life, and the steps of loading that every format shares. */
#include "text/tokenizer_parts.h"

#include "text/tokenizer_gguf.h"
#include "text/utf8.h"

const ingot_role_names ingot_token_roles[INGOT_ROLE_COUNT] = {
    [INGOT_ROLE_BOS] = {"bos_token", "tokenizer.ggml.bos_token_id"},
    [INGOT_ROLE_EOS] = {"eos_token", "tokenizer.ggml.eos_token_id"},
    [INGOT_ROLE_UNKNOWN] = {"unk_token", "tokenizer.ggml.unknown_token_id"},
    [INGOT_ROLE_PADDING] = {"pad_token", "tokenizer.ggml.padding_token_id"},
};

const ingot_template_names ingot_template_uses[INGOT_TEMPLATE_COUNT] = {
    [INGOT_TEMPLATE_DEFAULT] = {"default", "chat_template.jinja", "tokenizer.chat_template"},
    [INGOT_TEMPLATE_FOR_TOOLS] = {"tool_use", "additional_chat_templates/tool_use.jinja",
                                  "tokenizer.chat_template.tool_use"},
};

static bool is_added(const ingot_token *token) {
    return token->kind == INGOT_TOKEN_ADDED || token->kind == INGOT_TOKEN_CONTROL;
}

static bool has_token(const ingot_vocabulary *vocabulary, const char *spelling) {
    return ingot_vocabulary_find(vocabulary, ingot_string_of(spelling)) != INGOT_NO_TOKEN;
}

static bool is_among(ingot_string spelling, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (ingot_string_is(spelling, names[i])) {
            return true;
        }
    }
    return false;
}

/* Files often name only one of the tokens that their model ends a turn with. */
bool ingot_token_ends_by_name(const ingot_vocabulary *vocabulary, const ingot_token *token) {
    static const char *const names[] = {
        "<|endoftext|>",
        "<|end_of_text|>",
        "<|eot_id|>",
        "<|eom_id|>",
        "<|im_end|>",
        "<end_of_turn>",
        "<turn|>",
        "<|return|>",
        "<|call|>",
        "<end_of_utterance>",
        "<｜end▁of▁sentence｜>",
    };
    /* These may be plain text, as HTML's </s> is to Gemma, so the file must call them special. */
    static const char *const control_names[] = {"</s>", "<eos>", "<EOT>", "[EOT]", "[EOS]", "[e~["};
    if (!is_added(token)) {
        return false;
    }
    if (ingot_string_is(token->spelling, "<|end|>")) {
        /* In gpt-oss it ends one message of several in a turn. */
        return !(has_token(vocabulary, "<|return|>") && has_token(vocabulary, "<|call|>"));
    }
    return is_among(token->spelling, names, INGOT_COUNT(names)) ||
           (token->kind == INGOT_TOKEN_CONTROL &&
            is_among(token->spelling, control_names, INGOT_COUNT(control_names)));
}

ingot_status ingot_tokenizer_check_prefix(const ingot_tokenizer *tokenizer) {
    const ingot_splitter *splitter = &tokenizer->splitter;
    if (tokenizer->normalizer.step_count > 0 && splitter->step_count > 0 &&
        splitter->steps[splitter->step_count - 1].prefix_only_at_start) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the prepend scheme 'first' is not supported after a normalizer");
    }
    return INGOT_OK;
}

/* Some models leave their turn markers unflagged. The second pair of bars is U+FF5C. */
static bool looks_like_control(ingot_string name) {
    return (ingot_string_starts_with(name, "<|") && ingot_string_ends_with(name, "|>")) ||
           (ingot_string_starts_with(name, "<｜") && ingot_string_ends_with(name, "｜>"));
}

/* Control tokens are always found in the raw text, where the ranges that must stay plain lie. */
static ingot_status index_added_token(ingot_tokenizer *tokenizer, int32_t id,
                                      ingot_normalizer_scratch *scratch) {
    ingot_token *token = &tokenizer->vocabulary.tokens[id];
    token->ends_generation |= ingot_token_ends_by_name(&tokenizer->vocabulary, token);
    if (token->ends_generation || looks_like_control(token->spelling)) {
        ingot_token_make_control(token);
    }
    ingot_string text = token->spelling;
    if (ingot_utf8_check(text) != INGOT_OK) {
        return INGOT_BAD_FILE;
    }
    if (token->kind == INGOT_TOKEN_CONTROL || !token->matching.after_normalizing) {
        return ingot_added_tokens_insert(&tokenizer->found_in_raw_text, text, id);
    }
    INGOT_TRY(ingot_normalize(&tokenizer->normalizer, scratch, &text));
    return ingot_added_tokens_insert(&tokenizer->found_in_normalized_text, text, id);
}

static ingot_status index_added_tokens(ingot_tokenizer *tokenizer) {
    ingot_normalizer_scratch scratch = {0};
    ingot_status status = INGOT_OK;
    for (int32_t id = 0; status == INGOT_OK && (size_t)id < tokenizer->vocabulary.count; id++) {
        if (is_added(&tokenizer->vocabulary.tokens[id])) {
            status = index_added_token(tokenizer, id, &scratch);
        }
        if (status != INGOT_OK) {
            ingot_error_prefix("%s: added token %d", tokenizer->path.data, id);
        }
    }
    ingot_normalizer_scratch_free(&scratch);
    return status;
}

static ingot_status compile_chat_template(ingot_chat_template *chat) {
    if (chat->source.size == 0) {
        return INGOT_OK;
    }
    chat->status = ingot_jinja_compile(ingot_buffer_view(&chat->source), &chat->compiled);
    if (chat->status == INGOT_OK || chat->status == INGOT_NO_MEMORY) {
        return chat->status;
    }
    return ingot_buffer_format(&chat->error, "%s", ingot_last_error());
}

static ingot_status load(ingot_tokenizer *tokenizer, const char *path, const ingot_gguf *file) {
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        tokenizer->role_ids[role] = INGOT_NO_TOKEN;
    }
    tokenizer->opening_id = INGOT_NO_TOKEN;
    tokenizer->closing_id = INGOT_NO_TOKEN;
    INGOT_TRY(ingot_buffer_format(&tokenizer->path, "%s", path));
    if (file) {
        INGOT_TRY_WITHIN(ingot_tokenizer_load_gguf(tokenizer, file), "%s", path);
    } else {
        INGOT_TRY(ingot_tokenizer_load_folder(tokenizer, path));
    }
    int32_t eos = tokenizer->role_ids[INGOT_ROLE_EOS];
    if (eos != INGOT_NO_TOKEN) {
        tokenizer->vocabulary.tokens[eos].ends_generation = true;
    }
    INGOT_TRY(index_added_tokens(tokenizer));
    ingot_bpe_disable_control_merges(&tokenizer->bpe);
    for (size_t use = 0; use < INGOT_TEMPLATE_COUNT; use++) {
        INGOT_TRY(compile_chat_template(&tokenizer->templates[use]));
    }
    return INGOT_OK;
}

/* From `file`, or without one from the folder at `path`. */
static ingot_status create(const char *path, const ingot_gguf *file, ingot_tokenizer **tokenizer) {
    *tokenizer = ingot_alloc(1, sizeof **tokenizer);
    if (!*tokenizer) {
        return ingot_fail_memory();
    }
    ingot_status status = load(*tokenizer, path, file);
    if (status != INGOT_OK) {
        ingot_tokenizer_free(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

ingot_status ingot_tokenizer_from_gguf(const ingot_gguf *file, ingot_tokenizer **tokenizer) {
    return create(file->path, file, tokenizer);
}

ingot_status ingot_tokenizer_open(const char *path, ingot_tokenizer **tokenizer) {
    if (!path || !tokenizer) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "ingot_tokenizer_open: an argument is NULL");
    }
    *tokenizer = NULL;
    if (ingot_path_is_folder(path)) {
        return create(path, NULL, tokenizer);
    }
    ingot_gguf *file;
    INGOT_TRY(ingot_gguf_open(path, &file));
    ingot_status status = ingot_tokenizer_from_gguf(file, tokenizer);
    ingot_gguf_close(file);
    return status;
}

void ingot_tokenizer_free(ingot_tokenizer *tokenizer) {
    if (!tokenizer) {
        return;
    }
    ingot_added_tokens_free(&tokenizer->found_in_normalized_text);
    ingot_added_tokens_free(&tokenizer->found_in_raw_text);
    for (size_t use = 0; use < INGOT_TEMPLATE_COUNT; use++) {
        ingot_jinja_free(tokenizer->templates[use].compiled);
        ingot_buffer_free(&tokenizer->templates[use].error);
        ingot_buffer_free(&tokenizer->templates[use].source);
    }
    ingot_bpe_free(&tokenizer->bpe);
    ingot_unigram_free(&tokenizer->unigram);
    ingot_free(tokenizer->scores);
    ingot_normalizer_free(&tokenizer->normalizer);
    ingot_splitter_free(&tokenizer->splitter);
    ingot_vocabulary_free(&tokenizer->vocabulary);
    ingot_buffer_free(&tokenizer->path);
    ingot_free(tokenizer);
}

static const ingot_token *token_of(const ingot_tokenizer *tokenizer, int32_t id) {
    static const ingot_token unused = {.kind = INGOT_TOKEN_UNUSED};
    bool known = id >= 0 && (size_t)id < tokenizer->vocabulary.count;
    return known ? &tokenizer->vocabulary.tokens[id] : &unused;
}

const char *ingot_tokenizer_bytes(const ingot_tokenizer *tokenizer, int32_t id, size_t *size) {
    ingot_string bytes = token_of(tokenizer, id)->bytes;
    *size = bytes.size;
    return bytes.data ? bytes.data : "";
}

size_t ingot_tokenizer_vocabulary_size(const ingot_tokenizer *tokenizer) {
    return tokenizer->vocabulary.count;
}

int32_t ingot_tokenizer_bos(const ingot_tokenizer *tokenizer) {
    return ingot_tokenizer_adds_bos(tokenizer) ? tokenizer->opening_id
                                               : tokenizer->role_ids[INGOT_ROLE_BOS];
}

bool ingot_tokenizer_adds_bos(const ingot_tokenizer *tokenizer) {
    return tokenizer->opening_id != INGOT_NO_TOKEN;
}

bool ingot_tokenizer_is_end(const ingot_tokenizer *tokenizer, int32_t id) {
    return token_of(tokenizer, id)->ends_generation;
}

bool ingot_tokenizer_is_control(const ingot_tokenizer *tokenizer, int32_t id) {
    return token_of(tokenizer, id)->kind == INGOT_TOKEN_CONTROL;
}

bool ingot_tokenizer_prefixes_space(const ingot_tokenizer *tokenizer) {
    bool found = false;
    for (size_t i = 0; i < tokenizer->normalizer.step_count; i++) {
        found |= tokenizer->normalizer.steps[i].kind == INGOT_NORMALIZE_PREPEND;
    }
    for (size_t i = 0; i < tokenizer->splitter.step_count; i++) {
        const ingot_split_step *step = &tokenizer->splitter.steps[i];
        found |= step->prefix_space && step->marks_spaces;
    }
    return found;
}

ingot_string ingot_tokenizer_start_text(const ingot_tokenizer *tokenizer, ingot_string bytes) {
    const bool has_space =
        ingot_string_starts_with(bytes, " ") && ingot_tokenizer_prefixes_space(tokenizer);
    return has_space ? (ingot_string){bytes.data + 1, bytes.size - 1} : bytes;
}

bool ingot_tokenizer_has_chat_template(const ingot_tokenizer *tokenizer) {
    return tokenizer->templates[INGOT_TEMPLATE_DEFAULT].source.size > 0;
}
