/* The device's main process: connections, contexts, the scheduler and the watchdog. It runs no
 * client's code and reads no client's commands. */
#ifndef INGOT_NPUD_SERVER_H
#define INGOT_NPUD_SERVER_H

#include "base/status.h"

typedef struct npud_settings {
    int source; /* of connections: a listening socket, or a private device's channel */
    bool is_private;
    size_t cores;
    size_t columns; /* of the tile array */
    uint64_t hang_ns;
} npud_settings;

/* Blocks the signals that npud_serve takes, so that none is lost before it. */
void npud_hold_signals(void);

/* Until SIGINT, SIGTERM or SIGHUP, or until a private device's channel closes. */
ingot_status npud_serve(const npud_settings *settings);

/* listener.c. Makes a socket that only this user can reach, in place of a stale one. */
ingot_status npud_listen(const char *path, int *listener);

#endif
