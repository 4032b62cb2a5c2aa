#include "server/http.h"

#include "base/clock.h"
#include "server/access.h"
#include "server/engine.h"
#include "server/transfer.h"

#include <stdlib.h>
#include <string.h>

static ingot_status refuse_size(server_exchange *exchange) {
    return server_refuse(exchange, HTTP_TOO_LARGE, "request_too_large",
                         "the body has more than %d bytes", SERVER_MAX_BODY_BYTES);
}

static ingot_status check_head(server_transfer *t, const char *method, const char *path) {
    server_exchange *exchange = &t->exchange;
    if (exchange->server->is_draining) {
        return server_refuse(exchange, HTTP_UNAVAILABLE, "shutting_down",
                             "the server is shutting down");
    }
    INGOT_TRY(server_check_origin(exchange, server_header(t, "Origin"), server_header(t, "Host")));
    if (!t->route) {
        return server_refuse(exchange, HTTP_NOT_FOUND, "unknown_url", "there is no route %.200s",
                             path);
    }
    if (strcmp(method, "OPTIONS") == 0) {
        return INGOT_OK;
    }
    if (strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, t->route->method) != 0) {
        return server_refuse(exchange, HTTP_WRONG_METHOD, NULL, "%.200s takes %s", path,
                             t->route->method);
    }
    return t->route->needs_no_key ? INGOT_OK
                                  : server_check_key(exchange, server_header(t, "Authorization"));
}

/* Sets what the transfer counts as holding. */
static ingot_status charge(server_transfer *t, size_t bytes) {
    server_exchange *exchange = &t->exchange;
    const size_t change = bytes - t->charged; /* it may wrap around, and the sum then wraps back */
    const size_t total = atomic_fetch_add(&exchange->server->held_bytes, change) + change;
    t->charged = bytes;
    if (bytes > 0 && total > SERVER_MAX_HELD_BYTES) {
        return server_refuse(exchange, HTTP_TOO_MANY_REQUESTS, "queue_full",
                             "the requests under way hold too much memory; try again later");
    }
    return INGOT_OK;
}

static ingot_status keep_upload(server_transfer *t, const char *bytes, size_t size) {
    INGOT_TRY(t->received > SERVER_MAX_BODY_BYTES ? refuse_size(&t->exchange)
                                                  : charge(t, t->received));
    return ingot_buffer_append(&t->body, bytes, size);
}

static void discharge(server_transfer *t) {
    charge(t, 0);
    ingot_buffer_free(&t->body);
}

/* No response can be sent in the middle of a body, so one that might never end is cut off. */
static enum MHD_Result take_upload(server_transfer *t, const char *bytes, size_t size) {
    t->received += size;
    if (t->refusal == INGOT_OK && (t->refusal = keep_upload(t, bytes, size)) != INGOT_OK) {
        discharge(t);
    }
    const uint64_t seconds = (ingot_clock_ns() - t->start_ns) / 1000000000;
    const uint64_t most_seconds =
        SERVER_IDLE_TIMES_PER_BODY * (uint64_t)t->exchange.server->settings.idle_seconds;
    return t->received > SERVER_MAX_IGNORED_BYTES || seconds >= most_seconds ? MHD_NO : MHD_YES;
}

static ingot_status submit(server_transfer *t) {
    server_exchange *exchange = &t->exchange;
    if (exchange->model->is_lost) {
        return server_refuse(exchange, HTTP_UNAVAILABLE, "device_failed",
                             "the model's device has failed");
    }
    const ingot_status status = server_engine_submit(exchange->server->engine, exchange->job);
    t->job_is_open = status == INGOT_OK;
    if (status == INGOT_LIMIT) {
        exchange->status = HTTP_TOO_MANY_REQUESTS;
        exchange->code = "queue_full";
    }
    return status;
}

/* The parser's limit is for one text, and each call's arguments are another, in a string. So those
 * inside strings count here too. */
static ingot_status check_value_count(server_exchange *exchange, ingot_string body) {
    size_t count = 0;
    for (size_t i = 0; i < body.size; i++) {
        count += body.data[i] == ',' || body.data[i] == '[' || body.data[i] == '{';
    }
    return count <= SERVER_MAX_BODY_VALUES
               ? INGOT_OK
               : server_refuse(exchange, HTTP_TOO_LARGE, "request_too_large",
                               "the body has more than %d values, counted by its commas and "
                               "opening brackets",
                               SERVER_MAX_BODY_VALUES);
}

