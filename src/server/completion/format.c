#include "server/completion/format.h"

#include "server/completion/tools.h"

static ingot_status read_format(server_exchange *exchange, ingot_reply_demands *demands) {
    const ingot_json *format;
    INGOT_TRY(
        field_of_kind(exchange, exchange->request, "response_format", INGOT_JSON_OBJECT, &format));
    const ingot_json *type = ingot_json_get(format, "type");
    if (!format || field_is_word(type, "text")) {
        return INGOT_OK;
    }
    demands->allows_json = true;
    const ingot_json *details = ingot_json_get(format, "json_schema");
    demands->schema = ingot_json_get(details, "schema");
    if (!demands->schema) { /* where llama.cpp's clients put it */
        demands->schema = ingot_json_get(format, "schema");
    }
    const bool is_described = demands->schema || ingot_json_is(details, INGOT_JSON_OBJECT);
    if (field_is_word(type, "json_object") ||
        (field_is_word(type, "json_schema") && is_described)) {
        return INGOT_OK;
    }
    return field_fail(exchange, "response_format",
                      "expected the type 'text', 'json_object', or 'json_schema' with a \"schema\" "
                      "inside \"json_schema\"");
}

ingot_status completion_read_demands(server_exchange *exchange, completion *c) {
    ingot_reply_demands demands = {.allows_calls = c->reply.tools != NULL,
                                   .allows_several_calls = true};
    bool must_call;
    INGOT_TRY(read_format(exchange, &demands));
    INGOT_TRY(
        completion_read_tool_choice(exchange, c->reply.tools, &must_call, &demands.only_tool));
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
