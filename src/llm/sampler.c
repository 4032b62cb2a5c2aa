/* Choosing the next token. The steps' order is that of transformers. */
#include "base/config.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/size.h"
#include "ingot/llm.h"

#include <math.h>

typedef struct candidate {
    float logit;
    int32_t id;
} candidate;

struct ingot_sampler {
    ingot_sampling options;
    ingot_random random;
    size_t vocabulary;
    candidate *candidates; /* [vocabulary] */
    uint32_t *seen;        /* [vocabulary]; zero between picks */
};

static ingot_status check_range(const char *name, double value, double low, double high) {
    if (!(value >= low && value <= high)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: expected %g to %g, found %g", name, low, high,
                          value);
    }
    return INGOT_OK;
}

static ingot_status read_options(const ingot_sampling *given, ingot_sampling *options) {
    const double large = 1e6;
    INGOT_TRY(ingot_struct_read(given, options, sizeof *options, "ingot_sampling"));
    options->repeat_penalty = options->repeat_penalty == 0 ? 1 : options->repeat_penalty;
    options->top_p = options->top_p == 0 ? 1 : options->top_p;
    INGOT_TRY(check_range("repeat_penalty", options->repeat_penalty, 1 / large, large));
    INGOT_TRY(check_range("frequency_penalty", options->frequency_penalty, -large, large));
    INGOT_TRY(check_range("presence_penalty", options->presence_penalty, -large, large));
    INGOT_TRY(check_range("temperature", options->temperature, 0, large));
    INGOT_TRY(check_range("top_p", options->top_p, 0, 1));
    return check_range("min_p", options->min_p, 0, 1);
}

ingot_status ingot_sampler_create(const ingot_sampling *sampling, size_t vocabulary,
                                  ingot_sampler **created) {
    ingot_sampling options = {.struct_size = sizeof options};
    ingot_sampling greedy = options;
    *created = NULL;
    INGOT_TRY(read_options(sampling ? sampling : &greedy, &options));
    INGOT_TRY(check_range("the vocabulary", (double)vocabulary, 1, INT32_MAX));
    ingot_sampler *sampler = ingot_alloc(1, sizeof *sampler);
    if (!sampler) {
        return ingot_fail_memory();
    }
    *sampler = (ingot_sampler){
        .options = options,
        .random = {options.seed},
        .vocabulary = vocabulary,
        .candidates = ingot_alloc(vocabulary, sizeof *sampler->candidates),
        .seen = ingot_alloc(vocabulary, sizeof *sampler->seen),
    };
    if (!sampler->candidates || !sampler->seen) {
        ingot_sampler_free(sampler);
        return ingot_fail_memory();
    }
    *created = sampler;
    return INGOT_OK;
}

void ingot_sampler_free(ingot_sampler *sampler) {
    if (sampler) {
        ingot_free(sampler->candidates);
        ingot_free(sampler->seen);
        ingot_free(sampler);
    }
}

static void penalize(ingot_sampler *sampler, const int32_t *history, size_t count) {
    const ingot_sampling *options = &sampler->options;
    size_t window = options->penalty_window ? ingot_min(options->penalty_window, count) : count;
    for (size_t i = count - window; i < count; i++) {
        if ((size_t)history[i] < sampler->vocabulary) {
            sampler->seen[history[i]]++;
        }
    }
    for (size_t i = count - window; i < count; i++) {
        if ((size_t)history[i] >= sampler->vocabulary || sampler->seen[history[i]] == 0) {
            continue;
        }
        double logit = sampler->candidates[history[i]].logit;
        logit = logit > 0 ? logit / options->repeat_penalty : logit * options->repeat_penalty;
        logit -= sampler->seen[history[i]] * options->frequency_penalty + options->presence_penalty;
        sampler->candidates[history[i]].logit = (float)logit;
        sampler->seen[history[i]] = 0;
    }
}

/* Ties go to the lower id, so the order is the same everywhere. */
static bool is_likelier(candidate a, candidate b) {
    return a.logit > b.logit || (a.logit == b.logit && a.id < b.id);
}

