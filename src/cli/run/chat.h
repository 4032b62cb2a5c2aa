#ifndef INGOT_CLI_RUN_CHAT_H
#define INGOT_CLI_RUN_CHAT_H

#include "ingot/llm.h"

/* Talks with the user at the terminal until they leave. `request` has all but the messages, and
 * `system` may be NULL. */
ingot_status cli_chat(ingot_session *session, ingot_generation request, const char *system);

#endif
