/* What /metrics reports. Any thread may add to it. */
#ifndef INGOT_SERVER_METRICS_H
#define INGOT_SERVER_METRICS_H

#include "base/string.h"
#include "llm/scheduler.h"

enum {
    SERVER_BUCKETS = 14, /* the last has no bound */
    SERVER_HTTP_STATUSES = 600
};

typedef _Atomic uint64_t server_counter;

typedef struct server_histogram {
    server_counter buckets[SERVER_BUCKETS];
    server_counter total_ns;
} server_histogram;

typedef struct server_model_metrics {
    server_counter running;
    server_counter waiting;
    server_counter cache_held;
    server_counter cache_capacity;
    server_counter steps;
    server_counter computed_tokens;
    server_counter preemptions;
    server_counter cancellations;
    server_counter prompt_tokens;
    server_counter reused_tokens;
    server_counter generated_tokens;
    server_histogram first_token;
    server_histogram duration;
} server_model_metrics;

typedef struct server_http_metrics {
    server_counter responses[SERVER_HTTP_STATUSES];
} server_http_metrics;

void server_histogram_add(server_histogram *histogram, uint64_t nanoseconds);
void server_metrics_follow(server_model_metrics *metrics, ingot_scheduler_counts now);

/* In Prometheus's text format. */
struct server_state;
ingot_status server_metrics_format(const struct server_state *server, ingot_buffer *text);

#endif
