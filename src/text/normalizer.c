#include "text/normalizer.h"

#include "text/nfc.h"
#include "text/utf8.h"

#include <utf8proc.h>

enum {
    REPLACEMENT_CHARACTER = 0xFFFD,
    CAPITAL_I_WITH_DOT = 0x130,
    MAX_CONTENT_BYTES = 64,
    MAX_GROWTH = 128, /* far above real rules, but steps that multiply the text soon pass it */
};

static ingot_status copy_string(ingot_arena *arena, ingot_string *string) {
    string->data = ingot_arena_text(arena, string->data ? string->data : "", string->size);
    return string->data ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_normalizer_add(ingot_normalizer *normalizer, ingot_normalizer_step step) {
    if (normalizer->step_count == INGOT_MAX_NORMALIZER_STEPS) {
        return ingot_fail(INGOT_LIMIT, "more than %d steps", INGOT_MAX_NORMALIZER_STEPS);
    }
    if (step.kind == INGOT_NORMALIZE_MAP_LONGEST || step.kind == INGOT_NORMALIZE_MAP_CLUSTERS) {
        INGOT_TRY(ingot_character_map_read(step.content, &normalizer->arena, &step.map));
        step.content = (ingot_string){0};
    }
    if (step.content.size > MAX_CONTENT_BYTES) {
        return ingot_fail(INGOT_LIMIT, "expected at most %d bytes to insert, found %zu",
                          MAX_CONTENT_BYTES, step.content.size);
    }
    INGOT_TRY(copy_string(&normalizer->arena, &step.content));
    INGOT_TRY(copy_string(&normalizer->arena, &step.pattern));
    if (ingot_utf8_check(step.content) != INGOT_OK) {
        return INGOT_BAD_FILE;
    }
    if (step.kind == INGOT_NORMALIZE_REPLACE) {
        INGOT_TRY(ingot_pattern_compile(step.pattern, step.literal, &step.compiled));
    }
    normalizer->steps[normalizer->step_count++] = step;
    return INGOT_OK;
}

void ingot_normalizer_free(ingot_normalizer *normalizer) {
    for (size_t i = 0; i < normalizer->step_count; i++) {
        ingot_pattern_free(normalizer->steps[i].compiled);
    }
    ingot_arena_free(&normalizer->arena);
    *normalizer = (ingot_normalizer){0};
}

static ingot_status append_character(ingot_buffer *output, int32_t code_point) {
    uint8_t bytes[4];
    return ingot_buffer_append(output, bytes, (size_t)utf8proc_encode_char(code_point, bytes));
}

static ingot_status clean(ingot_buffer *output, int32_t code_point) {
    utf8proc_category_t category = utf8proc_category(code_point);
    if (code_point == '\t' || code_point == '\n' || code_point == '\r' ||
        (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP)) {
        return append_character(output, ' ');
    }
    bool dropped = code_point == REPLACEMENT_CHARACTER || category == UTF8PROC_CATEGORY_CC ||
                   category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO;
    return dropped ? INGOT_OK : append_character(output, code_point);
}

/* The blocks that BERT's tokenizer counts as Chinese; later Unicode versions have more. */
static bool is_ideograph(int32_t code_point) {
    static const struct {
        int32_t first;
        int32_t last;
    } blocks[] = {
        {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
    };
    for (size_t i = 0; i < INGOT_COUNT(blocks) && code_point >= blocks[i].first; i++) {
        if (code_point <= blocks[i].last) {
            return true;
        }
    }
    return false;
}

static ingot_status pad_ideograph(ingot_buffer *output, int32_t code_point) {
    if (!is_ideograph(code_point)) {
        return append_character(output, code_point);
    }
    INGOT_TRY(append_character(output, ' '));
    INGOT_TRY(append_character(output, code_point));
    return append_character(output, ' ');
}

static ingot_status drop_accent(ingot_buffer *output, int32_t code_point) {
    bool is_accent = utf8proc_category(code_point) == UTF8PROC_CATEGORY_MN;
    return is_accent ? INGOT_OK : append_character(output, code_point);
}

static ingot_status lowercase(ingot_buffer *output, int32_t code_point) {
    if (code_point == CAPITAL_I_WITH_DOT) { /* the one letter whose lower case is two characters */
        return ingot_buffer_format(output, "i\xCC\x87");
    }
    return append_character(output, utf8proc_tolower(code_point));
}

typedef ingot_status character_rule(ingot_buffer *output, int32_t code_point);

static ingot_status rewrite_each(character_rule *rule, ingot_string text, ingot_buffer *output) {
    for (size_t offset = 0; offset < text.size;) {
        ingot_utf8_char next = ingot_utf8_at(text, offset);
        INGOT_TRY(rule(output, next.code_point));
        offset += next.size;
    }
    return INGOT_OK;
}

static ingot_status replace(const ingot_normalizer_step *step, ingot_normalizer_scratch *scratch,
                            ingot_string text, ingot_buffer *output) {
    if (!scratch->searcher) {
        INGOT_TRY(ingot_searcher_create(&scratch->searcher));
    }
    size_t done = 0;
    while (done < text.size) {
        ingot_pattern_match match;
        INGOT_TRY(ingot_pattern_search(step->compiled, scratch->searcher, text, done, &match));
        if (!match.found) {
            break;
        }
        if (match.start == match.end) {
            return ingot_fail(INGOT_UNSUPPORTED, "the Replace pattern '%.*s' matches empty text",
                              INGOT_STRING_ARGS(step->pattern));
        }
        INGOT_TRY(ingot_buffer_append(output, text.data + done, match.start - done));
        INGOT_TRY(ingot_buffer_append(output, step->content.data, step->content.size));
        done = match.end;
    }
    return ingot_buffer_append(output, text.data + done, text.size - done);
}

/* Sets `result` to a view of `output`, or to `text` itself. */
static ingot_status run_step(const ingot_normalizer_step *step, ingot_normalizer_scratch *scratch,
                             ingot_string text, ingot_buffer *output, ingot_string *result) {
    static character_rule *const rules[] = {
        [INGOT_NORMALIZE_CLEAN] = clean,
        [INGOT_NORMALIZE_PAD_IDEOGRAPHS] = pad_ideograph,
        [INGOT_NORMALIZE_DROP_ACCENTS] = drop_accent,
        [INGOT_NORMALIZE_LOWERCASE] = lowercase,
    };
    output->size = 0;
    switch (step->kind) {
    case INGOT_NORMALIZE_NFC:
        return ingot_nfc(text, output, result);
    case INGOT_NORMALIZE_NFD:
        return ingot_nfd(text, output, result);
    case INGOT_NORMALIZE_PREPEND:
        INGOT_TRY(ingot_buffer_append(output, step->content.data, step->content.size));
        INGOT_TRY(ingot_buffer_append(output, text.data, text.size));
        break;
    case INGOT_NORMALIZE_REPLACE:
        INGOT_TRY(replace(step, scratch, text, output));
        break;
    case INGOT_NORMALIZE_MAP_LONGEST:
        INGOT_TRY(ingot_character_map_apply_longest(&step->map, text, output));
        break;
    case INGOT_NORMALIZE_MAP_CLUSTERS:
        INGOT_TRY(ingot_character_map_apply_to_clusters(&step->map, text, output));
        break;
    default:
        INGOT_TRY(rewrite_each(rules[step->kind], text, output));
    }
    *result = ingot_buffer_view(output);
    return INGOT_OK;
}

ingot_status ingot_normalize(const ingot_normalizer *normalizer, ingot_normalizer_scratch *scratch,
                             ingot_string *text) {
    size_t limit = text->size * MAX_GROWTH;
    for (size_t i = 0; i < normalizer->step_count && text->size > 0; i++) {
        ingot_buffer *output = &scratch->texts[text->data == scratch->texts[0].data ? 1 : 0];
        INGOT_TRY(run_step(&normalizer->steps[i], scratch, *text, output, text));
        if (text->size > limit) {
            return ingot_fail(INGOT_LIMIT, "the normalizer makes the text over %d times as long",
                              MAX_GROWTH);
        }
    }
    return INGOT_OK;
}

void ingot_normalizer_scratch_free(ingot_normalizer_scratch *scratch) {
    ingot_buffer_free(&scratch->texts[0]);
    ingot_buffer_free(&scratch->texts[1]);
    ingot_searcher_free(scratch->searcher);
    *scratch = (ingot_normalizer_scratch){0};
}
