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

/* DeepSeek's lists: cased letters, punctuation, and most of Asia's scripts. */
static const char deepseek_letters[] =
    "\\s?[A-Za-z\u00B5\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u01BA\u01BC-\u01BF\u01C4-\u0293\u0295-"
    "\u02AF"
    "\u0370-\u0373\u0376\u0377\u037B-\u037D\u037F\u0386\u0388-\u038A\u038C\u038E-\u03A1"
    "\u03A3-\u03F5\u03F7-\u0481\u048A-\u052F\u0531-\u0556\u10A0-\u10C5\u13A0-\u13F5\u13F8-\u13FD"
    "\u1C90-\u1CBA\u1CBD-\u1CBF\u1D00-\u1D2B\u1D6B-\u1D77\u1D79-\u1D9A\u1E00-\u1F15\u1F18-\u1F1D"
    "\u1F20-\u1F45\u1F48-\u1F4D\u1F50-\u1F57\u1F59\u1F5B\u1F5D\u1F5F-\u1F7D\u1F80-\u1FB4"
    "\u1FB6-\u1FBC\u1FBE\u1FC2-\u1FC4\u1FC6-\u1FCC\u1FD0-\u1FD3\u1FD6-\u1FDB\u1FE0-\u1FEC"
    "\u1FF2-\u1FF4\u1FF6-\u1FFC\u2102\u2107\u210A-\u2113\u2115\u2119-\u211D\u2124\u2126\u2128"
    "\u212A-\u212D\u212F-\u2134\u2139\u213C-\u213F\u2145-\u2149\u214E\u2183\u2184\u2C00-\u2C7B"
    "\u2C7E-\u2CE4\u2CEB-\u2CEE\u2CF2\u2CF3\uA640-\uA66D\uA680-\uA69B\uA722-\uA76F\uA771-\uA787"
    "\uA78B-\uA78E\uAB70-\uABBF\uFB00-\uFB06\uFB13-\uFB17\uFF21-\uFF3A\uFF41-\uFF5A"
    "\U00010400-\U0001044F\U000104B0-\U000104D3\U000104D8-\U000104FB\U00010C80-\U00010CB2"
    "\U00010CC0-\U00010CF2\U000118A0-\U000118DF\U0001E900-\U0001E943]+";
static const char deepseek_punctuation[] =
    "\\s?[!-/:-~\uFF01-\uFF0F\uFF1A-\uFF5E\u2018-\u201F\u3000-\u3002]+";
static const char deepseek_scripts[] = "[\u4E00-\u9FA5\u0800-\u4E00\uAC00-\uD7FF]+";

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
    {
        .names = {"deepseek-coder"},
        .patterns = {"[\r\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", deepseek_scripts, ingot_digit_pattern},
    },
    {
        .names = {"deepseek-llm"},
        .patterns = {"[\r\n]", deepseek_letters, deepseek_punctuation, "\\s+$", deepseek_scripts,
                     ingot_digit_pattern},
    },
    {
        .names = {"falcon"},
        .patterns = {INGOT_PUNCTUATION "+", ingot_gpt2_pattern, "[0-9][0-9][0-9]"},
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

/* The patterns that end in SPACES leave no gaps between matches, so "keep only the matches", as
 * some files put it, isolates them too. */
static bool step_isolates(const ingot_split_step *step, const char *pattern) {
    bool keeps_matches = step->behavior == INGOT_SPLIT_REMOVED && step->inverted;
    bool leaves_no_gaps = ingot_string_ends_with(ingot_string_of(pattern), SPACES);
    bool isolates = step->behavior == INGOT_SPLIT_ISOLATED || (keeps_matches && leaves_no_gaps);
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
    const ingot_split_rule *second_choice = NULL;
    for (const ingot_split_rule *rule = rules; rule < rules + INGOT_COUNT(rules); rule++) {
        if (rule->nfc != nfc || !splits_alike(rule, splitter)) {
            continue;
        }
        if (rule->whole_words == whole_words) {
            return rule;
        }
        second_choice = rule;
    }
    return second_choice;
}

ingot_status ingot_split_rule_build(const ingot_split_rule *rule, ingot_splitter *splitter) {
    for (size_t i = 0; i < pattern_count(rule); i++) {
        ingot_split_step step = {.pattern = ingot_string_of(rule->patterns[i])};
        INGOT_TRY(ingot_splitter_add(splitter, step));
    }
    return INGOT_OK;
}
