#include "quantize/rounding.h"

#include "dtype/blocks.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* The loops over candidates and over a tile's rows have fixed lengths, so that they vectorize. */
enum {
    CANDIDATES = INGOT_GRID_CANDIDATES,
    GROUP = INGOT_GRID_LARGEST_GROUP
};

/* One row's group, with its columns in the order of their rounding. */
typedef struct group_problem {
    size_t first_column;
    size_t places[GROUP]; /* within the group */
    float weights[GROUP];
    float targets[GROUP]; /* the weights, corrected for the errors of earlier groups */
    const float *costs;   /* without a metric, these two are NULL */
    const float *feedback;
    size_t feedback_stride;
} group_problem;

/* The group, as each candidate rounds it. */
typedef struct group_trials {
    ingot_grid_candidates candidates;
    float levels[GROUP][CANDIDATES];
    float errors[GROUP][CANDIDATES];
    float losses[CANDIDATES];
} group_trials;

static void round_to_levels(const ingot_grid *grid, float *values) {
    if (grid->type == INGOT_TYPE_NVFP4) {
        for (size_t c = 0; c < CANDIDATES; c++) {
            values[c] = copysignf(ingot_round_to_e2m1(fabsf(values[c])), values[c]);
        }
        return;
    }
    float lowest = grid->lowest;
    float highest = grid->highest;
    for (size_t c = 0; c < CANDIDATES; c++) {
        float level = ingot_round_even(values[c]);
        level = level > lowest ? level : lowest; /* also for the NaN that a scale of zero gives */
        values[c] = level < highest ? level : highest;
    }
}

/* Adds the earlier columns' errors [count, 16], each times its feedback, to `sums` [16]. */
static inline void add_feedback(const float *feedback, const float *errors, size_t count,
                                float *sums) {
    _Static_assert(CANDIDATES == 16 && INGOT_TILE_ROWS == 16, "both are summed here");
    float lanes[16];
    memcpy(lanes, sums, sizeof lanes);
    for (size_t j = 0; j < count; j++) {
#pragma GCC unroll 16
        for (size_t lane = 0; lane < 16; lane++) {
            lanes[lane] += feedback[j] * errors[j * 16 + lane];
        }
    }
    memcpy(sums, lanes, sizeof lanes);
}

static void try_column(const ingot_grid *grid, const group_problem *problem, size_t k,
                       group_trials *trials) {
    const ingot_grid_candidates *candidates = &trials->candidates;
    float targets[CANDIDATES];
    float levels[CANDIDATES];
    for (size_t c = 0; c < CANDIDATES; c++) {
        targets[c] = problem->targets[k];
    }
    if (problem->feedback) {
        add_feedback(problem->feedback + k * problem->feedback_stride,
                     (const float *)trials->errors, k, targets);
    }
    for (size_t c = 0; c < CANDIDATES; c++) {
        levels[c] = (targets[c] + candidates->offsets[c]) / candidates->scales[c];
    }
    round_to_levels(grid, levels);
    float cost = problem->costs ? problem->costs[k] : 1;
    float weight = problem->weights[k];
    for (size_t c = 0; c < CANDIDATES; c++) {
        float rounded = levels[c] * candidates->scales[c] - candidates->offsets[c];
        trials->levels[k][c] = levels[c];
        trials->errors[k][c] = weight - rounded;
        trials->losses[c] += cost * (targets[c] - rounded) * (targets[c] - rounded);
    }
}

/* Stores the group in its row's blocks, and gives its columns' errors. */
static void round_group(const ingot_grid *grid, const group_problem *problem, uint8_t *row,
                        float *errors) {
    ingot_block_size size = ingot_block_size_of(grid->type);
    uint8_t *block = row + problem->first_column / size.elements * size.bytes;
    group_trials trials;
    trials.candidates = (ingot_grid_candidates){0};
    memset(trials.losses, 0, sizeof trials.losses);
    grid->propose(block, problem->targets, &trials.candidates);
    for (size_t k = 0; k < grid->group; k++) {
        try_column(grid, problem, k, &trials);
    }
    size_t best = 0;
    for (size_t c = 1; c < CANDIDATES; c++) {
        best = trials.losses[c] < trials.losses[best] ? c : best;
    }
    float levels[GROUP];
    for (size_t k = 0; k < grid->group; k++) {
        levels[problem->places[k]] = trials.levels[k][best];
        errors[k] = trials.errors[k][best];
    }
    size_t part = problem->first_column % size.elements / grid->group;
    grid->store(block, part, trials.candidates.codes[best], levels);
}

void ingot_round_to_nearest(const ingot_grid *grid, const float *values, void *encoded,
                            size_t count) {
    group_problem problem = {0};
    ingot_grid_start_blocks(grid, values, encoded, count);
    for (; problem.first_column < count; problem.first_column += grid->group) {
        for (size_t k = 0; k < grid->group; k++) {
            problem.places[k] = k;
            problem.weights[k] = problem.targets[k] = values[problem.first_column + k];
        }
        float errors[GROUP];
        round_group(grid, &problem, encoded, errors);
    }
}

void ingot_round_compensated(const ingot_grid *grid, const ingot_error_metric *metric,
                             const float *values, size_t rows, float *scratch, void *encoded) {
    size_t width = metric->width;
    size_t group = grid->group;
    size_t row_bytes = ingot_encoded_bytes(grid->type, width);
    float *tile_errors = scratch; /* [width, INGOT_TILE_ROWS], in the metric's order */
    assert(group > 0 && width % group == 0);
    memset(tile_errors, 0, width * INGOT_TILE_ROWS * sizeof *tile_errors);
    ingot_grid_start_blocks(grid, values, encoded, rows * width);

    for (size_t done = 0; done < width; done += group) {
        const size_t *columns = metric->order + done;
        group_problem problem = {
            .first_column = columns[0] / group * group,
            .costs = metric->costs + done,
            .feedback = metric->feedback + done * width + done,
            .feedback_stride = width,
        };
        float corrections[GROUP][INGOT_TILE_ROWS] = {0};
        for (size_t k = 0; k < group; k++) {
            problem.places[k] = columns[k] - problem.first_column;
            add_feedback(metric->feedback + (done + k) * width, tile_errors, done, corrections[k]);
        }
        for (size_t row = 0; row < rows; row++) {
            for (size_t k = 0; k < group; k++) {
                problem.weights[k] = values[row * width + columns[k]];
                problem.targets[k] = problem.weights[k] + corrections[k][row];
            }
            float errors[GROUP];
            round_group(grid, &problem, (uint8_t *)encoded + row * row_bytes, errors);
            for (size_t k = 0; k < group; k++) {
                tile_errors[(done + k) * INGOT_TILE_ROWS + row] = errors[k];
            }
        }
    }
}
