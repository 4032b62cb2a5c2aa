/* Reaching into a value: a.name, a[key] and a[start:stop:step].
 * What is missing comes back undefined; reaching into an undefined value fails. */
#ifndef INGOT_TEXT_JINJA_ACCESS_H
#define INGOT_TEXT_JINJA_ACCESS_H

#include "text/jinja/value.h"

/* As in Jinja, a.name prefers a method to an item and a[key] an item to a method. */
ingot_status jinja_get_attribute(jinja_heap *heap, jinja_value object, ingot_string name,
                                 jinja_value *result);
ingot_status jinja_get_item(jinja_heap *heap, jinja_value object, jinja_value key,
                            jinja_value *result);

/* `bounds` are the start, the stop and the step, each an integer or none. */
ingot_status jinja_get_slice(jinja_heap *heap, jinja_value object, const jinja_value bounds[3],
                             jinja_value *result);

/* The length of Python's range(start, stop, step). */
uint64_t jinja_range_length(int64_t start, int64_t stop, int64_t step);

#endif
