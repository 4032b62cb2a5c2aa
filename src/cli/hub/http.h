/* GET requests to the hub, with the token, redirects, retries and resumption. */
#ifndef INGOT_CLI_HUB_HTTP_H
#define INGOT_CLI_HUB_HTTP_H

#include "cli/hub/repo.h"

#include <curl/curl.h>

typedef struct hub_http {
    CURL *curl;
    bool has_token;
    bool has_warned;
    char error[CURL_ERROR_SIZE];
} hub_http;

/* Where a body goes. Error pages never reach it. */
typedef struct hub_sink {
    ingot_status (*write)(void *user, uint64_t offset, const void *bytes, size_t size);
    void *user;
    uint64_t size;  /* how much it holds; the request keeps this up to date */
    uint64_t limit; /* a longer body is a failure */
    /* The body never changes and has exactly `limit` bytes. Otherwise a retry starts at zero. */
    bool resumable;
} hub_sink;

/* `http` must stay where it is. Close it after a failure too. */
ingot_status hub_http_open(hub_repo *repo, hub_http *http);
void hub_http_close(hub_http *http);

/* `url` must be on the endpoint, since it gets the token. */
ingot_status hub_http_get(hub_http *http, const char *url, hub_sink *sink);

long hub_http_last_code(const hub_http *http);

/* The "?query" of the last response's link to a next page; empty if it has none. Valid until the
 * next request. */
ingot_string hub_http_next_query(hub_http *http);

#endif
