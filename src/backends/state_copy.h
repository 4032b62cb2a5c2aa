/* A copy between a part of a state and the caller's memory. */
#ifndef INGOT_BACKENDS_STATE_COPY_H
#define INGOT_BACKENDS_STATE_COPY_H

#include "base/status.h"

#include <string.h>

typedef struct ingot_state_copy {
    void *data; /* the state's memory, as it is bound and lent */
    size_t offset;
    void *host;
    size_t bytes;
    bool writes; /* to the state */
} ingot_state_copy;

static inline ingot_status ingot_check_state_copy(size_t room, const ingot_state_copy *copy) {
    if (copy->offset > room || copy->bytes > room - copy->offset) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%zu bytes at %zu lie outside a state of %zu",
                          copy->bytes, copy->offset, room);
    }
    return INGOT_OK;
}

/* For a state whose `room` bytes the host can reach, at `place`. */
static inline ingot_status ingot_copy_state_at(void *place, size_t room,
                                               const ingot_state_copy *copy) {
    INGOT_TRY(ingot_check_state_copy(room, copy));
    if (copy->bytes > 0) {
        void *part = (uint8_t *)place + copy->offset;
        memcpy(copy->writes ? part : copy->host, copy->writes ? copy->host : part, copy->bytes);
    }
    return INGOT_OK;
}

#endif
