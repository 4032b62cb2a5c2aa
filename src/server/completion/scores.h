/* Log-probabilities of tokens, as the model gives them before any bias, penalty or temperature. */
#ifndef INGOT_SERVER_COMPLETION_SCORES_H
#define INGOT_SERVER_COMPLETION_SCORES_H

#include "base/json_writer.h"
#include "ingot/tokenizer.h"

enum {
    COMPLETION_MAX_ALTERNATIVES = 20
};

typedef struct completion_score {
    int32_t token;
    float logprob;
} completion_score;

/* A row for each token: its own score, and then those of the likeliest tokens. Start from the first
 * field and zeros. */
typedef struct completion_scores {
    size_t alternatives;
    completion_score *items;
    size_t rows;
    size_t capacity;
    double log_total; /* of the row that is being made */
} completion_scores;

/* Two steps, since choosing the token changes the logits. NULL `logits` are those of a prompt's
 * first token, which has no score. */
ingot_status completion_scores_begin_row(completion_scores *scores, const float *logits,
                                         size_t vocabulary);
void completion_scores_end_row(completion_scores *scores, int32_t token, float logit);

/* The member "logprobs" of each route, from row `first` on. `characters` counts the tokens' text.
 */
void completion_scores_put_for_chat(ingot_json_writer *json, const completion_scores *scores,
                                    const ingot_tokenizer *tokenizer, size_t first);
void completion_scores_put_for_text(ingot_json_writer *json, const completion_scores *scores,
                                    const ingot_tokenizer *tokenizer, size_t first,
                                    size_t *characters);

#endif
