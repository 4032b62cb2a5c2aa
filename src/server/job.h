/* Work that a connection's thread hands to the engine, and the text that comes back. */
#ifndef INGOT_SERVER_JOB_H
#define INGOT_SERVER_JOB_H

#include "server/state.h"

#include <pthread.h>

enum {
    SERVER_MAX_UNREAD_BYTES = 4 << 20 /* of a stream */
};

typedef struct server_job server_job;

/* The first three run on the engine, except that any thread may cancel. */
typedef struct server_job_kind {
    void (*submit)(server_job *job); /* to the model's scheduler; or NULL, and then: */
    ingot_status (*step)(server_job *job, bool *is_done);
    void (*cancel)(server_job *job); /* may be NULL */

    /* Appends the response, or the end of a stream, once the job has succeeded. */
    ingot_status (*conclude)(server_job *job, ingot_buffer *response);
    void (*free)(server_job *job); /* what it holds beyond its exchange's arena */
} server_job_kind;

/* The first member of each kind's own struct. */
struct server_job {
    const server_job_kind *kind;
    server_model *model;
    size_t places; /* that it takes in the model's queue */
    size_t bytes;  /* that it holds outside the arena */
    uint64_t start_ns;
    server_job *next;
    atomic_bool is_cancelled;
    int event; /* readable when there is news */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t finished;
    ingot_buffer output;
    bool is_finished;
    ingot_status status;
    char error[INGOT_MAX_ERROR_BYTES];
};

/* After its first three fields are set. */
ingot_status server_job_open(server_job *job);

/* Cancels an open job, and waits until the engine has let go of it. */
void server_job_close(server_job *job);

/* For the engine. A failure's cause is the last error. It must not touch a finished job. */
ingot_status server_job_send(server_job *job, ingot_string text);
void server_job_finish(server_job *job, ingot_status status);

/* Appends what was sent since the last call. Once the job `is_finished`, it gives the job's status.
 */
ingot_status server_job_receive(server_job *job, ingot_buffer *text, bool *is_finished);

#endif
