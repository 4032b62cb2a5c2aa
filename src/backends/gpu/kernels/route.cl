/* An item takes a token. Whatever the logits, its choices are distinct. */

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    ulong logits = (ulong)INDEX * a->experts;
    GLOBAL uint *choices = AS(uint, a->choices) + INDEX * a->used;
    for (uint expert = 0; expert < a->experts; expert++) {
        float logit = load(a->logits, logits + expert);
        uint place = min(expert, a->used);
        for (; place > 0 && logit > load(a->logits, logits + choices[place - 1]); place--) {
            if (place < a->used) {
                choices[place] = choices[place - 1];
            }
        }
        if (place < a->used) {
            choices[place] = expert;
        }
    }
    float largest = load(a->logits, logits + choices[0]);
    float total = 0;
    for (uint i = 0; i < a->used; i++) {
        total += exp(load(a->logits, logits + choices[i]) - largest);
    }
    for (uint i = 0; i < a->used; i++) {
        store(a->weights, INDEX * a->used + i,
              exp(load(a->logits, logits + choices[i]) - largest) / total);
    }
}
