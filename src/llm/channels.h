/* gpt-oss answers in messages, each with a header between control tokens that names its channel.
 * The reader gets no headers, and the channel "analysis" between the tags that other models put
 * around their reasoning. */
#ifndef INGOT_LLM_CHANNELS_H
#define INGOT_LLM_CHANNELS_H

#include "base/string.h"

#define INGOT_REASONING_OPENING "<think>\n"
#define INGOT_REASONING_CLOSING "\n</think>\n\n"

enum {
    INGOT_CHANNEL_HEADER_BYTES = 256
};

/* Start from {0}, or with the first field. */
typedef struct ingot_channels {
    bool is_in_header; /* as it is after a chat's prompt */
    bool has_seen_any;
    bool is_reasoning;
    char header[INGOT_CHANNEL_HEADER_BYTES]; /* its beginning, with a NUL */
    size_t channel_start;
} ingot_channels;

/* What to show for the next token. Other models' text passes, and their control tokens do not. */
ingot_string ingot_channels_show(ingot_channels *channels, ingot_string token, bool is_control);

/* The function that the latest header addresses; empty if there is none. */
ingot_string ingot_channels_recipient(const ingot_channels *channels);

#endif
