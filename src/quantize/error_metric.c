#include "quantize/error_metric.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PANEL = 16 /* rows that are eliminated together, and columns that are updated together */
};

/* Damping keeps the rounding from fitting the calibration text's accidents. There are more of those
 * where the samples are few for the width, as a rarely chosen expert's are. */
#define LEAST_DAMPING 0.01F
#define DAMPING_PER_COLUMN_AND_SAMPLE 0.1F

typedef struct ranked_column {
    size_t column;
    size_t group;
    float energy;
    float group_energy;
} ranked_column;

static int compare_columns(const void *left, const void *right) {
    const ranked_column *a = left;
    const ranked_column *b = right;
    if (a->group_energy != b->group_energy) {
        return a->group_energy > b->group_energy ? -1 : 1;
    }
    if (a->group == b->group && a->energy != b->energy) {
        return a->energy > b->energy ? -1 : 1;
    }
    return (a->column > b->column) - (a->column < b->column);
}

static ingot_status order_columns(const float *moments, size_t group, ingot_error_metric *metric) {
    size_t width = metric->width;
    ranked_column *columns = ingot_alloc(width, sizeof *columns);
    if (!columns) {
        return ingot_fail_memory();
    }
    for (size_t first = 0; first < width; first += group) {
        float group_energy = 0;
        for (size_t i = first; i < first + group; i++) {
            group_energy += moments[i * width + i];
        }
        for (size_t i = first; i < first + group; i++) {
            columns[i] = (ranked_column){i, first, moments[i * width + i], group_energy};
        }
    }
    qsort(columns, width, sizeof *columns, compare_columns);
    for (size_t i = 0; i < width; i++) {
        metric->order[i] = columns[i].column;
    }
    ingot_free(columns);
    return INGOT_OK;
}

static int compare_floats(const void *left, const void *right) {
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a > b) - (a < b);
}

/* The median, since a few channels can be thousands of times larger than the rest. It is kept near
 * enough to the largest for floats to hold their ratio's square. */
static float typical_energy(const float *moments, size_t width, float *scratch) {
    for (size_t i = 0; i < width; i++) {
        scratch[i] = moments[i * width + i];
    }
    qsort(scratch, width, sizeof *scratch, compare_floats);
    float typical = fmaxf(scratch[width / 2], scratch[width - 1] * 0x1p-40F);
    return isnormal(typical) ? typical : 1;
}

/* Fills `feedback` with the ordered and damped moments, and `costs` with each column's damping. */
static void load_moments(const float *moments, size_t samples, ingot_error_metric *metric) {
    size_t width = metric->width;
    float typical = typical_energy(moments, width, metric->costs);
    float damping =
        fmaxf(LEAST_DAMPING, DAMPING_PER_COLUMN_AND_SAMPLE * (float)width / (float)samples);
    for (size_t k = 0; k < width; k++) {
        float *row = metric->feedback + k * width;
        for (size_t j = 0; j <= k; j++) {
            row[j] = moments[metric->order[k] * width + metric->order[j]] / typical;
        }
        metric->costs[k] = damping * (row[k] + 1) / 2;
        row[k] += metric->costs[k];
    }
}

/* Takes out of row `index` what the finished rows [first, first + count) explain. */
static void eliminate(const ingot_error_metric *metric, size_t index, size_t first, size_t count) {
    size_t width = metric->width;
    const float *finished = metric->feedback + first * width;
    float *row = metric->feedback + index * width;
    float shares[PANEL];
    for (size_t k = 0; k < count; k++) {
        shares[k] = finished[k * width + index] * metric->costs[first + k];
    }
    for (size_t column = 0; column <= index; column += PANEL) {
        float sums[PANEL] = {0};
        for (size_t k = 0; k < count; k++) {
#pragma GCC unroll 16
            for (size_t j = 0; j < PANEL; j++) {
                sums[j] += shares[k] * finished[k * width + column + j];
            }
        }
        for (size_t j = 0; j < PANEL; j++) {
            row[column + j] -= sums[j];
        }
    }
}

typedef struct panel_job {
    const ingot_error_metric *metric;
    size_t first;
} panel_job;

static void eliminate_panel(void *argument, size_t index, size_t thread) {
    (void)thread;
    const panel_job *job = argument;
    for (size_t row = index * PANEL; row < (index + 1) * PANEL; row++) {
        eliminate(job->metric, row, job->first, PANEL);
    }
}

static void finish_row(const ingot_error_metric *metric, size_t index) {
    float *row = metric->feedback + index * metric->width;
    /* Only rounding can bring a pivot below the damping. */
    float pivot = fmaxf(row[index], metric->costs[index]);
    metric->costs[index] = pivot;
    for (size_t j = 0; j < index; j++) {
        row[j] /= pivot;
    }
    memset(row + index, 0, (metric->width - index) * sizeof *row);
}

/* A Cholesky factorization from the last row up. It gives GPTQ's updates without an inverse. */
static void factorize(ingot_pool *pool, const ingot_error_metric *metric) {
    for (size_t end = metric->width; end > 0; end -= PANEL) {
        panel_job job = {metric, end - PANEL};
        for (size_t row = end; row-- > job.first;) {
            eliminate(metric, row, row + 1, end - row - 1);
            finish_row(metric, row);
        }
        ingot_pool_run(pool, eliminate_panel, &job, job.first / PANEL);
    }
}

ingot_status ingot_error_metric_make(ingot_pool *pool, const float *moments, size_t width,
                                     size_t samples, size_t group, ingot_error_metric *metric) {
    *metric = (ingot_error_metric){
        .width = width,
        .order = ingot_alloc(width, sizeof *metric->order),
        .costs = ingot_alloc(width, sizeof *metric->costs),
        .feedback = ingot_alloc(width, width * sizeof *metric->feedback),
    };
    if (!metric->order || !metric->costs || !metric->feedback) {
        return ingot_fail_memory();
    }
    INGOT_TRY(order_columns(moments, group, metric));
    load_moments(moments, samples, metric);
    factorize(pool, metric);
    return INGOT_OK;
}

void ingot_error_metric_free(ingot_error_metric *metric) {
    ingot_free(metric->order);
    ingot_free(metric->costs);
    ingot_free(metric->feedback);
    *metric = (ingot_error_metric){0};
}
