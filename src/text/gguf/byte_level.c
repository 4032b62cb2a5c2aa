/* The family that GGUF calls "gpt2". */
#include "text/gguf/parts.h"

#include "text/gguf/values.h"
#include "text/split_rules.h"

static const char rule_key[] = "tokenizer.ggml.pre";
static const char whole_words_key[] =
    "tokenizer.ingot.ignore_merges"; /* where the rule's is wrong */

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

ingot_status ingot_read_gpt2_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const ingot_split_rule *rule;
    INGOT_TRY(read_rule(file, &rule));
    INGOT_TRY(ingot_split_rule_build(rule, &tokenizer->splitter));
    INGOT_TRY(ingot_read_merge_lines(tokenizer, file));
    tokenizer->bpe.whole_words = rule->whole_words;
    INGOT_TRY(ingot_read_optional_flag(file, whole_words_key, &tokenizer->bpe.whole_words));
    if (rule->nfc) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_NFC};
        INGOT_TRY(ingot_normalizer_add(&tokenizer->normalizer, step));
    }
    return ingot_read_roles(tokenizer, file, (ingot_framing){.adds_bos = rule->adds_bos});
}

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
                          "'%s', NFC: %s)",
                          splitter->step_count, first ? first : "", nfc ? "yes" : "no");
    }
    if (rule->whole_words != whole_words) {
        INGOT_TRY(ingot_gguf_set_bool(writer, whole_words_key, whole_words));
    }
    return ingot_gguf_set_string(writer, rule_key, ingot_string_of(rule->names[0]));
}

ingot_status ingot_write_gpt2_tokenizer(const ingot_tokenizer *tokenizer, ingot_arena *arena,
                                        ingot_gguf_writer *writer) {
    INGOT_TRY(write_rule(tokenizer, writer));
    return ingot_write_merge_lines(&tokenizer->bpe, arena, writer);
}
