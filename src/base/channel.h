/* Local sockets that carry whole messages and open files, between processes of one user. */
#ifndef INGOT_BASE_CHANNEL_H
#define INGOT_BASE_CHANNEL_H

#include "base/status.h"

#include <sys/un.h>

enum {
    INGOT_CHANNEL_FILES = 2 /* in one message, at most */
};

ingot_status ingot_channel_address(const char *path, struct sockaddr_un *address);

/* Gives -1, and no failure, if nothing listens there. Refuses another user's process. */
ingot_status ingot_channel_connect(const char *path, int *channel);
ingot_status ingot_channel_pair(int ends[2]);

/* Fails unless the other end is this user's. */
ingot_status ingot_channel_peer(int channel, int *process);
unsigned ingot_user_id(void);

/* Both return false once the other end is gone. The receiver owns the files, and gets -1 for those
 * that did not come. A message of another size also gives false. */
bool ingot_channel_send(int channel, const void *message, size_t size, const int *files,
                        size_t file_count);
bool ingot_channel_receive(int channel, void *message, size_t size, int *files, size_t file_count);

/* A receive then also gives false after this long. */
void ingot_channel_limit_waits(int channel, unsigned seconds);

/* Ends it for both sides, even if a forked child holds a copy. The second also closes it. Both
 * accept -1. */
void ingot_channel_hang_up(int channel);
void ingot_channel_close(int *channel);
bool ingot_channel_is_closed(int channel);

/* Wakes whoever polls this eventfd. */
void ingot_event_raise(int event);

#endif
