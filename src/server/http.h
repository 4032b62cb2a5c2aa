/* Connections, through libmicrohttpd. */
#ifndef INGOT_SERVER_HTTP_H
#define INGOT_SERVER_HTTP_H

#include "server/state.h"

enum {
    SERVER_MAX_CONNECTIONS = 1024,
    SERVER_MAX_HEADER_BYTES = 32 << 10,
    SERVER_MAX_BODY_BYTES = 8 << 20,
    SERVER_MAX_BODY_VALUES = 1 << 21,    /* parsing takes 80 bytes for each */
    SERVER_MAX_IGNORED_BYTES = 16 << 20, /* of a body that is refused */
    SERVER_IDLE_TIMES_PER_BODY = 5,

    /* A small body can make a large tree or grammar. So few are read at once, and what the requests
     * keep of that is limited. */
    SERVER_MAX_READERS = 4,
    SERVER_MAX_HELD_BYTES = 512 << 20
};

ingot_status server_http_start(server_state *server);
void server_http_stop_accepting(server_state *server);

/* Closes the connections that are left, and waits for their threads. */
void server_http_stop(server_state *server);

#endif
