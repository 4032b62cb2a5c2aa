#include "cli/perplexity/score.h"

#include <math.h>

/* log p(token) = logits[token] - log_total */
typedef struct distribution {
    size_t likeliest;
    double log_total;
} distribution;

static distribution normalize(const float *logits, size_t vocabulary) {
    size_t best = 0;
    for (size_t i = 1; i < vocabulary; i++) {
        best = logits[i] > logits[best] ? i : best;
    }
    double total = 0;
    for (size_t i = 0; i < vocabulary; i++) {
        total += expf(logits[i] - logits[best]);
    }
    return (distribution){best, logits[best] + log(total)};
}

void cli_score_add(cli_score *score, const float *logits, const float *base_logits,
                   size_t vocabulary, int32_t next_token) {
    distribution model = normalize(logits, vocabulary);
    cli_statistics_add(&score->surprise, model.log_total - logits[next_token]);
    if (!base_logits) {
        return;
    }
    distribution base = normalize(base_logits, vocabulary);
    double divergence = 0;
    for (size_t i = 0; i < vocabulary; i++) {
        double base_log = base_logits[i] - base.log_total;
        divergence += expf((float)base_log) * (base_log - (logits[i] - model.log_total));
    }
    cli_statistics_add(&score->base_surprise, base.log_total - base_logits[next_token]);
    cli_statistics_add(&score->divergence, divergence);
    cli_statistics_add(&score->agreement, model.likeliest == base.likeliest);
}
