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

ingot_status ingot_session_check_sequence(const ingot_session *session, int32_t sequence);

#endif
