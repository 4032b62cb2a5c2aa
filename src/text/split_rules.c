#include "text/split_rules.h"

/* A pattern is recognised by its text, so each must come out as its model's tokenizer.json has it.
 */
#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define WORD_PREFIX "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER_WORD WORD_PREFIX UPPER "*" LOWER "+"
#define UPPER_WORD WORD_PREFIX UPPER "+" LOWER "*"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define SPACES "\\s+(?!\\S)|\\s+"
#define LINES_OR_SPACES "\\s*[\\r\\n]+|" SPACES

const char ingot_digit_pattern[] = "\\p{N}";
const char ingot_gpt2_pattern[] = "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+|" SYMBOLS "|" SPACES;

static const char llama3_pattern[] =
    CONTRACTION "|" WORD_PREFIX "\\p{L}+|\\p{N}{1,3}|" SYMBOLS "[\\r\\n]*|" LINES_OR_SPACES;
static const char qwen2_pattern[] =
    CONTRACTION "|" WORD_PREFIX "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*|" LINES_OR_SPACES;
static const char qwen35_pattern[] =
    CONTRACTION "|" WORD_PREFIX "[\\p{L}\\p{M}]+|\\p{N}|"
                " ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" LINES_OR_SPACES;
static const char tekken_pattern[] =
    LOWER_WORD "|" UPPER_WORD "|\\p{N}|" SYMBOLS "[\\r\\n/]*|" LINES_OR_SPACES;
static const char gpt4o_pattern[] = LOWER_WORD CONTRACTION
    "?|" UPPER_WORD CONTRACTION "?|\\p{N}{1,3}|" SYMBOLS "[\\r\\n/]*|" LINES_OR_SPACES;

static const ingot_split_rule rules[] = {
    {
        .names = {"gpt-2", "phi-2", "jais", "gigachat", "mellum", "exaone4", "granite-docling"},
        .patterns = {ingot_gpt2_pattern},
    },
    {
        .names = {"olmo", "mpt"},
        .patterns = {ingot_gpt2_pattern},
        .nfc = true,
    },
    {
        .names = {"smollm", "starcoder", "refact", "codeshell", "minerva-7b"},
        .patterns = {ingot_digit_pattern, ingot_gpt2_pattern},
    },
    {
        .names = {"command-r"},
        .patterns = {ingot_digit_pattern, ingot_gpt2_pattern},
        .nfc = true,
    },
    {
        .names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "pixtral", "midm-2.0",
                  "lfm2"},
        .patterns = {llama3_pattern},
        .whole_words = true,
        .adds_bos = true,
    },
    {
        .names = {"glm4", "glm5"},
        .patterns = {llama3_pattern},
        .whole_words = true,
    },
    {
        .names = {"dbrx", "smaug-bpe"},
        .patterns = {llama3_pattern},
    },
    {
        .names = {"qwen2", "deepseek-r1-qwen", "megrez", "kormo"},
        .patterns = {qwen2_pattern},
        .nfc = true,
    },
    {
        .names = {"stablelm2"},
        .patterns = {qwen2_pattern},
    },
    {
        .names = {"qwen35"},
        .patterns = {qwen35_pattern},
        .nfc = true,
    },
    {
        .names = {"tekken"},
        .patterns = {tekken_pattern},
        .whole_words = true,
        .adds_bos = true,
    },
    {
        .names = {"gpt-4o", "llama4"},
        .patterns = {gpt4o_pattern},
        .whole_words = true,
    },
};

const ingot_split_rule *ingot_split_rule_named(ingot_string name) {
    for (const ingot_split_rule *rule = rules; rule < rules + INGOT_COUNT(rules); rule++) {
        for (size_t i = 0; i < INGOT_COUNT(rule->names) && rule->names[i]; i++) {
            if (ingot_string_is(name, rule->names[i])) {
                return rule;
            }
        }
    }
    return NULL;
}

static size_t pattern_count(const ingot_split_rule *rule) {
    size_t count = 0;
    while (count < INGOT_COUNT(rule->patterns) && rule->patterns[count]) {
        count++;
    }
    return count;
}

/* The rules' long patterns leave no gaps between matches, so "keep only the matches", as some
 * files put it, isolates them too. */
static bool step_isolates(const ingot_split_step *step, const char *pattern) {
    bool keeps_matches = step->behavior == INGOT_SPLIT_REMOVED && step->inverted;
    bool isolates =
        step->behavior == INGOT_SPLIT_ISOLATED || (keeps_matches && pattern != ingot_digit_pattern);
    return isolates && !step->literal && !step->prefix_space &&
           ingot_string_is(step->pattern, pattern);
}

static bool splits_alike(const ingot_split_rule *rule, const ingot_splitter *splitter) {
    if (splitter->step_count != pattern_count(rule)) {
        return false;
    }
    for (size_t i = 0; i < splitter->step_count; i++) {
        if (!step_isolates(&splitter->steps[i], rule->patterns[i])) {
            return false;
        }
    }
    return true;
}

const ingot_split_rule *ingot_split_rule_like(const ingot_splitter *splitter, bool nfc,
                                              bool whole_words) {
    for (const ingot_split_rule *rule = rules; rule < rules + INGOT_COUNT(rules); rule++) {
        if (rule->nfc == nfc && rule->whole_words == whole_words && splits_alike(rule, splitter)) {
            return rule;
        }
    }
    return NULL;
}

ingot_status ingot_split_rule_build(const ingot_split_rule *rule, ingot_splitter *splitter) {
    for (size_t i = 0; i < pattern_count(rule); i++) {
        ingot_split_step step = {.pattern = ingot_string_of(rule->patterns[i])};
        INGOT_TRY(ingot_splitter_add(splitter, step));
    }
    return INGOT_OK;
}
