#include "llm/constraint.h"

#include "base/memory.h"
#include "base/size.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    ingot_string bytes; /* empty for a control token and for an unused one, which come first */
    size_t shared;      /* of its first bytes, with the entry before */
    int32_t id;
} entry;

struct ingot_token_order {
    const ingot_tokenizer *tokenizer;
    size_t count;
    entry entries[];
};

static entry entry_of(const ingot_tokenizer *tokenizer, int32_t id) {
    entry made = {.id = id};
    made.bytes.data = ingot_tokenizer_bytes(tokenizer, id, &made.bytes.size);
    if (ingot_tokenizer_is_control(tokenizer, id) || ingot_tokenizer_is_end(tokenizer, id)) {
        made.bytes.size = 0;
    }
    return made;
}

static int compare_entries(const void *left, const void *right) {
    const ingot_string a = ((const entry *)left)->bytes;
    const ingot_string b = ((const entry *)right)->bytes;
    const int order = memcmp(a.data, b.data, ingot_min(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

ingot_status ingot_token_order_create(const ingot_tokenizer *tokenizer, size_t vocabulary,
                                      ingot_token_order **created) {
    ingot_token_order *order = *created =
        ingot_alloc(1, sizeof *order + vocabulary * sizeof(entry));
    if (!order) {
        return ingot_fail_memory();
    }
    order->tokenizer = tokenizer;
    order->count = vocabulary;
    for (size_t id = 0; id < vocabulary; id++) {
        order->entries[id] = entry_of(tokenizer, (int32_t)id);
    }
    qsort(order->entries, vocabulary, sizeof(entry), compare_entries);
    for (entry *own = order->entries + 1; own < order->entries + vocabulary; own++) {
        const ingot_string before = own[-1].bytes;
        while (own->shared < ingot_min(before.size, own->bytes.size) &&
               before.data[own->shared] == own->bytes.data[own->shared]) {
            own->shared++;
        }
    }
    return INGOT_OK;
}

void ingot_token_order_free(ingot_token_order *order) {
    ingot_free(order);
}

/* The matcher holds `depth` bytes of the entry before, which were all that fitted. */
static ingot_status try_token(const ingot_token_order *order, ingot_matcher *matcher,
                              const entry *token, size_t *depth, bool *fits) {
    *fits = false;
    if (token->shared > *depth) {
        return INGOT_OK;
    }
    *depth = token->shared;
    ingot_matcher_keep(matcher, *depth);
    if (ingot_tokenizer_is_end(order->tokenizer, token->id)) {
        *fits = ingot_matcher_can_end(matcher);
        return INGOT_OK;
    }
    if (token->bytes.size == 0) {
        return ingot_matcher_push(matcher, INGOT_FIRST_CONTROL + (ingot_symbol)token->id, fits);
    }
    for (*fits = true; *fits && *depth < token->bytes.size; *depth += *fits) {
        INGOT_TRY(ingot_matcher_push(matcher, (uint8_t)token->bytes.data[*depth], fits));
    }
    return INGOT_OK;
}

static ingot_status mask(const ingot_token_order *order, ingot_matcher *matcher, float *logits) {
    size_t depth = 0;
    bool any_fits = false;
    for (const entry *token = order->entries; token < order->entries + order->count; token++) {
        bool fits;
        INGOT_TRY(try_token(order, matcher, token, &depth, &fits));
        logits[token->id] = fits ? logits[token->id] : -INFINITY;
        any_fits |= fits;
    }
    return any_fits
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED, "the model has no token for what must come next");
}

ingot_status ingot_sampler_pick_within(ingot_sampler *sampler, const ingot_token_order *order,
                                       ingot_matcher *matcher, float *logits,
                                       const int32_t *history, size_t history_count,
                                       int32_t *token) {
    bool fits = false;
    for (size_t draw = 0; draw < 2 && !fits; draw++) {
        INGOT_TRY(draw > 0 ? mask(order, matcher, logits) : INGOT_OK);
        INGOT_TRY(ingot_sampler_pick(sampler, logits, history, history_count, token));
        const entry picked = entry_of(order->tokenizer, *token);
        size_t depth = 0;
        INGOT_TRY(try_token(order, matcher, &picked, &depth, &fits));
    }
    ingot_matcher_commit(matcher);
    return INGOT_OK;
}
