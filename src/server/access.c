#include "server/access.h"

#include <sodium.h>
#include <string.h>
#include <strings.h>

/* Their hashes are compared, so the time tells neither the key's bytes nor its length. */
static bool is_same_secret(const char *a, const char *b) {
    unsigned char hashes[2][crypto_generichash_BYTES];
    crypto_generichash(hashes[0], sizeof hashes[0], (const unsigned char *)a, strlen(a), NULL, 0);
    crypto_generichash(hashes[1], sizeof hashes[1], (const unsigned char *)b, strlen(b), NULL, 0);
    return sodium_memcmp(hashes[0], hashes[1], sizeof hashes[0]) == 0;
}

ingot_status server_check_key(server_exchange *exchange, const char *authorization) {
    static const char scheme[] = "Bearer ";
    const char *key = exchange->server->settings.api_key;
    if (!key) {
        return INGOT_OK;
    }
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0) {
        return server_refuse(exchange, HTTP_UNAUTHORIZED, "invalid_api_key",
                             "this server needs the header 'Authorization: Bearer KEY'");
    }
    return is_same_secret(authorization + strlen(scheme), key)
               ? INGOT_OK
               : server_refuse(exchange, HTTP_UNAUTHORIZED, "invalid_api_key",
                               "the API key is wrong");
}

bool server_lists_origin(const server_state *server, const char *origin) {
    for (size_t i = 0; origin && i < server->settings.origin_count; i++) {
        const char *listed = server->settings.origins[i];
        if (strcmp(listed, "*") == 0 || strcasecmp(listed, origin) == 0) {
            return true;
        }
    }
    return false;
}

/* Whoever owns any other name can point it at this machine, and so make their page look like ours.
 */
static bool is_address_or_localhost(const char *host) {
    const size_t size = strcspn(host, ":");
    return host[0] == '[' || strspn(host, "0123456789.") == size ||
           ingot_string_is((ingot_string){host, size}, "localhost");
}

ingot_status server_check_origin(server_exchange *exchange, const char *origin, const char *host) {
    if (!origin || server_lists_origin(exchange->server, origin)) {
        return INGOT_OK;
    }
    const char *site = strstr(origin, "://");
    if (site && host && strcasecmp(site + strlen("://"), host) == 0 &&
        (exchange->server->settings.api_key || is_address_or_localhost(host))) {
        return INGOT_OK;
    }
    return server_refuse(exchange, HTTP_FORBIDDEN, "origin_not_allowed",
                         "pages of %.200s may not call this server; --allow-origin lets them",
                         origin);
}
