/* An exchange on its connection. http.c reads its request, and response.c answers. */
#ifndef INGOT_SERVER_TRANSFER_H
#define INGOT_SERVER_TRANSFER_H

#include "server/routes.h"

#include <microhttpd.h>

typedef struct server_transfer {
    server_exchange exchange;
    struct MHD_Connection *connection;
    const server_route *route; /* or NULL */
    uint64_t start_ns;

    /* The body of a refused request is still read, since clients read no response before that. */
    ingot_status refusal;
    ingot_buffer body;
    size_t received;
    size_t charged; /* of the server's held_bytes */

    bool job_is_open;
    bool has_whole_response;
    size_t sent; /* of the response's buffer, in a stream */
} server_transfer;

static inline const char *server_header(const server_transfer *transfer, const char *name) {
    return MHD_lookup_connection_value(transfer->connection, MHD_HEADER_KIND, name);
}

/* With the error, if `status` is one, or else with what the route left. */
enum MHD_Result server_respond(server_transfer *transfer, ingot_status status);

#endif
