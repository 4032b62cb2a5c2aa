#include "text/jinja/arithmetic.h"

#include "text/jinja/format.h"
#include "text/jinja/print.h"

#include <math.h>

enum {
    STEPS_PER_REMAINDER = 64 /* fmod's time grows with the gap between the exponents */
};

const char *jinja_operator_symbol(jinja_operator operation) {
    static const char *const symbols[] = {
        [JINJA_ADD] = "+",      [JINJA_SUBTRACT] = "-", [JINJA_CONCATENATE] = "~",
        [JINJA_MULTIPLY] = "*", [JINJA_DIVIDE] = "/",   [JINJA_FLOOR_DIVIDE] = "//",
        [JINJA_MODULO] = "%",   [JINJA_POWER] = "**",
    };
    return symbols[operation];
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *power) {
    for (*power = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 == 1 && __builtin_mul_overflow(*power, base, power)) {
            return true;
        }
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) {
            return true;
        }
    }
    return false;
}

/* Quotients round down, so a remainder takes the divisor's sign. */
static bool integer_overflows(int64_t a, jinja_operator operation, int64_t b, int64_t *result) {
    switch (operation) {
    case JINJA_ADD:
        return __builtin_add_overflow(a, b, result);
    case JINJA_SUBTRACT:
        return __builtin_sub_overflow(a, b, result);
    case JINJA_MULTIPLY:
        return __builtin_mul_overflow(a, b, result);
    case JINJA_FLOOR_DIVIDE:
        if (b == -1) {
            return __builtin_sub_overflow(0, a, result);
        }
        *result = a / b - (a % b != 0 && (a < 0) != (b < 0));
        return false;
    case JINJA_MODULO:
        *result = b == -1 ? 0 : a % b;
        *result += *result != 0 && (a < 0) != (b < 0) ? b : 0;
        return false;
    default:
        return power_overflows(a, b, result);
    }
}

static double floored_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) {
        return copysign(0, b);
    }
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double calculate_real(double a, jinja_operator operation, double b) {
    switch (operation) {
    case JINJA_ADD:
        return a + b;
    case JINJA_SUBTRACT:
        return a - b;
    case JINJA_MULTIPLY:
        return a * b;
    case JINJA_DIVIDE:
        return a / b;
    case JINJA_FLOOR_DIVIDE:
        return copysign(round((a - floored_remainder(a, b)) / b), a / b);
    case JINJA_MODULO:
        return floored_remainder(a, b);
    default:
        return pow(a, b);
    }
}

static ingot_status calculate_number(jinja_value a, jinja_operator operation, jinja_value b,
                                     jinja_value *result) {
    bool divides =
        operation == JINJA_DIVIDE || operation == JINJA_FLOOR_DIVIDE || operation == JINJA_MODULO;
    bool inverts = operation == JINJA_POWER && jinja_as_real(b) < 0;
    if ((divides && !jinja_is_true(b)) || (inverts && !jinja_is_true(a))) {
        return ingot_fail(INGOT_BAD_FILE, "division by zero");
    }
    if (a.kind == JINJA_REAL || b.kind == JINJA_REAL || operation == JINJA_DIVIDE || inverts) {
        *result = jinja_real(calculate_real(jinja_as_real(a), operation, jinja_as_real(b)));
        return INGOT_OK;
    }
    *result = jinja_integer(0);
    if (integer_overflows(a.integer, operation, b.integer, &result->integer)) {
        return ingot_fail(INGOT_LIMIT, "the result of '%s' does not fit 64 bits",
                          jinja_operator_symbol(operation));
    }
    return INGOT_OK;
}

static ingot_status concatenate(jinja_heap *heap, jinja_value a, jinja_value b, bool as_markup,
                                jinja_value *result) {
    *result = jinja_string((jinja_text){0});
    result->is_markup = as_markup;
    if (as_markup) {
        INGOT_TRY(jinja_print_escaped(heap, &result->text, a));
        return jinja_print_escaped(heap, &result->text, b);
    }
    INGOT_TRY(jinja_print(heap, &result->text, a));
    return jinja_print(heap, &result->text, b);
}

static bool is_repeatable(jinja_value value) {
    return value.kind == JINJA_STRING || jinja_is_list_or_tuple(value);
}

/* Appends to a string, a list or a tuple another of its kind. */
static ingot_status extend(jinja_heap *heap, jinja_value *whole, jinja_value part) {
    return part.kind == JINJA_STRING ? jinja_append(heap, &whole->text, part.text)
                                     : jinja_list_extend(heap, &whole->list, part.list);
}

/* By doubling, so that a huge count meets a limit at once. */
static ingot_status repeat(jinja_heap *heap, jinja_value part, int64_t count, jinja_value *result) {
    if (count <= 0) {
        *result = part.kind == JINJA_STRING ? jinja_string((jinja_text){0})
                                            : jinja_sequence(part.kind, (jinja_list){0});
        return INGOT_OK;
    }
    INGOT_TRY(jinja_spend(heap, 1));
    INGOT_TRY(repeat(heap, part, count / 2, result));
    INGOT_TRY(extend(heap, result, *result));
    return count % 2 == 1 ? extend(heap, result, part) : INGOT_OK;
}

ingot_status jinja_calculate(jinja_heap *heap, jinja_value a, jinja_operator operation,
                             jinja_value b, jinja_value *result) {
    if (operation == JINJA_CONCATENATE) {
        return concatenate(heap, a, b, false, result);
    }
    if (jinja_is_number(a) && jinja_is_number(b)) {
        bool is_real = a.kind == JINJA_REAL || b.kind == JINJA_REAL;
        if (is_real && (operation == JINJA_MODULO || operation == JINJA_FLOOR_DIVIDE)) {
            INGOT_TRY(jinja_spend(heap, STEPS_PER_REMAINDER));
        }
        return calculate_number(a, operation, b, result);
    }
    if (operation == JINJA_ADD && a.kind == JINJA_STRING && b.kind == JINJA_STRING) {
        return concatenate(heap, a, b, a.is_markup || b.is_markup, result);
    }
    if (operation == JINJA_ADD && jinja_is_list_or_tuple(a) && b.kind == a.kind) {
        *result = a;
        return extend(heap, result, b);
    }
    if (operation == JINJA_MULTIPLY && is_repeatable(a) && jinja_is_integral(b)) {
        return repeat(heap, a, b.integer, result);
    }
    if (operation == JINJA_MULTIPLY && jinja_is_integral(a) && is_repeatable(b)) {
        return repeat(heap, b, a.integer, result);
    }
    if (operation == JINJA_MODULO && a.kind == JINJA_STRING) {
        return jinja_format_percent(heap, a.text, b, result);
    }
    if (a.kind == JINJA_UNDEFINED || b.kind == JINJA_UNDEFINED) {
        return jinja_fail_type("an operand", a.kind == JINJA_UNDEFINED ? a : b);
    }
    return ingot_fail(INGOT_BAD_FILE, "cannot apply '%s' to %s and %s",
                      jinja_operator_symbol(operation), jinja_kind_name(a.kind),
                      jinja_kind_name(b.kind));
}

ingot_status jinja_negate(jinja_heap *heap, jinja_value number, jinja_value *result) {
    if (!jinja_is_number(number)) {
        return jinja_fail_type("a number", number);
    }
    return jinja_calculate(heap, number, JINJA_MULTIPLY, jinja_integer(-1), result);
}
