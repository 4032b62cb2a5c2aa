#include "llm/channels.h"

static const char *follow_control(ingot_channels *c, ingot_string token) {
    if (ingot_string_is(token, "<|channel|>") ||
        (c->has_seen_any && ingot_string_is(token, "<|start|>"))) {
        c->has_seen_any = c->is_in_header = true;
        c->name_size = 0;
    } else if (c->is_in_header && ingot_string_is(token, "<|message|>")) {
        c->is_in_header = false;
        c->is_reasoning = ingot_string_is((ingot_string){c->name, c->name_size}, "analysis");
        return c->is_reasoning ? INGOT_REASONING_OPENING : "";
    } else if (c->is_reasoning && ingot_string_is(token, "<|end|>")) {
        c->is_reasoning = false;
        return INGOT_REASONING_CLOSING;
    }
    return "";
}

ingot_string ingot_channels_show(ingot_channels *c, ingot_string token, bool is_control) {
    if (is_control) {
        return ingot_string_of(follow_control(c, token));
    }
    for (size_t i = 0; c->is_in_header && i < token.size && c->name_size < sizeof c->name; i++) {
        c->name[c->name_size++] = token.data[i];
    }
    return c->is_in_header ? ingot_string_of("") : token;
}
