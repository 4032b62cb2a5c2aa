/* The table of routes. */
#ifndef INGOT_SERVER_ROUTES_H
#define INGOT_SERVER_ROUTES_H

#include "server/exchange.h"

typedef struct server_route {
    const char *method;
    const char *path; /* a star at its end stands for any text */
    ingot_status (*handle)(server_exchange *exchange);
    const char *content_type; /* NULL for JSON */
    bool needs_no_key;
} server_route;

/* NULL if there is none. Sets the exchange's `rest`. */
const server_route *server_find_route(server_exchange *exchange, const char *path);

ingot_status server_complete_chat(server_exchange *exchange);
ingot_status server_complete_text(server_exchange *exchange);
ingot_status server_embed(server_exchange *exchange);
ingot_status server_rerank(server_exchange *exchange);
ingot_status server_tokenize(server_exchange *exchange);
ingot_status server_detokenize(server_exchange *exchange);

#endif
