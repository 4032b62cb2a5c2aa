#include "text/grammar/numbers.h"

#include <float.h>
#include <math.h>

enum {
    WHOLE_DIGITS = 19,
    FRACTION_DIGITS = 20,
    EXPONENT_DIGITS = 2,

    /* Whether the digits so far are those of a bound, which then limits the next. */
    AT_LOW = 1,
    AT_HIGH = 2
};

/* Numbers with a point after `whole` digits, as integers in units of their last place. */
typedef struct band {
    size_t whole;
    size_t fraction;
    uint64_t low;
    uint64_t high;
} band;

static uint64_t power_of_ten(size_t exponent) {
    uint64_t power = 1;
    while (exponent-- > 0) {
        power *= 10;
    }
    return power;
}

/* One digit, whose place is worth `unit`. `after` is indexed by the flags above. */
static ingot_state digit(ingot_grammar *g, const band *b, uint64_t unit, unsigned flags,
                         const ingot_state *after) {
    const ingot_symbol least = flags & AT_LOW ? (ingot_symbol)(b->low / unit % 10) : 0;
    const ingot_symbol most = flags & AT_HIGH ? (ingot_symbol)(b->high / unit % 10) : 9;
    if (flags == 0 || least >= most) {
        return ingot_grammar_range(g, '0' + least, '0' + most, after[flags]);
    }
    ingot_state state = ingot_grammar_range(g, '0' + least, '0' + least, after[flags & AT_LOW]);
    state = ingot_grammar_either(g, state,
                                 ingot_grammar_range(g, '0' + least + 1, '0' + most - 1, after[0]));
    return ingot_grammar_either(
        g, state, ingot_grammar_range(g, '0' + most, '0' + most, after[flags & AT_HIGH]));
}

static ingot_state build_band(ingot_grammar *g, const band *b, ingot_state next) {
    ingot_state after[4] = {next, next, next, next};
    uint64_t unit = 1;
    for (size_t place = b->whole + b->fraction; place-- > 0; unit *= 10) {
        ingot_state here[4];
        for (unsigned flags = 0; flags < 4; flags++) {
            here[flags] = digit(g, b, unit, flags, after);
            if (place == b->whole) {
                here[flags] = ingot_grammar_text(g, ".", here[flags]);
            }
            /* A fraction may end early, as if with zeros. */
            if (place >= b->whole && (!(flags & AT_LOW) || b->low % (10 * unit) == 0)) {
                here[flags] = ingot_grammar_either(g, here[flags], next);
            }
        }
        for (unsigned flags = 0; flags < 4; flags++) {
            after[flags] = here[flags];
        }
    }
    return after[AT_LOW | AT_HIGH];
}

/* The first multiple of 1 / `scale` that the lower bound allows, as a reader would compare them. */
static long double first_inside(ingot_bound bound, long double scale) {
    const long double nearest = roundl(bound.value * scale);
    const long double as_read = scale == 1 ? nearest : (double)(nearest / scale);
    return nearest + (as_read < bound.value || (as_read == bound.value && bound.is_exclusive));
}

static ingot_bound negated(ingot_bound bound) {
    return (ingot_bound){-bound.value, bound.is_exclusive};
}

/* Without a sign, and from `least_units` of the last place on. */
static ingot_state magnitudes(ingot_grammar *g, ingot_bound low, ingot_bound high, bool is_integer,
                              uint64_t least_units, ingot_state next) {
    ingot_state state = INGOT_STATE_NONE;
    for (size_t whole = 1; whole <= WHOLE_DIGITS; whole++) {
        const size_t fraction = is_integer || whole > DBL_DIG ? 0 : DBL_DIG - whole;
        const long double scale = (long double)power_of_ten(fraction);
        const uint64_t smallest = whole == 1 ? least_units : power_of_ten(whole - 1 + fraction);
        const uint64_t largest = power_of_ten(whole + fraction) - 1;
        const long double first = fmaxl(first_inside(low, scale), (long double)smallest);
        const long double last = fminl(-first_inside(negated(high), scale), (long double)largest);
        if (first <= last) {
            const band b = {whole, fraction, (uint64_t)first, (uint64_t)last};
            state = ingot_grammar_either(g, state, build_band(g, &b, next));
        }
    }
    return state;
}

static ingot_state optional(ingot_grammar *g, const char *text, ingot_state next) {
    return ingot_grammar_either(g, ingot_grammar_text(g, text, next), next);
}

static ingot_state any_number(ingot_grammar *g, bool is_integer, ingot_state next) {
    const ingot_state one = ingot_grammar_range(g, '0', '9', INGOT_STATE_END);
    if (!is_integer) {
        const ingot_state power = ingot_grammar_repeat(g, one, 1, EXPONENT_DIGITS, next);
        ingot_state exponent = optional(g, "-", power);
        exponent = ingot_grammar_either(g, exponent, ingot_grammar_text(g, "+", power));
        next = ingot_grammar_either(g, next, ingot_grammar_text(g, "e", exponent));
        next = ingot_grammar_either(g, next, ingot_grammar_text(g, "E", exponent));
        const ingot_state fraction = ingot_grammar_repeat(g, one, 1, FRACTION_DIGITS, next);
        next = ingot_grammar_either(g, next, ingot_grammar_text(g, ".", fraction));
    }
    const ingot_state rest = ingot_grammar_repeat(g, one, 0, WHOLE_DIGITS - 1, next);
    const ingot_state nonzero = ingot_grammar_range(g, '1', '9', rest);
    return optional(g, "-", ingot_grammar_either(g, nonzero, ingot_grammar_text(g, "0", next)));
}

ingot_state ingot_grammar_number(ingot_grammar *g, ingot_bound low, ingot_bound high,
                                 bool is_integer, ingot_state next) {
    if (low.value == -INFINITY && high.value == INFINITY) {
        return any_number(g, is_integer, next);
    }
    const ingot_state negative =
        ingot_grammar_text(g, "-", magnitudes(g, negated(high), negated(low), is_integer, 1, next));
    return ingot_grammar_either(g, negative, magnitudes(g, low, high, is_integer, 0, next));
}
