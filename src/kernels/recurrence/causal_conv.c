/* Tokens go in runs of one sequence. Within a run the taps read the input itself, so the state is
 * read only by its first tokens, and written once. */
#include "kernels/prefetch.h"
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

enum {
    USUAL_TAPS = 4,
    TOKENS_AHEAD = 2
};

/* One tile's channels of a run. Rows lie `stride` apart. */
typedef struct run {
    float *past;
    const float *input;
    const float *weight;
    float *output;
    size_t tokens;
    size_t channels;
    size_t stride;
    bool silu;
} run;

/* Of the past and the input together. */
INGOT_INLINE const float *row_at(const run *r, size_t taps, size_t index) {
    return index + 1 < taps ? r->past + index * r->stride
                            : r->input + (index + 1 - taps) * r->stride;
}

INGOT_INLINE void convolve_vector(const run *r, size_t taps, size_t token, size_t channel,
                                  size_t count) {
    vf32 sum = vf32_splat(0);
    for (size_t tap = 0; tap < taps; tap++) {
        sum = vf32_fma(vf32_load_upto(row_at(r, taps, token + tap) + channel, count),
                       vf32_load_upto(r->weight + tap * r->stride + channel, count), sum);
    }
    vf32_store_upto(r->output + token * r->stride + channel, r->silu ? vf32_silu(sum) : sum, count);
}

INGOT_INLINE void convolve(const run r, size_t taps) {
    const size_t whole = r.channels / LANES * LANES;
    for (size_t token = 0; token < r.tokens; token++) {
        if (token + TOKENS_AHEAD < r.tokens) { /* the rows are too far apart to be foreseen */
            size_t ahead = (token + TOKENS_AHEAD) * r.stride;
            prefetch_near((uintptr_t)(r.input + ahead), r.channels * sizeof(float));
            prefetch_near((uintptr_t)(r.output + ahead), r.channels * sizeof(float));
        }
        for (size_t channel = 0; channel < whole; channel += LANES) {
            convolve_vector(&r, taps, token, channel, LANES);
        }
        if (whole < r.channels) {
            convolve_vector(&r, taps, token, whole, r.channels - whole);
        }
    }
    for (size_t row = 0; row + 1 < taps; row++) {
        VARIANT(store_floats)
        (r.past + row * r.stride, row_at(&r, taps, r.tokens + row), r.channels);
    }
}

static void forget(const run *r, size_t taps) {
    for (size_t row = 0; row + 1 < taps; row++) {
        for (size_t i = 0; i < r->channels; i += LANES) {
            vf32_store_upto(r->past + row * r->stride + i, vf32_splat(0), r->channels - i);
        }
    }
}

static size_t run_length(const ingot_carried_state *state, size_t first) {
    size_t end = first + 1;
    while (end < state->tokens && state->sequences[end] == state->sequences[first] &&
           state->positions[end] != 0) {
        end++;
    }
    return end - first;
}

ingot_fault VARIANT(causal_conv)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_causal_conv_args *args = &any->causal_conv;
    const ingot_range part = ingot_tile_range(tile.x, INGOT_CONV_TILE_CHANNELS, args->channels);
    run r = {.weight = args->weight + part.first,
             .channels = part.end - part.first,
             .stride = args->channels,
             .silu = args->silu};
    for (size_t token = 0; token < args->past.tokens; token += r.tokens) {
        size_t row = (size_t)args->past.sequences[token];
        if (row >= args->past.rows) {
            return INGOT_FAULT_STATE;
        }
        r.past = args->past.data + row * (args->taps - 1) * r.stride + part.first;
        r.input = args->input + token * r.stride + part.first;
        r.output = args->output + token * r.stride + part.first;
        r.tokens = run_length(&args->past, token);
        if (args->past.positions[token] == 0) {
            forget(&r, args->taps);
        }
        if (args->taps == USUAL_TAPS) {
            convolve(r, USUAL_TAPS);
        } else {
            convolve(r, args->taps);
        }
    }
    return INGOT_FAULT_NONE;
}
