#include "copy.cl"
#include "walk.cl"

typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX < a->count) {
        uint places[2];
        walk(a, INDEX, places);
        copy_element(a, places[0], places[1]);
    }
}
