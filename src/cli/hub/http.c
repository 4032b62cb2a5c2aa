#include "cli/hub/http.h"

#include "base/clock.h"
#include "base/size.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_REDIRECTS = 10,
    MAX_FRUITLESS_ATTEMPTS = 5,
    FIRST_PAUSE_MS = 250,
    MAX_PAUSE_SECONDS = 301 /* the hub counts requests over five minutes */
};

/* One attempt. */
typedef struct transfer {
    hub_http *http;
    hub_sink *sink;
    bool started;
    uint64_t position;   /* in the whole body, of the next byte to arrive */
    ingot_status status; /* why we stopped it, if we did */
} transfer;

/* Of the last response, which may repeat a name. NULL if it has no more. */
static const char *header_at(const hub_http *http, const char *name, size_t index) {
    struct curl_header *found;
    bool present = curl_easy_header(http->curl, name, index, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return present ? found->value : NULL;
}

static const char *header(const hub_http *http, const char *name) {
    const char *value = header_at(http, name, 0);
    return value ? value : "";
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

static bool has_error_code(const hub_http *http, const char *name) {
    return strcmp(header(http, "X-Error-Code"), name) == 0;
}

/* The hub's own code says more than the status: 401 may mean a bad token, a gate or a bad name. */
static const char *meaning_of_refusal(const hub_http *http, long code) {
    if (has_error_code(http, "GatedRepo")) {
        return "the model is gated; accept its terms on its page, and set HF_TOKEN";
    }
    if (has_error_code(http, "RevisionNotFound")) {
        return "the repository has no branch '" HUB_BRANCH "', or has lost the commit";
    }
    if (has_error_code(http, "EntryNotFound")) {
        return "the repository has no such file";
    }
    if (has_error_code(http, "EgressLimitReached")) {
        return "the hub's quota of downloads is used up";
    }
    if (strcmp(header(http, "X-Error-Message"), "Access to this resource is disabled.") == 0) {
        return "the repository is disabled";
    }
    if (has_error_code(http, "RepoNotFound") && http->has_token) {
        return "no such repository, or a private one that the token does not open; check the name";
    }
    switch (code) {
    case 401:
        return http->has_token ? "the token was not accepted; check HF_TOKEN"
                               : "no such repository, or a private or gated one; check the name or "
                                 "set HF_TOKEN";
    case 403:
        return "access denied; a gated model needs its terms accepted on its page, and HF_TOKEN";
    case 404:
        return "not found on the hub; check the name";
    case 429:
        return "too many requests; try again later";
    default:
        return code >= 500 ? "the server failed; try again later" : "the server refused";
    }
}

static ingot_status fail_refused(const hub_http *http, long code) {
    const char *meaning = meaning_of_refusal(http, code);
    const char *detail = header(http, "X-Error-Message");
    return ingot_fail(INGOT_IO_ERROR, "%s (HTTP %ld%s%.300s)", meaning, code, *detail ? ": " : "",
                      detail);
}

/* X-HF-Warning: topic; message. Every response repeats it. */
static void pass_on_warning(hub_http *http) {
    const char *warning = header(http, "X-HF-Warning");
    const char *topic_end = strchr(warning, ';');
    const ingot_string message =
        ingot_string_trim_start(ingot_string_of(topic_end ? topic_end + 1 : warning));
    if (message.size > 0 && !http->has_warned) {
        http->has_warned = true;
        fputs("ingot: the hub warns: ", stderr);
        cli_print_escaped(stderr, message);
        fputc('\n', stderr);
    }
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
    pass_on_warning(http);
    INGOT_TRY(attempt.status);

    long code = hub_http_last_code(http);
    if ((result == CURLE_OK || result == CURLE_WRITE_ERROR) && !has_wanted_body(code)) {
        const bool may_clear = code == 408 || code == 429 || code >= 500;
        *worth_retrying = may_clear && !has_error_code(http, "EgressLimitReached");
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

/* Of the first parameter called `name` in a header such as `a; name=value`. NULL if it has none. */
static const char *parameter(const char *text, const char *name) {
    for (text = strchr(text, ';'); text; text = strchr(text, ';')) {
        text += 1 + strspn(text + 1, " \t");
        if (strncasecmp(text, name, strlen(name)) == 0) {
            const char *sign = text + strlen(name) + strspn(text + strlen(name), " \t");
            if (*sign == '=') {
                return sign + 1 + strspn(sign + 1, " \t\"'");
            }
        }
    }
    return NULL;
}

/* RateLimit: "api";r=0;t=55 says that no request remains for 55 seconds, rounded down. */
static size_t seconds_asked_to_wait(const hub_http *http) {
    const char *limit = header(http, "RateLimit");
    const char *remaining = parameter(limit, "r");
    const char *reset = parameter(limit, "t");
    if (hub_http_last_code(http) == 429 && remaining && reset && *remaining == '0') {
        return ingot_min(strtoul(reset, NULL, 10), MAX_PAUSE_SECONDS - 1) + 1;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &seconds);
    return seconds > 0 ? ingot_min((size_t)seconds, MAX_PAUSE_SECONDS) : 0;
}

static void pause_before_retry(const hub_http *http, unsigned fruitless_attempts) {
    const size_t seconds = seconds_asked_to_wait(http);
    if (seconds > 0) {
        fprintf(stderr, "Waiting %zu s, as the hub asks\n", seconds);
    }
    const size_t own_ms = (size_t)FIRST_PAUSE_MS << (fruitless_attempts - 1);
    ingot_pause_ms((double)ingot_max(1000 * seconds, own_ms));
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
static ingot_string next_query_among(const char *links) {
    for (const char *link = strchr(links, '<'); link; link = strchr(link + 1, '<')) {
        const char *end = link + strcspn(link, ">");
        const char *relation = parameter(end, "rel");
        const bool is_own = relation && relation < end + strcspn(end, "<");
        if (is_own &&
            ingot_string_is((ingot_string){relation, strcspn(relation, "\"',; ")}, "next")) {
            const char *query = link + strcspn(link, "?>");
            return (ingot_string){query, (size_t)(end - query)};
        }
    }
    return ingot_string_of("");
}

ingot_string hub_http_next_query(hub_http *http) {
    ingot_string query = ingot_string_of("");
    const char *links;
    for (size_t i = 0; query.size == 0 && (links = header_at(http, "Link", i)); i++) {
        query = next_query_among(links);
    }
    return query;
}

static void choose_certificates(CURL *curl) {
    const char *bundle = hub_variable("CURL_CA_BUNDLE");
    bundle = bundle ? bundle : hub_variable("SSL_CERT_FILE");
    if (bundle) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    }
    const char *folder = hub_variable("SSL_CERT_DIR");
    if (folder) {
        curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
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
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity"); /* ranges count the file's bytes */
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    choose_certificates(curl);
    return INGOT_OK;
}

void hub_http_close(hub_http *http) {
    curl_easy_cleanup(http->curl);
}
