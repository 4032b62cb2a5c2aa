/* What passes over the device's socket: the calls that a kernel driver would take as ioctls.
 *
 * A connection starts with STATUS, and ends with the answer, or with OPEN, and is then a context
 * until it closes. Jobs never touch the socket. */
#ifndef INGOT_BACKENDS_NPU_PROTOCOL_MESSAGES_H
#define INGOT_BACKENDS_NPU_PROTOCOL_MESSAGES_H

#include "backends/npu/protocol/queue.h"

enum {
    INGOT_NPU_PROTOCOL = 2,
    INGOT_NPU_MAX_CONTEXTS = 64,
    INGOT_NPU_MAX_CODES = 1024, /* in a context */
    INGOT_NPU_BANDS = 4
};

extern const char *const ingot_npu_band_names[INGOT_NPU_BANDS + 1]; /* ends with NULL */

typedef enum ingot_npu_request_type {
    INGOT_NPU_STATUS = 1, /* an ingot_npu_status follows the reply */
    /* `value` is the band, and `bytes` the columns of the tile array that it takes in place of the
     * vector cores. The reply has the queue and the doorbell. */
    INGOT_NPU_OPEN = 2,
    INGOT_NPU_MAP = 3,         /* the file that comes with it, at `address`; `value`: writable */
    INGOT_NPU_UNMAP = 4,       /* what is at `address` */
    INGOT_NPU_LOAD_CODE = 5,   /* from a package at `address`; the reply has its number */
    INGOT_NPU_UNLOAD_CODE = 6, /* `value` is its number */
    INGOT_NPU_SET_INSTRUCTIONS = 7, /* the buffer object at `address` holds the control code */
} ingot_npu_request_type;

/* These two keep their form in every version, so that a mismatch can be told. */
typedef struct ingot_npu_request {
    uint32_t protocol;
    uint32_t type;
    uint64_t address;
    uint64_t bytes;
    uint64_t value;
} ingot_npu_request;

typedef struct ingot_npu_reply {
    uint32_t status; /* an ingot_status */
    uint32_t value;
    char text[INGOT_NPU_TEXT_BYTES];
} ingot_npu_reply;

typedef struct ingot_npu_counters {
    uint64_t jobs;
    uint64_t preemptions;
    uint64_t tiles;
    uint64_t dma_bytes;
    uint64_t busy_ns; /* while a job had the cores */
} ingot_npu_counters;

typedef enum ingot_npu_state {
    INGOT_NPU_RESTS,
    INGOT_NPU_WAITS,
    INGOT_NPU_RUNS,
} ingot_npu_state;

typedef struct ingot_npu_context_status {
    uint32_t id;
    int32_t client; /* process ids */
    int32_t worker;
    uint32_t band;
    uint32_t state;
    uint32_t queued;
    uint32_t first_column; /* of its partition of the tile array */
    uint32_t columns;
    char program[16];
    uint64_t tracking_id; /* of the job at the head */
    uint64_t mapped_bytes;
    ingot_npu_counters counters;
} ingot_npu_context_status;

typedef struct ingot_npu_status {
    int32_t process;
    uint32_t cores;
    uint64_t columns; /* of the tile array */
    char isa[16];
    uint64_t uptime_ns;
    uint64_t failures;
    char last_failure[INGOT_NPU_TEXT_BYTES];
    ingot_npu_counters counters; /* of all contexts, past ones too */
    uint64_t context_count;
    ingot_npu_context_status contexts[INGOT_NPU_MAX_CONTEXTS];
} ingot_npu_status;

#endif
