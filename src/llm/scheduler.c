#include "llm/scheduler.h"

#include "base/size.h"
#include "llm/prefix_cache.h"
#include "llm/scheduler_sizes.h"

#include <string.h>

enum {
    SCORED_ROWS = 64 /* of logits in a step, beside one for each request */
};

struct ingot_scheduler {
    ingot_scheduler_options options;
    ingot_prefix_cache cache;
    ingot_session *session; /* the cache's */
    ingot_request *running; /* in the order of their admission */
    ingot_request *waiting;
    ingot_scheduler_counts counts;

    /* Of the step that is being planned: */
    ingot_batch_token *batch; /* [parallel + chunk] */
    size_t spare_tokens;      /* for prompts */
    size_t spare_rows;        /* for the scores of prompts */
    float *logits;            /* [parallel + SCORED_ROWS, vocabulary] */
};

static size_t vocabulary_of(const ingot_scheduler *s) {
    return s->session->model->info.vocabulary;
}

static size_t logits_capacity(const ingot_scheduler *s) {
    return (s->options.parallel + SCORED_ROWS) * vocabulary_of(s);
}

static ingot_status set_up(ingot_scheduler *s, ingot_model *model,
                           ingot_scheduler_options *options) {
    ingot_cache_sizes sizes;
    INGOT_TRY(ingot_scheduler_choose_sizes(model, options, &sizes));
    INGOT_TRY(ingot_prefix_cache_init(&s->cache, model, sizes));
    s->session = s->cache.session;
    options->cache_tokens = s->session->caches.pages.capacity * INGOT_PAGE_TOKENS;
    s->options = *options;
    s->batch = ingot_alloc(options->parallel + model->info.chunk, sizeof *s->batch);
    s->logits = ingot_alloc(logits_capacity(s), sizeof *s->logits);
    return s->batch && s->logits ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_scheduler_create(ingot_model *model, ingot_scheduler_options *options,
                                    ingot_scheduler **created) {
    ingot_scheduler *s = ingot_alloc(1, sizeof *s);
    ingot_status status = s ? set_up(s, model, options) : ingot_fail_memory();
    if (status != INGOT_OK) {
        ingot_scheduler_free(s);
    }
    *created = status == INGOT_OK ? s : NULL;
    return status;
}

void ingot_scheduler_free(ingot_scheduler *s) {
    if (s) {
        ingot_prefix_cache_free(&s->cache);
        ingot_free(s->batch);
        ingot_free(s->logits);
        ingot_free(s);
    }
}

ingot_scheduler_counts ingot_scheduler_count(const ingot_scheduler *s) {
    const ingot_page_table *pages = &s->session->caches.pages;
    ingot_scheduler_counts counts = s->counts;
    counts.held_tokens = (pages->capacity - ingot_page_table_available(pages)) * INGOT_PAGE_TOKENS;
    return counts;
}

/* ---- The two lists. A `link` is the pointer to a request in its list. ---- */

static void append(ingot_request **link, ingot_request *request) {
    while (*link) {
        link = &(*link)->next;
    }
    request->next = NULL;
    *link = request;
}

static ingot_request *take_waiting(ingot_scheduler *s, ingot_request **link) {
    ingot_request *request = *link;
    *link = request->next;
    s->counts.waiting--;
    return request;
}

static ingot_request *take_running(ingot_scheduler *s, ingot_request **link) {
    ingot_request *request = *link;
    *link = request->next;
    s->counts.running--;
    ingot_prefix_cache_release(&s->cache, request->sequence, !request->is_spare);
    return request;
}

void ingot_scheduler_submit(ingot_scheduler *s, ingot_request *request) {
    request->prompt_count = request->tokens.count;
    request->scored = request->scores_prompt ? 0 : request->tokens.count - 1;
    append(&s->waiting, request);
    s->counts.waiting++;
}

static void drop_cancelled(ingot_scheduler *s, ingot_request **link,
                           ingot_request *(*take)(ingot_scheduler *, ingot_request **)) {
    while (*link) {
        if (atomic_load(&(*link)->is_cancelled)) {
            ingot_request *request = take(s, link);
            request->on_end(request, ingot_fail(INGOT_CANCELLED, "the request was cancelled"));
        } else {
            link = &(*link)->next;
        }
    }
}

/* ---- KV pages ---- */

static size_t computed(const ingot_scheduler *s, const ingot_request *request) {
    return ingot_session_length(s->session, request->sequence);
}

/* Beyond the full pages of its first `done` tokens. A page that is partly filled may be shared, and
 * so need a copy. */
static size_t pages_to_come(const ingot_request *request, size_t done) {
    return ingot_ceil_div(request->tokens.count, INGOT_PAGE_TOKENS) - done / INGOT_PAGE_TOKENS;
}

static size_t all_pages_to_come(const ingot_scheduler *s) {
    size_t pages = 0;
    for (const ingot_request *request = s->running; request; request = request->next) {
        pages += pages_to_come(request, computed(s, request));
    }
    return pages;
}

static bool pages_suffice(ingot_scheduler *s, ingot_prefix also, size_t more) {
    return ingot_prefix_cache_pinned_pages(&s->cache, also) + all_pages_to_come(s) + more <=
           s->session->caches.pages.capacity;
}

static void preempt_what_does_not_fit(ingot_scheduler *s) {
    while (s->running && s->running->next && !pages_suffice(s, (ingot_prefix){0}, 0)) {
        ingot_request **newest = &s->running;
        while ((*newest)->next) {
            newest = &(*newest)->next;
        }
        ingot_request *request = take_running(s, newest);
        request->next = s->waiting;
        s->waiting = request;
        s->counts.waiting++;
        s->counts.preemptions++;
    }
}

/* ---- Planning a step ---- */

/* Of its tokens, those that are neither computed nor planned. */
static size_t left_of(const ingot_scheduler *s, const ingot_request *request) {
    return request->tokens.count - computed(s, request) - request->planned;
}

/* Gives a request up to `most` more tokens of the step. */
static void plan(ingot_scheduler *s, ingot_request *request, size_t most) {
    const size_t first = computed(s, request) + request->planned;
    size_t last = computed(s, request) < request->mark ? request->mark : request->tokens.count;
    last = ingot_min(last, first + most);

    /* Each request has a row of logits for its last token. Any others come from the spare rows. */
    const size_t first_score = ingot_max(first, request->scored);
    if (last > first_score && first_score + 1 < request->tokens.count) {
        last = ingot_min(last, first_score + s->spare_rows);
        s->spare_rows -= last - first_score;
    }
    request->planned += last - first;
    s->spare_tokens -= last - first;
}

static ingot_prefix find_prefix(const ingot_scheduler *s, const ingot_request *request) {
    return ingot_prefix_cache_find(&s->cache, request->tokens.ids, request->scored);
}

/* Whether a running request is about to compute more of this prompt, as with several answers to one
 * prompt, or one system message from several users. Admitted later, it gets that for nothing. */
static bool gains_by_waiting(const ingot_scheduler *s, const ingot_request *request) {
    for (const ingot_request *other = s->running; other; other = other->next) {
        const size_t enough = computed(s, other) + INGOT_MARK_MARGIN + 1;
        if (enough <= request->scored && enough <= other->tokens.count &&
            memcmp(request->tokens.ids, other->tokens.ids, enough * sizeof(int32_t)) == 0) {
            return true;
        }
    }
    return false;
}

/* With a page to spare for each running request, lest the newcomer be preempted at once. */
static bool has_pages_for(ingot_scheduler *s, const ingot_request *request, ingot_prefix prefix) {
    return pages_suffice(s, prefix, pages_to_come(request, prefix.length) + s->counts.running);
}

/* NULL if that has failed, and ended it. */
static ingot_request *admit(ingot_scheduler *s, ingot_request **link, ingot_prefix prefix) {
    ingot_request *request = take_waiting(s, link);
    ingot_status status = ingot_prefix_cache_acquire(&s->cache, prefix, &request->sequence);
    if (status != INGOT_OK) {
        request->on_end(request, status);
        return NULL;
    }
    if (!request->has_run) {
        request->reused_tokens = prefix.length;
        request->has_run = true;
    }
    request->mark = ingot_session_place_to_mark(
        s->session, ingot_min(prefix.length, request->prompt_count), request->prompt_count);
    request->planned = 0;
    append(&s->running, request);
    s->counts.running++;
    return request;
}

/* The first of the next few in the queue that has at most `most` tokens to compute; or NULL. */
static ingot_request *admit_a_short_one(ingot_scheduler *s, size_t most) {
    size_t chances = s->counts.running < s->options.parallel ? s->options.parallel : 0;
    for (ingot_request **link = &s->waiting; *link && chances > 0; link = &(*link)->next) {
        if (gains_by_waiting(s, *link)) {
            continue;
        }
        const ingot_prefix prefix = find_prefix(s, *link);
        if ((*link)->tokens.count - prefix.length <= most && has_pages_for(s, *link, prefix)) {
            return admit(s, link, prefix);
        }
        chances--;
    }
    return NULL;
}

/* A chat's next turn should not wait for all of a long document, so the prompt with the least left
 * gets half of the step. A waiting one takes its place if it has at most half as much. */
static void favour_the_shortest(ingot_scheduler *s) {
    ingot_request *shortest = NULL;
    for (ingot_request *request = s->running; request; request = request->next) {
        if (left_of(s, request) > 0 && (!shortest || left_of(s, request) < left_of(s, shortest))) {
            shortest = request;
        }
    }
    if (!shortest) {
        return;
    }
    const size_t left = left_of(s, shortest);
    ingot_request *shorter = left > s->spare_tokens ? admit_a_short_one(s, left / 2) : NULL;
    plan(s, shorter ? shorter : shortest, s->spare_tokens / 2);
}

/* Only as far as the step has room, so that each finds all that can be reused by then. */
static void admit_in_order(ingot_scheduler *s) {
    ingot_request **link = &s->waiting;
    while (*link && s->spare_tokens > 0 && s->counts.running < s->options.parallel) {
        if (gains_by_waiting(s, *link)) {
            link = &(*link)->next;
            continue;
        }
        const ingot_prefix prefix = find_prefix(s, *link);
        if (!has_pages_for(s, *link, prefix)) {
            return;
        }
        ingot_request *admitted = admit(s, link, prefix);
        if (admitted) {
            plan(s, admitted, s->spare_tokens);
        }
    }
}

static void plan_step(ingot_scheduler *s) {
    bool has_answers = false;
    for (ingot_request *request = s->running; request; request = request->next) {
        request->planned = computed(s, request) + 1 == request->tokens.count;
        has_answers |= request->planned;
    }
    s->spare_tokens = has_answers ? s->options.step_tokens : s->session->model->info.chunk;
    s->spare_rows = SCORED_ROWS;
    favour_the_shortest(s);
    for (ingot_request *request = s->running; request; request = request->next) {
        plan(s, request, s->spare_tokens);
    }
    admit_in_order(s);
}

/* ---- Running it ---- */

static ingot_status execute(ingot_scheduler *s) {
    size_t count = 0;
    for (const ingot_request *request = s->running; request; request = request->next) {
        const size_t first = computed(s, request);
        for (size_t i = first; i < first + request->planned; i++) {
            s->batch[count++] = (ingot_batch_token){request->tokens.ids[i], request->sequence,
                                                    i >= request->scored};
        }
    }
    s->counts.steps += count > 0;
    s->counts.computed_tokens += count;
    ingot_prefix_cache_evict(&s->cache, all_pages_to_come(s));
    return ingot_session_decode(s->session, s->batch, count, s->logits, logits_capacity(s));
}

/* Moves `logits` past the request's rows. */
static ingot_status deliver(ingot_scheduler *s, ingot_request *request, float **logits) {
    const size_t done = computed(s, request);
    ingot_status status = INGOT_OK;
    for (; request->scored < done; request->scored++, *logits += vocabulary_of(s)) {
        if (status == INGOT_OK) {
            status = request->on_logits(request, request->scored, *logits);
        }
    }
    INGOT_TRY(status);
    return done == request->mark ? ingot_session_mark(s->session, request->sequence) : INGOT_OK;
}

ingot_status ingot_scheduler_step(ingot_scheduler *s) {
    drop_cancelled(s, &s->running, take_running);
    drop_cancelled(s, &s->waiting, take_waiting);
    preempt_what_does_not_fit(s);
    plan_step(s);
    const ingot_status executed = execute(s);

    float *logits = s->logits;
    for (ingot_request **link = &s->running; *link;) {
        ingot_request *request = *link;
        ingot_status status = INGOT_OK;
        if (request->planned > 0) {
            status = executed == INGOT_OK ? deliver(s, request, &logits) : executed;
        }
        if (status != INGOT_OK || computed(s, request) == request->tokens.count) {
            request->on_end(take_running(s, link), status);
        } else {
            link = &request->next;
        }
    }
    return executed;
}
