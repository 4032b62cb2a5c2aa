/* `npu top`. Loads and rates are over the time between two samples. */
#include "base/clock.h"
#include "cli/json_output.h"
#include "cli/npu/actions.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    DEFAULT_INTERVAL_MS = 500
};

typedef struct samples {
    ingot_npu_status before;
    const ingot_npu_status *now;
} samples;

typedef struct rates {
    double load; /* the share of the time that it had the cores */
    double jobs;
    double dma_bytes;
} rates;

static rates rates_between(const samples *both, ingot_npu_counters before, ingot_npu_counters now) {
    double elapsed = (double)(both->now->uptime_ns - both->before.uptime_ns);
    double load = ((double)now.busy_ns - (double)before.busy_ns) / elapsed;
    return (rates){load < 0   ? 0
                   : load > 1 ? 1
                              : load,
                   (double)(now.jobs - before.jobs) * 1e9 / elapsed,
                   (double)(now.dma_bytes - before.dma_bytes) * 1e9 / elapsed};
}

static rates rates_of(const samples *both, const ingot_npu_context_status *context) {
    ingot_npu_counters before = {0};
    for (size_t i = 0; i < both->before.context_count; i++) {
        if (both->before.contexts[i].id == context->id) {
            before = both->before.contexts[i].counters;
        }
    }
    return rates_between(both, before, context->counters);
}

static const char *const state_names[] = {"idle", "waiting", "running"};

static void print_text(const char *socket, const samples *both) {
    const ingot_npu_status *now = both->now;
    rates all = rates_between(both, both->before.counters, now->counters);
    printf("software NPU at %s: %u cores (%s), a 4x%" PRIu64 " tile array, up %.0f s\n", socket,
           now->cores, now->isa, now->columns, (double)now->uptime_ns / 1e9);
    printf("load %.0f%%, %.0f jobs/s, DMA %.1f GB/s; in all %" PRIu64 " jobs, %" PRIu64
           " preemptions, %" PRIu64 " failures\n",
           100 * all.load, all.jobs, all.dma_bytes / 1e9, now->counters.jobs,
           now->counters.preemptions, now->failures);
    if (now->failures > 0) {
        fputs("last failure: ", stdout);
        cli_print_escaped(stdout, ingot_string_of(now->last_failure));
        putchar('\n');
    }
    printf("\n%7s %8s  %-9s%-8s%7s %5s %9s %10s %9s %10s  %-9s%s\n", "context", "pid", "band",
           "state", "queued", "load", "jobs", "preempted", "DMA GB/s", "mapped", "columns",
           "program");
    for (size_t i = 0; i < now->context_count; i++) {
        const ingot_npu_context_status *context = &now->contexts[i];
        rates own = rates_of(both, context);
        printf("%7u %8d  %-9s%-8s%7u %4.0f%% %9" PRIu64 " %10" PRIu64 " %9.1f %10s  ", context->id,
               context->client, ingot_npu_band_names[context->band], state_names[context->state],
               context->queued, 100 * own.load, context->counters.jobs,
               context->counters.preemptions, own.dma_bytes / 1e9,
               cli_bytes_label(context->mapped_bytes).text);
        if (context->columns > 0) {
            printf("%u-%-7u", context->first_column, context->first_column + context->columns - 1);
        } else {
            printf("%-9s", "none");
        }
        cli_print_escaped(stdout, ingot_string_of(context->program));
        putchar('\n');
    }
}

static void put_work(ingot_json_writer *json, ingot_npu_counters counters, rates recent) {
    ingot_json_put_real(json, "load", recent.load);
    ingot_json_put_unsigned(json, "jobs", counters.jobs);
    ingot_json_put_unsigned(json, "preemptions", counters.preemptions);
    ingot_json_put_unsigned(json, "tiles", counters.tiles);
    ingot_json_put_unsigned(json, "dma_bytes", counters.dma_bytes);
    ingot_json_put_unsigned(json, "busy_ns", counters.busy_ns);
}

static void put_context(ingot_json_writer *json, const samples *both,
                        const ingot_npu_context_status *context) {
    ingot_json_open_object(json, NULL);
    ingot_json_put_unsigned(json, "id", context->id);
    ingot_json_put_integer(json, "pid", context->client);
    ingot_json_put_text(json, "program", context->program);
    ingot_json_put_integer(json, "worker_pid", context->worker);
    ingot_json_put_text(json, "band", ingot_npu_band_names[context->band]);
    ingot_json_put_text(json, "state", state_names[context->state]);
    ingot_json_put_unsigned(json, "first_column", context->first_column);
    ingot_json_put_unsigned(json, "columns", context->columns);
    ingot_json_put_unsigned(json, "queued", context->queued);
    ingot_json_put_unsigned(json, "tracking_id", context->tracking_id);
    ingot_json_put_unsigned(json, "mapped_bytes", context->mapped_bytes);
    put_work(json, context->counters, rates_of(both, context));
    ingot_json_close_object(json);
}

static ingot_status print_json(const char *socket, const samples *both, bool is_only) {
    const ingot_npu_status *now = both->now;
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, is_only));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_text(&json, "kind", "software");
    ingot_json_put_text(&json, "socket", socket);
    ingot_json_put_integer(&json, "pid", now->process);
    ingot_json_put_unsigned(&json, "cores", now->cores);
    ingot_json_put_unsigned(&json, "columns", now->columns);
    ingot_json_put_text(&json, "isa", now->isa);
    ingot_json_put_unsigned(&json, "uptime_ns", now->uptime_ns);
    put_work(&json, now->counters, rates_between(both, both->before.counters, now->counters));
    ingot_json_put_unsigned(&json, "failures", now->failures);
    ingot_json_put_text(&json, "last_failure", now->failures > 0 ? now->last_failure : NULL);
    ingot_json_open_array(&json, "contexts");
    for (size_t i = 0; i < now->context_count; i++) {
        put_context(&json, both, &now->contexts[i]);
    }
    ingot_json_close_array(&json);
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

static ingot_status watch(ingot_npu_device *device, const npu_settings *settings) {
    bool is_live = !settings->json && isatty(STDOUT_FILENO);
    int64_t count = settings->count ? settings->count : is_live ? INT64_MAX : 1;
    for (int64_t i = 0; i < count; i++) {
        samples both = {device->status, &device->status};
        ingot_pause_ms(settings->interval_ms > 0 ? settings->interval_ms : DEFAULT_INTERVAL_MS);
        INGOT_TRY(ingot_npu_refresh_status(device));
        if (settings->json) {
            INGOT_TRY(print_json(device->socket.data, &both, count == 1));
        } else {
            fputs(is_live && count > 1 ? "\033[H\033[J" : i > 0 ? "\n" : "", stdout);
            print_text(device->socket.data, &both);
        }
        INGOT_TRY(cli_flush_stdout());
    }
    return INGOT_OK;
}

ingot_status npu_top(const npu_settings *settings) {
    ingot_npu_device device;
    ingot_status status = ingot_npu_open_device(NULL, NULL, &device);
    status = status == INGOT_OK ? watch(&device, settings) : status;
    ingot_npu_close_device(&device);
    return status;
}
