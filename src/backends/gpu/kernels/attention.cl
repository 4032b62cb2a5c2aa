/* Attention over the paged cache. x counts blocks of `group_tokens` tokens, and y is a KV head. The
 * tokens of one sequence, with all of the head's queries, share each read of a page. */
#include "sequence_runs.cl"
#include "store_rows.cl"

typedef struct page {
    uint part;
    uint first_position;
} page;

DEVICE float key_at(const arguments *a, page at, uint slot, uint i) {
    return load_cached(part_at(a->keys, a->key_size, at.part), true, a->key_size, slot, i);
}

DEVICE float value_at(const arguments *a, page at, uint slot, uint i) {
    return load_cached(part_at(a->values, a->key_size, at.part), false, a->key_size, slot, i);
}

DEVICE float score_of(const arguments *a, page at, uint query, uint slot, float score) {
    uint token = GROUP_X * a->group_tokens + query / a->queries_per_kv;
    uint distance = AS(uint, a->positions)[token] - (at.first_position + slot); /* or it wraps */
    return distance < a->window ? score : -INFINITY;
}

#include "softmax_pages.cl"

DEVICE void run(const arguments *a, LOCAL shared *s) {
    const uint width = a->queries_per_kv * a->key_size;
    const uint first = GROUP_X * a->group_tokens;
    const uint tokens = min(a->tokens - first, a->group_tokens);
    FOR_ITEMS(i, tokens * width) {
        s->rows[i] = load(a->queries, (ulong)(first + i / width) * a->output_width +
                                          GROUP_Y * width + i % width);
    }
    FOR_ITEMS(i, tokens) {
        s->targets[i] = first + i;
    }
    float mixed[QUERIES * PARTS];
    begin_softmax(s, mixed);
    FOR_ITEMS(q, exists(a->sinks) ? QUERIES : 0) {
        s->largest[q] = load(a->sinks, GROUP_Y * a->queries_per_kv + q % a->queries_per_kv);
        s->totals[q] = 1;
    }
    for (uint token = first; token < first + tokens;) {
        uint start;
        uint length;
        uint end = find_run(a, token, first + tokens, &start, &length);
        start -= start % INGOT_PAGE_SLOTS;
        for (uint position = start; position < length; position += INGOT_PAGE_SLOTS) {
            page at = {find_part(a, token, position, GROUP_Y), position};
            attend_page(a, s, at, at.part == NO_PART ? 0 : min(length - position, (uint)ITEMS),
                        (token - first) * a->queries_per_kv, (end - first) * a->queries_per_kv,
                        mixed);
        }
        token = end;
    }
    end_softmax(a, s, tokens * a->queries_per_kv, false, mixed);
    store_rows(a, s->rows, width, s->targets, tokens, GROUP_Y * width, width, a->global_scale);
}
