/* Attention over plain tensors. x counts blocks of queries, and y the heads of the whole batch. */

typedef uint page; /* its first key */

DEVICE ulong place_of(const arguments *a, const uint *strides, uint row, uint column) {
    return (ulong)(GROUP_Y / a->heads) * strides[0] + GROUP_Y % a->heads * strides[1] +
           row * strides[2] + column * strides[3];
}

DEVICE float key_at(const arguments *a, page at, uint key, uint i) {
    return load(a->keys, place_of(a, a->key_strides, i, at + key));
}

DEVICE float value_at(const arguments *a, page at, uint key, uint i) {
    return load(a->values, place_of(a, a->value_strides, at + key, i));
}

DEVICE float score_of(const arguments *a, page at, uint query, uint key, float score) {
    ulong place = place_of(a, a->mask_strides, GROUP_X * QUERIES + query, at + key);
    return exists(a->mask) ? score + load(a->mask, place) : score;
}

#include "softmax_pages.cl"

DEVICE void run(const arguments *a, LOCAL shared *s) {
    const uint first = GROUP_X * QUERIES;
    const uint queries = min(a->query_count - first, (uint)QUERIES);
    FOR_ITEMS(i, queries * a->key_size) {
        s->rows[i] = load(a->queries,
                          place_of(a, a->query_strides, first + i / a->key_size, i % a->key_size));
    }
    float mixed[QUERIES * PARTS];
    begin_softmax(s, mixed);
    for (page at = 0; at < a->key_count; at += ITEMS) {
        attend_page(a, s, at, min(a->key_count - at, (uint)ITEMS), 0, queries, mixed);
    }
    end_softmax(a, s, queries, a->zero_if_masked || a->key_count == 0, mixed);
    FOR_ITEMS(i, queries * a->value_size) {
        store(a->output,
              place_of(a, a->output_strides, first + i / a->value_size, i % a->value_size),
              s->rows[i]);
    }
}
