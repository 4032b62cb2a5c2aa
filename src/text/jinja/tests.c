/* Jinja's tests: what may follow `is`. */
#include "text/jinja/arithmetic.h"
#include "text/jinja/builtin.h"
#include "text/jinja/compare.h"

#define KIND(name) (1 << JINJA_##name)

/* In Jinja an undefined value has a length and items, and can be called, if only to fail. */
enum {
    NUMBERS = KIND(BOOL) | KIND(INTEGER) | KIND(REAL),
    SEQUENCES = KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(DICT),
    ITERABLES = SEQUENCES | KIND(GENERATOR) | KIND(LOOP),
    CALLABLES = KIND(UNDEFINED) | KIND(MACRO) | KIND(FUNCTION) | KIND(LOOP),
};

/* The variant is a set of kinds. */
static ingot_status is_of_kind(const jinja_call *call, jinja_value *result) {
    *result = jinja_bool(call->variant & (1 << call->self.kind));
    return INGOT_OK;
}

static ingot_status is_exactly(const jinja_call *call, jinja_value *result) {
    *result = jinja_bool(call->self.kind == JINJA_BOOL && call->self.integer == call->variant);
    return INGOT_OK;
}

static ingot_status is_related(const jinja_call *call, jinja_value *result) {
    bool holds;
    INGOT_TRY(jinja_relate(call->heap, call->self, call->variant, *call->given[0], &holds));
    *result = jinja_bool(holds);
    return INGOT_OK;
}

/* Identity is only meaningful for none, booleans and containers; the rest go by value. */
static ingot_status is_same(const jinja_call *call, jinja_value *result) {
    jinja_value other = *call->given[0];
    bool same = call->self.kind == other.kind;
    if (same && other.kind == JINJA_DICT) {
        same = call->self.dict == other.dict;
    } else if (same) {
        INGOT_TRY(jinja_equal(call->heap, call->self, other, &same));
    }
    *result = jinja_bool(same);
    return INGOT_OK;
}

/* The variant is the remainder; the divisor is 2 unless given. */
static ingot_status leaves_remainder(const jinja_call *call, jinja_value *result) {
    jinja_value divisor = call->given[0] ? *call->given[0] : jinja_integer(2);
    jinja_value rest;
    INGOT_TRY(jinja_calculate(call->heap, call->self, JINJA_MODULO, divisor, &rest));
    *result = jinja_bool(jinja_is_number(rest) && jinja_as_real(rest) == call->variant);
    return INGOT_OK;
}

#define RELATION(name, relation)                                                                   \
    { name, is_related, {"other"}, .required = 1, .variant = (relation) }

const jinja_builtin jinja_tests[] = {
    {"defined", is_of_kind, .variant = ~KIND(UNDEFINED)},
    {"undefined", is_of_kind, .variant = KIND(UNDEFINED)},
    {"none", is_of_kind, .variant = KIND(NONE)},
    {"boolean", is_of_kind, .variant = KIND(BOOL)},
    {"integer", is_of_kind, .variant = KIND(INTEGER)},
    {"float", is_of_kind, .variant = KIND(REAL)},
    {"number", is_of_kind, .variant = NUMBERS},
    {"string", is_of_kind, .variant = KIND(STRING)},
    {"mapping", is_of_kind, .variant = KIND(DICT)},
    {"sequence", is_of_kind, .variant = SEQUENCES},
    {"iterable", is_of_kind, .variant = ITERABLES},
    {"callable", is_of_kind, .variant = CALLABLES},
    {"true", is_exactly, .variant = true},
    {"false", is_exactly, .variant = false},
    {"sameas", is_same, {"other"}, .required = 1},
    {"even", leaves_remainder, .variant = 0},
    {"odd", leaves_remainder, .variant = 1},
    {"divisibleby", leaves_remainder, {"num"}, .required = 1, .variant = 0},
    RELATION("in", JINJA_IN),
    RELATION("==", JINJA_EQUAL),
    RELATION("eq", JINJA_EQUAL),
    RELATION("equalto", JINJA_EQUAL),
    RELATION("!=", JINJA_NOT_EQUAL),
    RELATION("ne", JINJA_NOT_EQUAL),
    RELATION("<", JINJA_LESS),
    RELATION("lt", JINJA_LESS),
    RELATION("lessthan", JINJA_LESS),
    RELATION("<=", JINJA_LESS_OR_EQUAL),
    RELATION("le", JINJA_LESS_OR_EQUAL),
    RELATION(">", JINJA_GREATER),
    RELATION("gt", JINJA_GREATER),
    RELATION("greaterthan", JINJA_GREATER),
    RELATION(">=", JINJA_GREATER_OR_EQUAL),
    RELATION("ge", JINJA_GREATER_OR_EQUAL),
    {0},
};
