#include "base/channel.h"

#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union file_parcel {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(INGOT_CHANNEL_FILES * sizeof(int))];
} file_parcel;

ingot_status ingot_channel_address(const char *path, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (path[0] == '\0' || strlen(path) >= sizeof address->sun_path) {
        return ingot_fail(INGOT_LIMIT, "'%s': a socket's path takes 1 to %zu bytes", path,
                          sizeof address->sun_path - 1);
    }
    memcpy(address->sun_path, path, strlen(path));
    return INGOT_OK;
}

unsigned ingot_user_id(void) {
    return geteuid();
}

ingot_status ingot_channel_peer(int channel, int *process) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
        return ingot_fail_errno("the socket", "identify its other end");
    }
    *process = peer.pid;
    return peer.uid == geteuid()
               ? INGOT_OK
               : ingot_fail(INGOT_IO_ERROR, "its other end belongs to user %u", peer.uid);
}

ingot_status ingot_channel_connect(const char *path, int *channel) {
    struct sockaddr_un address;
    int process;
    *channel = -1;
    INGOT_TRY(ingot_channel_address(path, &address));
    *channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    ingot_status status = INGOT_OK;
    if (*channel >= 0 && connect(*channel, (struct sockaddr *)&address, sizeof address) == 0) {
        if (ingot_channel_peer(*channel, &process) == INGOT_OK) {
            return INGOT_OK;
        }
        status = ingot_fail_within(INGOT_IO_ERROR, "%s", path);
    } else if (errno != ENOENT && errno != ECONNREFUSED) {
        status = ingot_fail_errno(path, "connect");
    }
    ingot_close(channel);
    return status;
}

ingot_status ingot_channel_pair(int ends[2]) {
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0
               ? INGOT_OK
               : ingot_fail_errno("a pair of sockets", "create");
}

bool ingot_channel_send(int channel, const void *message, size_t size, const int *files,
                        size_t file_count) {
    struct iovec contents = {(void *)message, size};
    struct msghdr header = {.msg_iov = &contents, .msg_iovlen = 1};
    file_parcel parcel = {.bytes = {0}};
    if (file_count > 0) {
        parcel.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(file_count * sizeof *files),
                                         .cmsg_level = SOL_SOCKET,
                                         .cmsg_type = SCM_RIGHTS};
        memcpy(parcel.bytes + CMSG_LEN(0), files, file_count * sizeof *files);
        header.msg_control = &parcel;
        header.msg_controllen = CMSG_SPACE(file_count * sizeof *files);
    }
    ssize_t sent;
    do {
        sent = sendmsg(channel, &header, MSG_NOSIGNAL);
    } while (sent < 0 && errno == EINTR);
    return sent == (ssize_t)size;
}

bool ingot_channel_receive(int channel, void *message, size_t size, int *files, size_t file_count) {
    struct iovec contents = {message, size};
    file_parcel parcel = {.bytes = {0}};
    struct msghdr header = {.msg_iov = &contents,
                            .msg_iovlen = 1,
                            .msg_control = &parcel,
                            .msg_controllen = sizeof parcel};
    ssize_t received;
    do {
        received = recvmsg(channel, &header, MSG_CMSG_CLOEXEC | MSG_TRUNC);
    } while (received < 0 && errno == EINTR);

    int given[INGOT_CHANNEL_FILES] = {-1, -1};
    if (received >= 0 && header.msg_controllen > 0 && parcel.header.cmsg_type == SCM_RIGHTS) {
        memcpy(given, parcel.bytes + CMSG_LEN(0), parcel.header.cmsg_len - CMSG_LEN(0));
    }
    for (size_t i = 0; i < INGOT_CHANNEL_FILES; i++) {
        if (i >= file_count || received != (ssize_t)size) {
            ingot_close(&given[i]);
        }
        if (i < file_count) {
            files[i] = given[i];
        }
    }
    return received == (ssize_t)size;
}

void ingot_channel_limit_waits(int channel, unsigned seconds) {
    const struct timeval limit = {seconds, 0};
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

void ingot_channel_hang_up(int channel) {
    if (channel >= 0) {
        shutdown(channel, SHUT_RDWR);
    }
}

void ingot_channel_close(int *channel) {
    ingot_channel_hang_up(*channel);
    ingot_close(channel);
}

bool ingot_channel_is_closed(int channel) {
    struct pollfd entry = {channel, POLLRDHUP, 0};
    return poll(&entry, 1, 0) > 0;
}

void ingot_event_raise(int event) {
    eventfd_write(event, 1);
}
