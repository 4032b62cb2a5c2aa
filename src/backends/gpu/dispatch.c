#include "backends/gpu/dispatch.h"

#include "dtype/minifloat.h"

#include <assert.h>

static void add_field(ingot_gpu_dispatch *d, const char *name, ingot_gpu_field_kind kind,
                      size_t number) {
    assert(d->field_count < INGOT_GPU_MAX_FIELDS);
    d->fields[d->field_count++] = (ingot_gpu_field){name, kind, number};
}

static void add_word(ingot_gpu_dispatch *d, size_t word) {
    assert(d->launch.word_count < INGOT_GPU_MAX_WORDS);
    d->launch.words[d->launch.word_count++] = (uint32_t)word;
}

void ingot_gpu_constant(ingot_gpu_dispatch *d, const char *name, size_t value) {
    add_field(d, name, INGOT_GPU_CONSTANT, value);
}

void ingot_gpu_tensor(ingot_gpu_dispatch *d, const char *name, const void *place) {
    const ingot_gpu_place absent = {.type = (ingot_type)INGOT_GPU_ABSENT};
    const ingot_gpu_place *at = place ? place : &absent;
    assert(d->launch.buffer_count < INGOT_GPU_MAX_BUFFERS);
    add_field(d, name, INGOT_GPU_TENSOR, 0);
    d->launch.tensor_words[d->launch.buffer_count] = d->launch.word_count;
    d->launch.buffers[d->launch.buffer_count++] = at->memory;
    add_word(d, at->offset);
    add_word(d, (uint64_t)at->offset >> 32);
    add_word(d, at->is_packed ? INGOT_GPU_PACKED : at->type);
}

void ingot_gpu_size(ingot_gpu_dispatch *d, const char *name, size_t value) {
    d->too_large = value > INT32_MAX ? name : d->too_large;
    add_field(d, name, INGOT_GPU_WORDS, 0);
    add_word(d, value);
}

void ingot_gpu_real(ingot_gpu_dispatch *d, const char *name, float value) {
    add_field(d, name, INGOT_GPU_REALS, 0);
    add_word(d, ingot_f32_bits(value));
}

void ingot_gpu_words(ingot_gpu_dispatch *d, const char *name, const size_t *values, size_t count) {
    add_field(d, name, INGOT_GPU_WORDS, count);
    for (size_t i = 0; i < count; i++) {
        add_word(d, values[i]);
    }
}

void ingot_gpu_reals(ingot_gpu_dispatch *d, const char *name, const float *values, size_t count) {
    add_field(d, name, INGOT_GPU_REALS, count);
    for (size_t i = 0; i < count; i++) {
        add_word(d, ingot_f32_bits(values[i]));
    }
}
