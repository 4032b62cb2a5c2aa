#include "cli/hub/http.h"

#include "base/size.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_REDIRECTS = 10,
    MAX_FRUITLESS_ATTEMPTS = 5,
    FIRST_PAUSE_MS = 250,
    MAX_PAUSE_MS = 60000
};

/* One attempt. */
typedef struct transfer {
    hub_http *http;
    hub_sink *sink;
    bool started;
    uint64_t position;   /* in the whole body, of the next byte to arrive */
    ingot_status status; /* why we stopped it, if we did */
} transfer;

static const char *header(const hub_http *http, const char *name) {
    struct curl_header *found;
    bool present = curl_easy_header(http->curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return present ? found->value : "";
}

long hub_http_last_code(const hub_http *http) {
    long code = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static bool has_wanted_body(long code) {
    return code == 200 || code == 206;
}

/* A server may ignore the range, or start earlier than asked. */
static ingot_status find_start(transfer *attempt) {
    attempt->started = true;
    if (hub_http_last_code(attempt->http) == 200) {
        return INGOT_OK;
    }
    const char *range = header(attempt->http, "Content-Range");
    if (ingot_string_starts_with(ingot_string_of(range), "bytes ")) {
        attempt->position = strtoull(range + strlen("bytes "), NULL, 10);
        if (attempt->position <= attempt->sink->size) {
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_IO_ERROR, "asked for the bytes from %" PRIu64 ", got the range '%.60s'",
                      attempt->sink->size, range);
}

static ingot_status deliver(transfer *attempt, const char *bytes, size_t size) {
    if (!attempt->started) {
        INGOT_TRY(find_start(attempt));
    }
    hub_sink *sink = attempt->sink;
    size_t known = ingot_min(sink->size - attempt->position, size);
    attempt->position += size;
    if (attempt->position > sink->limit) {
        return ingot_fail(INGOT_LIMIT, "the server sent more than the %" PRIu64 " bytes expected",
                          sink->limit);
    }
    INGOT_TRY(sink->write(sink->user, sink->size, bytes + known, size - known));
    sink->size += size - known;
    return INGOT_OK;
}

/* Returning less than `size` stops the transfer. */
static size_t on_body(char *bytes, size_t unit, size_t size, void *context) {
    (void)unit; /* always 1 */
    transfer *attempt = context;
    if (!has_wanted_body(hub_http_last_code(attempt->http))) {
        return 0;
    }
    attempt->status = deliver(attempt, bytes, size);
    return attempt->status == INGOT_OK ? size : 0;
}

static ingot_status fail_refused(const hub_http *http, long code) {
    const char *meaning = "the server refused";
    if (code == 401 && http->has_token) {
        meaning = "the token was not accepted; check HF_TOKEN";
    } else if (code == 401) {
        meaning = "no such repository, or a private or gated one; check the name or set HF_TOKEN";
    } else if (code == 403) {
        meaning = "access denied; a gated model needs its terms accepted on its page, and HF_TOKEN";
    } else if (code == 404) {
        meaning = "not found on the hub; check the name";
    } else if (code == 429) {
        meaning = "too many requests; try again later";
    } else if (code >= 500) {
        meaning = "the server failed; try again later";
    }
    const char *detail = header(http, "X-Error-Message");
    return ingot_fail(INGOT_IO_ERROR, "%s (HTTP %ld%s%.300s)", meaning, code, *detail ? ": " : "",
                      detail);
}

static bool may_pass(CURLcode result) {
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static ingot_status try_once(hub_http *http, hub_sink *sink, bool *worth_retrying) {
    *worth_retrying = false;
    if (!sink->resumable) {
        sink->size = 0;
    }
    char range[32];
    snprintf(range, sizeof range, "%" PRIu64 "-", sink->size);
    transfer attempt = {.http = http, .sink = sink};
    curl_easy_setopt(http->curl, CURLOPT_RANGE, sink->size > 0 ? range : NULL);
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, &attempt);
    CURLcode result = curl_easy_perform(http->curl);
    INGOT_TRY(attempt.status);

    long code = hub_http_last_code(http);
    if ((result == CURLE_OK || result == CURLE_WRITE_ERROR) && !has_wanted_body(code)) {
        *worth_retrying = code == 408 || code == 429 || code >= 500;
        return fail_refused(http, code);
    }
    if (result != CURLE_OK) {
        *worth_retrying = may_pass(result);
        return ingot_fail(INGOT_IO_ERROR, "%s",
                          http->error[0] ? http->error : curl_easy_strerror(result));
    }
    if (sink->resumable && sink->size < sink->limit) {
        *worth_retrying = true;
        return ingot_fail(INGOT_IO_ERROR, "the server sent %" PRIu64 " of %" PRIu64 " bytes",
                          sink->size, sink->limit);
    }
    return INGOT_OK;
}

static void pause_before_retry(const hub_http *http, unsigned fruitless_attempts) {
    curl_off_t asked_seconds = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &asked_seconds);
    size_t asked_ms = 1000 * ingot_min((size_t)asked_seconds, MAX_PAUSE_MS / 1000);
    size_t ms = ingot_max(asked_ms, (size_t)FIRST_PAUSE_MS << (fruitless_attempts - 1));
    nanosleep(&(struct timespec){(time_t)(ms / 1000), (long)(ms % 1000) * 1000000}, NULL);
}

ingot_status hub_http_get(hub_http *http, const char *url, hub_sink *sink) {
    curl_easy_setopt(http->curl, CURLOPT_URL, url);
    for (unsigned fruitless = 1;; fruitless++) {
        uint64_t before = sink->size;
        bool worth_retrying;
        ingot_status status = try_once(http, sink, &worth_retrying);
        if (sink->resumable && sink->size > before) {
            fruitless = 1;
        }
        if (!worth_retrying || fruitless == MAX_FRUITLESS_ATTEMPTS) {
            return status;
        }
        pause_before_retry(http, fruitless);
        if (sink->resumable && sink->size == sink->limit) {
            return INGOT_OK; /* it broke off after the last byte */
        }
    }
}

/* Link: <https://host/path?cursor=abc>; rel="next", <...>; rel="..." */
ingot_string hub_http_next_query(hub_http *http) {
    const char *links = header(http, "Link");
    const char *relation = strstr(links, "rel=\"next\"");
    const char *link = relation ? memrchr(links, '<', (size_t)(relation - links)) : NULL;
    if (!link) {
        return ingot_string_of("");
    }
    const char *query = link + strcspn(link, "?>");
    return (ingot_string){query, strcspn(query, ">")};
}

static void choose_certificates(CURL *curl) {
    const char *bundle = hub_variable("CURL_CA_BUNDLE");
    bundle = bundle ? bundle : hub_variable("SSL_CERT_FILE");
    if (bundle) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    }
}

ingot_status hub_http_open(hub_repo *repo, hub_http *http) {
    *http = (hub_http){0};
    const char *token;
    INGOT_TRY(hub_repo_token(repo, &token));
    const char *agent;
    INGOT_TRY(hub_format(repo, &agent, "ingot/%d.%d.%d", INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR,
                         INGOT_VERSION_PATCH));
    CURL *curl = curl_easy_init();
    if (!curl) {
        return ingot_fail(INGOT_IO_ERROR, "cannot start libcurl");
    }
    http->curl = curl;
    http->has_token = token != NULL;
    if (token) { /* libcurl drops it when a redirect changes the host, the port or the scheme */
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    }
    bool secure = ingot_string_starts_with(ingot_string_of(repo->endpoint), "https://");
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, secure ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, repo->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L); /* byte a second */
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, repo->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    choose_certificates(curl);
    return INGOT_OK;
}

void hub_http_close(hub_http *http) {
    curl_easy_cleanup(http->curl);
}
