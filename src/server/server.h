/* OpenAI's routes over HTTP. docs/server.md is the manual.
 *
 * Each connection has a thread, which reads a request and makes a job of it. One more thread, the
 * engine, runs the jobs of all models step by step, so that models never fight for the cores. */
#ifndef INGOT_SERVER_SERVER_H
#define INGOT_SERVER_SERVER_H

#include "llm/scheduler.h"
#include "server/encoder.h"

/* What it points to must outlive the server. */
typedef struct server_settings {
    const char *host;
    int64_t port;               /* zero takes a free one */
    const char *api_key;        /* or NULL */
    const char *const *origins; /* of other sites' pages that may call it; "*" is all */
    size_t origin_count;
    int64_t queue; /* requests that may wait, for each model */
    int64_t idle_seconds;
    int64_t drain_seconds;
    ingot_logger logger;
} server_settings;

typedef struct server_state server_state;

/* Takes the port, but does not listen yet. */
ingot_status server_create(const server_settings *settings, server_state **created);

/* The server borrows the names and the models. `path` is replaced by `name` in what clients see. */
ingot_status server_add_language_model(server_state *server, const char *name, const char *path,
                                       ingot_model *opened, ingot_scheduler_options *options);
ingot_status server_add_encoder(server_state *server, const char *name, const char *path,
                                server_encoder *encoder);

ingot_status server_start(server_state *server);

/* As "http://127.0.0.1:8080". */
const char *server_url(const server_state *server);
bool server_is_on_loopback(const server_state *server);

/* Refuses new requests, gives those under way the time of the settings, and frees it. */
void server_stop(server_state *server);

#endif
