/* OpenAI's forms of messages that no chat template knows. */
#ifndef INGOT_SERVER_COMPLETION_HISTORY_H
#define INGOT_SERVER_COMPLETION_HISTORY_H

#include "server/fields.h"

/* The request's messages, in which a refusal has become what the assistant said. */
ingot_status completion_read_messages(server_exchange *exchange, const ingot_json **messages);

#endif
