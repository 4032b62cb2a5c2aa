/* From a plan to an image. The plan's conversions between floats and codes become the image's
 * ports, and its other steps stay as they are. */
#ifndef INGOT_BACKENDS_LOWPOWER_COMPILER_H
#define INGOT_BACKENDS_LOWPOWER_COMPILER_H

#include "backends/cpu/program.h"
#include "backends/lowpower/runner/format.h"

typedef struct lowpower_port {
    const ingot_tensor *tensor; /* the graph's input, output or state */
    size_t buffer;              /* that holds its elements as the runner has them */
    ingot_runner_port stored;
} lowpower_port;

/* Where one of the plan's buffers lies. */
typedef struct lowpower_place {
    size_t port; /* from 1; zero for the scratch or the image */
    bool is_used;
    size_t first_step; /* of the image */
    size_t last_step;
    size_t bytes;
    size_t offset;
} lowpower_place;

/* Start from {program}, which is planned and loaded. */
typedef struct lowpower_compiler {
    const ingot_cpu_program *program;
    ingot_arena arena;
    ingot_step *steps;
    size_t step_count;
    lowpower_port *ports;
    size_t port_count;
    lowpower_place *places; /* by buffer; those past the plan's are ports that are copied to */
    size_t place_count;
    ingot_image_header header;
} lowpower_compiler;

/* ports.c. Sets the steps, the ports and what the places are used for. */
ingot_status lowpower_choose_steps(lowpower_compiler *compiler);

/* scratch.c. Sets the offsets in the scratch, and its two sizes in the header. */
ingot_status lowpower_plan_scratch(lowpower_compiler *self);

/* cycles.c. What a step takes on a Cortex-M4, as modelled. */
double lowpower_count_cycles(const ingot_step *step);

/* write.c. Fills in the rest of the header. */
ingot_status lowpower_write_image(lowpower_compiler *compiler, ingot_pages *image);

/* The place of a kernel in INGOT_IMAGE_KERNELS; their count for one that the runner lacks. */
size_t lowpower_kernel_number(ingot_kernel_id kernel);

static inline bool lowpower_is_in_scratch(const lowpower_compiler *self, size_t buffer) {
    return self->places[buffer].is_used && self->places[buffer].port == 0 &&
           self->program->plan.buffers[buffer].kind == INGOT_BUFFER_ARENA;
}

#endif
