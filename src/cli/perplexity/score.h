/* Running totals over a model's predictions. */
#ifndef INGOT_CLI_PERPLEXITY_SCORE_H
#define INGOT_CLI_PERPLEXITY_SCORE_H

#include "cli/statistics.h"

#include <stdint.h>

typedef struct cli_score {
    cli_statistics surprise;      /* -log p(the next token), in nats */
    cli_statistics base_surprise; /* this and the rest only with a base model */
    cli_statistics divergence;    /* KL(base || model), in nats */
    cli_statistics agreement;     /* 1 where both have the same likeliest token */
} cli_score;

/* `base_logits` may be NULL. */
void cli_score_add(cli_score *score, const float *logits, const float *base_logits,
                   size_t vocabulary, int32_t next_token);

#endif