static ingot_status read_post(server_transfer *t) {
    server_exchange *exchange = &t->exchange;
    INGOT_TRY(check_value_count(exchange, ingot_buffer_view(&t->body)));
    INGOT_TRY_WITHIN(
        ingot_json_parse(&exchange->arena, ingot_buffer_view(&t->body), &exchange->request),
        "the body");
    ingot_buffer_free(&t->body);
    if (exchange->request->kind != INGOT_JSON_OBJECT) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the body is no JSON object");
    }
    INGOT_TRY(t->route->handle(exchange));
    INGOT_TRY(charge(t, exchange->arena.total_bytes + exchange->response.capacity +
                            (exchange->job ? exchange->job->bytes : 0)));
    return exchange->job ? submit(t) : INGOT_OK;
}

/* What a refused request has made goes at once, since its client may be slow to read the refusal.
 */
static void free_request(server_transfer *t) {
    server_exchange *exchange = &t->exchange;
    if (exchange->job) {
        exchange->job->kind->free(exchange->job);
        exchange->job = NULL;
    }
    ingot_arena_free(&exchange->arena);
    discharge(t);
}

static ingot_status handle(server_transfer *t, const char *method) {
    INGOT_TRY(t->refusal);
    if (strcmp(method, "POST") != 0) {
        return strcmp(method, "OPTIONS") == 0 ? INGOT_OK : t->route->handle(&t->exchange);
    }
    sem_t *readers = &t->exchange.server->readers;
    while (sem_wait(readers) != 0) {
    }
    const ingot_status status = read_post(t);
    if (status != INGOT_OK) {
        ingot_buffer_free(&t->exchange.response);
        free_request(t);
    }
    sem_post(readers);
    return status;
}

static enum MHD_Result begin(server_state *server, struct MHD_Connection *connection,
                             const char *method, const char *path, void **state) {
    server_transfer *t = *state = ingot_alloc(1, sizeof *t);
    if (!t) {
        return MHD_NO;
    }
    server->exchanges++;
    *t = (server_transfer){{server, .status = HTTP_OK}, connection, .start_ns = ingot_clock_ns()};
    t->route = server_find_route(&t->exchange, path);
    t->refusal = check_head(t, method, path);
    const char *length = server_header(t, "Content-Length");
    if (length && strtoull(length, NULL, 10) > SERVER_MAX_BODY_BYTES) {
        return server_respond(t, t->refusal == INGOT_OK ? refuse_size(&t->exchange) : t->refusal);
    }
    return MHD_YES;
}

/* It is called for the head, for each piece of the body, and once more. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state) {
    (void)version;
    if (!*state) {
        return begin(server, connection, method, path, state);
    }
    const size_t size = *upload_size;
    *upload_size = 0;
    return size > 0 ? take_upload(*state, upload, size)
                    : server_respond(*state, handle(*state, method));
}

static void on_completed(void *user, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how) {
    (void)connection;
    server_state *server = user;
    server_transfer *t = *state;
    if (!t) {
        return;
    }
    server_exchange *exchange = &t->exchange;
    if (t->job_is_open) {
        server_job_close(exchange->job);
    }
    free_request(t);
    if (how != MHD_REQUEST_TERMINATED_COMPLETED_OK && exchange->status == HTTP_OK &&
        !t->has_whole_response) {
        exchange->status = HTTP_CLIENT_LEFT;
    }
    server->metrics.responses[exchange->status]++;
    ingot_log(&server->settings.logger, INGOT_LOG_INFO, "%d %s in %.0f ms", exchange->status,
              t->route ? t->route->path : "(no route)",
              (double)(ingot_clock_ns() - t->start_ns) / 1e6);
    ingot_buffer_free(&exchange->response);
    ingot_free(t);
    *state = NULL;
    server->exchanges--;
}

ingot_status server_http_start(server_state *server) {
    const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD |
                           MHD_USE_POLL | MHD_USE_ITC;
    sem_init(&server->readers, 0, SERVER_MAX_READERS);
    /* clang-format off */
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener.socket,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)SERVER_MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)SERVER_MAX_HEADER_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)server->settings.idle_seconds,
        MHD_OPTION_END);
    /* clang-format on */
    return server->daemon ? INGOT_OK : ingot_fail(INGOT_IO_ERROR, "cannot start the HTTP server");
}

void server_http_stop_accepting(server_state *server) {
    MHD_quiesce_daemon(server->daemon);
}

void server_http_stop(server_state *server) {
    MHD_stop_daemon(server->daemon);
    server->daemon = NULL;
}
