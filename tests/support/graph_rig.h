/* A backend, a context and one graph, with memory for the graph's bindings. Random data comes from
 * one seed, so rigs that make the same calls get the same data. */
#ifndef INGOT_TESTS_GRAPH_RIG_H
#define INGOT_TESTS_GRAPH_RIG_H

#include "support/check.h"

#include "base/memory.h"
#include "base/random.h"
#include "ingot/gpu.h"
#include "ingot/ops.h"

enum {
    RIG_MAX_BINDINGS = 64
};

/* For rig_cache, whose halves are otherwise F16. */
typedef struct cache_types {
    bool q8_0_keys;
    bool q8_0_values;
} cache_types;

/* Zeros give the default backend on one thread. */
typedef struct rig_options {
    const char *backend;
    const char *isa;
    const ingot_profiler *profiler;
    int64_t extra_threads;
    ingot_activations activations;
    bool unfused;
    cache_types cache;
    const ingot_logger *logger;
    bool on_array; /* the NPU's; the CPU runs what it has no program for */

    /* For a GPU. OpenCL's rigs share one repository of kernels, unless they name their own. */
    ingot_precision precision;
    unsigned emulations;
    const char *kernel_repository;
    int64_t device;
    bool shares_context; /* with the others that do, and have the same emulations and device */

    uint32_t rounds_for; /* the reference rounds its inputs as a device with these tensor cores */
} rig_options;

typedef enum rig_role {
    RIG_RANDOM_INPUT, /* rig_feed fills it */
    RIG_GIVEN,        /* the test binds it */
    RIG_OUTPUT,
} rig_role;

typedef struct rig {
    rig_options options;
    char label[80]; /* for messages */
    ingot_backend *backend;
    ingot_context *context;
    ingot_graph *graph;
    ingot_arena borrowed; /* lives as long as the graph */
    ingot_random random;
    ingot_dim tokens; /* zero until rig_tokens is called */
    bool finalized;

    ingot_binding bindings[RIG_MAX_BINDINGS];
    rig_role roles[RIG_MAX_BINDINGS];
    int32_t index_bounds[RIG_MAX_BINDINGS];
    size_t binding_count;
} rig;

typedef struct rig_log {
    char text[4096]; /* a line for each message */
} rig_log;

/* Empties `log` and returns a logger that writes to it. */
ingot_logger rig_logger(rig_log *log, ingot_log_level level);

rig *rig_open(rig_options options);
void rig_close(rig *r);

/* The teardown of a group of tests whose rigs share contexts. */
int rig_free_shared_contexts(void **state);

/* Replaces the graph with an empty one, and starts the random data again. */
void rig_restart(rig *r);

/* The symbol "tokens", which has no bound. */
ingot_dim rig_tokens(rig *r);

/* Inputs for rig_feed: floats in [-1, 1), or indices below `bound`. */
ingot_tensor *rig_input(rig *r, const char *name, ingot_shape shape);
ingot_tensor *rig_indices(rig *r, const char *name, ingot_shape shape, int32_t bound);

/* A state that rig_feed fills as it does an input. */
ingot_tensor *rig_random_state(rig *r, const char *name, ingot_shape shape);

/* An input and a state for rig_bind. */
ingot_tensor *rig_given(rig *r, const char *name, ingot_type type, ingot_shape shape);
ingot_tensor *rig_state(rig *r, const char *name, ingot_type type, ingot_shape shape);

/* An input that is bound at once, to a copy of `data`. */
ingot_tensor *rig_fixed(rig *r, const char *name, ingot_type type, ingot_shape shape,
                        const void *data);
ingot_tensor *rig_floats(rig *r, const char *name, ingot_shape shape, const float *data);

void rig_output(rig *r, ingot_tensor *value, const char *name);

/* In [-1, 1). */
float rig_random_float(rig *r);

/* Binds and returns memory of just the right size: a copy of `data`, or zeros if that is NULL. */
void *rig_bind(rig *r, const char *name, ingot_shape shape, const void *data);

/* Binds new data to each random input, with this value for rig_tokens. */
void rig_feed(rig *r, size_t tokens);

void rig_finalize(rig *r);

/* `result` is NULL, and finalizing fails with a message that holds `fragment`. Restarts the rig. */
void rig_expect_refusal(rig *r, const ingot_tensor *result, ingot_status status,
                        const char *fragment);

/* Finalizes if need be, binds outputs that are full of NaN, and executes. */
ingot_status rig_execute(rig *r);

ingot_binding *rig_binding(rig *r, const char *name);
void *rig_data(rig *r, const char *name);

/* The tensor's memory holds these floats and no more, each within `tolerance`. */
void rig_expect_floats(rig *r, const char *name, const float *expected, size_t count,
                       double tolerance);

#define rig_expect(r, name, tolerance, ...)                                                        \
    rig_expect_floats(r, name, (float[]){__VA_ARGS__}, INGOT_COUNT(((float[]){__VA_ARGS__})),      \
                      tolerance)

/* The two rigs hold the same bytes for this tensor. */
void rig_expect_same_bits(rig *a, rig *b, const char *name);

#endif
