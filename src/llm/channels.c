#include "llm/channels.h"

#include <stdio.h>
#include <string.h>

static void add_to_header(ingot_channels *c, ingot_string text) {
    const size_t size = strlen(c->header);
    snprintf(c->header + size, sizeof c->header - size, "%.*s", INGOT_STRING_ARGS(text));
}

ingot_string ingot_channels_recipient(const ingot_channels *c) {
    static const char prefix[] = "to=functions.";
    const char *found = strstr(c->header, prefix);
    const char *name = found ? found + strlen(prefix) : "";
    return (ingot_string){name, strcspn(name, " ")};
}

static const char *open_message(ingot_channels *c) {
    c->is_in_header = false;
    c->is_reasoning =
        ingot_string_starts_with(ingot_string_of(c->header + c->channel_start), "analysis");
    return c->is_reasoning ? INGOT_REASONING_OPENING : "";
}

static const char *follow_control(ingot_channels *c, ingot_string token) {
    const bool is_channel = ingot_string_is(token, "<|channel|>");
    if (!c->is_in_header &&
        (is_channel || (c->has_seen_any && ingot_string_is(token, "<|start|>")))) {
        c->is_in_header = true;
        c->header[0] = '\0';
        c->channel_start = 0;
    }
    if (c->is_in_header) {
        c->has_seen_any = true;
        add_to_header(c, ingot_string_of(" "));
        c->channel_start = is_channel ? strlen(c->header) : c->channel_start;
        return ingot_string_is(token, "<|message|>") ? open_message(c) : "";
    }
    if (c->is_reasoning && ingot_string_is(token, "<|end|>")) {
        c->is_reasoning = false;
        return INGOT_REASONING_CLOSING;
    }
    return "";
}

ingot_string ingot_channels_show(ingot_channels *c, ingot_string token, bool is_control) {
    if (is_control) {
        return ingot_string_of(follow_control(c, token));
    }
    if (c->is_in_header) {
        add_to_header(c, token);
    }
    return c->is_in_header ? ingot_string_of("") : token;
}
