/* Turns the caller's JSON into values. This is where strings get their origin. */
#ifndef INGOT_TEXT_JINJA_VARIABLES_H
#define INGOT_TEXT_JINJA_VARIABLES_H

#include "text/jinja/value.h"

/* Fills `globals`, whose strings borrow from the JSON. */
ingot_status jinja_import_variables(jinja_heap *heap, const ingot_jinja_variables *variables,
                                    jinja_dict *globals);

#endif
