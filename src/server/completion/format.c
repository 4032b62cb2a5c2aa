#include "server/completion/format.h"

static bool is_word(const ingot_json *value, const char *word) {
    return ingot_json_text(value) && ingot_string_is(value->string, word);
}

static ingot_status read_format(server_exchange *exchange, ingot_reply_demands *demands) {
    const ingot_json *format;
    INGOT_TRY(
        field_of_kind(exchange, exchange->request, "response_format", INGOT_JSON_OBJECT, &format));
    const ingot_json *type = ingot_json_get(format, "type");
    if (!format || is_word(type, "text")) {
        return INGOT_OK;
    }
    demands->allows_json = true;
    demands->schema = ingot_json_get(ingot_json_get(format, "json_schema"), "schema");
    if (!demands->schema) { /* where llama.cpp's clients put it */
        demands->schema = ingot_json_get(format, "schema");
    }
    if (is_word(type, "json_object") || (is_word(type, "json_schema") && demands->schema)) {
        return INGOT_OK;
    }
    return field_fail(exchange, "response_format",
                      "expected the type 'text', 'json_object', or 'json_schema' with a \"schema\" "
                      "inside \"json_schema\"");
}

static ingot_status read_choice(server_exchange *exchange, const ingot_json *tools, bool *must_call,
                                const ingot_json **only_tool) {
    const ingot_json *choice = ingot_json_get(exchange->request, "tool_choice");
    const ingot_json *name = ingot_json_get(ingot_json_get(choice, "function"), "name");
    *must_call = choice && !is_word(choice, "auto") && !is_word(choice, "none");
    if (!*must_call) {
        return INGOT_OK;
    }
    if (!is_word(choice, "required") && !ingot_json_text(name)) {
        return field_fail(exchange, "tool_choice",
                          "expected 'none', 'auto', 'required' or a function with a name");
    }
    if (!tools) {
        return field_fail(exchange, "tool_choice", "there are no tools to choose from");
    }
    *only_tool = name ? ingot_find_tool(tools, name->string) : NULL;
    return name && !*only_tool ? field_fail(exchange, "tool_choice", "there is no tool '%.*s'",
                                            INGOT_STRING_ARGS(name->string))
                               : INGOT_OK;
}

ingot_status completion_read_demands(server_exchange *exchange, completion *c) {
    ingot_reply_demands demands = {.allows_calls = c->reply.tools != NULL,
                                   .allows_several_calls = true};
    bool must_call;
    INGOT_TRY(read_format(exchange, &demands));
    INGOT_TRY(read_choice(exchange, c->reply.tools, &must_call, &demands.only_tool));
    INGOT_TRY(field_flag(exchange, exchange->request, "parallel_tool_calls",
                         &demands.allows_several_calls));
    demands.allows_several_calls &=
        !demands.only_tool && !(demands.allows_calls && c->reply.syntax->calls->is_one_per_turn);
    c->most_calls = demands.allows_several_calls ? SIZE_MAX : 1;
    if (!must_call && !demands.allows_json) {
        return INGOT_OK;
    }
    demands.allows_json &= !must_call;
    INGOT_TRY(server_blame(exchange, must_call ? "tools" : "response_format",
                           ingot_reply_grammar(&c->reply, &demands, &c->grammar)));
    c->job.bytes += c->grammar.capacity * sizeof *c->grammar.nodes;
    return INGOT_OK;
}
