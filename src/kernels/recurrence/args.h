/* The arguments of the kernels that carry a state from one token to the next. A tile goes through
 * all the tokens in order, so how they were cut into batches changes no bit. */
#ifndef INGOT_KERNELS_RECURRENCE_ARGS_H
#define INGOT_KERNELS_RECURRENCE_ARGS_H

#include "kernels/tile.h"

enum {
    INGOT_CONV_TILE_CHANNELS = 512,
    INGOT_STATE_STRIP = 32 /* columns; at 128 rows a strip stays in the first-level cache */
};

/* A state with a row for each sequence. Position zero starts from zeros. */
typedef struct ingot_carried_state {
    float *data;
    const int32_t *positions; /* [tokens] */
    const int32_t *sequences; /* [tokens] */
    size_t tokens;
    size_t rows;
} ingot_carried_state;

/* x counts blocks of INGOT_CONV_TILE_CHANNELS channels. */
typedef struct ingot_causal_conv_args {
    ingot_carried_state past; /* [rows, taps - 1, channels], oldest first */
    const float *input;       /* [tokens, channels] */
    const float *weight;      /* [taps, channels] */
    float *output;
    size_t channels;
    size_t taps;
    bool silu;
} ingot_causal_conv_args;

/* x is a value head. */
typedef struct ingot_delta_net_args {
    ingot_carried_state state; /* [rows, heads, strips, key_size, INGOT_STATE_STRIP] */
    const float *qkv;          /* [tokens, width]: queries, keys, then values */
    const float *steps;        /* [tokens, heads] */
    const float *strengths;    /* [tokens, heads] */
    const float *rates;        /* [heads] */
    float *output;             /* [tokens, heads, value_size] */
    size_t width;
    size_t heads;
    size_t key_heads;
    size_t key_size;
    size_t value_size;
    bool cycles_keys;
} ingot_delta_net_args;

/* Of the state. */
static inline size_t ingot_delta_head_floats(const ingot_delta_net_args *args) {
    return ingot_ceil_div(args->value_size, INGOT_STATE_STRIP) * args->key_size * INGOT_STATE_STRIP;
}

static inline size_t ingot_key_head_of(size_t head, size_t heads, size_t key_heads, bool cycles) {
    return cycles ? head % key_heads : head / (heads / key_heads);
}

/* Keeps the norm of a query or a key from zero. */
#define INGOT_DELTA_NET_EPSILON 1e-6F

#endif
