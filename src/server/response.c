/* Sending a response, whole or as server-sent events, and watching the client meanwhile. */
#include "base/size.h"
#include "server/access.h"
#include "server/transfer.h"

#include <poll.h>
#include <string.h>

enum {
    HEARTBEAT_MS = 15000, /* keeps proxies from giving up during a long prefill */
    STREAM_BLOCK_BYTES = 16 << 10
};

/* The page needs nothing but its own two files and this server. */
#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static void set_idle_limit(const server_transfer *t, int64_t seconds) {
    MHD_set_connection_option(t->connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)seconds);
}

/* Waits for the job, and appends what it has sent. A client that waits for us is not idle. */
static ingot_status await_job(server_transfer *t, int milliseconds) {
    server_exchange *exchange = &t->exchange;
    const int client =
        MHD_get_connection_info(t->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct pollfd events[] = {{client, POLLRDHUP, 0},
                              {exchange->server->deadline_event, POLLIN, 0},
                              {exchange->job->event, POLLIN, 0}};
    set_idle_limit(t, 0);
    poll(events, INGOT_COUNT(events), milliseconds);
    set_idle_limit(t, exchange->server->settings.idle_seconds);
    if (events[0].revents) {
        return server_refuse(exchange, HTTP_CLIENT_LEFT, NULL, "the client has left");
    }
    const ingot_status status =
        server_job_receive(exchange->job, &exchange->response, &t->has_whole_response);
    if (status != INGOT_OK) { /* a schema or an unread stream can still be the client's fault */
        exchange->status = status == INGOT_LIMIT ? HTTP_BAD_REQUEST : HTTP_INTERNAL_ERROR;
        return status;
    }
    if (t->has_whole_response) {
        return exchange->job->kind->conclude(exchange->job, &exchange->response);
    }
    return events[1].revents ? server_refuse(exchange, HTTP_UNAVAILABLE, "shutting_down",
                                             "the server shut down before the request was done")
                             : INGOT_OK;
}

static ingot_status refill_stream(server_transfer *t) {
    server_exchange *exchange = &t->exchange;
    exchange->response.size = t->sent = 0;
    const ingot_status status = await_job(t, HEARTBEAT_MS);
    if (status == INGOT_OK) {
        return exchange->response.size > 0 ? INGOT_OK
                                           : ingot_buffer_format(&exchange->response, ":\n\n");
    }
    t->has_whole_response = true;
    if (exchange->status == HTTP_CLIENT_LEFT) {
        return status;
    }
    INGOT_TRY(ingot_buffer_format(&exchange->response, "data: "));
    INGOT_TRY(server_write_error(exchange, status));
    return ingot_buffer_format(&exchange->response, "\n\n");
}

static ssize_t read_stream(void *transfer, uint64_t position, char *block, size_t capacity) {
    (void)position;
    server_transfer *t = transfer;
    const ingot_buffer *response = &t->exchange.response;
    if (t->sent == response->size && t->has_whole_response) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    if (t->sent == response->size && refill_stream(t) != INGOT_OK) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    const size_t size = ingot_min(capacity, response->size - t->sent);
    memcpy(block, response->data + t->sent, size);
    t->sent += size;
    return (ssize_t)size;
}

static void add_header_if(bool is_wanted, struct MHD_Response *response, const char *name,
                          const char *value) {
    if (is_wanted && value) {
        MHD_add_response_header(response, name, value);
    }
}

static void add_headers(const server_transfer *t, struct MHD_Response *response, bool streams) {
    const server_exchange *exchange = &t->exchange;
    const char *own_type = exchange->status == HTTP_OK ? t->route->content_type : NULL;
    const char *origin = server_header(t, "Origin");
    const bool is_shared = server_lists_origin(exchange->server, origin);
    MHD_add_response_header(response, "Content-Type",
                            streams    ? "text/event-stream"
                            : own_type ? own_type
                                       : "application/json");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    add_header_if(own_type, response, "Content-Security-Policy", CONTENT_POLICY);
    add_header_if(streams, response, "X-Accel-Buffering", "no");
    add_header_if(exchange->server->is_draining, response, "Connection", "close");
    add_header_if(exchange->status == HTTP_UNAUTHORIZED, response, "WWW-Authenticate", "Bearer");
    add_header_if(exchange->status == HTTP_TOO_MANY_REQUESTS, response, "Retry-After", "1");
    add_header_if(exchange->status == HTTP_WRONG_METHOD, response, "Allow",
                  t->route ? t->route->method : NULL);
    add_header_if(is_shared, response, "Access-Control-Allow-Origin", origin);
    add_header_if(is_shared, response, "Access-Control-Allow-Headers",
                  server_header(t, "Access-Control-Request-Headers"));
}

enum MHD_Result server_respond(server_transfer *t, ingot_status status) {
    server_exchange *exchange = &t->exchange;
    const bool streams = status == INGOT_OK && exchange->streams;
    while (status == INGOT_OK && exchange->job && !streams && !t->has_whole_response) {
        status = await_job(t, -1);
    }
    if (status != INGOT_OK) {
        exchange->response.size = 0;
        if (exchange->status == HTTP_CLIENT_LEFT ||
            server_write_error(exchange, status) != INGOT_OK) {
            return MHD_NO;
        }
    }
    struct MHD_Response *response =
        streams ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                    read_stream, t, NULL)
                : MHD_create_response_from_buffer(exchange->response.size, exchange->response.data,
                                                  MHD_RESPMEM_PERSISTENT);
    if (!response) {
        return MHD_NO;
    }
    add_headers(t, response, streams);
    const enum MHD_Result result = MHD_queue_response(t->connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}
