/* Comparing every target with the reference backend. The reference never fuses, so a pass that
 * changes a graph's meaning shows too. */
#ifndef INGOT_TESTS_GRAPH_CONFORMANCE_H
#define INGOT_TESTS_GRAPH_CONFORMANCE_H

#include "support/graph_cache.h"
#include "support/graph_constants.h"
#include "support/graph_targets.h"

/* Errors, as fractions of the largest magnitude in the reference's tensor. */
typedef struct tolerance {
    double usual;
    double rare; /* allowed to one element in a hundred */
} tolerance;

#define EXACT ((tolerance){0, 0})

/* For a result that passes through this many float roundings. Each is off by at most 2^-24 of a
 * value about as large as the results; they add up as a random walk, of which this allows four
 * deviations. */
tolerance after_roundings(size_t count);

/* The same, for such a result rounded to int8: the rare value that lies within that error of a tie
 * may take the neighbouring code, which is 1/127 of its group's peak away. */
tolerance quantized_after_roundings(size_t count);

/* The same for NVFP4, whose widest step, from 4 to 6, is a third of the peak. */
tolerance nvfp4_after_roundings(size_t count);

/* Its ingot_tensor_cores flags. */
uint32_t cores_of(const rig *target);

typedef struct conformance_case {
    const char *name;
    void (*build)(rig *r, const struct conformance_case *self);
    tolerance tolerance;
    double on_cores; /* the tolerance, if larger, where tensor cores round the matmuls' floats */
    ingot_activations activations;
    bool unfused;
    cache_types cache;
    bool cancels;     /* its terms may be far larger than its results, so halves say nothing */
    bool mixes_types; /* in a GLU, which tensor cores then leave unfused */
    bool long_batch;  /* adds a run of 257 tokens, more than any tile holds */

    /* For `build` to use as it likes. */
    weight_format format;
    weight_format other_format;
    ingot_tensor *(*activation)(ingot_tensor *x);
    ingot_dim width;
    ingot_dim outputs;
    head_layout heads;
    int64_t window;
    float input_scale;
    bool variant;
    size_t choice;
    uint64_t seed;
} conformance_case;

/* Builds the graph on every target and runs it with 1, 3, 5, 8 and 9 tokens in turn, comparing the
 * outputs and the states after each. A graph with a rig_cache gets the stream's next tokens; a Q8_0
 * cache must come out the same to the byte. */
void check_conformance(const conformance_case *test);

/* The same, on the targets that a function such as target_at lists. */
typedef bool (*target_lister)(size_t index, rig_options *options);
void check_conformance_on(const conformance_case *test, target_lister list);

#endif
