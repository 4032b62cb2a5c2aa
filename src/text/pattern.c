#include "text/pattern.h"

#include "base/memory.h"
#include "base/size.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* A search may backtrack this much. Sound patterns pass over a long run a few times at most. */
enum {
    BASE_STEPS = 1000000,
    STEPS_PER_BYTE = 32
};

struct ingot_pattern {
    pcre2_code *code;
};

struct ingot_searcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
};

static void *allocate(size_t size, void *unused) {
    (void)unused;
    return ingot_alloc(size, 1);
}

static void release(void *memory, void *unused) {
    (void)unused;
    ingot_free(memory);
}

static bool is_one_of(char character, const char *set) {
    return character != '\0' && strchr(set, character);
}

/* The size of the escape or operator at the start of `rest` if it means something else to PCRE2,
 * and otherwise zero. */
static size_t ambiguous_size(ingot_string rest, bool in_class) {
    if (rest.size >= 2 && rest.data[0] == '\\' && is_one_of(rest.data[1], "bBhHvwWCKQ")) {
        return 2;
    }
    if (in_class) { /* nested classes and intersections */
        return rest.data[0] == '[' ? 1 : ingot_string_starts_with(rest, "&&") ? 2 : 0;
    }
    if (ingot_string_starts_with(rest, "{,")) {
        return 2;
    }
    if (ingot_string_starts_with(rest, "(?m")) { /* Oniguruma's lets a dot match a newline */
        return 3;
    }
    bool repeats_a_count = rest.size >= 3 && is_one_of(rest.data[0], "0123456789,") &&
                           rest.data[1] == '}' && rest.data[2] == '+';
    return repeats_a_count ? 3 : 0;
}

/* PCRE2's \s also takes U+180E, which Unicode no longer counts as white space. */
static ingot_status translate(ingot_string source, ingot_buffer *translated) {
    bool in_class = false;
    for (size_t offset = 0; offset < source.size;) {
        ingot_string rest = {source.data + offset, source.size - offset};
        size_t ambiguous = ambiguous_size(rest, in_class);
        if (ambiguous > 0) {
            return ingot_fail(INGOT_UNSUPPORTED, "'%.*s' at offset %zu is not supported",
                              (int)ambiguous, rest.data, offset);
        }
        ingot_string item = {rest.data, rest.data[0] == '\\' ? ingot_min(2, rest.size) : 1};
        offset += item.size;
        if (ingot_string_is(item, "\\s")) {
            item = ingot_string_of("\\p{White_Space}");
        } else if (ingot_string_is(item, "\\S")) {
            item = ingot_string_of("\\P{White_Space}");
        } else if (is_one_of(item.data[0], "[]")) {
            in_class = item.data[0] == '[';
        }
        INGOT_TRY(ingot_buffer_append(translated, item.data, item.size));
    }
    return INGOT_OK;
}

static void record_error(int code) {
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(code, reason, sizeof reason);
    ingot_error_set("%s", (const char *)reason);
}

static ingot_status compile(ingot_string source, uint32_t options, ingot_pattern *pattern) {
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    pcre2_general_context_free(memory);
    if (!context) {
        return ingot_fail_memory();
    }
    int error;
    size_t error_offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)source.data, source.size, options, &error,
                                  &error_offset, context);
    pcre2_compile_context_free(context);
    if (!pattern->code) {
        record_error(error);
        return error == PCRE2_ERROR_HEAP_FAILED ? INGOT_NO_MEMORY : INGOT_UNSUPPORTED;
    }
    /* Where executable memory is forbidden this fails, and the interpreter does the matching. */
    (void)pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    return INGOT_OK;
}

static ingot_status compile_regex(ingot_string source, ingot_pattern *pattern) {
    ingot_buffer translated = {0};
    ingot_status status = translate(source, &translated);
    if (status == INGOT_OK) {
        uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE;
        status = compile(ingot_buffer_view(&translated), options, pattern);
    }
    ingot_buffer_free(&translated);
    return status;
}

ingot_status ingot_pattern_compile(ingot_string source, bool literal, ingot_pattern **pattern) {
    *pattern = ingot_alloc(1, sizeof **pattern);
    if (!*pattern) {
        return ingot_fail_memory();
    }
    ingot_status status = literal ? compile(source, PCRE2_UTF | PCRE2_LITERAL, *pattern)
                                  : compile_regex(source, *pattern);
    if (status != INGOT_OK) {
        ingot_pattern_free(*pattern);
        *pattern = NULL;
        return ingot_fail_within(status, "pattern '%.*s'", INGOT_STRING_ARGS(source));
    }
    return INGOT_OK;
}

void ingot_pattern_free(ingot_pattern *pattern) {
    if (pattern) {
        pcre2_code_free(pattern->code);
        ingot_free(pattern);
    }
}

ingot_status ingot_searcher_create(ingot_searcher **searcher) {
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    ingot_searcher *made = memory ? ingot_alloc(1, sizeof *made) : NULL;
    if (made) {
        made->data = pcre2_match_data_create(1, memory);
        made->context = pcre2_match_context_create(memory);
    }
    pcre2_general_context_free(memory);
    if (!made || !made->data || !made->context) {
        ingot_searcher_free(made);
        return ingot_fail_memory();
    }
    *searcher = made;
    return INGOT_OK;
}

void ingot_searcher_free(ingot_searcher *searcher) {
    if (searcher) {
        pcre2_match_data_free(searcher->data);
        pcre2_match_context_free(searcher->context);
        ingot_free(searcher);
    }
}

ingot_status ingot_pattern_search(const ingot_pattern *pattern, ingot_searcher *searcher,
                                  ingot_string text, size_t from, ingot_pattern_match *match) {
    size_t steps = ingot_min(BASE_STEPS + STEPS_PER_BYTE * (text.size - from), UINT32_MAX);
    pcre2_set_match_limit(searcher->context, (uint32_t)steps);
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, from,
                             PCRE2_NO_UTF_CHECK, searcher->data, searcher->context);
    if (result == PCRE2_ERROR_NOMATCH) {
        *match = (ingot_pattern_match){.found = false};
        return INGOT_OK;
    }
    if (result < 0) {
        record_error(result);
        ingot_status status = result == PCRE2_ERROR_NOMEMORY ? INGOT_NO_MEMORY : INGOT_LIMIT;
        return ingot_fail_within(status, "splitting the text");
    }
    const size_t *offsets = pcre2_get_ovector_pointer(searcher->data);
    *match = (ingot_pattern_match){true, offsets[0], offsets[1]};
    return INGOT_OK;
}
