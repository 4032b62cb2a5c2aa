/* The gated delta rule, as in kernels/recurrence/delta_net.c. y is a value head, and x a strip of
 * its state, which stays in registers; four lanes share each column.
 *
 * Only the state's update is serial. All else is done for CHUNK tokens at once, eight lanes to
 * each, so the serial loop waits for no load and no barrier. */
#include "warp.cu"

#define CHUNK (ITEMS / 8)
#define QUADS ((KEY_SIZE + 15) / 16) /* a lane's, of a column */
#define NO_ROW 0xFFFFFFFFu

static_assert(ITEMS == 4 * STRIP, "four lanes share a column");

/* The query and the key are not yet normalized, and end in zeros. */
struct prepared_token {
    quad query[4 * QUADS];
    quad key[4 * QUADS];
    float values[STRIP];
    float query_factor;
    float key_factor;
    float overlap;
    float decay;
    float strength;
    uint row;
    bool is_first;
};

typedef struct shared {
    prepared_token tokens[CHUNK];
} shared;

DEVICE void prepare(const arguments *a, uint token, prepared_token *prepared) {
    const uint key_head =
        a->cycles_keys ? GROUP_Y % a->key_heads : GROUP_Y / (a->heads / a->key_heads);
    const ulong start = (ulong)token * a->width;
    float query_squares = 0;
    float key_squares = 0;
    float overlap = 0;
    for (uint i = ITEM % 8; i < 4 * QUADS; i += 8) {
        const ulong place = start + key_head * KEY_SIZE + 4 * i;
        const uint count = KEY_SIZE - min(4 * i, (uint)KEY_SIZE);
        const quad query = prepared->query[i] = load_quad(a->qkv, place, count);
        const quad key = prepared->key[i] =
            load_quad(a->qkv, place + a->key_heads * KEY_SIZE, count);
        FOR_EACH(k, 4) {
            query_squares += query.at[k] * query.at[k];
            key_squares += key.at[k] * key.at[k];
            overlap += query.at[k] * key.at[k];
        }
    }
    const ulong values = start + 2 * a->key_heads * KEY_SIZE + GROUP_Y * a->value_size;
    for (uint i = ITEM % 8; i < STRIP; i += 8) {
        const uint column = GROUP_X * STRIP + i;
        prepared->values[i] = column < a->value_size ? load(a->qkv, values + column) : 0;
    }
    query_squares = sum_among(8, query_squares);
    key_squares = sum_among(8, key_squares);
    overlap = sum_among(8, overlap);
    if (ITEM % 8 != 0) {
        return;
    }
    const ulong gate = (ulong)token * a->heads + GROUP_Y;
    const float step = load(a->steps, gate);
    prepared->query_factor = 1 / sqrt((query_squares + a->epsilon) * KEY_SIZE);
    prepared->key_factor = 1 / sqrt(key_squares + a->epsilon);
    prepared->overlap = overlap;
    prepared->decay = exp(load(a->rates, GROUP_Y) * (fmax(step, 0.0f) + log1p(exp(-fabs(step)))));
    prepared->strength = 1 / (1 + exp(-load(a->strengths, gate)));
    prepared->row = AS(uint, a->sequences)[token];
    prepared->is_first = AS(uint, a->positions)[token] == 0;
    if (prepared->row >= a->rows) {
        report(a->faults, a->step, INGOT_FAULT_STATE);
    }
}

/* Between the registers and a row of the state, if that exists. */
DEVICE void move_column(const arguments *a, uint row, bool stores, quad *column) {
    if (row >= a->rows) {
        return;
    }
    const uint strips = (a->value_size + STRIP - 1) / STRIP;
    const ulong strip = ((ulong)row * a->heads + GROUP_Y) * strips + GROUP_X;
    float *own = AS(float, a->state) + strip * KEY_SIZE * STRIP + ITEM / 4;
    FOR_EACH(i, 4 * QUADS) {
        const uint element = i / 4 * 16 + ITEM % 4 * 4 + i % 4;
        if (element < KEY_SIZE && stores) {
            own[element * STRIP] = column[i / 4].at[i % 4];
        } else if (element < KEY_SIZE) {
            column[i / 4].at[i % 4] = own[element * STRIP];
        }
    }
}

/* Returns the column's output. */
DEVICE float advance(const prepared_token *token, quad *column) {
    quad key[QUADS];
    float by_key = 0;
    float by_query = 0;
    FOR_EACH(i, QUADS) {
        const quad query = token->query[4 * i + ITEM % 4];
        key[i] = token->key[4 * i + ITEM % 4];
        FOR_EACH(k, 4) {
            by_key += key[i].at[k] * column[i].at[k];
            by_query += query.at[k] * column[i].at[k];
        }
    }
    const float decay = token->decay;
    const float predicted = decay * token->key_factor * sum_among(4, by_key);
    const float change =
        (token->values[ITEM / 4] - predicted) * token->key_factor * token->strength;
    FOR_EACH(i, QUADS) {
        FOR_EACH(k, 4) {
            column[i].at[k] = decay * column[i].at[k] + key[i].at[k] * change;
        }
    }
    return (decay * sum_among(4, by_query) + token->overlap * change) * token->query_factor;
}

DEVICE void run(const arguments *a, shared *s) {
    const uint own_column = GROUP_X * STRIP + ITEM / 4;
    quad column[QUADS] = {};
    uint held = NO_ROW;
    for (uint first = 0; first < a->tokens; first += CHUNK) {
        BARRIER();
        prepare(a, min(first + ITEM / 8, a->tokens - 1), &s->tokens[ITEM / 8]);
        BARRIER();
#pragma unroll 1
        for (uint i = 0; i < min(a->tokens - first, (uint)CHUNK); i++) {
            const prepared_token *token = &s->tokens[i];
            if (token->row != held || token->is_first) {
                move_column(a, held, true, column);
                held = token->row;
                FOR_EACH(k, QUADS) {
                    column[k] = {};
                }
                move_column(a, token->is_first ? NO_ROW : held, false, column);
            }
            const float output = advance(token, column);
            if (ITEM % 4 == 0 && own_column < a->value_size) {
                const ulong head = (ulong)(first + i) * a->heads + GROUP_Y;
                store(a->output, head * a->value_size + own_column, output);
            }
        }
    }
    move_column(a, held, true, column);
}
