/* Who may call the server. Each argument is a header's value, or NULL. */
#ifndef INGOT_SERVER_ACCESS_H
#define INGOT_SERVER_ACCESS_H

#include "server/exchange.h"

ingot_status server_check_key(server_exchange *exchange, const char *authorization);

/* Whether the settings let another site's page read responses. */
bool server_lists_origin(const server_state *server, const char *origin);

/* Any page that a user visits can post to loopback, so only ours and the listed ones get through.
 */
ingot_status server_check_origin(server_exchange *exchange, const char *origin, const char *host);

#endif
