#include "text/chat.h"

#include "text/tokenizer_parts.h"
#include "text/utf8.h"

#include <stdlib.h>
#include <string.h>

enum {
    REASONING_ALIASES = 2
};

static ingot_json string_member(const char *key, ingot_string value) {
    return (ingot_json){.kind = INGOT_JSON_STRING, .key = ingot_string_of(key), .string = value};
}

static ingot_json container(ingot_json_kind kind, const ingot_json *items, size_t count) {
    return (ingot_json){.kind = kind, .items = items, .count = count};
}

static ingot_json with_key(const char *key, ingot_json value) {
    value.key = ingot_string_of(key);
    return value;
}

/* The caller's messages, put in the form that templates expect. */
typedef struct conversation {
    ingot_arena arena;
    const ingot_jinja_template *template;
    ingot_json *messages;
    size_t message_count;
    const ingot_json *tools; /* or NULL */
    bool add_generation_prompt;
    bool template_knows_developer;
    bool has_unusual_role;
} conversation;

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

static ingot_status prepare_member(conversation *chat, ingot_json *member) {
    if (ingot_string_is(member->key, "role") && member->kind == INGOT_JSON_STRING) {
        chat->has_unusual_role |= !is_usual_role(member->string);
        if (ingot_string_is(member->string, "developer") && !chat->template_knows_developer) {
            member->string = ingot_string_of("system");
        }
    } else if (ingot_string_is(member->key, "content") && member->kind == INGOT_JSON_ARRAY) {
        ingot_string text;
        INGOT_TRY(join_parts(&chat->arena, member, &text));
        *member = string_member("content", text);
    }
    if (member->kind == INGOT_JSON_STRING) {
        INGOT_TRY_WITHIN(ingot_utf8_check(member->string), "%s", member->key.data);
    }
    return INGOT_OK;
}

/* Templates know a message's reasoning under two names, and clients send it under three. Returns
 * the new count. */
static size_t alias_reasoning(const ingot_json *message, ingot_json *members, size_t count) {
    static const char *const names[] = {"reasoning_content", "thinking", "reasoning"};
    const ingot_json *reasoning = NULL;
    for (size_t i = 0; !reasoning && i < INGOT_COUNT(names); i++) {
        reasoning = ingot_json_get(message, names[i]);
    }
    for (size_t i = 0; reasoning && i < REASONING_ALIASES; i++) {
        if (!ingot_json_get(message, names[i])) {
            members[count++] = with_key(names[i], *reasoning);
        }
    }
    return count;
}

static ingot_status prepare_message(conversation *chat, const ingot_json *message,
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
        ingot_arena_alloc(&chat->arena, message->count + REASONING_ALIASES, sizeof *members);
    if (!members) {
        return ingot_fail_memory();
    }
    size_t count = 0;
    for (size_t i = 0; i < message->count; i++) {
        if (message->items[i].kind != INGOT_JSON_NULL) { /* templates print a null as "None" */
            members[count] = message->items[i];
            INGOT_TRY(prepare_member(chat, &members[count++]));
        }
    }
    *prepared = container(INGOT_JSON_OBJECT, members, alias_reasoning(message, members, count));
    return INGOT_OK;
}

static ingot_status prepare_messages(conversation *chat, const ingot_json *messages) {
    if (!messages || messages->kind != INGOT_JSON_ARRAY || messages->count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected an array of at least one message");
    }
    chat->messages = ingot_arena_alloc(&chat->arena, messages->count, sizeof *chat->messages);
    if (!chat->messages) {
        return ingot_fail_memory();
    }
    chat->message_count = messages->count;
    for (size_t i = 0; i < messages->count; i++) {
        INGOT_TRY_WITHIN(prepare_message(chat, &messages->items[i], &chat->messages[i]),
                         "message %zu", i + 1);
    }
    return INGOT_OK;
}

