#include "kernels/array/program.h"

static void bind_arguments(ingot_array_parameters *self,
                           ingot_array_packet *const packets[INGOT_ARRAY_FIFOS]) {
    for (size_t i = 0; i < self->binding_count; i++) {
        const ingot_array_binding *binding = &self->bindings[i];
        const uint8_t *place = (const uint8_t *)packets[binding->fifo] + binding->offset;
        uintptr_t word = binding->is_count ? *(const uint32_t *)place : (uintptr_t)place;
        __builtin_memcpy((uint8_t *)&self->args + binding->word * sizeof word, &word, sizeof word);
    }
}

static void take_step(uint8_t *data, array_step step, void (*work)(const array_step *step)) {
    ingot_array_parameters *self = (ingot_array_parameters *)data;
    ingot_array_packet *packets[INGOT_ARRAY_FIFOS];
    for (size_t fifo = 0; fifo < INGOT_ARRAY_FIFOS; fifo++) {
        size_t bank =
            (fifo == INGOT_ARRAY_OUT ? self->slices_done : self->steps_done) % INGOT_ARRAY_BANKS;
        packets[fifo] =
            (ingot_array_packet *)(data + self->buffers[fifo] + bank * self->buffer_bytes[fifo]);
    }
    step.counts = packets[INGOT_ARRAY_SHARED]->counts;
    step.rows = packets[INGOT_ARRAY_OWN]->counts[INGOT_ARRAY_ROWS];
    if (step.rows > 0) {
        bind_arguments(self, packets);
        work(&step);
    }
    if (step.sends) {
        packets[INGOT_ARRAY_OUT]->bytes =
            step.rows > 0 ? self->buffer_bytes[INGOT_ARRAY_OUT] - (uint32_t)sizeof **packets : 0;
    }
}

int VARIANT(run_array_program)(uint8_t *data, ingot_array_lock *locks,
                               void (*work)(const array_step *step)) {
    ingot_array_parameters *self = (ingot_array_parameters *)data;
    for (; self->steps_done < self->jobs * self->steps; self->steps_done++) {
        array_step step = {self, &self->args, .index = self->steps_done % self->steps,
                           .sums = data + self->sums, .scratch = data + self->scratch};
        step.sends = step.index + self->slices >= self->steps;
        step.slice = step.index + self->slices - self->steps;
        const size_t fifos = step.sends ? INGOT_ARRAY_FIFOS : INGOT_ARRAY_OUT;
        for (size_t fifo = 0; fifo < fifos; fifo++) {
            uint8_t needed = ingot_array_lock_of(fifo, fifo != INGOT_ARRAY_OUT);
            if (!ingot_array_is_available(&locks[needed])) {
                return needed;
            }
        }
        for (size_t fifo = 0; fifo < fifos; fifo++) {
            ingot_array_acquire(&locks[ingot_array_lock_of(fifo, fifo != INGOT_ARRAY_OUT)]);
        }
        take_step(data, step, work);
        for (size_t fifo = 0; fifo < fifos; fifo++) {
            ingot_array_release(&locks[ingot_array_lock_of(fifo, fifo == INGOT_ARRAY_OUT)]);
        }
        self->slices_done += step.sends;
    }
    return INGOT_ARRAY_DONE;
}
