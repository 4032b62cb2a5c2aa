/* A session's sequences as a cache of prompts' beginnings.
 *
 * A sequence keeps its tokens when its request ends. A new request starts from the sequence, busy
 * or idle, that holds the most of its prompt: it takes an idle one over if little of that is lost,
 * and otherwise shares the pages. The idle sequence that was used longest ago makes room. */
#ifndef INGOT_LLM_PREFIX_CACHE_H
#define INGOT_LLM_PREFIX_CACHE_H

#include "llm/session.h"

typedef struct ingot_prefix_cache {
    ingot_session *session;
    uint64_t *released; /* [sequences]: when; the earliest is the first to go */
    uint64_t clock;
    bool *is_counted; /* [pages]: scratch */
} ingot_prefix_cache;

/* Free it after a failure too. */
ingot_status ingot_prefix_cache_init(ingot_prefix_cache *cache, ingot_model *model,
                                     ingot_cache_sizes sizes);
void ingot_prefix_cache_free(ingot_prefix_cache *cache);

typedef struct ingot_prefix {
    int32_t sequence;
    size_t length;
} ingot_prefix;

ingot_prefix ingot_prefix_cache_find(const ingot_prefix_cache *cache, const int32_t *ids,
                                     size_t count);

/* Gives a busy sequence that holds just this prefix. One must be idle. */
ingot_status ingot_prefix_cache_acquire(ingot_prefix_cache *cache, ingot_prefix prefix,
                                        int32_t *sequence);
void ingot_prefix_cache_release(ingot_prefix_cache *cache, int32_t sequence, bool is_worth_keeping);

/* The full pages of the busy sequences and of `also`, each counted once. */
size_t ingot_prefix_cache_pinned_pages(ingot_prefix_cache *cache, ingot_prefix also);

/* Empties idle sequences until so many pages are available, or none is left to empty. */
void ingot_prefix_cache_evict(ingot_prefix_cache *cache, size_t pages);

#endif
