/* Tokenizers, chat templates and JSON schemas. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "text/grammar/matcher.h"
#include "text/grammar/schema.h"
#include "text/jinja/jinja.h"

#include <string.h>

void fuzz_tokenizer(ingot_string input) {
    fuzz_write_files(".", input, "tokenizer.json");
    fuzz_use_tokenizer(ingot_path_exists("model.gguf") ? "model.gguf" : ".");
}

static const char variables[] =
    "{\"messages\": [{\"role\": \"system\", \"content\": \"Be brief.\"},"
    " {\"role\": \"user\", \"content\": \" H\u00E9 \u65E5\u672C\\u0000\\n\"},"
    " {\"role\": \"assistant\", \"content\": \"\", \"tool_calls\": [{\"id\": \"abcdefghi\","
    "  \"function\": {\"name\": \"f\", \"arguments\": {\"a\": 1}}}]},"
    " {\"role\": \"tool\", \"content\": \"2\"}],"
    " \"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"f\", \"parameters\": {}}}],"
    " \"s\": \" a,B \u00E9\", \"n\": [3, -1, 2.5], \"d\": {\"b\": 1, \"A\": [true, null]},"
    " \"people\": [{\"name\": \"bo\", \"age\": 7}, {\"name\": \"Al\"}]}";

static void check_ranges(const ingot_jinja_output *output) {
    for (size_t i = 0; i < output->data_range_count; i++) {
        const ingot_jinja_range *range = &output->data_ranges[i];
        fuzz_require(range->start < range->end && range->end <= output->text.size);
        fuzz_require(i == 0 || range[-1].end < range->start);
    }
}

void fuzz_template(ingot_string input) {
    static ingot_arena arena;
    static const ingot_json *data;
    fuzz_require(data || ingot_json_parse(&arena, ingot_string_of(variables), &data) == INGOT_OK);
    ingot_jinja_template *compiled;
    if (!fuzz_ok(ingot_jinja_compile(input, &compiled))) {
        return;
    }
    const ingot_jinja_variables given = {.data = data, .trust_plain_roles = true};
    ingot_jinja_output output = {0};
    fuzz_ok(ingot_jinja_render(compiled, &given, &output));
    check_ranges(&output);
    ingot_jinja_output_free(&output);
    ingot_jinja_free(compiled);
}

enum {
    LONGEST_WALK = 48 /* bytes */
};

/* False if the matcher gives up. Some byte must fit, since a grammar has no dead ends. */
static bool push_any(ingot_matcher *matcher, ingot_random *random, ingot_buffer *text) {
    static const char likely[] = "\"]},:0a";
    const size_t first = ingot_random_below(random, 256);
    const size_t skipped = ingot_random_below(random, 2 * strlen(likely));
    for (size_t i = skipped; i < 2 * strlen(likely) + 256; i++) {
        const uint8_t byte = (uint8_t)(i < strlen(likely) ? (size_t)likely[i] : first + i);
        bool fits;
        if (!fuzz_ok(ingot_matcher_push(matcher, byte, &fits))) {
            return false;
        }
        if (fits) {
            ingot_matcher_commit(matcher);
            return fuzz_ok(ingot_buffer_append(text, &byte, 1));
        }
    }
    fuzz_fail("a way on from every text that is begun");
}

/* Whatever a schema allows is JSON. */
static void walk(const ingot_grammar *grammar, ingot_random random, ingot_arena *arena) {
    ingot_matcher *matcher;
    if (!fuzz_ok(ingot_matcher_create(grammar, grammar->start, &matcher))) {
        return;
    }
    ingot_buffer text = {0};
    while (text.size < LONGEST_WALK && !ingot_matcher_can_end(matcher) &&
           push_any(matcher, &random, &text)) {
    }
    const ingot_json *value;
    fuzz_require(!ingot_matcher_can_end(matcher) ||
                 ingot_json_parse(arena, ingot_buffer_view(&text), &value) == INGOT_OK);
    ingot_buffer_free(&text);
    ingot_matcher_free(matcher);
}

void fuzz_schema(ingot_string input) {
    ingot_arena arena = {0};
    const ingot_json *schema;
    if (fuzz_ok(ingot_json_parse(&arena, input, &schema))) {
        ingot_grammar grammar;
        ingot_grammar_init(&grammar);
        ingot_schema_compiler compiler = {.reader = {.grammar = &grammar}};
        const ingot_schema_set set = ingot_schema_begin(&compiler, schema, INGOT_SCHEMA_ANY);
        const ingot_state start = ingot_schema_value(&compiler, &set, INGOT_STATE_END);
        if (fuzz_ok(ingot_grammar_finish(&grammar, start))) {
            walk(&grammar, (ingot_random){input.size}, &arena);
        }
        ingot_schema_compiler_free(&compiler);
        ingot_grammar_free(&grammar);
    }
    ingot_arena_free(&arena);
}
