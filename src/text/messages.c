#include "text/messages.h"

#include "text/utf8.h"

#include <string.h>

enum {
    REASONING_ALIASES = 2
};

/* A template may spell a control token with a role, so only these roles are trusted to. */
static bool is_usual_role(ingot_string role) {
    static const char *const roles[] = {"system", "developer", "user",    "assistant",
                                        "tool",   "function",  "ipython", "observation"};
    for (size_t i = 0; i < INGOT_COUNT(roles); i++) {
        if (ingot_string_is(role, roles[i])) {
            return true;
        }
    }
    return false;
}

static ingot_status get_part_text(const ingot_json *part, ingot_string *text) {
    const char *type = ingot_json_text(ingot_json_get(part, "type"));
    const ingot_json *value = ingot_json_get(part, "text");
    if (type && strcmp(type, "text") != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected content of type 'text', found '%s'", type);
    }
    if (!value || value->kind != INGOT_JSON_STRING) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "expected each part of the content to have a \"text\"");
    }
    *text = value->string;
    return INGOT_OK;
}

/* Each part starts a new line. */
static ingot_status join_parts(ingot_arena *arena, const ingot_json *parts, ingot_string *joined) {
    ingot_string text;
    size_t capacity = 1;
    for (size_t i = 0; i < parts->count; i++) {
        INGOT_TRY(get_part_text(&parts->items[i], &text));
        capacity += text.size + 1;
    }
    char *bytes = ingot_arena_alloc(arena, capacity, 1);
    if (!bytes) {
        return ingot_fail_memory();
    }
    size_t size = 0;
    for (size_t i = 0; i < parts->count; i++) {
        INGOT_TRY(get_part_text(&parts->items[i], &text));
        if (i > 0) {
            bytes[size++] = '\n';
        }
        memcpy(bytes + size, text.data, text.size);
        size += text.size;
    }
    *joined = (ingot_string){bytes, size};
    return INGOT_OK;
}

/* Replaces the members of an array or an object by copies that may be changed. */
static ingot_status unshare(ingot_arena *arena, ingot_json *value) {
    value->items = ingot_arena_copy(arena, value->items, value->count, sizeof *value->items);
    return value->items ? INGOT_OK : ingot_fail_memory();
}

/* OpenAI's protocol has a call's arguments as JSON text, and templates have them as an object. */
static ingot_status parse_arguments(ingot_arena *arena, ingot_json *call) {
    const ingot_json *given = ingot_json_get(ingot_json_get(call, "function"), "arguments");
    if (!ingot_json_text(given)) {
        return INGOT_OK;
    }
    const ingot_json *object;
    ingot_status status = ingot_json_parse(
        arena, given->string.size ? given->string : ingot_string_of("{}"), &object);
    if (status != INGOT_OK || object->kind != INGOT_JSON_OBJECT) {
        return status == INGOT_NO_MEMORY ? status : INGOT_OK;
    }
    INGOT_TRY(unshare(arena, call));
    ingot_json *function = (ingot_json *)ingot_json_get(call, "function");
    INGOT_TRY(unshare(arena, function));
    *(ingot_json *)ingot_json_get(function, "arguments") =
        ingot_json_with_key("arguments", *object);
    return INGOT_OK;
}

static ingot_status prepare_calls(ingot_messages *chat, ingot_json *calls) {
    chat->forms_that_matter |= INGOT_FORM_KEEPS_STRINGS;
    if (chat->form & INGOT_FORM_KEEPS_STRINGS) {
        return INGOT_OK;
    }
    INGOT_TRY(unshare(&chat->arena, calls));
    for (size_t i = 0; i < calls->count; i++) {
        INGOT_TRY(parse_arguments(&chat->arena, (ingot_json *)&calls->items[i]));
    }
    return INGOT_OK;
}

static ingot_status prepare_member(ingot_messages *chat, ingot_json *member) {
    if (ingot_string_is(member->key, "role") && member->kind == INGOT_JSON_STRING) {
        chat->has_unusual_role |= !is_usual_role(member->string);
        if (ingot_string_is(member->string, "developer") && !chat->template_knows_developer) {
            member->string = ingot_string_of("system");
        }
    } else if (ingot_string_is(member->key, "content") && member->kind == INGOT_JSON_ARRAY) {
        ingot_string text;
        INGOT_TRY(join_parts(&chat->arena, member, &text));
        *member = ingot_json_string_member("content", text);
    } else if (ingot_string_is(member->key, "tool_calls") && member->kind == INGOT_JSON_ARRAY) {
        INGOT_TRY(prepare_calls(chat, member));
    }
    if (member->kind == INGOT_JSON_STRING) {
        INGOT_TRY_WITHIN(ingot_utf8_check(member->string), "%s", member->key.data);
    }
    return INGOT_OK;
}

/* Templates know a message's reasoning under the first two names, and clients send it under any. */
static const char *const reasoning_names[] = {"reasoning_content", "thinking", "reasoning"};

static bool is_reasoning(const ingot_json *member) {
    bool found = false;
    for (size_t i = 0; i < INGOT_COUNT(reasoning_names); i++) {
        found |= ingot_string_is(member->key, reasoning_names[i]);
    }
    return found;
}

