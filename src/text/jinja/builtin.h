/* Filters, tests, methods and functions. Each is a row in a table, and all are called alike. */
#ifndef INGOT_TEXT_JINJA_BUILTIN_H
#define INGOT_TEXT_JINJA_BUILTIN_H

#include "text/jinja/value.h"

enum {
    JINJA_MAX_PARAMETERS = 4
};

typedef struct jinja_argument {
    ingot_string name; /* empty if given by position */
    jinja_value value;
} jinja_argument;

/* Those given by position come first. */
typedef struct jinja_arguments {
    const jinja_argument *items;
    size_t count;
} jinja_arguments;

typedef struct jinja_call {
    jinja_heap *heap;
    jinja_value self; /* the value filtered or tested, or a method's object */
    int variant;
    const jinja_value *given[JINJA_MAX_PARAMETERS]; /* by parameter; NULL if left out */
    jinja_arguments arguments;                      /* as written, for a variadic builtin */
} jinja_call;

typedef struct jinja_builtin {
    const char *name; /* NULL ends a table */
    /* `result` starts as the empty string. */
    ingot_status (*run)(const jinja_call *call, jinja_value *result);
    const char *parameters[JINJA_MAX_PARAMETERS];
    unsigned required;
    int variant;    /* tells apart the rows that share `run` */
    bool variadic;  /* takes any arguments, and checks them itself */
    bool on_string; /* `self` is converted to a string first */
} jinja_builtin;

extern const jinja_builtin jinja_value_filters[];
extern const jinja_builtin jinja_sequence_filters[];
extern const jinja_builtin jinja_tests[];
extern const jinja_builtin jinja_string_methods[];
extern const jinja_builtin jinja_dict_methods[];
extern const jinja_builtin jinja_functions[];

/* All return NULL for an unknown name. */
const jinja_builtin *jinja_find_builtin(const jinja_builtin *table, ingot_string name);
const jinja_builtin *jinja_find_filter(ingot_string name);
const jinja_builtin *jinja_find_method(jinja_kind kind, ingot_string name);

/* `what` is "filter" or "test". */
#define jinja_fail_unknown(what, name)                                                             \
    ingot_fail(INGOT_UNSUPPORTED, "unknown %s '%.*s'", what, INGOT_STRING_ARGS(name))

ingot_status jinja_invoke(jinja_heap *heap, const jinja_builtin *builtin, jinja_value self,
                          jinja_arguments arguments, jinja_value *result);

/* Reading parameters. An optional one that is left out or none leaves the output as it was. */
bool jinja_has(const jinja_call *call, size_t parameter);
bool jinja_flag(const jinja_call *call, size_t parameter);
ingot_status jinja_text_parameter(const jinja_call *call, size_t parameter, jinja_text *text);
ingot_status jinja_integer_parameter(const jinja_call *call, size_t parameter, int64_t *integer);

/* The value of a variadic call's keyword argument, or NULL. */
const jinja_value *jinja_keyword(jinja_arguments arguments, ingot_string name);

#endif
