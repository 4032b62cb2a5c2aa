#include "server/state.h"

#include <inttypes.h>
#include <stddef.h>

static const double bounds[SERVER_BUCKETS - 1] = {0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1,
                                                  2.5,  5,     10,   30,  60,   300};

typedef struct family {
    const char *name;
    const char *type;
    size_t offset;
    const char *help;
} family;

#define AT(field) offsetof(server_model_metrics, field)

static const family counts[] = {
    {"requests_running", "gauge", AT(running), "Generations in the batch"},
    {"requests_waiting", "gauge", AT(waiting), "Generations in the queue"},
    {"kv_cache_tokens", "gauge", AT(cache_held), "KV pages in use or kept for reuse, in tokens"},
    {"kv_cache_capacity_tokens", "gauge", AT(cache_capacity), "All KV pages, in tokens"},
    {"steps_total", "counter", AT(steps), "Batches run"},
    {"computed_tokens_total", "counter", AT(computed_tokens), "Tokens in those batches"},
    {"preemptions_total", "counter", AT(preemptions), "Generations sent back for lack of KV pages"},
    {"requests_cancelled_total", "counter", AT(cancellations), "Requests that were given up"},
    {"prompt_tokens_total", "counter", AT(prompt_tokens), "Tokens of prompts and encoder inputs"},
    {"cached_prompt_tokens_total", "counter", AT(reused_tokens), "Those found in the KV cache"},
    {"generated_tokens_total", "counter", AT(generated_tokens), "Tokens generated"},
};

static const family histograms[] = {
    {"time_to_first_token_seconds", "histogram", AT(first_token),
     "From queueing to the first token"},
    {"request_duration_seconds", "histogram", AT(duration), "From queueing to a successful end"},
};

void server_histogram_add(server_histogram *histogram, uint64_t nanoseconds) {
    size_t bucket = 0;
    while (bucket < INGOT_COUNT(bounds) && (double)nanoseconds / 1e9 > bounds[bucket]) {
        bucket++;
    }
    histogram->buckets[bucket]++;
    histogram->total_ns += nanoseconds;
}

void server_metrics_follow(server_model_metrics *metrics, ingot_scheduler_counts now) {
    metrics->running = now.running;
    metrics->waiting = now.waiting;
    metrics->cache_held = now.held_tokens;
    metrics->steps = now.steps;
    metrics->computed_tokens = now.computed_tokens;
    metrics->preemptions = now.preemptions;
}

static ingot_status introduce(const family *f, ingot_buffer *text) {
    return ingot_buffer_format(text, "# HELP ingot_%s %s.\n# TYPE ingot_%s %s\n", f->name, f->help,
                               f->name, f->type);
}

/* Up to the labels' closing brace. */
static ingot_status open_sample(const family *f, const char *suffix, const server_model *model,
                                ingot_buffer *text) {
    INGOT_TRY(ingot_buffer_format(text, "ingot_%s%s{model=\"", f->name, suffix));
    for (const char *at = model->name; *at; at++) {
        const bool needs_escape = *at == '\n' || *at == '"' || *at == '\\';
        INGOT_TRY(
            ingot_buffer_format(text, "%s%c", needs_escape ? "\\" : "", *at == '\n' ? 'n' : *at));
    }
    return ingot_buffer_format(text, "\"");
}

static const void *field_of(const family *f, const server_model *model) {
    return (const char *)&model->metrics + f->offset;
}

static ingot_status format_count(const family *f, const server_model *model, ingot_buffer *text) {
    const server_counter *counter = field_of(f, model);
    INGOT_TRY(open_sample(f, "", model, text));
    return ingot_buffer_format(text, "} %" PRIu64 "\n", (uint64_t)*counter);
}

static ingot_status format_histogram(const family *f, const server_model *model,
                                     ingot_buffer *text) {
    const server_histogram *histogram = field_of(f, model);
    uint64_t count = 0;
    for (size_t i = 0; i < SERVER_BUCKETS; i++) {
        count += histogram->buckets[i];
        INGOT_TRY(open_sample(f, "_bucket", model, text));
        INGOT_TRY(i < INGOT_COUNT(bounds) ? ingot_buffer_format(text, ",le=\"%g\"", bounds[i])
                                          : ingot_buffer_format(text, ",le=\"+Inf\""));
        INGOT_TRY(ingot_buffer_format(text, "} %" PRIu64 "\n", count));
    }
    INGOT_TRY(open_sample(f, "_sum", model, text));
    INGOT_TRY(ingot_buffer_format(text, "} %.6f\n", (double)histogram->total_ns / 1e9));
    INGOT_TRY(open_sample(f, "_count", model, text));
    return ingot_buffer_format(text, "} %" PRIu64 "\n", count);
}

static ingot_status format_responses(const server_http_metrics *metrics, ingot_buffer *text) {
    static const family responses = {"http_responses_total", "counter",
                                     .help = "Responses, by status"};
    INGOT_TRY(introduce(&responses, text));
    for (size_t status = 0; status < SERVER_HTTP_STATUSES; status++) {
        const uint64_t count = metrics->responses[status];
        INGOT_TRY(count > 0 ? ingot_buffer_format(text, "ingot_%s{status=\"%zu\"} %" PRIu64 "\n",
                                                  responses.name, status, count)
                            : INGOT_OK);
    }
    return INGOT_OK;
}

ingot_status server_metrics_format(const server_state *server, ingot_buffer *text) {
    for (size_t i = 0; i < INGOT_COUNT(counts) + INGOT_COUNT(histograms); i++) {
        const bool is_count = i < INGOT_COUNT(counts);
        const family *f = is_count ? &counts[i] : &histograms[i - INGOT_COUNT(counts)];
        INGOT_TRY(introduce(f, text));
        for (size_t j = 0; j < server->model_count; j++) {
            INGOT_TRY((is_count ? format_count : format_histogram)(f, &server->models[j], text));
        }
    }
    return format_responses(&server->metrics, text);
}
