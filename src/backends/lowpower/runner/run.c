/* Running an image's steps, in the caller's memory. */
#include "backends/lowpower/runner/format.h"

#define DECLARE(name, member, words)                                                               \
    ingot_fault ingot_##name##_scalar(const ingot_kernel_args *any, ingot_tile tile);
INGOT_IMAGE_KERNELS(DECLARE)

static ingot_status fail(ingot_runner *runner, const char *cause) {
    runner->error = cause;
    return INGOT_BAD_ARGUMENT;
}

static bool is_usable(const void *memory, size_t needed) {
    return needed == 0 || (memory && (uintptr_t)memory % INGOT_RUNNER_ALIGNMENT == 0);
}

ingot_status ingot_runner_bind(ingot_runner *runner, void *scratch, size_t scratch_bytes,
                               void *persistent, size_t persistent_bytes) {
    const ingot_runner_needs *needs = ingot_runner_get_needs(runner);
    if (!needs) {
        return fail(runner, "no image is open");
    }
    if (scratch_bytes < needs->scratch_bytes || !is_usable(scratch, needs->scratch_bytes)) {
        return fail(runner, "the scratch buffer is too small, or not aligned to 8 bytes");
    }
    if (persistent_bytes < needs->persistent_bytes ||
        !is_usable(persistent, needs->persistent_bytes)) {
        return fail(runner, "the persistent buffer is too small, or not aligned to 8 bytes");
    }
    runner->scratch = scratch;
    runner->persistent = persistent;
    return INGOT_OK;
}

void ingot_runner_reset(ingot_runner *runner) {
    const ingot_runner_needs *needs = ingot_runner_get_needs(runner);
    for (size_t i = 0; needs && runner->persistent && i < needs->state_count; i++) {
        const ingot_runner_port *state =
            ingot_runner_get_port(runner, needs->input_count + needs->output_count + i);
        bool is_wide = state->type == INGOT_TYPE_U16 || state->type == INGOT_TYPE_I16;
        for (size_t at = 0; at < state->bytes; at++) {
            runner->persistent[state->offset + at] =
                (uint8_t)((uint32_t)state->zero >> (is_wide ? at % 2 * 8 : 0));
        }
    }
}

typedef struct frame {
    const ingot_runner *runner;
    const void *const *inputs;
    void *const *outputs;
} frame;

static const void *start_of(const frame *self, size_t region) {
    const ingot_runner *runner = self->runner;
    size_t inputs = ingot_image_header_of(runner)->needs.input_count;
    return region == INGOT_IN_IMAGE          ? runner->image
           : region == INGOT_IN_SCRATCH      ? runner->scratch
           : region == INGOT_IN_PERSISTENT   ? runner->persistent
           : region - INGOT_IN_PORT < inputs ? self->inputs[region - INGOT_IN_PORT]
                                             : self->outputs[region - INGOT_IN_PORT - inputs];
}

static ingot_fault run_step(const frame *self, const ingot_image_step *step, ingot_kernel kernel) {
    union {
        ingot_kernel_args args;
        uintptr_t words[sizeof(ingot_kernel_args) / sizeof(uintptr_t)];
    } call;
    for (size_t i = 0; i < step->word_count; i++) {
        call.words[i] = (uintptr_t)(intptr_t)ingot_image_words_of(step)[i];
    }
    for (size_t i = 0; i < step->address_count; i++) {
        const ingot_image_address *address = &ingot_image_addresses_of(step)[i];
        call.words[address->word] += (uintptr_t)start_of(self, address->region);
    }
    ingot_fault fault = INGOT_FAULT_NONE;
    for (size_t y = 0; y < step->grid[1]; y++) {
        for (size_t x = 0; x < step->grid[0] && !fault; x++) {
            fault = kernel(&call.args, (ingot_tile){x, y, NULL, 1});
        }
    }
    return fault;
}

ingot_status ingot_runner_run_with(ingot_runner *runner,
                                   const ingot_kernel kernels[INGOT_IMAGE_KERNEL_COUNT],
                                   const void *const *inputs, void *const *outputs) {
    const ingot_runner_needs *needs = ingot_runner_get_needs(runner);
    if (!needs || !is_usable(runner->scratch, needs->scratch_bytes) ||
        !is_usable(runner->persistent, needs->persistent_bytes)) {
        return fail(runner, "it has no image, or no buffers");
    }
    const frame current = {runner, inputs, outputs};
    for (size_t i = 0; i < (size_t)needs->input_count + needs->output_count; i++) {
        if (!is_usable(start_of(&current, INGOT_IN_PORT + i),
                       ingot_runner_get_port(runner, i)->bytes)) {
            return fail(runner, "an input or an output is missing, or not aligned to 8 bytes");
        }
    }
    const ingot_image_step *step = ingot_image_first_step(runner);
    for (size_t left = ingot_image_header_of(runner)->step_count; left > 0; left--) {
        if (run_step(&current, step, kernels[step->kernel]) != INGOT_FAULT_NONE) {
            return fail(runner, "an index lies outside the table");
        }
        step = ingot_image_next_step(step);
    }
    return INGOT_OK;
}

ingot_status ingot_runner_run(ingot_runner *runner, const void *const *inputs,
                              void *const *outputs) {
#define PLAIN(name, member, words) ingot_##name##_scalar,
    static const ingot_kernel kernels[] = {INGOT_IMAGE_KERNELS(PLAIN)};
    return ingot_runner_run_with(runner, kernels, inputs, outputs);
}
