#include "llm/prefix_cache.h"

#include <string.h>

/* In place of a time of release: */
#define EMPTY 0
#define SPARE 1
#define BUSY UINT64_MAX

enum {
    NO_SEQUENCE = -1,
    AFFORDABLE_LOSS = INGOT_PAGE_TOKENS /* of an idle sequence's tokens, when it is taken over */
};

ingot_status ingot_prefix_cache_init(ingot_prefix_cache *cache, ingot_model *model,
                                     ingot_cache_sizes sizes) {
    *cache = (ingot_prefix_cache){.clock = SPARE};
    INGOT_TRY(ingot_session_open(model, sizes, &cache->session));
    cache->released = ingot_alloc(sizes.sequences, sizeof *cache->released);
    cache->is_counted = ingot_alloc(cache->session->caches.pages.capacity, sizeof(bool));
    return cache->released && cache->is_counted ? INGOT_OK : ingot_fail_memory();
}

void ingot_prefix_cache_free(ingot_prefix_cache *cache) {
    ingot_free(cache->is_counted);
    ingot_free(cache->released);
    ingot_session_free(cache->session);
}

static int32_t sequence_count(const ingot_prefix_cache *cache) {
    return (int32_t)cache->session->sequence_count;
}

static size_t length_of(const ingot_prefix_cache *cache, int32_t sequence) {
    return ingot_session_length(cache->session, sequence);
}

static bool can_take_over(const ingot_prefix_cache *cache, ingot_prefix prefix) {
    return prefix.length > 0 && cache->released[prefix.sequence] != BUSY &&
           length_of(cache, prefix.sequence) - prefix.length <= AFFORDABLE_LOSS;
}

ingot_prefix ingot_prefix_cache_find(const ingot_prefix_cache *cache, const int32_t *ids,
                                     size_t count) {
    ingot_prefix best = {0};
    for (int32_t i = 0; i < sequence_count(cache); i++) {
        ingot_prefix found = {i, ingot_session_reusable(cache->session, i, ids, count)};
        if (found.length > best.length ||
            (found.length == best.length && can_take_over(cache, found))) {
            best = found;
        }
    }
    return best;
}

static int32_t least_recent(const ingot_prefix_cache *cache, bool with_tokens) {
    int32_t found = NO_SEQUENCE;
    uint64_t earliest = BUSY;
    for (int32_t i = 0; i < sequence_count(cache); i++) {
        if (cache->released[i] < earliest && (!with_tokens || length_of(cache, i) > 0)) {
            found = i;
            earliest = cache->released[i];
        }
    }
    return found;
}

ingot_status ingot_prefix_cache_acquire(ingot_prefix_cache *cache, ingot_prefix prefix,
                                        int32_t *sequence) {
    *sequence = can_take_over(cache, prefix) ? prefix.sequence : least_recent(cache, false);
    INGOT_TRY(ingot_session_fork(cache->session, *sequence, prefix.sequence, prefix.length));
    cache->released[*sequence] = BUSY;
    return INGOT_OK;
}

void ingot_prefix_cache_release(ingot_prefix_cache *cache, int32_t sequence,
                                bool is_worth_keeping) {
    const uint64_t time = is_worth_keeping ? ++cache->clock : SPARE;
    cache->released[sequence] = length_of(cache, sequence) > 0 ? time : EMPTY;
}

static size_t count_new_pages(ingot_prefix_cache *cache, ingot_prefix prefix) {
    const int32_t *row =
        ingot_page_table_row(&cache->session->caches.pages, (size_t)prefix.sequence);
    size_t count = 0;
    for (size_t i = 0; i < prefix.length / INGOT_PAGE_TOKENS; i++) {
        count += !cache->is_counted[row[i]];
        cache->is_counted[row[i]] = true;
    }
    return count;
}

size_t ingot_prefix_cache_pinned_pages(ingot_prefix_cache *cache, ingot_prefix also) {
    memset(cache->is_counted, 0, cache->session->caches.pages.next_fresh * sizeof(bool));
    size_t count = count_new_pages(cache, also);
    for (int32_t i = 0; i < sequence_count(cache); i++) {
        if (cache->released[i] == BUSY) {
            size_t computed = cache->session->sequences[i].progress.now.length;
            count += count_new_pages(cache, (ingot_prefix){i, computed});
        }
    }
    return count;
}

void ingot_prefix_cache_evict(ingot_prefix_cache *cache, size_t pages) {
    while (ingot_page_table_available(&cache->session->caches.pages) < pages) {
        int32_t victim = least_recent(cache, true);
        if (victim == NO_SEQUENCE) {
            return;
        }
        ingot_session_rewind(cache->session, victim, 0);
        cache->released[victim] = EMPTY;
    }
}
