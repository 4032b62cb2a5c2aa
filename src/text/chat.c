#include "text/chat.h"

#include "text/messages.h"
#include "text/tokenizer_parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_VARIABLES = 32
};

/* They are tried in turn, until the template takes one. */
static const unsigned forms[] = {
    0, INGOT_FORM_FILLS_GAPS, INGOT_FORM_FILLS_GAPS | INGOT_FORM_KEEPS_STRINGS,
    INGOT_FORM_KEEPS_STRINGS, INGOT_FORM_FILLS_GAPS | INGOT_FORM_DROPS_REASONING};

typedef struct conversation {
    const ingot_chat *given;
    const ingot_jinja_template *template;
    ingot_messages messages;
} conversation;

static ingot_status render(const ingot_tokenizer *tokenizer, const conversation *chat,
                           ingot_jinja_output *prompt) {
    static const ingot_json none = {.kind = INGOT_JSON_NULL};
    const ingot_json *given = chat->given->variables;
    const ingot_json own[] = {
        ingot_json_with_key("messages", ingot_json_container(INGOT_JSON_ARRAY, chat->messages.items,
                                                             chat->messages.count)),
        ingot_json_with_key("tools", chat->messages.tools ? *chat->messages.tools : none),
        ingot_json_with_key("documents", none),
    };
    ingot_json data[INGOT_COUNT(own) + MAX_VARIABLES];
    size_t data_count = 0;
    for (size_t i = 0; i < INGOT_COUNT(own); i++) {
        data[data_count++] = own[i];
    }
    for (size_t i = 0; given && i < given->count; i++) {
        data[data_count++] = given->items[i];
    }

    ingot_json trusted[1 + INGOT_ROLE_COUNT] = {
        ingot_json_with_key(
            "add_generation_prompt",
            (ingot_json){.kind = INGOT_JSON_BOOL, .boolean = chat->given->add_generation_prompt}),
    };
    size_t trusted_count = 1;
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        int32_t id = tokenizer->role_ids[role];
        if (id != INGOT_NO_TOKEN) {
            ingot_string name;
            name.data = ingot_tokenizer_bytes(tokenizer, id, &name.size);
            trusted[trusted_count++] =
                ingot_json_string_member(ingot_token_roles[role].variable, name);
        }
    }

    ingot_json trusted_object = ingot_json_container(INGOT_JSON_OBJECT, trusted, trusted_count);
    ingot_json data_object = ingot_json_container(INGOT_JSON_OBJECT, data, data_count);
    ingot_jinja_variables variables = {
        .trusted = &trusted_object,
        .data = &data_object,
        .trust_plain_roles = !chat->messages.has_unusual_role,
    };
    INGOT_TRY_WITHIN(ingot_jinja_render(chat->template, &variables, prompt), "%s: chat template",
                     tokenizer->path.data);
    return INGOT_OK;
}

static const char *role_of(const ingot_json *message) {
    return ingot_json_text(ingot_json_get(message, "role"));
}

static bool has_role(const conversation *chat, size_t index, const char *role) {
    return strcmp(role_of(&chat->messages.items[index]), role) == 0;
}

static bool has_late_system_message(const conversation *chat) {
    for (size_t i = 1; i < chat->messages.count; i++) {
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
    for (size_t i = 0; i < chat->messages.count; i++) {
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
    for (size_t i = 0; i < chat->messages.count; i++) {
        /* The members are our own copies. */
        ingot_json *content = (ingot_json *)ingot_json_get(&chat->messages.items[i], "content");
        if (!ingot_json_text(content) || content->string.size == 0) {
            continue;
        }
        const char *text = ingot_arena_format(&chat->messages.arena, "%s%zu.", marker, i);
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
    size_t count = chat->messages.count;
    bool *missing = ingot_arena_alloc(&chat->messages.arena, count, sizeof *missing);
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
                              tokenizer->path.data, i + 1, role_of(&chat->messages.items[i]));
        }
    }
    return INGOT_OK;
}

/* A model whose tokenizer adds BOS gets it once, whether or not its template writes it. */
static ingot_status encode_prompt(const ingot_tokenizer *tokenizer,
                                  const ingot_jinja_output *prompt, size_t context,
                                  ingot_token_list *tokens) {
    size_t first = tokens->count;
    INGOT_TRY(ingot_tokenizer_encode_ranges(tokenizer, ingot_buffer_view(&prompt->text),
                                            prompt->data_ranges, prompt->data_range_count, context,
                                            tokens));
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
                                        ingot_jinja_output *prompt, ingot_token_list *tokens) {
    INGOT_TRY(ingot_messages_prepare(&chat->messages, chat->given->messages, chat->given->tools));
    INGOT_TRY(render(tokenizer, chat, prompt));
    if (needs_probe(chat)) {
        INGOT_TRY(check_nothing_dropped(tokenizer, chat));
    }
    return encode_prompt(tokenizer, prompt, chat->given->context, tokens);
}

