/* The low-power runner: it executes an image that `ingot compile --backend lowpower` has written.
 * docs/lowpower.md is the manual, and examples/stream.c a whole program.
 *
 * It uses no heap, threads, floating point or operating system, and has no writable globals. All
 * memory is the caller's. This header needs only what a freestanding compiler has.
 *
 * An image's checksum finds damage. Its steps are trusted, as the firmware around them is. */
#ifndef INGOT_RUNNER_H
#define INGOT_RUNNER_H

#include "ingot/core.h"

enum {
    INGOT_RUNNER_ALIGNMENT = 8, /* of the image, the two buffers, and every input and output */
    INGOT_RUNNER_MAX_RANK = 8
};

/* Its members are the runner's own, but for `error`. */
typedef struct ingot_runner {
    const char *error; /* the cause of its latest failure */
    const uint8_t *image;
    uint8_t *scratch;
    uint8_t *persistent;
    void *reserved[4];
} ingot_runner;

/* This and the next are views of the image. */
typedef struct ingot_runner_needs {
    uint32_t scratch_bytes;    /* used only during a frame, so runners may share it */
    uint32_t persistent_bytes; /* the states, from frame to frame */
    uint32_t input_count;
    uint32_t output_count;
    uint32_t state_count;
} ingot_runner_needs;

/* real = (element - zero) * scale. Where the model itself has integers, the scale is 0. */
typedef struct ingot_runner_port {
    uint32_t name; /* for ingot_runner_port_name */
    uint32_t type; /* an ingot_type */
    uint32_t bytes;
    uint32_t scale_bits; /* of a float */
    int32_t zero;
    uint32_t offset; /* of a state, in the persistent buffer */
    uint32_t rank;
    uint32_t dims[INGOT_RUNNER_MAX_RANK];
} ingot_runner_port;

/* Checks the image, which it reads where it lies, for as long as the runner is used. What follows
 * the image within `bytes` is ignored. There is nothing to close. */
INGOT_API ingot_status ingot_runner_open(ingot_runner *runner, const void *image, size_t bytes);

INGOT_API const ingot_runner_needs *ingot_runner_get_needs(const ingot_runner *runner);

/* The inputs, then the outputs, then the states, in the model's order; NULL after the last. An
 * input that the model rounds in several ways, and that has no calibrated range, has one for each.
 */
INGOT_API const ingot_runner_port *ingot_runner_get_port(const ingot_runner *runner, size_t index);
INGOT_API const char *ingot_runner_port_name(const ingot_runner *runner,
                                             const ingot_runner_port *port);

/* Takes the two buffers, and leaves their contents as they are. */
INGOT_API ingot_status ingot_runner_bind(ingot_runner *runner, void *scratch, size_t scratch_bytes,
                                         void *persistent, size_t persistent_bytes);

/* Sets every state to what stands for zero. Call it before a stream's first frame. */
INGOT_API void ingot_runner_reset(ingot_runner *runner);

/* One frame. It can fail only on an index that lies outside its table. */
INGOT_API ingot_status ingot_runner_run(ingot_runner *runner, const void *const *inputs,
                                        void *const *outputs);

#endif