static ingot_status render(const ingot_tokenizer *tokenizer, const conversation *chat,
                           ingot_jinja_output *prompt) {
    static const ingot_json none = {.kind = INGOT_JSON_NULL};
    ingot_json data[] = {
        with_key("messages", container(INGOT_JSON_ARRAY, chat->messages, chat->message_count)),
        with_key("tools", chat->tools ? *chat->tools : none),
        with_key("documents", none),
    };

    ingot_json trusted[1 + INGOT_ROLE_COUNT] = {
        with_key("add_generation_prompt",
                 (ingot_json){.kind = INGOT_JSON_BOOL, .boolean = chat->add_generation_prompt}),
    };
    size_t trusted_count = 1;
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        int32_t id = tokenizer->role_ids[role];
        if (id != INGOT_NO_TOKEN) {
            ingot_string name;
            name.data = ingot_tokenizer_bytes(tokenizer, id, &name.size);
            trusted[trusted_count++] = string_member(ingot_token_roles[role].variable, name);
        }
    }

    ingot_json trusted_object = container(INGOT_JSON_OBJECT, trusted, trusted_count);
    ingot_json data_object = container(INGOT_JSON_OBJECT, data, INGOT_COUNT(data));
    ingot_jinja_variables variables = {
        .trusted = &trusted_object,
        .data = &data_object,
        .trust_plain_roles = !chat->has_unusual_role,
    };
    INGOT_TRY_WITHIN(ingot_jinja_render(chat->template, &variables, prompt), "%s: chat template",
                     tokenizer->path.data);
    return INGOT_OK;
}

static const char *role_of(const ingot_json *message) {
    return ingot_json_text(ingot_json_get(message, "role"));
}

static bool has_role(const conversation *chat, size_t index, const char *role) {
    return strcmp(role_of(&chat->messages[index]), role) == 0;
}

static bool has_late_system_message(const conversation *chat) {
    for (size_t i = 1; i < chat->message_count; i++) {
        if (has_role(chat, i, "system") || has_role(chat, i, "developer")) {
            return true;
        }
    }
    return false;
}

/* Many templates pass silently over one of two system messages, or a role that they do not know.
 * A lone opening system message is their own affair: Mistral's omits it after a tool's result. */
static bool risks_being_dropped(const conversation *chat, size_t index) {
    if (index == 0 && has_role(chat, 0, "system")) {
        return has_late_system_message(chat);
    }
    return !has_role(chat, index, "user") && !has_role(chat, index, "assistant");
}

static bool needs_probe(const conversation *chat) {
    for (size_t i = 0; i < chat->message_count; i++) {
        if (risks_being_dropped(chat, i)) {
            return true;
        }
    }
    return false;
}

/* Digits survive what templates do to text: trimming, escaping, changing its case. */
static const char marker[] = "7305918264";

/* Replaces each content that is not empty with the marker and the message's index. */
static ingot_status plant_markers(conversation *chat, bool *missing) {
    for (size_t i = 0; i < chat->message_count; i++) {
        /* The members are our own copies. */
        ingot_json *content = (ingot_json *)ingot_json_get(&chat->messages[i], "content");
        if (!ingot_json_text(content) || content->string.size == 0) {
            continue;
        }
        const char *text = ingot_arena_format(&chat->arena, "%s%zu.", marker, i);
        if (!text) {
            return ingot_fail_memory();
        }
        content->string = ingot_string_of(text);
        missing[i] = true;
    }
    return INGOT_OK;
}

/* Whether `text`, which ends with a NUL, holds any. */
static bool find_markers(ingot_string text, bool *missing, size_t count) {
    bool found = false;
    const char *end = text.data + text.size;
    const char *at = text.data;
    while ((at = memmem(at, (size_t)(end - at), marker, strlen(marker))) != NULL) {
        at += strlen(marker);
        size_t index = strtoul(at, NULL, 10);
        if (index < count) {
            missing[index] = false;
            found = true;
        }
    }
    return found;
}

/* Renders once more, with markers for contents, since a template may rewrite the real ones. This
 * spoils `chat`. */
static ingot_status check_nothing_dropped(const ingot_tokenizer *tokenizer, conversation *chat) {
    size_t count = chat->message_count;
    bool *missing = ingot_arena_alloc(&chat->arena, count, sizeof *missing);
    if (!missing) {
        return ingot_fail_memory();
    }
    INGOT_TRY(plant_markers(chat, missing));
    ingot_jinja_output probe;
    ingot_status status = render(tokenizer, chat, &probe);
    if (status != INGOT_OK) { /* it minds what the contents say, so the markers tell nothing */
        return status == INGOT_NO_MEMORY ? status : INGOT_OK;
    }
    bool prints_contents = find_markers(ingot_buffer_view(&probe.text), missing, count);
    ingot_jinja_output_free(&probe);
    for (size_t i = 0; prints_contents && i < count; i++) {
        if (missing[i] && risks_being_dropped(chat, i)) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "%s: the chat template would leave out message %zu (role '%s')",
                              tokenizer->path.data, i + 1, role_of(&chat->messages[i]));
        }
    }
    return INGOT_OK;
}

