#include "base/clock.h"
#include "base/file.h"
#include "server/engine.h"
#include "server/http.h"

#include <sodium.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <time.h>

enum {
    DRAIN_POLL_MS = 5,
    FAREWELL_SECONDS = 5 /* for cancelled requests to tell their clients */
};

/* A connection may take two descriptors, and the usual soft limit is 1,024. */
static void allow_more_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static ingot_status set_up(server_state *server) {
    allow_more_files();
    server->started = time(NULL);
    server->deadline_event = eventfd(0, EFD_CLOEXEC);
    INGOT_TRY(
        server_listener_bind(&server->listener, server->settings.host, server->settings.port));
    if (server->deadline_event < 0 || sodium_init() < 0) {
        return ingot_fail_errno("the server", "start");
    }
    return INGOT_OK;
}

ingot_status server_create(const server_settings *settings, server_state **created) {
    server_state *server = *created = ingot_alloc(1, sizeof *server);
    if (!server) {
        return ingot_fail_memory();
    }
    server->settings = *settings;
    const ingot_status status = set_up(server);
    if (status != INGOT_OK) {
        server_stop(server);
        *created = NULL;
    }
    return status;
}

static ingot_status add_model(server_state *server, const char *name, const char *path,
                              server_model **model) {
    if (server->model_count == SERVER_MAX_MODELS) {
        return ingot_fail(INGOT_LIMIT, "a server takes at most %d models", SERVER_MAX_MODELS);
    }
    *model = &server->models[server->model_count++];
    (*model)->name = name;
    (*model)->path = path;
    (*model)->places = (size_t)server->settings.queue;
    return INGOT_OK;
}

ingot_status server_add_language_model(server_state *server, const char *name, const char *path,
                                       ingot_model *opened, ingot_scheduler_options *options) {
    server_model *model;
    INGOT_TRY(add_model(server, name, path, &model));
    INGOT_TRY(ingot_model_tokenizer(opened, &model->tokenizer));
    INGOT_TRY(ingot_scheduler_create(opened, options, &model->scheduler));
    model->task = SERVER_GENERATES;
    model->context = options->context;
    model->vocabulary = ingot_model_get_info(opened)->vocabulary;
    model->places += options->parallel;
    model->metrics.cache_capacity = options->cache_tokens;
    model->syntax = ingot_reply_syntax_of(model->tokenizer);
    return INGOT_OK;
}

ingot_status server_add_encoder(server_state *server, const char *name, const char *path,
                                server_encoder *encoder) {
    server_model *model;
    INGOT_TRY(add_model(server, name, path, &model));
    model->task = encoder->is_reranker ? SERVER_RERANKS : SERVER_EMBEDS;
    model->encoder = encoder;
    model->tokenizer = encoder->tokenizer;
    model->context = encoder->context;
    model->vocabulary = ingot_tokenizer_vocabulary_size(encoder->tokenizer);
    model->places += 1;
    return INGOT_OK;
}

ingot_status server_start(server_state *server) {
    INGOT_TRY(server_engine_start(server));
    INGOT_TRY(server_listener_listen(&server->listener));
    return server_http_start(server);
}

const char *server_url(const server_state *server) {
    return server->listener.url;
}

bool server_is_on_loopback(const server_state *server) {
    return server->listener.is_loopback;
}

static void await_exchanges(const server_state *server, int64_t seconds) {
    const uint64_t deadline = ingot_clock_ns() + (uint64_t)seconds * 1000000000;
    while (server->exchanges > 0 && ingot_clock_ns() < deadline) {
        ingot_pause_ms(DRAIN_POLL_MS);
    }
}

static void drain(server_state *server) {
    server->is_draining = true;
    server_http_stop_accepting(server);
    server_listener_refuse(&server->listener);
    await_exchanges(server, server->settings.drain_seconds);
    if (server->exchanges > 0) {
        ingot_log(&server->settings.logger, INGOT_LOG_WARNING,
                  "cancelling %zu unfinished request(s)", (size_t)server->exchanges);
    }
    eventfd_write(server->deadline_event, 1);
    await_exchanges(server, FAREWELL_SECONDS);
    server_http_stop(server);
}

void server_stop(server_state *server) {
    if (!server) {
        return;
    }
    if (server->daemon) {
        drain(server);
    }
    server_engine_stop(server->engine);
    for (size_t i = 0; i < server->model_count; i++) {
        ingot_scheduler_free(server->models[i].scheduler);
        ingot_token_order_free(server->models[i].token_order);
    }
    ingot_close(&server->listener.socket);
    ingot_close(&server->deadline_event);
    ingot_free(server);
}
