/* `npu ping`. A job holds only a timestamp and a fence, and takes the way of any other. */
#include "backends/npu/driver/stream.h"
#include "base/clock.h"
#include "base/cpu_budget.h"
#include "base/random.h"
#include "cli/json_output.h"
#include "cli/npu/actions.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_COUNT = 1000
};

/* From just before the batch is written. */
typedef enum measure {
    START, /* until the device has given it the cores and begun it */
    ROUND_TRIP,
    MEASURES
} measure;

typedef struct timings {
    double *microseconds[MEASURES];
    size_t count;
} timings;

/* The pauses vary, so that the jobs do not fall into step with another's tiles. */
static ingot_status time_jobs(ingot_npu_stream *stream, double interval_ms, const timings *times) {
    ingot_random random = {ingot_clock_ns()};
    for (size_t i = 0; i < times->count; i++) {
        if (interval_ms > 0) {
            ingot_pause_ms(interval_ms * (0.5 + ingot_random_uniform(&random)));
        }
        uint64_t start = ingot_clock_ns();
        ingot_npu_put_timestamp(stream, 0);
        INGOT_TRY(ingot_npu_finish(stream, NULL));
        times->microseconds[ROUND_TRIP][i] = (double)(ingot_clock_ns() - start) / 1e3;
        times->microseconds[START][i] = (double)(stream->signals->timestamps[0] - start) / 1e3;
    }
    return INGOT_OK;
}

static ingot_status time_context(const ingot_npu_device *device, const npu_settings *settings,
                                 const timings *times) {
    ingot_npu_driver driver;
    ingot_npu_stream stream = {.driver = &driver};
    ingot_status status = ingot_npu_open(device, (ingot_npu_band)settings->band, 0, &driver);
    status = status == INGOT_OK ? ingot_npu_open_stream(&driver, false, &stream) : status;
    status = status == INGOT_OK ? time_jobs(&stream, settings->interval_ms, times) : status;
    ingot_npu_close_stream(&stream);
    ingot_npu_close(&driver);
    return status;
}

static int rising(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile(const timings *times, measure which, size_t percent) {
    return times->microseconds[which][ingot_ceil_div(times->count * percent, 100) - 1];
}

static ingot_status report(const timings *times, const npu_settings *settings) {
    static const char *const labels[] = {"start", "round trip"};
    static const char *const keys[] = {"start_us", "round_trip_us"};
    for (measure which = 0; which < MEASURES; which++) {
        qsort(times->microseconds[which], times->count, sizeof(double), rising);
    }
    if (!settings->json) {
        printf("%zu empty jobs in the band %s, on the software NPU\n", times->count,
               ingot_npu_band_names[settings->band]);
        for (measure which = 0; which < MEASURES; which++) {
            printf("  %-11s median %.1f us, 99th percentile %.1f us, longest %.1f us\n",
                   labels[which], percentile(times, which, 50), percentile(times, which, 99),
                   percentile(times, which, 100));
        }
        return INGOT_OK;
    }
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_unsigned(&json, "jobs", times->count);
    for (measure which = 0; which < MEASURES; which++) {
        ingot_json_open_object(&json, keys[which]);
        ingot_json_put_real(&json, "median", percentile(times, which, 50));
        ingot_json_put_real(&json, "p99", percentile(times, which, 99));
        ingot_json_put_real(&json, "max", percentile(times, which, 100));
        ingot_json_close_object(&json);
    }
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

ingot_status npu_ping(const npu_settings *settings) {
    size_t count = settings->count ? (size_t)settings->count : DEFAULT_COUNT;
    double *room = ingot_alloc(count * MEASURES, sizeof *room);
    if (!room) {
        return ingot_fail_memory();
    }
    const timings times = {{room, room + count}, count};
    ingot_npu_device device;
    size_t cores = ingot_min(ingot_cpu_budget_read("").threads, INGOT_NPU_MAX_CORES);
    ingot_status status = ingot_npu_open_device(NULL, &(ingot_npu_shape){.cores = cores}, &device);
    status = status == INGOT_OK ? time_context(&device, settings, &times) : status;
    status = status == INGOT_OK ? report(&times, settings) : status;
    ingot_npu_close_device(&device);
    ingot_free(room);
    return status;
}
