/* From generated tokens to what a client gets: reasoning, content and calls of tools.
 *
 * The three only grow, and only by what is certain, so a stream sends what is new after each token
 * and adds up to the whole reply. A call appears once it is complete; a malformed one is content.
 */
#ifndef INGOT_LLM_REPLY_REPLY_H
#define INGOT_LLM_REPLY_REPLY_H

#include "llm/channels.h"
#include "llm/reply/calls.h"
#include "text/stream.h"

/* What it points to must outlive the reply. */
typedef struct ingot_reply_options {
    const ingot_tokenizer *tokenizer;
    const ingot_reply_syntax *syntax; /* NULL for a raw continuation, which is all content */
    ingot_reasoning_state reasoning;
    const ingot_json *tools; /* NULL if no calls are looked for */
    const char *const *stops;
    size_t stop_count;
} ingot_reply_options;

typedef enum ingot_reply_part {
    INGOT_PART_UNKNOWN, /* reasoning may begin */
    INGOT_PART_REASONING,
    INGOT_PART_CONTENT,
    INGOT_PART_CALL,
} ingot_reply_part;

typedef struct ingot_reply {
    ingot_buffer reasoning;
    ingot_buffer content;
    ingot_tool_calls calls;

    ingot_reply_options options;
    ingot_channels channels;
    ingot_text_stream *stream;
    bool has_begun;
    ingot_reply_part part;
    ingot_buffer pending; /* text that is in none of the three yet */
    size_t searched;      /* of a pending call, for its end */
    bool follows_marker;  /* so that white space is markup too */
} ingot_reply;

/* Free it after a failure too. */
ingot_status ingot_reply_init(ingot_reply *reply, const ingot_reply_options *options);
void ingot_reply_free(ingot_reply *reply);

ingot_status ingot_reply_push(ingot_reply *reply, int32_t token);
ingot_status ingot_reply_end(ingot_reply *reply);

/* Whether a stop string has occurred. */
bool ingot_reply_stopped(const ingot_reply *reply);

#endif
