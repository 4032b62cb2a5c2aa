/* Usage: walk_schema < CASES
 *
 * Each case of the JSON array has a "schema", a number of "draws" and "texts". For each, it prints
 * the schema's error, or so many random texts of its grammar and which of the given texts that
 * accepts. */
#include "base/json_writer.h"
#include "base/random.h"
#include "text/grammar/matcher.h"
#include "text/grammar/schema.h"

#include <stdio.h>
#include <string.h>

enum {
    LEISURE = 60, /* bytes, after which the walk takes any chance to close something */
    LONGEST = 2000
};

static ingot_status push_any(ingot_matcher *matcher, const char *bytes, size_t count,
                             ingot_random *random, ingot_buffer *text, bool *fits) {
    char untried[256];
    memcpy(untried, bytes, count);
    while (count > 0 && !*fits) {
        const size_t index = ingot_random_below(random, count);
        const char byte = untried[index];
        untried[index] = untried[--count];
        INGOT_TRY(ingot_matcher_push(matcher, (uint8_t)byte, fits));
        INGOT_TRY(*fits ? ingot_buffer_append(text, &byte, 1) : INGOT_OK);
    }
    return INGOT_OK;
}

static ingot_status walk(ingot_matcher *matcher, ingot_random *random, ingot_buffer *text) {
    static const char markup[] = "\"]}\\u,:[{09-.";
    char all[256];
    for (size_t i = 0; i < sizeof all; i++) {
        all[i] = (char)i;
    }
    while (!ingot_matcher_can_end(matcher) ||
           (ingot_matcher_can_go_on(matcher) && ingot_random_below(random, 8) > 0)) {
        const size_t preferred = text->size > LEISURE            ? 3
                                 : ingot_random_below(random, 3) ? 0
                                                                 : strlen(markup);
        bool fits = false;
        INGOT_TRY(push_any(matcher, markup, preferred, random, text, &fits));
        INGOT_TRY(push_any(matcher, all, sizeof all, random, text, &fits));
        if (!fits) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "a dead end after '%s'",
                              ingot_buffer_view(text).data);
        }
        if (text->size > LONGEST) {
            text->size = 0;
            break;
        }
        ingot_matcher_commit(matcher);
    }
    return INGOT_OK;
}

static ingot_status draw(const ingot_grammar *grammar, ingot_random *random,
                         ingot_json_writer *json) {
    ingot_matcher *matcher;
    ingot_buffer text = {0};
    INGOT_TRY(ingot_matcher_create(grammar, grammar->start, &matcher));
    const ingot_status status = walk(matcher, random, &text);
    ingot_json_open_array(json, NULL);
    for (size_t i = 0; i < text.size; i++) {
        ingot_json_put_unsigned(json, NULL, (uint8_t)text.data[i]);
    }
    ingot_json_close_array(json);
    ingot_matcher_free(matcher);
    ingot_buffer_free(&text);
    return status;
}

static ingot_status exercise(const ingot_grammar *grammar, const ingot_json *given,
                             ingot_json_writer *json) {
    const ingot_json *texts = ingot_json_get(given, "texts");
    ingot_random random = {1};
    ingot_json_open_array(json, "drawn");
    for (int64_t i = 0; i < ingot_json_get(given, "draws")->integer; i++) {
        INGOT_TRY(draw(grammar, &random, json));
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "accepted");
    for (size_t i = 0; i < texts->count; i++) {
        bool matches;
        size_t work = 0;
        INGOT_TRY(ingot_grammar_matches(grammar, grammar->start, texts->items[i].string, &matches,
                                        &work));
        ingot_json_put_bool(json, NULL, matches);
    }
    ingot_json_close_array(json);
    return INGOT_OK;
}

static ingot_status run_case(const ingot_json *given, ingot_json_writer *json) {
    ingot_grammar grammar;
    ingot_grammar_init(&grammar);
    ingot_schema_compiler compiler = {.reader = {.grammar = &grammar}};
    const ingot_schema_set set =
        ingot_schema_begin(&compiler, ingot_json_get(given, "schema"), INGOT_SCHEMA_ANY);
    ingot_status status =
        ingot_grammar_finish(&grammar, ingot_schema_value(&compiler, &set, INGOT_STATE_END));
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "error", status == INGOT_OK ? NULL : ingot_last_error());
    status = status == INGOT_OK ? exercise(&grammar, given, json) : INGOT_OK;
    ingot_json_close_object(json);
    ingot_schema_compiler_free(&compiler);
    ingot_grammar_free(&grammar);
    return status;
}

static ingot_status run(ingot_arena *arena, ingot_buffer *output) {
    const ingot_json *cases;
    ingot_json_writer json;
    INGOT_TRY(ingot_json_read_file(arena, "/dev/stdin", &cases));
    INGOT_TRY(ingot_json_start_in(&json, output));
    ingot_status status = INGOT_OK;
    ingot_json_open_array(&json, NULL);
    for (size_t i = 0; i < cases->count && status == INGOT_OK; i++) {
        status = run_case(&cases->items[i], &json);
    }
    ingot_json_close_array(&json);
    const ingot_status written = ingot_json_finish(&json);
    return status == INGOT_OK ? written : status;
}

int main(void) {
    ingot_arena arena = {0};
    ingot_buffer output = {0};
    const ingot_status status = run(&arena, &output);
    fputs(status == INGOT_OK ? output.data : ingot_last_error(),
          status == INGOT_OK ? stdout : stderr);
    ingot_buffer_free(&output);
    ingot_arena_free(&arena);
    return status != INGOT_OK;
}
