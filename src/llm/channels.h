/* gpt-oss answers in messages, each with a header between control tokens that names its channel.
 * The reader gets no headers, and the channel "analysis" between the tags that other models put
 * around their reasoning. */
#ifndef INGOT_LLM_CHANNELS_H
#define INGOT_LLM_CHANNELS_H

#include "base/string.h"

#define INGOT_REASONING_OPENING "<think>\n"
#define INGOT_REASONING_CLOSING "\n</think>\n\n"

/* Start from {0}. */
typedef struct ingot_channels {
    bool has_seen_any;
    bool is_in_header;
    bool is_reasoning;
    char name[sizeof "analysis" - 1]; /* its beginning */
    size_t name_size;
} ingot_channels;

/* What to show for the next token. Other models' text passes, and their control tokens do not. */
ingot_string ingot_channels_show(ingot_channels *channels, ingot_string token, bool is_control);

#endif
