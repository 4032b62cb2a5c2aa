/* The gated delta rule. With q and k normalized, a token does this to its head's state S:
 *
 *     change = strength * (v - decay * k S)
 *     output = decay * q S + (q . k) * change
 *     S = decay * S + k^T change
 *
 * Both products read the old state, so one pass over it gives eight independent sums, and a second
 * updates it. The norms become scalar factors. Columns never meet, so lanes are columns. */
#include "kernels/prefetch.h"
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

enum {
    STRIP = INGOT_STATE_STRIP,
    VECTORS = STRIP / LANES < 4 ? STRIP / LANES : 4, /* of a row, at a time */
    BLOCK = 16                                       /* tokens that visit a strip together */
};

/* One token of one head. */
typedef struct update {
    const float *query;
    const float *key;
    const float *value;
    float *output;
    float *state;
    bool is_first;
    float query_factor;
    float key_factor;
    float overlap; /* of the query and the key as they are given */
} update;

typedef struct block {
    update updates[BLOCK];
    float decays[BLOCK];
    float strengths[BLOCK];
} block;

static void measure(update *u, size_t size) {
    vf32 queries[SUM_VECTORS] = {0};
    vf32 keys[SUM_VECTORS] = {0};
    vf32 both[SUM_VECTORS] = {0};
    for (size_t i = 0; i < size; i += SUM_LANES) {
        INGOT_UNROLL
        for (size_t v = 0; v < SUM_VECTORS; v++) {
            size_t at = ingot_min(i + v * LANES, size);
            vf32 q = vf32_load_upto(u->query + at, size - at);
            vf32 k = vf32_load_upto(u->key + at, size - at);
            queries[v] = vf32_fma(q, q, queries[v]);
            keys[v] = vf32_fma(k, k, keys[v]);
            both[v] = vf32_fma(q, k, both[v]);
        }
    }
    const float epsilon = INGOT_DELTA_NET_EPSILON;
    u->query_factor = 1 / __builtin_sqrtf((add_partial_sums(queries) + epsilon) * (float)size);
    u->key_factor = 1 / __builtin_sqrtf(add_partial_sums(keys) + epsilon);
    u->overlap = add_partial_sums(both);
}

/* A decay too small to matter becomes zero, so that it makes no subnormal products. */
static void open_gates(const ingot_delta_net_args *args, size_t head, ingot_range tokens,
                       block *b) {
    for (size_t i = 0; i < BLOCK; i++) {
        size_t token = ingot_min(tokens.first + i, tokens.end - 1);
        b->decays[i] = args->steps[token * args->heads + head];
        b->strengths[i] = args->strengths[token * args->heads + head];
    }
    for (size_t i = 0; i < BLOCK; i += LANES) {
        vf32 decay = vf32_exp(vf32_softplus(vf32_load(b->decays + i)) * args->rates[head]);
        vf32_store(b->decays + i, vf32_by_sign(decay - 0x1p-60F, vf32_splat(0), decay));
        vf32_store(b->strengths + i, 1.0F / (1.0F + vf32_exp(-vf32_load(b->strengths + i))));
    }
}

static ingot_fault prepare(const ingot_delta_net_args *args, size_t head, ingot_range tokens,
                           block *b) {
    const size_t head_floats = ingot_delta_head_floats(args);
    const size_t all_keys = args->key_heads * args->key_size;
    const size_t key_head =
        ingot_key_head_of(head, args->heads, args->key_heads, args->cycles_keys);
    for (size_t token = tokens.first; token < tokens.end; token++) {
        size_t row = (size_t)args->state.sequences[token];
        if (row >= args->state.rows) {
            return INGOT_FAULT_STATE;
        }
        const float *qkv = args->qkv + token * args->width;
        update *u = &b->updates[token - tokens.first];
        u->query = qkv + key_head * args->key_size;
        u->key = u->query + all_keys;
        u->value = qkv + 2 * all_keys + head * args->value_size;
        u->output = args->output + (token * args->heads + head) * args->value_size;
        u->state = args->state.data + (row * args->heads + head) * head_floats;
        u->is_first = args->state.positions[token] == 0;
        prefetch_near((uintptr_t)u->value, args->value_size * sizeof(float));
        measure(u, args->key_size);
    }
    open_gates(args, head, tokens, b);
    return INGOT_FAULT_NONE;
}

/* Takes VECTORS vectors of columns, from `column` on, through token `index` of the block. */
static void advance(const ingot_delta_net_args *args, const block *b, size_t index, size_t column) {
    const update u = b->updates[index];
    const size_t rows = args->key_size;
    const float decay = b->decays[index];
    float *state = u.state + column / STRIP * rows * STRIP + column % STRIP;
    for (size_t row = 0; u.is_first && row < rows; row++) {
        INGOT_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            vf32_store(state + row * STRIP + v * LANES, vf32_splat(0));
        }
    }

    vf32 by_key[VECTORS] = {0};
    vf32 by_query[VECTORS] = {0};
    for (size_t row = 0; row < rows; row++) {
        INGOT_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            vf32 old = vf32_load(state + row * STRIP + v * LANES);
            by_key[v] = vf32_fma(old, vf32_splat(u.key[row]), by_key[v]);
            by_query[v] = vf32_fma(old, vf32_splat(u.query[row]), by_query[v]);
        }
    }

    vf32 changes[VECTORS];
    INGOT_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        size_t at = ingot_min(column + v * LANES, args->value_size);
        vf32 value = vf32_load_upto(u.value + at, args->value_size - at);
        changes[v] = vf32_fma(by_key[v], vf32_splat(-decay * u.key_factor), value) *
                     (b->strengths[index] * u.key_factor);
        vf32 output = vf32_fma(changes[v], vf32_splat(u.overlap), by_query[v] * decay);
        vf32_store_upto(u.output + at, output * u.query_factor, args->value_size - at);
    }

    for (size_t row = 0; row < rows; row++) {
        vf32 key = vf32_splat(u.key[row]);
        INGOT_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            float *at = state + row * STRIP + v * LANES;
            vf32_store(at, vf32_fma(changes[v], key, vf32_load(at) * decay));
        }
    }
}

ingot_fault VARIANT(delta_net)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_delta_net_args *args = &any->delta_net;
    const size_t columns = ingot_ceil_div(args->value_size, STRIP) * STRIP;
    for (size_t index = 0; index * BLOCK < args->state.tokens; index++) {
        ingot_range tokens = ingot_tile_range(index, BLOCK, args->state.tokens);
        block b;
        ingot_fault fault = prepare(args, tile.x, tokens, &b);
        if (fault) {
            return fault;
        }
        for (size_t column = 0; column < columns; column += (size_t)VECTORS * LANES) {
            for (size_t i = 0; i < tokens.end - tokens.first; i++) {
                advance(args, &b, i, column);
            }
        }
    }
    return INGOT_FAULT_NONE;
}