/* A model whose tokenizer adds BOS gets it once, whether or not its template writes it. */
static ingot_status encode_prompt(const ingot_tokenizer *tokenizer,
                                  const ingot_jinja_output *prompt, ingot_token_list *tokens) {
    size_t first = tokens->count;
    INGOT_TRY(ingot_tokenizer_encode_ranges(tokenizer, ingot_buffer_view(&prompt->text),
                                            prompt->data_ranges, prompt->data_range_count, tokens));
    int32_t bos = tokenizer->opening_id;
    if (bos == INGOT_NO_TOKEN) {
        return INGOT_OK;
    }
    size_t count = tokens->count - first;
    if (count == 0 || tokens->ids[first] != bos) {
        INGOT_TRY(ingot_token_list_append(tokens, bos));
        memmove(tokens->ids + first + 1, tokens->ids + first, count * sizeof *tokens->ids);
        tokens->ids[first] = bos;
    }
    return INGOT_OK;
}

static ingot_status encode_conversation(const ingot_tokenizer *tokenizer, conversation *chat,
                                        const ingot_json *messages, ingot_jinja_output *prompt,
                                        ingot_token_list *tokens) {
    INGOT_TRY(prepare_messages(chat, messages));
    if (chat->tools && chat->tools->kind != INGOT_JSON_ARRAY) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected an array of tools");
    }
    INGOT_TRY(render(tokenizer, chat, prompt));
    if (needs_probe(chat)) {
        INGOT_TRY(check_nothing_dropped(tokenizer, chat));
    }
    return encode_prompt(tokenizer, prompt, tokens);
}

ingot_status ingot_chat_encode(const ingot_tokenizer *tokenizer, const ingot_json *messages,
                               const ingot_json *tools, bool add_generation_prompt,
                               ingot_token_list *tokens) {
    const ingot_chat_template *chosen = &tokenizer->templates[INGOT_TEMPLATE_FOR_TOOLS];
    if (!tools || chosen->source.size == 0) {
        chosen = &tokenizer->templates[INGOT_TEMPLATE_DEFAULT];
    }
    if (chosen->source.size == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s: the model has no chat template",
                          tokenizer->path.data);
    }
    if (chosen->status != INGOT_OK) {
        return ingot_fail(chosen->status, "%s: chat template: %s", tokenizer->path.data,
                          chosen->error.data);
    }
    const char *source = chosen->source.data;
    conversation chat = {
        .template = chosen->compiled,
        .tools = tools,
        .add_generation_prompt = add_generation_prompt,
        .template_knows_developer =
            strstr(source, "'developer'") || strstr(source, "\"developer\""),
    };
    ingot_jinja_output prompt = {0};
    size_t count_before = tokens->count;
    ingot_status status = encode_conversation(tokenizer, &chat, messages, &prompt, tokens);
    if (status != INGOT_OK) {
        tokens->count = count_before;
    }
    ingot_jinja_output_free(&prompt);
    ingot_arena_free(&chat.arena);
    return status;
}

ingot_status ingot_tokenizer_encode_chat(const ingot_tokenizer *tokenizer,
                                         const ingot_chat_message *messages, size_t count,
                                         bool add_generation_prompt, ingot_token_list *tokens) {
    if (!tokenizer || !tokens || (!messages && count > 0)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "ingot_tokenizer_encode_chat: an argument is NULL");
    }
    for (size_t i = 0; i < count; i++) {
        if (!messages[i].role || !messages[i].content) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "message %zu: the role or content is NULL",
                              i + 1);
        }
    }
    ingot_json *objects = ingot_alloc(count, 3 * sizeof *objects); /* then two members for each */
    if (!objects) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < count; i++) {
        ingot_json *members = objects + count + 2 * i;
        members[0] = string_member("role", ingot_string_of(messages[i].role));
        members[1] = string_member("content", ingot_string_of(messages[i].content));
        objects[i] = container(INGOT_JSON_OBJECT, members, 2);
    }
    ingot_json array = container(INGOT_JSON_ARRAY, objects, count);
    ingot_status status = ingot_chat_encode(tokenizer, &array, NULL, add_generation_prompt, tokens);
    ingot_free(objects);
    return status;
}
