#include "server/listener.h"

#include "base/file.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static ingot_status describe(server_listener *listener) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[64];
    char port[8];
    if (getsockname(listener->socket, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return ingot_fail_errno("the server's socket", "read its address");
    }
    listener->is_loopback =
        ingot_string_starts_with(ingot_string_of(host), "127.") || strcmp(host, "::1") == 0;
    snprintf(listener->url, sizeof listener->url,
             strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return INGOT_OK;
}

static bool bind_to(server_listener *listener, const struct addrinfo *address) {
    const int on = 1;
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return listener->socket >= 0 &&
           setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(listener->socket, address->ai_addr, address->ai_addrlen) == 0;
}

ingot_status server_listener_bind(server_listener *listener, const char *host, int64_t port) {
    char service[8];
    char place[300];
    snprintf(service, sizeof service, "%u", (unsigned)(uint16_t)port);
    snprintf(place, sizeof place, "%s, port %s", host, service);
    listener->socket = -1;
    struct addrinfo *found;
    const int error =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error != 0 || !found) {
        return ingot_fail(INGOT_IO_ERROR, "%s: cannot listen: %s", place, gai_strerror(error));
    }
    const struct addrinfo *chosen = found; /* clients of "localhost" all try IPv4, if not first */
    for (const struct addrinfo *other = found; other; other = other->ai_next) {
        chosen = chosen->ai_family != AF_INET && other->ai_family == AF_INET ? other : chosen;
    }
    const ingot_status status =
        bind_to(listener, chosen) ? describe(listener) : ingot_fail_errno(place, "listen");
    freeaddrinfo(found);
    return status;
}

ingot_status server_listener_listen(const server_listener *listener) {
    return listen(listener->socket, SOMAXCONN) == 0 ? INGOT_OK
                                                    : ingot_fail_errno(listener->url, "listen");
}

void server_listener_refuse(const server_listener *listener) {
    shutdown(listener->socket, SHUT_RDWR);
}
