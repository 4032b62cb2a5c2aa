/* The gated delta rule, as in kernels/recurrence/delta_net.c. y is a value head. An item has one
 * column of its state, which stays in registers while the tokens are of one sequence. */

#define NO_ROW 0xFFFFFFFFu

typedef struct shared {
    float query[KEY_SIZE];
    float key[KEY_SIZE];
} shared;

DEVICE GLOBAL float *column_in(const arguments *a, uint row) {
    uint strips = (a->value_size + STRIP - 1) / STRIP;
    ulong strip = ((ulong)row * a->heads + GROUP_Y) * strips + INDEX / STRIP;
    return AS(float, a->state) + strip * KEY_SIZE * STRIP + INDEX % STRIP;
}

/* The last strip's spare columns hold zeros. */
DEVICE bool has_column(const arguments *a, uint row) {
    return row < a->rows && INDEX / STRIP * STRIP < a->value_size;
}

DEVICE void put_back(const arguments *a, uint row, const float *column) {
    if (has_column(a, row)) {
        UNROLL
        for (uint i = 0; i < KEY_SIZE; i++) {
            column_in(a, row)[i * STRIP] = column[i];
        }
    }
}

DEVICE void advance(const arguments *a, LOCAL const shared *s, uint token, float *column) {
    float query_squares = a->epsilon;
    float key_squares = a->epsilon;
    float overlap = 0;
    float by_key = 0;
    float by_query = 0;
    UNROLL
    for (uint i = 0; i < KEY_SIZE; i++) {
        query_squares += s->query[i] * s->query[i];
        key_squares += s->key[i] * s->key[i];
        overlap += s->query[i] * s->key[i];
        by_key += s->key[i] * column[i];
        by_query += s->query[i] * column[i];
    }
    const ulong gate = (ulong)token * a->heads + GROUP_Y;
    const float step = load(a->steps, gate);
    const float decay = exp(load(a->rates, GROUP_Y) * (fmax(step, 0.0f) + log1p(exp(-fabs(step)))));
    const float key_factor = 1 / sqrt(key_squares);
    const uint place = 2 * a->key_heads * KEY_SIZE + GROUP_Y * a->value_size + INDEX;
    const float value = INDEX < a->value_size ? load(a->qkv, (ulong)token * a->width + place) : 0;
    const float change =
        (value - decay * key_factor * by_key) * key_factor / (1 + exp(-load(a->strengths, gate)));
    UNROLL
    for (uint i = 0; i < KEY_SIZE; i++) {
        column[i] = decay * column[i] + s->key[i] * change;
    }
    if (INDEX < a->value_size) {
        store(a->output, gate * a->value_size + INDEX,
              (decay * by_query + overlap * change) / sqrt(query_squares * KEY_SIZE));
    }
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    const uint key_head =
        a->cycles_keys ? GROUP_Y % a->key_heads : GROUP_Y / (a->heads / a->key_heads);
    float column[KEY_SIZE] = {0};
    uint held = NO_ROW;
    for (uint token = 0; token < a->tokens; token++) {
        BARRIER();
        FOR_ITEMS(i, KEY_SIZE) {
            ulong query = (ulong)token * a->width + key_head * KEY_SIZE + i;
            s->query[i] = load(a->qkv, query);
            s->key[i] = load(a->qkv, query + a->key_heads * KEY_SIZE);
        }
        BARRIER();
        uint row = AS(uint, a->sequences)[token];
        bool is_first = AS(uint, a->positions)[token] == 0;
        if (row >= a->rows) {
            report(a->faults, a->step, INGOT_FAULT_STATE);
        }
        if (row != held || is_first) {
            put_back(a, held, column);
            held = row;
            UNROLL
            for (uint i = 0; i < KEY_SIZE; i++) {
                column[i] = has_column(a, row) && !is_first ? column_in(a, row)[i * STRIP] : 0;
            }
        }
        advance(a, s, token, column);
    }
    put_back(a, held, column);
}
