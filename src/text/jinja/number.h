/* Numbers to and from text as Python spells them, whatever the host program's locale. */
#ifndef INGOT_TEXT_JINJA_NUMBER_H
#define INGOT_TEXT_JINJA_NUMBER_H

#include "text/jinja/value.h"

enum {
    JINJA_MAX_NUMBER_BYTES = 48
};

/* A decimal integer if it fits 64 bits, else a float; undefined if `text` is neither. */
ingot_status jinja_parse_number(ingot_string text, jinja_value *number);

/* The repr of an integer or a float. */
void jinja_spell_number(jinja_value number, char spelling[JINJA_MAX_NUMBER_BYTES]);

#endif
