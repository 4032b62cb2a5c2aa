/* The socket that clients connect to. */
#ifndef INGOT_SERVER_LISTENER_H
#define INGOT_SERVER_LISTENER_H

#include "base/status.h"

typedef struct server_listener {
    int socket; /* or -1; the caller closes it, after a failure too */
    bool is_loopback;
    char url[96];
} server_listener;

/* A port that is taken shows here, before any model is loaded. */
ingot_status server_listener_bind(server_listener *listener, const char *host, int64_t port);
ingot_status server_listener_listen(const server_listener *listener);

/* From now on, connecting fails at once, and so a proxy tries another replica. */
void server_listener_refuse(const server_listener *listener);

#endif
