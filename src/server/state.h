/* What the server's threads share. While it serves, only the atomic fields change, and what
 * the engine has to itself. */
#ifndef INGOT_SERVER_STATE_H
#define INGOT_SERVER_STATE_H

#include "llm/constraint.h"
#include "llm/reply/syntax.h"
#include "server/listener.h"
#include "server/metrics.h"
#include "server/server.h"

#include <semaphore.h>

enum {
    SERVER_MAX_MODELS = 64
};

typedef enum server_task {
    SERVER_GENERATES = 1,
    SERVER_EMBEDS = 2,
    SERVER_RERANKS = 4,
    SERVER_ANY_TASK = 7,
} server_task;

typedef struct server_model {
    const char *name;
    const char *path;
    server_task task;
    const ingot_tokenizer *tokenizer;
    size_t context;
    size_t vocabulary;
    size_t places; /* for requests, running or waiting */
    atomic_size_t places_taken;
    atomic_bool is_lost; /* its device has failed */
    server_model_metrics metrics;

    server_encoder *encoder; /* or else these: */
    ingot_scheduler *scheduler;
    ingot_token_order *token_order; /* the engine's, from the first request with a grammar on */
    ingot_reply_syntax syntax;
} server_model;

struct server_state {
    server_settings settings;
    server_model models[SERVER_MAX_MODELS];
    size_t model_count;
    int64_t started; /* in seconds since 1970 */
    server_listener listener;
    struct server_engine *engine;
    struct MHD_Daemon *daemon;

    atomic_size_t exchanges;  /* under way */
    atomic_size_t held_bytes; /* by all of those */
    sem_t readers;
    atomic_bool is_draining;
    int deadline_event; /* readable once the time for draining is over */
    server_http_metrics metrics;
};

#endif
