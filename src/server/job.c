#include "server/job.h"

#include "base/clock.h"
#include "base/file.h"

#include <stdio.h>
#include <sys/eventfd.h>

ingot_status server_job_open(server_job *job) {
    job->start_ns = ingot_clock_ns();
    job->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (job->event < 0) {
        return ingot_fail_errno("a request", "start");
    }
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->finished, NULL);
    return INGOT_OK;
}

void server_job_close(server_job *job) {
    job->is_cancelled = true;
    if (job->kind->cancel) {
        job->kind->cancel(job);
    }
    pthread_mutex_lock(&job->lock);
    while (!job->is_finished) {
        pthread_cond_wait(&job->finished, &job->lock);
    }
    pthread_mutex_unlock(&job->lock);
    pthread_cond_destroy(&job->finished);
    pthread_mutex_destroy(&job->lock);
    ingot_buffer_free(&job->output);
    ingot_close(&job->event);
}

ingot_status server_job_send(server_job *job, ingot_string text) {
    pthread_mutex_lock(&job->lock);
    const ingot_status status =
        job->output.size > SERVER_MAX_UNREAD_BYTES
            ? ingot_fail(INGOT_LIMIT, "the client has left over %d bytes of the stream unread",
                         SERVER_MAX_UNREAD_BYTES)
            : ingot_buffer_append(&job->output, text.data, text.size);
    if (job->output.size > 0) {
        eventfd_write(job->event, 1);
    }
    pthread_mutex_unlock(&job->lock);
    return status;
}

void server_job_finish(server_job *job, ingot_status status) {
    server_model *model = job->model;
    model->places_taken -= job->places;
    model->metrics.cancellations += status == INGOT_CANCELLED;
    if (status == INGOT_OK) {
        server_histogram_add(&model->metrics.duration, ingot_clock_ns() - job->start_ns);
    } else if (status == INGOT_DEVICE_FAILED) {
        model->is_lost = true;
    }
    pthread_mutex_lock(&job->lock);
    job->is_finished = true;
    job->status = status;
    snprintf(job->error, sizeof job->error, "%s", ingot_last_error());
    eventfd_write(job->event, 1);
    pthread_cond_signal(&job->finished);
    pthread_mutex_unlock(&job->lock);
}

/* The event is set and cleared under the lock. Otherwise it could outlive its text, and a stream
 * would take the empty wake-up for a silence, and send a heartbeat. */
ingot_status server_job_receive(server_job *job, ingot_buffer *text, bool *is_finished) {
    pthread_mutex_lock(&job->lock);
    eventfd_t news;
    eventfd_read(job->event, &news);
    const ingot_string sent = ingot_buffer_view(&job->output);
    ingot_status status = ingot_buffer_append(text, sent.data, sent.size);
    job->output.size = 0;
    *is_finished = job->is_finished;
    if (job->is_finished && job->status != INGOT_OK) {
        status = ingot_fail(job->status, "%s", job->error);
    }
    pthread_mutex_unlock(&job->lock);
    return status;
}
