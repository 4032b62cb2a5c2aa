#include "llm/reply/reply.h"

#include "base/size.h"
#include "text/tokenizer_parts.h"

#include <string.h>

ingot_status ingot_reply_init(ingot_reply *reply, const ingot_reply_options *options) {
    *reply = (ingot_reply){.options = *options};
    if (!options->syntax) {
        reply->part = INGOT_PART_CONTENT;
    } else if (options->reasoning == INGOT_REASONING_OPENED) {
        reply->part = INGOT_PART_REASONING;
        reply->follows_marker = true;
    } else if (options->syntax->has_channels) {
        reply->channels = (ingot_channels){.is_in_header = true};
        reply->part = INGOT_PART_CONTENT;
    }
    return ingot_text_stream_create(options->stops, options->stop_count, &reply->stream);
}

void ingot_reply_free(ingot_reply *reply) {
    ingot_buffer_free(&reply->reasoning);
    ingot_buffer_free(&reply->content);
    ingot_buffer_free(&reply->pending);
    ingot_tool_calls_free(&reply->calls);
    ingot_text_stream_free(reply->stream);
}

bool ingot_reply_stopped(const ingot_reply *reply) {
    return ingot_text_stream_stopped(reply->stream);
}

static ingot_string pending(const ingot_reply *reply) {
    return ingot_buffer_view(&reply->pending);
}

static const ingot_call_syntax *calls_of(const ingot_reply *reply) {
    return reply->options.tools ? reply->options.syntax->calls : NULL;
}

static ingot_status move_to(ingot_reply *reply, ingot_buffer *part, size_t size) {
    INGOT_TRY(size > 0 ? ingot_buffer_append(part, reply->pending.data, size) : INGOT_OK);
    ingot_buffer_drop_front(&reply->pending, size);
    reply->follows_marker &= size == 0;
    return INGOT_OK;
}

static void pass_marker(ingot_reply *reply, size_t size, ingot_reply_part next) {
    ingot_buffer_drop_front(&reply->pending, size);
    reply->follows_marker = true;
    reply->part = next;
}

static bool may_become(ingot_string text, const char *marker) {
    return text.size < strlen(marker) && memcmp(text.data, marker, text.size) == 0;
}

/* Where the marker is, or may yet turn out to be; or else the end. */
static size_t find_marker(ingot_string text, const char *marker, bool at_end) {
    size_t place = ingot_string_find(text, marker, 0);
    if (place == text.size && !at_end) {
        place -= ingot_min(place, strlen(marker));
        while (!may_become((ingot_string){text.data + place, text.size - place}, marker)) {
            place++;
        }
    }
    return place;
}

/* Moves the text before the marker to `part`, and leaves the marker, if it is `found`, at the
 * front. The white space before a marker is markup. Without a marker, all is moved. */
static ingot_status move_until(ingot_reply *reply, ingot_buffer *part, const char *marker,
                               bool at_end, bool *found) {
    if (reply->follows_marker) {
        ingot_buffer_drop_front(&reply->pending,
                                reply->pending.size - ingot_string_trim_start(pending(reply)).size);
    }
    const ingot_string text = pending(reply);
    const size_t place = marker ? find_marker(text, marker, at_end) : text.size;
    *found = marker && text.size - place >= strlen(marker);
    const bool is_all_text = !marker || (at_end && !*found);
    const size_t kept =
        is_all_text ? place : ingot_string_trim_end((ingot_string){text.data, place}).size;
    INGOT_TRY(move_to(reply, part, kept));
    ingot_buffer_drop_front(&reply->pending, *found ? place - kept : 0);
    return INGOT_OK;
}

static void decide(ingot_reply *reply, bool at_end) {
    const char *opening = reply->options.syntax->tags.opening;
    const ingot_string text = ingot_string_trim_start(pending(reply));
    if (ingot_string_starts_with(text, opening)) {
        pass_marker(reply, reply->pending.size - text.size + strlen(opening), INGOT_PART_REASONING);
    } else if (at_end || !may_become(text, opening)) {
        const bool may_be_bare_call =
            calls_of(reply) && !calls_of(reply)->opening && ingot_string_starts_with(text, "{");
        reply->part = may_be_bare_call ? INGOT_PART_CALL : INGOT_PART_CONTENT;
    }
}

/* Such a model's text holds no markers. Its headers say what each message is. */
static bool has_channels(const ingot_reply *reply) {
    return reply->options.syntax && reply->options.syntax->has_channels;
}

static ingot_status read_reasoning(ingot_reply *reply, bool at_end) {
    const char *closing = has_channels(reply) ? NULL : reply->options.syntax->tags.closing;
    bool found;
    INGOT_TRY(move_until(reply, &reply->reasoning, closing, at_end, &found));
    if (closing && found) {
        pass_marker(reply, strlen(closing), INGOT_PART_UNKNOWN);
    }
    return INGOT_OK;
}