static const ingot_chat_template *choose_template(const ingot_tokenizer *tokenizer,
                                                  bool has_tools) {
    const ingot_chat_template *for_tools = &tokenizer->templates[INGOT_TEMPLATE_FOR_TOOLS];
    return has_tools && for_tools->source.size > 0 ? for_tools
                                                   : &tokenizer->templates[INGOT_TEMPLATE_DEFAULT];
}

const char *ingot_chat_template_for_tools(const ingot_tokenizer *tokenizer) {
    return ingot_buffer_view(&choose_template(tokenizer, true)->source).data;
}

static ingot_status check_chat(const ingot_chat *chat) {
    const ingot_json *variables = chat->variables;
    if (chat->tools && chat->tools->kind != INGOT_JSON_ARRAY) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected an array of tools");
    }
    if (variables && (variables->kind != INGOT_JSON_OBJECT || variables->count > MAX_VARIABLES)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "expected an object of at most %d variables for the template",
                          MAX_VARIABLES);
    }
    for (size_t i = 0; variables && i < variables->count; i++) {
        const ingot_string name = variables->items[i].key;
        if (ingot_string_is(name, "messages") || ingot_string_is(name, "tools")) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the template's variable '%s' cannot be replaced",
                              name.data);
        }
    }
    return INGOT_OK;
}

/* Skips the forms that would show the template what it has just refused. */
static size_t next_form(size_t refused, unsigned forms_that_matter) {
    size_t next = refused + 1;
    while (next < INGOT_COUNT(forms) && !((forms[next] ^ forms[refused]) & forms_that_matter)) {
        next++;
    }
    return next;
}

ingot_status ingot_chat_encode(const ingot_tokenizer *tokenizer, const ingot_chat *given,
                               ingot_token_list *tokens) {
    const ingot_chat_template *chosen = choose_template(tokenizer, given->tools != NULL);
    if (chosen->source.size == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s: the model has no chat template",
                          tokenizer->path.data);
    }
    if (chosen->status != INGOT_OK) {
        return ingot_fail(chosen->status, "%s: chat template: %s", tokenizer->path.data,
                          chosen->error.data);
    }
    INGOT_TRY(check_chat(given));
    const char *source = chosen->source.data;
    const bool knows_developer = strstr(source, "'developer'") || strstr(source, "\"developer\"");
    const size_t count_before = tokens->count;
    for (size_t i = 0;;) {
        conversation chat = {given, chosen->compiled, {knows_developer, .form = forms[i]}};
        ingot_jinja_output prompt = {0};
        const ingot_status status = encode_conversation(tokenizer, &chat, &prompt, tokens);
        tokens->count = status == INGOT_OK ? tokens->count : count_before;
        ingot_jinja_output_free(&prompt);
        ingot_arena_free(&chat.messages.arena);
        const bool is_refused = status == INGOT_BAD_FILE || status == INGOT_BAD_ARGUMENT;
        i = next_form(i, chat.messages.forms_that_matter);
        if (!is_refused || i == INGOT_COUNT(forms)) {
            return status;
        }
    }
}

ingot_status ingot_messages_encode(const ingot_tokenizer *tokenizer,
                                   const ingot_chat_message *messages, size_t count,
                                   bool add_generation_prompt, size_t context,
                                   ingot_token_list *tokens) {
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
        members[0] = ingot_json_string_member("role", ingot_string_of(messages[i].role));
        members[1] = ingot_json_string_member("content", ingot_string_of(messages[i].content));
        objects[i] = ingot_json_container(INGOT_JSON_OBJECT, members, 2);
    }
    ingot_json array = ingot_json_container(INGOT_JSON_ARRAY, objects, count);
    const ingot_chat chat = {&array, .add_generation_prompt = add_generation_prompt,
                             .context = context};
    ingot_status status = ingot_chat_encode(tokenizer, &chat, tokens);
    ingot_free(objects);
    return status;
}

ingot_status ingot_tokenizer_encode_chat(const ingot_tokenizer *tokenizer,
                                         const ingot_chat_message *messages, size_t count,
                                         bool add_generation_prompt, ingot_token_list *tokens) {
    if (!tokenizer || !tokens || (!messages && count > 0)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "ingot_tokenizer_encode_chat: an argument is NULL");
    }
    return ingot_messages_encode(tokenizer, messages, count, add_generation_prompt, 0, tokens);
}

ingot_status ingot_prompt_encode(const ingot_tokenizer *tokenizer, ingot_string text,
                                 size_t context, ingot_token_list *tokens) {
    INGOT_TRY(ingot_text_encode(
        tokenizer, text, INGOT_ENCODE_ADD_SPECIAL | INGOT_ENCODE_PARSE_SPECIAL, context, tokens));
    if (ingot_tokenizer_adds_bos(tokenizer) && tokens->count > 1 &&
        tokens->ids[1] == ingot_tokenizer_bos(tokenizer)) {
        tokens->count--;
        memmove(tokens->ids, tokens->ids + 1, tokens->count * sizeof *tokens->ids);
    }
    return tokens->count > 0 ? INGOT_OK : ingot_fail(INGOT_BAD_ARGUMENT, "the prompt is empty");
}
