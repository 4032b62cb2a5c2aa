/* Usage: parse_reply MODEL < CASE
 *
 * The JSON object has "tools", the ids of a "prompt", and "replies" as lists of ids. For each reply
 * it prints the parts, and whether the grammar of a required call accepts it. It prints null for a
 * model whose syntax is unknown. */
#include "base/json_writer.h"
#include "llm/reply/demands.h"
#include "text/grammar/matcher.h"

#include <stdio.h>

static ingot_status follow(const ingot_tokenizer *tokenizer, ingot_matcher *matcher, int32_t id,
                           bool *fits) {
    if (ingot_tokenizer_is_control(tokenizer, id)) {
        return *fits ? ingot_matcher_push(matcher, INGOT_FIRST_CONTROL + (ingot_symbol)id, fits)
                     : INGOT_OK;
    }
    size_t size;
    const char *bytes = ingot_tokenizer_bytes(tokenizer, id, &size);
    for (size_t i = 0; i < size && *fits; i++) {
        INGOT_TRY(ingot_matcher_push(matcher, (uint8_t)bytes[i], fits));
    }
    return INGOT_OK;
}

static ingot_status read_reply(ingot_reply *reply, ingot_matcher *matcher, const ingot_json *ids,
                               ingot_json_writer *json) {
    bool fits = true;
    for (size_t i = 0; i < ids->count; i++) {
        INGOT_TRY(ingot_reply_push(reply, (int32_t)ids->items[i].integer));
        INGOT_TRY(follow(reply->options.tokenizer, matcher, (int32_t)ids->items[i].integer, &fits));
    }
    INGOT_TRY(ingot_reply_end(reply));
    ingot_json_open_object(json, NULL);
    ingot_json_put_bool(json, "is_allowed", fits && ingot_matcher_can_end(matcher));
    ingot_json_put_string(json, "reasoning", ingot_buffer_view(&reply->reasoning));
    ingot_json_put_string(json, "content", ingot_buffer_view(&reply->content));
    ingot_json_open_array(json, "calls");
    for (size_t i = 0; i < reply->calls.count; i++) {
        ingot_json_open_array(json, NULL);
        ingot_json_put_string(json, NULL, reply->calls.items[i].name);
        ingot_json_put_string(json, NULL, reply->calls.items[i].arguments);
        ingot_json_close_array(json);
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
    return INGOT_OK;
}

static ingot_status read_replies(const ingot_reply_options *options, const ingot_json *replies,
                                 ingot_json_writer *json) {
    const ingot_reply_demands demands = {.allows_calls = true, .allows_several_calls = true};
    ingot_grammar grammar;
    ingot_status status = ingot_reply_grammar(options, &demands, &grammar);
    ingot_json_open_array(json, NULL);
    for (size_t i = 0; i < replies->count && status == INGOT_OK; i++) {
        ingot_reply reply;
        ingot_matcher *matcher = NULL;
        status = ingot_reply_init(&reply, options);
        status =
            status == INGOT_OK ? ingot_matcher_create(&grammar, grammar.start, &matcher) : status;
        status =
            status == INGOT_OK ? read_reply(&reply, matcher, &replies->items[i], json) : status;
        ingot_matcher_free(matcher);
        ingot_reply_free(&reply);
    }
    ingot_json_close_array(json);
    ingot_grammar_free(&grammar);
    return status;
}

static ingot_status run(const ingot_tokenizer *tokenizer, ingot_arena *arena,
                        ingot_buffer *output) {
    const ingot_reply_syntax syntax = ingot_reply_syntax_of(tokenizer);
    const ingot_json *given;
    INGOT_TRY(ingot_json_read_file(arena, "/dev/stdin", &given));
    if (!syntax.calls) {
        return ingot_buffer_format(output, "null");
    }
    const ingot_json *ids = ingot_json_get(given, "prompt");
    ingot_token_list prompt = {ingot_arena_alloc(arena, ids->count, sizeof(int32_t)), .count = 0};
    for (; prompt.ids && prompt.count < ids->count; prompt.count++) {
        prompt.ids[prompt.count] = (int32_t)ids->items[prompt.count].integer;
    }
    const ingot_reply_options options = {tokenizer, &syntax,
                                         ingot_reasoning_after(&syntax, tokenizer, &prompt),
                                         .tools = ingot_json_get(given, "tools")};
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, output));
    const ingot_status status = read_replies(&options, ingot_json_get(given, "replies"), &json);
    const ingot_status written = ingot_json_finish(&json);
    return status == INGOT_OK ? written : status;
}

int main(int argc, char **argv) {
    ingot_tokenizer *tokenizer = NULL;
    ingot_arena arena = {0};
    ingot_buffer output = {0};
    ingot_status status = ingot_tokenizer_open(argc == 2 ? argv[1] : NULL, &tokenizer);
    status = status == INGOT_OK ? run(tokenizer, &arena, &output) : status;
    fputs(status == INGOT_OK ? output.data : ingot_last_error(),
          status == INGOT_OK ? stdout : stderr);
    ingot_buffer_free(&output);
    ingot_arena_free(&arena);
    ingot_tokenizer_free(tokenizer);
    return status != INGOT_OK;
}
