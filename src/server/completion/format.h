#ifndef INGOT_SERVER_COMPLETION_FORMAT_H
#define INGOT_SERVER_COMPLETION_FORMAT_H

#include "server/completion/completion.h"

/* Reads `response_format` and `tool_choice`, and builds the grammar if they call for one. The
 * reply's options must be set. */
ingot_status completion_read_demands(server_exchange *exchange, completion *c);

#endif