/* Returns the new count. */
static size_t alias_reasoning(const ingot_json *message, ingot_json *members, size_t count) {
    const ingot_json *reasoning = NULL;
    for (size_t i = 0; !reasoning && i < INGOT_COUNT(reasoning_names); i++) {
        reasoning = ingot_json_get(message, reasoning_names[i]);
    }
    for (size_t i = 0; reasoning && i < REASONING_ALIASES; i++) {
        if (!ingot_json_get(message, reasoning_names[i])) {
            members[count++] = ingot_json_with_key(reasoning_names[i], *reasoning);
        }
    }
    return count;
}

static ingot_status prepare_message(ingot_messages *chat, const ingot_json *message,
                                    ingot_json *prepared) {
    if (!ingot_json_text(ingot_json_get(message, "role"))) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected an object with a string at \"role\"");
    }
    const ingot_json *content = ingot_json_get(message, "content");
    bool only_calls_tools = !content && ingot_json_get(message, "tool_calls");
    if (!only_calls_tools && !ingot_json_text(content) &&
        !ingot_json_is(content, INGOT_JSON_ARRAY)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "expected a string or a list of text parts at \"content\"");
    }
    ingot_json *members =
        ingot_arena_alloc(&chat->arena, message->count + 1 + REASONING_ALIASES, sizeof *members);
    if (!members) {
        return ingot_fail_memory();
    }
    const bool speaks_and_calls = content && ingot_json_get(message, "tool_calls");
    const bool drops_reasoning = speaks_and_calls && chat->form & INGOT_FORM_DROPS_REASONING;
    chat->forms_that_matter |= (only_calls_tools ? INGOT_FORM_FILLS_GAPS : 0) |
                               (speaks_and_calls ? INGOT_FORM_DROPS_REASONING : 0);
    size_t count = 0;
    for (size_t i = 0; i < message->count; i++) {
        const bool is_null =
            message->items[i].kind == INGOT_JSON_NULL; /* it would print as "None" */
        if (!is_null && !(drops_reasoning && is_reasoning(&message->items[i]))) {
            members[count] = message->items[i];
            INGOT_TRY(prepare_member(chat, &members[count++]));
        }
    }
    if (only_calls_tools && chat->form & INGOT_FORM_FILLS_GAPS) {
        members[count++] = ingot_json_string_member("content", ingot_string_of(""));
    }
    count = drops_reasoning ? count : alias_reasoning(message, members, count);
    *prepared = ingot_json_container(INGOT_JSON_OBJECT, members, count);
    return INGOT_OK;
}

static bool lacks_description(const ingot_json *tool) {
    const ingot_json *function = ingot_json_get(tool, "function");
    return ingot_json_is(function, INGOT_JSON_OBJECT) && !ingot_json_get(function, "description");
}

static ingot_status describe_tool(ingot_arena *arena, ingot_json *tool) {
    if (!lacks_description(tool)) {
        return INGOT_OK;
    }
    const ingot_json *given = ingot_json_get(tool, "function");
    ingot_json *members = ingot_arena_alloc(arena, given->count + 1, sizeof *members);
    INGOT_TRY(members ? unshare(arena, tool) : ingot_fail_memory());
    memcpy(members, given->items, given->count * sizeof *members);
    members[given->count] = ingot_json_string_member("description", ingot_string_of(""));
    *(ingot_json *)ingot_json_get(tool, "function") = ingot_json_with_key(
        "function", ingot_json_container(INGOT_JSON_OBJECT, members, given->count + 1));
    return INGOT_OK;
}

static ingot_status prepare_tools(ingot_messages *chat, const ingot_json *tools) {
    chat->tools = tools;
    for (size_t i = 0; tools && i < tools->count; i++) {
        chat->forms_that_matter |= lacks_description(&tools->items[i]) ? INGOT_FORM_FILLS_GAPS : 0;
    }
    if (!tools || !(chat->form & INGOT_FORM_FILLS_GAPS)) {
        return INGOT_OK;
    }
    ingot_json *copy = ingot_arena_copy(&chat->arena, tools, 1, sizeof *tools);
    INGOT_TRY(copy ? unshare(&chat->arena, copy) : ingot_fail_memory());
    for (size_t i = 0; i < copy->count; i++) {
        INGOT_TRY(describe_tool(&chat->arena, (ingot_json *)&copy->items[i]));
    }
    chat->tools = copy;
    return INGOT_OK;
}

ingot_status ingot_messages_prepare(ingot_messages *chat, const ingot_json *messages,
                                    const ingot_json *tools) {
    INGOT_TRY(prepare_tools(chat, tools));
    if (!messages || messages->kind != INGOT_JSON_ARRAY || messages->count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected an array of at least one message");
    }
    chat->items = ingot_arena_alloc(&chat->arena, messages->count, sizeof *chat->items);
    if (!chat->items) {
        return ingot_fail_memory();
    }
    chat->count = messages->count;
    for (size_t i = 0; i < messages->count; i++) {
        INGOT_TRY_WITHIN(prepare_message(chat, &messages->items[i], &chat->items[i]), "message %zu",
                         i + 1);
    }
    return INGOT_OK;
}
