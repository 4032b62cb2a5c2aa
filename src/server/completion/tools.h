/* The tools that a chat's request offers, and what its `tool_choice` demands. */
#ifndef INGOT_SERVER_COMPLETION_TOOLS_H
#define INGOT_SERVER_COMPLETION_TOOLS_H

#include "server/fields.h"

/* Those that the model may call, or NULL. */
ingot_status completion_read_tools(server_exchange *exchange, const ingot_json **offered);

/* `only_tool` is the "function" that the request names, if it names one. */
ingot_status completion_read_tool_choice(server_exchange *exchange, const ingot_json *offered,
                                         bool *must_call, const ingot_json **only_tool);

#endif