static ingot_status read_content(ingot_reply *reply, bool at_end) {
    const char *opening = calls_of(reply) && !has_channels(reply) ? calls_of(reply)->opening : NULL;
    bool found;
    INGOT_TRY(move_until(reply, &reply->content, opening, at_end, &found));
    if (opening && found) {
        reply->part = INGOT_PART_CALL;
        reply->searched = strlen(opening);
    }
    return INGOT_OK;
}

/* The pending text up to `end` is a call if it parses. */
static ingot_status try_call(ingot_reply *reply, size_t end, size_t closing_size) {
    const ingot_call_syntax *calls = calls_of(reply);
    const size_t start = calls->opening ? strlen(calls->opening) : 0;
    const size_t count_before = reply->calls.count;
    ingot_string body = {reply->pending.data + start, end - start};
    INGOT_TRY(ingot_tool_calls_parse(&reply->calls, calls, reply->options.tools, &body));
    if (reply->calls.count > count_before) {
        pass_marker(reply, calls->closing ? end + closing_size : end - body.size,
                    INGOT_PART_CONTENT);
    }
    return INGOT_OK;
}

/* An argument may quote the closing marker, so the call ends at the first one where it is whole. */
static ingot_status read_call(ingot_reply *reply, bool at_end) {
    const ingot_call_syntax *calls = calls_of(reply);
    const char *marker = calls->closing ? calls->closing : calls->opening;
    while (marker && reply->part == INGOT_PART_CALL) {
        const size_t end = ingot_string_find(pending(reply), marker, reply->searched);
        if (end == reply->pending.size) {
            reply->searched = ingot_max(reply->searched, end - ingot_min(end, strlen(marker)));
            break;
        }
        reply->searched = end + 1;
        INGOT_TRY(try_call(reply, end, strlen(marker)));
    }
    if (at_end && reply->part == INGOT_PART_CALL) {
        INGOT_TRY(try_call(reply, reply->pending.size, 0));
    }
    if (at_end && reply->part == INGOT_PART_CALL) { /* a later call may yet be whole */
        reply->part = INGOT_PART_CONTENT;
        return move_to(reply, &reply->content, calls->opening ? strlen(calls->opening) : 0);
    }
    return INGOT_OK;
}

static ingot_status sort_text(ingot_reply *reply, ingot_string text, bool at_end) {
    INGOT_TRY(ingot_buffer_append(&reply->pending, text.data, text.size));
    ingot_reply_part part;
    size_t size;
    do {
        part = reply->part;
        size = reply->pending.size;
        if (part == INGOT_PART_UNKNOWN) {
            decide(reply, at_end);
        } else {
            INGOT_TRY(part == INGOT_PART_REASONING ? read_reasoning(reply, at_end)
                      : part == INGOT_PART_CONTENT ? read_content(reply, at_end)
                                                   : read_call(reply, at_end));
        }
    } while (reply->part != part || reply->pending.size != size);
    return INGOT_OK;
}

ingot_status ingot_reply_end(ingot_reply *reply) {
    ingot_string text;
    INGOT_TRY(ingot_text_stream_flush(reply->stream, &text));
    return sort_text(reply, text, true);
}

/* After a header. A call gets the one that the syntax has, of the several that it may have had. */
static ingot_status begin_message(ingot_reply *reply) {
    INGOT_TRY(ingot_reply_end(reply));
    const ingot_call_syntax *calls = calls_of(reply);
    const ingot_string name = ingot_channels_recipient(&reply->channels);
    if (calls && name.size > 0) {
        reply->part = INGOT_PART_CALL;
        reply->searched = strlen(calls->opening);
        return ingot_buffer_format(&reply->pending, "%s%.*s%s", calls->opening,
                                   INGOT_STRING_ARGS(name), calls->before_arguments);
    }
    reply->part = reply->channels.is_reasoning ? INGOT_PART_REASONING : INGOT_PART_CONTENT;
    ingot_buffer *part = reply->channels.is_reasoning ? &reply->reasoning : &reply->content;
    return part->size > 0 ? ingot_buffer_format(part, "\n\n") : INGOT_OK;
}

ingot_status ingot_reply_push(ingot_reply *reply, int32_t token) {
    const ingot_reply_options *options = &reply->options;
    const bool is_control = ingot_tokenizer_is_control(options->tokenizer, token);
    const bool was_in_header = reply->channels.is_in_header;
    ingot_string bytes;
    bytes.data = ingot_tokenizer_bytes(options->tokenizer, token, &bytes.size);
    if (has_channels(reply) && is_control) {
        ingot_channels_show(&reply->channels, bytes, true);
        return was_in_header && !reply->channels.is_in_header ? begin_message(reply) : INGOT_OK;
    }
    if (!is_control || !options->syntax ||
        !ingot_reply_syntax_uses(options->syntax, options->tools != NULL, bytes)) {
        bytes = ingot_channels_show(&reply->channels, bytes, is_control);
    }
    if (options->syntax && !reply->has_begun) {
        bytes = ingot_tokenizer_start_text(options->tokenizer, bytes);
    }
    reply->has_begun = true;
    ingot_string text;
    INGOT_TRY(ingot_text_stream_push(reply->stream, bytes, &text));
    return sort_text(reply, text, false);
}
