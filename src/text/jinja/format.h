/* Python's two ways to fill in a string, without widths, precisions or conversions. */
#ifndef INGOT_TEXT_JINJA_FORMAT_H
#define INGOT_TEXT_JINJA_FORMAT_H

#include "text/jinja/builtin.h"

/* pattern % values, with %s, %r, %d and %%. `values` is a tuple or a single value. */
ingot_status jinja_format_percent(jinja_heap *heap, jinja_text pattern, jinja_value values,
                                  jinja_value *result);

/* The method str.format, with {}, {0}, {name}, {{ and }}. */
ingot_status jinja_format_braces(const jinja_call *call, jinja_value *result);

#endif
