#include "server/completion/tools.h"

#include "llm/reply/calls.h"

#include <string.h>

enum {
    MAX_TOOLS = 512,
    MAX_NAME_BYTES = 128
};

static const ingot_json *name_of(const ingot_json *tool) {
    const ingot_json *name = ingot_json_get(ingot_json_get(tool, "function"), "name");
    return ingot_json_text(name) ? name : NULL;
}

static ingot_status check_count(server_exchange *exchange, const char *field,
                                const ingot_json *tools) {
    return tools->count > MAX_TOOLS ? field_fail(exchange, field, "expected at most %d, found %zu",
                                                 MAX_TOOLS, tools->count)
                                    : INGOT_OK;
}

static ingot_status check_tools(server_exchange *exchange, const ingot_json *tools) {
    INGOT_TRY(check_count(exchange, "tools", tools));
    for (size_t i = 0; i < tools->count; i++) {
        if (field_is_word(ingot_json_get(&tools->items[i], "type"), "custom")) {
            return field_fail(exchange, "tools",
                              "tool %zu is of the type 'custom'; only functions are supported",
                              i + 1);
        }
        const ingot_json *name = name_of(&tools->items[i]);
        if (!name || name->string.size == 0 || name->string.size > MAX_NAME_BYTES ||
            strspn(name->string.data, INGOT_TOOL_NAME_LETTERS) != name->string.size) {
            return field_fail(exchange, "tools",
                              "tool %zu needs a \"function\" whose \"name\" has 1 to %d letters, "
                              "digits, dots, dashes and underscores",
                              i + 1, MAX_NAME_BYTES);
        }
    }
    return INGOT_OK;
}

static ingot_status find_chosen(server_exchange *exchange, const ingot_json *tools,
                                const ingot_json *chosen, const ingot_json **function) {
    const ingot_json *name = name_of(chosen);
    if (!name) {
        return field_fail(exchange, "tool_choice",
                          "expected 'none', 'auto', 'required', a function with a name, or "
                          "\"allowed_tools\" with a list of those");
    }
    *function = tools ? ingot_find_tool(tools, name->string) : NULL;
    return *function ? INGOT_OK
                     : field_fail(exchange, "tool_choice", "there is no tool '%.*s'",
                                  INGOT_STRING_ARGS(name->string));
}

/* The others are left out of the prompt, since only a forced call is held to a grammar. */
static ingot_status keep_allowed(server_exchange *exchange, const ingot_json *rule,
                                 const ingot_json **tools) {
    const ingot_json *mode = ingot_json_get(rule, "mode");
    const ingot_json *allowed = ingot_json_get(rule, "tools");
    if (!ingot_json_is(allowed, INGOT_JSON_ARRAY) ||
        !(field_is_word(mode, "auto") || field_is_word(mode, "required"))) {
        return field_fail(exchange, "tool_choice",
                          "\"allowed_tools\" needs the \"mode\" 'auto' or 'required', and an array "
                          "of \"tools\"");
    }
    INGOT_TRY(check_count(exchange, "tool_choice", allowed));
    for (size_t i = 0; i < allowed->count; i++) {
        const ingot_json *function;
        INGOT_TRY(find_chosen(exchange, *tools, &allowed->items[i], &function));
    }
    const size_t given = *tools ? (*tools)->count : 0;
    ingot_json *kept; /* the array, and then its items */
    INGOT_TRY(SERVER_ALLOC(exchange, kept, 1 + given));
    *kept = ingot_json_container(INGOT_JSON_ARRAY, kept + 1, 0);
    for (size_t i = 0; i < given; i++) {
        if (ingot_find_tool(allowed, name_of(&(*tools)->items[i])->string)) {
            kept[++kept->count] = (*tools)->items[i];
        }
    }
    *tools = kept;
    return INGOT_OK;
}

static ingot_status refuse_functions(server_exchange *exchange) {
    const ingot_json *functions;
    INGOT_TRY(
        field_of_kind(exchange, exchange->request, "functions", INGOT_JSON_ARRAY, &functions));
    if (functions && functions->count > 0) {
        return field_fail(exchange, "functions", "it is obsolete; use \"tools\"");
    }
    if (ingot_json_is(ingot_json_get(exchange->request, "function_call"), INGOT_JSON_OBJECT)) {
        return field_fail(exchange, "function_call", "it is obsolete; use \"tool_choice\"");
    }
    return INGOT_OK;
}

ingot_status completion_read_tools(server_exchange *exchange, const ingot_json **offered) {
    const ingot_json *choice = ingot_json_get(exchange->request, "tool_choice");
    const ingot_json *rule = ingot_json_get(choice, "allowed_tools");
    const ingot_json *tools;
    *offered = NULL;
    INGOT_TRY(refuse_functions(exchange));
    INGOT_TRY(field_of_kind(exchange, exchange->request, "tools", INGOT_JSON_ARRAY, &tools));
    if (field_is_word(choice, "none")) {
        return INGOT_OK;
    }
    INGOT_TRY(tools ? check_tools(exchange, tools) : INGOT_OK);
    INGOT_TRY(rule ? keep_allowed(exchange, rule, &tools) : INGOT_OK);
    if (!tools || tools->count == 0) {
        return INGOT_OK;
    }
    *offered = tools;
    return exchange->model->syntax.calls
               ? INGOT_OK
               : field_fail(exchange, "tools",
                            "the chat template of '%s' offers no tools in a known syntax",
                            exchange->model->name);
}

ingot_status completion_read_tool_choice(server_exchange *exchange, const ingot_json *offered,
                                         bool *must_call, const ingot_json **only_tool) {
    const ingot_json *choice = ingot_json_get(exchange->request, "tool_choice");
    const ingot_json *mode = ingot_json_get(ingot_json_get(choice, "allowed_tools"), "mode");
    choice = mode ? mode : choice;
    *must_call = choice && !field_is_word(choice, "auto") && !field_is_word(choice, "none");
    if (!*must_call) {
        return INGOT_OK;
    }
    if (!field_is_word(choice, "required")) {
        return find_chosen(exchange, offered, choice, only_tool);
    }
    return offered ? INGOT_OK
                   : field_fail(exchange, "tool_choice", "there are no tools to choose from");
}
