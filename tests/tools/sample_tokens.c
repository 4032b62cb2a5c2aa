/* Usage: sample_tokens DRAWS TEMPERATURE TOP_K TOP_P MIN_P REPEAT_PENALTY [SEEN_ID...] < LOGITS
 *
 * Draws from the float32 logits on standard input and prints how often each token came, so that
 * the Python tests can compare the sampler with transformers'. */
#include "ingot/llm.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_SEEN = 7, /* in argv */
    MAX_TOKENS = 4096
};

int main(int argc, char **argv) {
    if (argc < FIRST_SEEN || argc - FIRST_SEEN > MAX_TOKENS) {
        fputs("usage: sample_tokens DRAWS TEMPERATURE TOP_K TOP_P MIN_P REPEAT_PENALTY "
              "[SEEN_ID...] < LOGITS\n",
              stderr);
        return 2;
    }
    size_t draws = strtoul(argv[1], NULL, 10);
    const ingot_sampling sampling = {
        .struct_size = sizeof sampling,
        .temperature = strtod(argv[2], NULL),
        .top_k = strtoul(argv[3], NULL, 10),
        .top_p = strtod(argv[4], NULL),
        .min_p = strtod(argv[5], NULL),
        .repeat_penalty = strtod(argv[6], NULL),
    };
    static int32_t seen[MAX_TOKENS];
    size_t seen_count = (size_t)(argc - FIRST_SEEN);
    for (size_t i = 0; i < seen_count; i++) {
        seen[i] = (int32_t)strtol(argv[FIRST_SEEN + i], NULL, 10);
    }
    static float logits[MAX_TOKENS];
    size_t vocabulary = fread(logits, sizeof *logits, MAX_TOKENS, stdin);

    static size_t counts[MAX_TOKENS];
    ingot_sampler *sampler;
    ingot_status status = ingot_sampler_create(&sampling, vocabulary, &sampler);
    for (size_t i = 0; i < draws && status == INGOT_OK; i++) {
        int32_t token = 0;
        status = ingot_sampler_pick(sampler, logits, seen, seen_count, &token);
        counts[token]++;
    }
    ingot_sampler_free(sampler);
    if (status != INGOT_OK) {
        fprintf(stderr, "%s\n", ingot_last_error());
        return 1;
    }
    for (size_t token = 0; token < vocabulary; token++) {
        printf("%zu\n", counts[token]);
    }
    return 0;
}
