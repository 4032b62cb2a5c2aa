/* How far the caches have got in a sequence, and how far they can go back.
 *
 * KV pages can be cut anywhere. A ring can be cut while it still holds the window there, and a
 * recurrent state not at all. Failing that, a sequence returns to its mark or to its start, and the
 * session computes the tokens between again. */
#ifndef INGOT_LLM_ROLLBACK_H
#define INGOT_LLM_ROLLBACK_H

#include "llm/caches.h"

enum {
    /* A chat's next prompt leaves out this turn's reasoning, and with it the prompt's last few
     * tokens, which opened that. So a prompt's mark is set this far before its end. */
    INGOT_MARK_MARGIN = 16
};

typedef struct ingot_extent {
    size_t length; /* of the tokens that the caches hold */
    size_t lost;   /* the rings' positions before this one are overwritten */
} ingot_extent;

/* Start from the first two fields and zeros. */
typedef struct ingot_progress {
    ingot_caches *caches;
    size_t sequence;
    ingot_extent now;
    ingot_extent mark; /* zeros for none */
    bool is_saved;     /* rings are copied only once they are about to lose the mark's window */
    bool must_restore; /* `now` is the mark, but the caches do not know yet */
    ingot_pages copy;
} ingot_progress;

void ingot_progress_free(ingot_progress *progress);

/* Whether any cut could cost tokens, so that a mark is of use. */
bool ingot_caches_can_forget(const ingot_caches *caches);

/* Makes room for one more token, which the next execution must run. */
ingot_status ingot_progress_advance(ingot_progress *progress);

/* How many tokens a cut to `length` would keep. */
size_t ingot_progress_reach(const ingot_progress *progress, size_t length);

/* Starts an empty sequence as the first `length` tokens of another, which that one can reach and
 * which are not zero. They share their KV pages, and the other states become its mark. */
ingot_status ingot_progress_fork(ingot_progress *progress, const ingot_progress *source,
                                 size_t length);

/* Goes back to at most `length` tokens. */
void ingot_progress_cut(ingot_progress *progress, size_t length);

/* Replaces the mark by the present. */
ingot_status ingot_progress_mark(ingot_progress *progress);

#endif
