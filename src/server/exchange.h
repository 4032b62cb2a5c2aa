/* One request and its response, as the routes see them. */
#ifndef INGOT_SERVER_EXCHANGE_H
#define INGOT_SERVER_EXCHANGE_H

#include "base/json_writer.h"
#include "server/job.h"

typedef enum server_http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_CLIENT_LEFT = 499, /* nginx's; it is counted and never sent */
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
} server_http_status;

typedef struct server_exchange {
    server_state *server;
    const char *rest; /* of the path, where the route has a star */
    ingot_arena arena;
    const ingot_json *request; /* an object, if the method is POST */
    server_model *model;       /* once it is chosen */

    /* A route fills the response, or else leaves a job for the engine, in the arena. */
    ingot_buffer response;
    server_job *job;
    bool streams;

    /* Of a failure, whose message is the last error. */
    server_http_status status;
    const char *code;
    const char *parameter;
} server_exchange;

/* A failure with an HTTP status other than that which its ingot_status suggests, or with a code. */
#define server_refuse(exchange, http_status, error_code, ...)                                      \
    ((exchange)->status = (http_status), (exchange)->code = (error_code),                          \
     ingot_fail(INGOT_BAD_ARGUMENT, __VA_ARGS__))

/* Passes a status on. If it is a failure, the field gets the blame. */
ingot_status server_blame(server_exchange *exchange, const char *field, ingot_status status);

/* Appends OpenAI's error object for the last error, and settles the HTTP status. */
ingot_status server_write_error(server_exchange *exchange, ingot_status status);

/* The one that the request names, or else the first that has one of the `tasks`. */
ingot_status server_choose_model(server_exchange *exchange, unsigned tasks);
ingot_status server_find_model(server_exchange *exchange, ingot_string name);

/* Zeroed, in the arena. */
ingot_status server_alloc(server_exchange *exchange, size_t count, size_t item_size, void *address);
#define SERVER_ALLOC(exchange, pointer, count)                                                     \
    server_alloc(exchange, count, sizeof *(pointer), &(pointer))

/* Makes a job of `size` bytes, which begin with a server_job. The exchange frees it. */
ingot_status server_create_job(server_exchange *exchange, const server_job_kind *kind, size_t size);

#endif
