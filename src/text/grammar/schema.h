/* From a JSON schema to the grammar of values that satisfy it.
 *
 * Every text of the grammar is valid, though not every valid text is in it: members come in the
 * schema's order, none is made up beside those it lists, and white space is bounded. */
#ifndef INGOT_TEXT_GRAMMAR_SCHEMA_H
#define INGOT_TEXT_GRAMMAR_SCHEMA_H

#include "base/string_map.h"
#include "text/grammar/schema_set.h"

/* Start from {{grammar}}, and set the reader's root for each schema. */
typedef struct ingot_schema_compiler {
    ingot_schema_reader reader;
    ingot_schema_index index;
    ingot_arena arena;
    ingot_string_map rules; /* by set */
    size_t depth;
    ingot_state space; /* these two rules are made when first needed */
    ingot_state character;
} ingot_schema_compiler;

void ingot_schema_compiler_free(ingot_schema_compiler *compiler);

/* The set of a whole schema, which becomes the root. NULL allows any value of these types. */
ingot_schema_set ingot_schema_begin(ingot_schema_compiler *compiler, const ingot_json *schema,
                                    size_t types);

ingot_state ingot_schema_value(ingot_schema_compiler *compiler, const ingot_schema_set *set,
                               ingot_state next);

/* Whether the rule takes the value's own text. */
bool ingot_schema_fits(ingot_schema_compiler *compiler, ingot_state rule, const ingot_json *value);

/* Nothing, a space, or a new line with its indent. */
ingot_state ingot_schema_space(ingot_schema_compiler *compiler, ingot_state next);

/* The names that the set lists and then those that it only requires, in the compiler's arena. */
const ingot_string *ingot_schema_names(ingot_schema_compiler *compiler, const ingot_schema_set *set,
                                       size_t *count);

/* For schema.c, from schema_containers.c: */
ingot_state ingot_schema_array(ingot_schema_compiler *compiler, const ingot_schema_set *set);
ingot_state ingot_schema_object(ingot_schema_compiler *compiler, const ingot_schema_set *set);

/* The value's own text. */
ingot_state ingot_grammar_json(ingot_grammar *grammar, const ingot_json *value, ingot_state next);

#endif
