#include "server/completion/history.h"

#include <string.h>

/* Gives `container` members of its own, which may be changed, with room for one more. */
static ingot_status copy_items(server_exchange *exchange, ingot_json *container,
                               ingot_json **items) {
    INGOT_TRY(SERVER_ALLOC(exchange, *items, container->count + 1));
    memcpy(*items, container->items, container->count * sizeof **items);
    container->items = *items;
    return INGOT_OK;
}

static ingot_status set_content(server_exchange *exchange, ingot_json *message,
                                ingot_json content) {
    ingot_json *members;
    INGOT_TRY(copy_items(exchange, message, &members));
    size_t count = 0;
    for (size_t i = 0; i < message->count; i++) {
        if (!ingot_string_is(members[i].key, "content")) {
            members[count++] = members[i];
        }
    }
    members[count] = ingot_json_with_key("content", content);
    message->count = count + 1;
    return INGOT_OK;
}

/* It stands for a content that is missing, or is the content's only part. */
static const ingot_json *refusal_of(const ingot_json *message) {
    const ingot_json *content = ingot_json_get(message, "content");
    if (!content) {
        return ingot_json_get(message, "refusal");
    }
    const bool is_refusal = content->kind == INGOT_JSON_ARRAY && content->count == 1 &&
                            field_is_word(ingot_json_get(content->items, "type"), "refusal");
    return is_refusal ? ingot_json_get(content->items, "refusal") : NULL;
}

/* NULL if the message is fine as it is. */
static const ingot_json *new_content(const ingot_json *message) {
    static const ingot_json nothing = {INGOT_JSON_STRING, .string = {"", 0}};
    const ingot_json *role = ingot_json_get(message, "role");
    if (field_is_word(role, "function") && !ingot_json_get(message, "content")) {
        return &nothing;
    }
    return field_is_word(role, "assistant") ? refusal_of(message) : NULL;
}

ingot_status completion_read_messages(server_exchange *exchange, const ingot_json **messages) {
    const ingot_json *given;
    INGOT_TRY(field_required(exchange, exchange->request, "messages", INGOT_JSON_ARRAY, &given));
    ingot_json *array;
    INGOT_TRY(SERVER_ALLOC(exchange, array, 1));
    *array = *given;
    *messages = array;
    ingot_json *copies = NULL;
    for (size_t i = 0; i < given->count; i++) {
        if (ingot_json_get(&given->items[i], "function_call")) { /* a template would drop it */
            return field_fail(exchange, "messages",
                              "message %zu: \"function_call\" is obsolete; use \"tool_calls\"",
                              i + 1);
        }
        const ingot_json *content = new_content(&given->items[i]);
        if (content) {
            INGOT_TRY(copies ? INGOT_OK : copy_items(exchange, array, &copies));
            INGOT_TRY(set_content(exchange, &copies[i], *content));
        }
    }
    return INGOT_OK;
}
