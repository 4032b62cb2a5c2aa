#ifndef INGOT_LLM_SESSION_H
#define INGOT_LLM_SESSION_H

#include "llm/rollback.h"

typedef struct ingot_sequence {
    ingot_token_list history;
    ingot_progress progress; /* after a cut it may lag, until the sequence is next used */
} ingot_sequence;

struct ingot_session {
    ingot_model *model;
    size_t context;
    int32_t is_long;
    ingot_caches caches;
    ingot_sequence *sequences;
    size_t sequence_count;

    /* The next execution: */
    int32_t *indices; /* [4, chunk]: its ids, positions, sequences and logit rows */
    ingot_binding *bindings;
    size_t binding_count;

    ingot_generation_report report;
};

/* The order of the first bindings, and of `indices`. */
enum {
    INGOT_BOUND_TOKENS,
    INGOT_BOUND_POSITIONS,
    INGOT_BOUND_SEQUENCES,
    INGOT_BOUND_LOGIT_ROWS,
    INGOT_BOUND_LOGITS,
    INGOT_BOUND_FIRST_CACHE
};

/* As ingot_session_create. A context of zero is the default one. */
ingot_status ingot_session_open(ingot_model *model, ingot_cache_sizes sizes,
                                ingot_session **created);

ingot_status ingot_session_check_sequence(const ingot_session *session, int32_t sequence);

/* How many of these tokens the sequence could keep without computing any again. */
size_t ingot_session_reusable(const ingot_session *session, int32_t sequence, const int32_t *ids,
                              size_t count);

/* Makes `target` the first `length` tokens of `source`, which must be reusable. Their KV pages are
 * shared and not copied. The two may be one sequence. After a failure `target` is empty. */
ingot_status ingot_session_fork(ingot_session *session, int32_t target, int32_t source,
                                size_t length);

/* Where a prompt of `total` tokens, with `done` of them computed, should be marked; or zero. */
size_t ingot_session_place_to_mark(const ingot_session *session, size_t done, size_t total);

#endif
