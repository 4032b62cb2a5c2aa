/* A running mean and spread, by Welford's method. */
#ifndef INGOT_CLI_STATISTICS_H
#define INGOT_CLI_STATISTICS_H

#include <math.h>
#include <stddef.h>

typedef struct cli_statistics {
    size_t count;
    double mean;
    double squared_deviations;
} cli_statistics;

static inline void cli_statistics_add(cli_statistics *statistics, double value) {
    double deviation = value - statistics->mean;
    statistics->count++;
    statistics->mean += deviation / (double)statistics->count;
    statistics->squared_deviations += deviation * (value - statistics->mean);
}

/* Of a sample; zero for a single value. */
static inline double cli_standard_deviation(const cli_statistics *statistics) {
    return statistics->count > 1
               ? sqrt(statistics->squared_deviations / (double)(statistics->count - 1))
               : 0;
}

static inline double cli_standard_error(const cli_statistics *statistics) {
    return cli_standard_deviation(statistics) / sqrt((double)statistics->count);
}

#endif
