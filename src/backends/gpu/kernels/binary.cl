#include "walk.cl"

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    uint places[2];
    walk(a, INDEX, places);
    float x = load(a->first, places[0]);
    float y = load(a->second, places[1]);
    store(a->output, INDEX,
          a->operation == INGOT_OPERATOR_ADD   ? x + y
          : a->operation == INGOT_OPERATOR_SUB ? x - y
          : a->operation == INGOT_OPERATOR_MUL ? x * y
                                               : x / y);
}
