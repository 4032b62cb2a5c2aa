#include "text/tokenizer_gguf.h"

#include "text/gguf/parts.h"
#include "text/gguf/values.h"

static const char model_key[] = "tokenizer.ggml.model";

typedef struct family {
    const char *name;
    ingot_alphabet alphabet;
    ingot_word_model model;
    ingot_status (*read)(ingot_tokenizer *tokenizer, const ingot_gguf *file);
} family;

static const family families[] = {
    {"gpt2", INGOT_ALPHABET_BYTE_LEVEL, INGOT_WORDS_BY_BPE, ingot_read_gpt2_tokenizer},
    {"llama", INGOT_ALPHABET_SENTENCEPIECE, INGOT_WORDS_BY_BPE, ingot_read_llama_tokenizer},
    {"gemma4", INGOT_ALPHABET_SENTENCEPIECE, INGOT_WORDS_BY_BPE, ingot_read_gemma4_tokenizer},
    {"t5", INGOT_ALPHABET_SENTENCEPIECE, INGOT_WORDS_BY_UNIGRAM, ingot_read_t5_tokenizer},
    {"bert", INGOT_ALPHABET_WORDPIECE, INGOT_WORDS_BY_WORDPIECE, ingot_read_bert_tokenizer},
};

static ingot_status read_family(const ingot_gguf *file, const family **found) {
    ingot_string name = ingot_string_of("missing");
    INGOT_TRY(ingot_read_optional_string(file, model_key, &name));
    for (size_t i = 0; i < INGOT_COUNT(families); i++) {
        if (ingot_string_is(name, families[i].name)) {
            *found = &families[i];
            return INGOT_OK;
        }
    }
    if (ingot_string_is(name, "missing") || ingot_string_is(name, "no_vocab") ||
        ingot_string_is(name, "none")) {
        return ingot_fail(INGOT_UNSUPPORTED, "the file has no tokenizer (%s is %.*s)", model_key,
                          INGOT_STRING_ARGS(name));
    }
    return ingot_fail(INGOT_UNSUPPORTED, "%s is '%.*s'; expected gpt2, llama, gemma4, t5 or bert",
                      model_key, INGOT_STRING_ARGS(name));
}

ingot_status ingot_tokenizer_load_gguf(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const family *found;
    INGOT_TRY(read_family(file, &found));
    tokenizer->vocabulary.alphabet = found->alphabet;
    tokenizer->model = found->model;
    INGOT_TRY(ingot_read_tokens(&tokenizer->vocabulary, file));
    INGOT_TRY(found->read(tokenizer, file));
    for (size_t use = 0; use < INGOT_TEMPLATE_COUNT; use++) {
        ingot_string source = ingot_string_of("");
        INGOT_TRY(ingot_read_optional_string(file, ingot_template_uses[use].gguf_key, &source));
        INGOT_TRY(ingot_buffer_append(&tokenizer->templates[use].source, source.data, source.size));
    }
    return INGOT_OK;
}

static ingot_status write_model(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                ingot_arena *arena, ingot_gguf_writer *writer) {
    if (tokenizer->model != INGOT_WORDS_BY_BPE) {
        return ingot_fail(INGOT_UNSUPPORTED, "a %s tokenizer cannot be written to GGUF",
                          tokenizer->model == INGOT_WORDS_BY_UNIGRAM ? "Unigram" : "WordPiece");
    }
    bool byte_level = tokenizer->vocabulary.alphabet == INGOT_ALPHABET_BYTE_LEVEL;
    ingot_string name = ingot_string_of(byte_level ? "gpt2" : "llama");
    INGOT_TRY(ingot_gguf_set_string(writer, model_key, name));
    INGOT_TRY(ingot_write_tokens(&tokenizer->vocabulary, vocabulary_size, arena, writer));
    return byte_level ? ingot_write_gpt2_tokenizer(tokenizer, arena, writer)
                      : ingot_write_llama_tokenizer(tokenizer, vocabulary_size, arena, writer);
}

static ingot_status write_metadata(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                   ingot_arena *arena, ingot_gguf_writer *writer) {
    INGOT_TRY(write_model(tokenizer, vocabulary_size, arena, writer));
    INGOT_TRY(ingot_write_roles(tokenizer, arena, writer));
    for (size_t use = 0; use < INGOT_TEMPLATE_COUNT; use++) {
        ingot_string source = ingot_buffer_view(&tokenizer->templates[use].source);
        if (source.size > 0) {
            INGOT_TRY(ingot_gguf_set_string(writer, ingot_template_uses[use].gguf_key, source));
        }
    }
    return INGOT_OK;
}

ingot_status ingot_tokenizer_write_gguf(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                        ingot_gguf_writer *writer) {
    ingot_arena arena = {0};
    ingot_status status = write_metadata(tokenizer, vocabulary_size, &arena, writer);
    ingot_arena_free(&arena);
    return status == INGOT_OK ? INGOT_OK : ingot_fail_within(status, "%s", tokenizer->path.data);
}
