/* Runs the file "image" on the frames of "inputs", and writes "outputs". A frame is the elements of
 * each port in turn. */
#include "board.h"
#include "ingot/runner.h"

enum {
    MOST_PORTS = 16,
    GUARD = 0xA5 /* after each buffer */
};

typedef struct memory {
    uint8_t *next;
    uint8_t *guards[MOST_PORTS + 2];
    size_t count;
} memory;

/* It is left as the board has it, so that nothing can count on zeros. */
static void *take(memory *self, size_t bytes) {
    uint8_t *data = self->next;
    self->next += (bytes / INGOT_RUNNER_ALIGNMENT + 1) * INGOT_RUNNER_ALIGNMENT;
    for (uint8_t *byte = data; byte < self->next && byte < board_memory_end; byte++) {
        *byte = GUARD;
    }
    self->guards[self->count++] = data + bytes;
    return data;
}

static const char *run_frames(ingot_runner *runner, void *const *ports) {
    const ingot_runner_needs *needs = ingot_runner_get_needs(runner);
    const uintptr_t inputs = board_open("inputs", false);
    const uintptr_t outputs = board_open("outputs", true);
    uint32_t most_ticks = 0;
    for (bool has_frame = true; has_frame;) {
        for (size_t i = 0; i < needs->input_count; i++) {
            size_t bytes = ingot_runner_get_port(runner, i)->bytes;
            has_frame &= board_read(inputs, ports[i], bytes) == bytes;
        }
        uint32_t start = board_ticks();
        if (has_frame && ingot_runner_run(runner, (const void *const *)ports,
                                          ports + needs->input_count) != INGOT_OK) {
            return runner->error;
        }
        uint32_t ticks = board_ticks() - start;
        most_ticks = ticks > most_ticks ? ticks : most_ticks;
        for (size_t i = needs->input_count;
             has_frame && i < needs->input_count + needs->output_count; i++) {
            board_write(outputs, ports[i], ingot_runner_get_port(runner, i)->bytes);
        }
    }
    board_print("ticks", most_ticks);
    board_print("stack", board_stack_used());
    return NULL;
}

const char *firmware_main(void) {
    size_t room = (uintptr_t)board_memory_end - (uintptr_t)board_memory_start;
    size_t bytes = board_read(board_open("image", false), board_memory_start, room);
    ingot_runner runner;
    if (ingot_runner_open(&runner, board_memory_start, bytes) != INGOT_OK) {
        return runner.error;
    }
    const ingot_runner_needs *needs = ingot_runner_get_needs(&runner);
    if (needs->input_count == 0 || needs->input_count + needs->output_count > MOST_PORTS) {
        return "the model has no input, or too many ports";
    }
    memory all = {.next = board_memory_start + bytes};
    void *scratch = take(&all, needs->scratch_bytes);
    void *persistent = take(&all, needs->persistent_bytes);
    void *ports[MOST_PORTS] = {0};
    for (size_t i = 0; i < needs->input_count + needs->output_count; i++) {
        ports[i] = take(&all, ingot_runner_get_port(&runner, i)->bytes);
    }
    if (all.next > board_memory_end) {
        return "the board has too little memory";
    }
    if (ingot_runner_bind(&runner, scratch, needs->scratch_bytes, persistent,
                          needs->persistent_bytes) != INGOT_OK) {
        return runner.error;
    }
    ingot_runner_reset(&runner);
    const char *failure = run_frames(&runner, ports);
    for (size_t i = 0; i < all.count; i++) {
        failure = *all.guards[i] != GUARD ? "a buffer was overrun" : failure;
    }
    return failure;
}
