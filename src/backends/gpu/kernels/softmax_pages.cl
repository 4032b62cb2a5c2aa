/* Attention's running softmax. A group takes up to QUERIES queries through the keys, ITEMS keys at
 * a time: an item has a key while they are scored, and then a column of the values. The including
 * file has the type `page` and the functions key_at, value_at and score_of. */

typedef struct shared {
    float rows[QUERIES * HEAD]; /* the queries, and in the end the results */
    float scores[QUERIES][ITEMS + 1];
    float largest[QUERIES];
    float shrink[QUERIES];
    float totals[QUERIES];
    uint targets[QUERIES];
} shared;

#define PARTS (HEAD / ITEMS)
#define FOR_QUERIES(q, from, to)                                                                   \
    UNROLL                                                                                         \
    for (uint q = 0; q < QUERIES; q++)                                                             \
        if (q >= from && q < to)

DEVICE void begin_softmax(LOCAL shared *s, float *mixed) {
    UNROLL
    for (uint i = 0; i < QUERIES * PARTS; i++) {
        mixed[i] = 0;
    }
    FOR_ITEMS(q, QUERIES) {
        s->largest[q] = -0x1.fffffep127f;
        s->totals[q] = 0;
    }
}

/* For the queries from `from` to `to`, and the page's first `count` keys. */
DEVICE void attend_page(const arguments *a, LOCAL shared *s, page at, uint count, uint from,
                        uint to, float *mixed) {
    BARRIER();
    if (ITEM < count) {
        float sums[QUERIES] = {0};
        for (uint i = 0; i < a->key_size; i++) {
            float key = key_at(a, at, ITEM, i);
            FOR_QUERIES(q, from, to) {
                sums[q] += s->rows[q * a->key_size + i] * key;
            }
        }
        FOR_QUERIES(q, from, to) {
            s->scores[q][ITEM] = score_of(a, at, q, ITEM, sums[q] * a->scale);
        }
    }
    BARRIER();
    if (ITEM >= from && ITEM < to) {
        float before = s->largest[ITEM];
        float largest = before;
        for (uint key = 0; key < count; key++) {
            largest = fmax(largest, s->scores[ITEM][key]);
        }
        s->largest[ITEM] = largest;
        s->shrink[ITEM] = exp(before - largest);
    }
    BARRIER();
    for (uint q = from; q < to && ITEM < count; q++) {
        s->scores[q][ITEM] = exp(s->scores[q][ITEM] - s->largest[q]);
    }
    BARRIER();
    if (ITEM >= from && ITEM < to) {
        float total = s->totals[ITEM] * s->shrink[ITEM];
        for (uint key = 0; key < count; key++) {
            total += s->scores[ITEM][key];
        }
        s->totals[ITEM] = total;
    }
    UNROLL
    for (uint part = 0; part < PARTS; part++) {
        FOR_QUERIES(q, from, to) {
            mixed[q * PARTS + part] *= s->shrink[q];
        }
        for (uint key = 0; key < count && part * ITEMS + ITEM < a->value_size; key++) {
            float value = value_at(a, at, key, part * ITEMS + ITEM);
            FOR_QUERIES(q, from, to) {
                mixed[q * PARTS + part] += s->scores[q][key] * value;
            }
        }
    }
}

/* Leaves the results in `rows`. */
DEVICE void end_softmax(const arguments *a, LOCAL shared *s, uint queries, bool zero_if_masked,
                        const float *mixed) {
    BARRIER();
    UNROLL
    for (uint part = 0; part < PARTS; part++) {
        FOR_QUERIES(q, 0, queries) {
            if (part * ITEMS + ITEM < a->value_size) {
                bool is_zero = zero_if_masked && !(s->totals[q] > 0);
                s->rows[q * a->value_size + part * ITEMS + ITEM] =
                    is_zero ? 0 : mixed[q * PARTS + part] / s->totals[q];
            }
        }
    }
    BARRIER();
}
