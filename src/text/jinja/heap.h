/* The memory and the work that one rendering may spend. Nothing is freed before it ends. */
#ifndef INGOT_TEXT_JINJA_HEAP_H
#define INGOT_TEXT_JINJA_HEAP_H

#include "text/jinja/jinja.h"

/* Start from {0}; free `arena`. */
typedef struct jinja_heap {
    ingot_arena arena;
    size_t steps;
} jinja_heap;

/* Zeroed. `pointer_address` is the address of the pointer to set. */
ingot_status jinja_allocate(jinja_heap *heap, size_t count, size_t item_size,
                            void *pointer_address);

#define JINJA_NEW(heap, pointer, count) jinja_allocate(heap, count, sizeof *(pointer), &(pointer))

/* Every loop whose length a template controls either allocates or pays here. Prices are set so
 * that no step takes much over 35 ns, which makes the limit a bound on time. */
ingot_status jinja_spend(jinja_heap *heap, size_t steps);
ingot_status jinja_spend_on_bytes(jinja_heap *heap, size_t bytes_scanned);

/* For functions that recurse into a value, which may be deep or hold itself. Costs a step. */
ingot_status jinja_descend(jinja_heap *heap, unsigned depth);

#endif
