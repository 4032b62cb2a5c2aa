/* A warp takes a token, and finds its choices in turn: each is the best that ranks below the last.
 * So whatever the logits, they are distinct. */
#include "warp.cu"

typedef uint shared;

/* It grows with the logit, and among equals as the index falls. No expert has zero. */
DEVICE ulong rank_of(float logit, uint expert) {
    const uint bits = as_uint(logit + 0.0f); /* -0 equals 0 */
    return (ulong)(bits >> 31 ? ~bits : bits | 0x80000000) << 32 | ~expert;
}

DEVICE ulong best_below(const arguments *a, ulong logits, ulong bound) {
    ulong best = 0;
    for (uint expert = LANE; expert < a->experts; expert += 32) {
        const ulong rank = rank_of(load(a->logits, logits + expert), expert);
        best = rank <= bound ? max(best, rank) : best;
    }
    const uint high = largest_among(32, (uint)(best >> 32));
    return (ulong)high << 32 | largest_among(32, best >> 32 == high ? (uint)best : 0);
}

DEVICE void run(const arguments *a, shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    const uint token = INDEX / 32;
    const ulong logits = (ulong)token * a->experts;
    uint *choices = AS(uint, a->choices) + token * a->used;
    ulong bound = ~0ul;
    float largest = 0;
    float total = 0;
    for (uint i = 0; i < a->used; i++) {
        const ulong rank = best_below(a, logits, bound);
        const float logit = load(a->logits, logits + ~(uint)rank);
        largest = i == 0 ? logit : largest;
        total += exp(logit - largest);
        if (i % 32 == LANE) {
            choices[i] = ~(uint)rank;
        }
        bound = rank - 1;
    }
    for (uint i = LANE; i < a->used; i += 32) {
        store(a->weights, token * a->used + i,
              exp(load(a->logits, logits + choices[i]) - largest) / total);
    }
}
