/* Continuous batching: many requests share each execution of one model.
 *
 * A step runs one token of every answer that is under way, and fills up with pieces of prompts.
 * What an earlier request computed of a prompt is reused. When KV pages run out, the newest request
 * goes back to the queue, and what is lost of it is computed again. None of this changes a logit.
 *
 * One thread drives a scheduler. */
#ifndef INGOT_LLM_SCHEDULER_H
#define INGOT_LLM_SCHEDULER_H

#include "ingot/llm.h"

#include <stdatomic.h>

/* Zero takes a default, which suits the model and the memory. */
typedef struct ingot_scheduler_options {
    size_t context;
    size_t parallel;     /* requests that run at once */
    size_t cache_tokens; /* of all requests and kept prefixes together */
    size_t step_tokens;  /* of prompts, in a step that answers wait for; a chunk in other steps */
    size_t sharers;      /* how many models divide the memory */
    size_t other_weight_bytes; /* of the others */
} ingot_scheduler_options;

enum {
    INGOT_MAX_PARALLEL = 1024
};

/* The caller's, from its submission to its `on_end`. */
typedef struct ingot_request {
    ingot_token_list tokens; /* not empty, within the vocabulary, and never past the context */
    bool scores_prompt;      /* it wants the logits after every token, not just the last */
    bool is_spare;           /* one of several answers, which is the first to leave the cache */

    /* Gets the logits that follow tokens[position], once, and may change them. After the last
     * token, the request goes on if this appends one, and otherwise ends. A failure ends it too. */
    ingot_status (*on_logits)(struct ingot_request *request, size_t position, float *logits);

    /* After a failure, ingot_last_error() has the cause. */
    void (*on_end)(struct ingot_request *request, ingot_status status);

    atomic_bool is_cancelled; /* any thread may set it; the next step ends the request */
    size_t prompt_count;      /* set when it is submitted */
    size_t reused_tokens;     /* of the prompt; set when it first runs */

    /* The scheduler's, which start as zeros: */
    struct ingot_request *next;
    size_t scored; /* the positions before this need no logits */
    size_t mark;
    size_t planned; /* tokens in this step */
    int32_t sequence;
    bool has_run;
} ingot_request;

typedef struct ingot_scheduler_counts {
    size_t running;
    size_t waiting;
    size_t held_tokens; /* in whole pages, kept prefixes included */
    uint64_t steps;
    uint64_t computed_tokens;
    uint64_t preemptions;
} ingot_scheduler_counts;

typedef struct ingot_scheduler ingot_scheduler;

/* Replaces the zeros in `options` by what it chose. */
ingot_status ingot_scheduler_create(ingot_model *model, ingot_scheduler_options *options,
                                    ingot_scheduler **created);

/* It must have no requests. */
void ingot_scheduler_free(ingot_scheduler *scheduler);

void ingot_scheduler_submit(ingot_scheduler *scheduler, ingot_request *request);

/* One execution, or none if there is no work. If it fails, so do the requests that were in it. */
ingot_status ingot_scheduler_step(ingot_scheduler *scheduler);

ingot_scheduler_counts ingot_scheduler_count(const ingot_scheduler *scheduler);

#endif