/* A heap with the likeliest first yields the top of the vocabulary without sorting the rest. */
static void sift_down(candidate *heap, size_t count, size_t index) {
    candidate moving = heap[index];
    for (size_t child = 2 * index + 1; child < count; index = child, child = 2 * index + 1) {
        child += child + 1 < count && is_likelier(heap[child + 1], heap[child]);
        if (!is_likelier(heap[child], moving)) {
            break;
        }
        heap[index] = heap[child];
    }
    heap[index] = moving;
}

/* Taken candidates collect behind the heap, the likeliest last. */
static candidate take_likeliest(candidate *heap, size_t *count) {
    candidate top = heap[0];
    heap[0] = heap[--*count];
    heap[*count] = top;
    if (*count > 0) {
        sift_down(heap, *count, 0);
    }
    return top;
}

static void make_heap(candidate *heap, size_t count) {
    for (size_t i = count / 2; i-- > 0;) {
        sift_down(heap, count, i);
    }
}

/* The candidates still in play. Their weights are relative to the likeliest one's. */
typedef struct pool {
    candidate *items;
    size_t count;
    float peak;
    double temperature;
} pool;

static double weight_of(const pool *left, candidate item) {
    return exp(((double)item.logit - left->peak) / left->temperature);
}

static double total_weight(const pool *left) {
    double total = 0;
    for (size_t i = 0; i < left->count; i++) {
        total += weight_of(left, left->items[i]);
    }
    return total;
}

/* Keeps the likeliest candidates until there are `most` or they weigh `enough`. */
static void keep_top(pool *left, size_t most, double enough) {
    size_t rest = left->count;
    double kept = 0;
    make_heap(left->items, rest);
    while (rest > 0 && left->count - rest < most && kept < enough) {
        kept += weight_of(left, take_likeliest(left->items, &rest));
    }
    left->items += rest;
    left->count -= rest;
}

static void drop_lighter(pool *left, double least) {
    size_t kept = 0;
    for (size_t i = 0; i < left->count; i++) {
        if (weight_of(left, left->items[i]) >= least) {
            left->items[kept++] = left->items[i];
        }
    }
    left->count = kept;
}

static int32_t draw(ingot_sampler *sampler, candidate best) {
    const ingot_sampling *options = &sampler->options;
    pool left = {sampler->candidates, sampler->vocabulary, best.logit, options->temperature};
    if (options->top_k > 0 && options->top_k < left.count) {
        keep_top(&left, options->top_k, INFINITY);
    }
    if (options->top_p < 1) {
        keep_top(&left, left.count, options->top_p * total_weight(&left));
    }
    if (options->min_p > 0) {
        drop_lighter(&left, options->min_p);
    }
    double remaining = ingot_random_uniform(&sampler->random) * total_weight(&left);
    for (size_t i = 0; i < left.count; i++) {
        remaining -= weight_of(&left, left.items[i]);
        if (remaining < 0) {
            return left.items[i].id;
        }
    }
    return best.id; /* rounding left a sliver over */
}

ingot_status ingot_sampler_pick(ingot_sampler *sampler, const float *logits, const int32_t *history,
                                size_t history_count, int32_t *token) {
    candidate *candidates = sampler->candidates;
    for (size_t i = 0; i < sampler->vocabulary; i++) {
        candidates[i] = (candidate){logits[i], (int32_t)i};
    }
    penalize(sampler, history, history_count);
    candidate best = candidates[0];
    for (size_t i = 1; i < sampler->vocabulary && !isnan(best.logit); i++) {
        best = candidates[i].logit <= best.logit ? best : candidates[i]; /* NaN wins */
    }
    if (!isfinite(best.logit)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "cannot sample: the logit of token %d is %g", best.id,
                          best.logit);
    }
    *token = sampler->options.temperature == 0 ? best.id : draw(sampler, best);
    return INGOT_OK;
}
