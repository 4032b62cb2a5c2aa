#include "text/jinja/number.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SIGNIFICANT_DIGITS = 17
};

ingot_status jinja_parse_number(ingot_string text, jinja_value *number) {
    *number = (jinja_value){.kind = JINJA_UNDEFINED};
    char digits[400];
    if (text.size >= sizeof digits) {
        return INGOT_OK;
    }
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '_') {
            digits[size++] = text.data[i];
        }
    }
    digits[size] = '\0';
    if (size == 0 || strspn(digits, "0123456789+-.eE") != size) {
        return INGOT_OK;
    }
    char *end;
    errno = 0;
    int64_t integer = strtoll(digits, &end, 10);
    if (*end == '\0' && errno == 0) {
        *number = jinja_integer(integer);
        return INGOT_OK;
    }
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (!c_locale) {
        return ingot_fail_memory();
    }
    double real = strtod_l(digits, &end, c_locale);
    freelocale(c_locale);
    if (*end == '\0') {
        *number = jinja_real(real);
    }
    return INGOT_OK;
}

/* The fewest digits that read back as `magnitude`; returns the power of ten of the first. */
static int shortest_digits(double magnitude, char digits[MAX_SIGNIFICANT_DIGITS + 1]) {
    char text[JINJA_MAX_NUMBER_BYTES];
    for (int decimals = 0; decimals < MAX_SIGNIFICANT_DIGITS; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, magnitude);
        if (strtod(text, NULL) == magnitude) {
            break;
        }
    }
    const char *at = text;
    for (; *at != 'e'; at++) {
        if (*at >= '0' && *at <= '9') {
            *digits++ = *at;
        }
    }
    *digits = '\0';
    return (int)strtol(at + 1, NULL, 10);
}

static void spell_finite(double real, char spelling[JINJA_MAX_NUMBER_BYTES]) {
    static const char zeros[] = "000000000000000";
    const size_t room = JINJA_MAX_NUMBER_BYTES;
    const char *sign = signbit(real) ? "-" : "";
    char digits[MAX_SIGNIFICANT_DIGITS + 1] = "";
    int exponent = shortest_digits(fabs(real), digits);
    int count = (int)strlen(digits);
    int whole = exponent + 1; /* digits before the point */
    if (exponent < -4 || exponent >= 16) {
        snprintf(spelling, room, "%s%c%s%se%+03d", sign, digits[0], count > 1 ? "." : "",
                 digits + 1, exponent);
    } else if (whole <= 0) {
        snprintf(spelling, room, "%s0.%.*s%s", sign, -whole, zeros, digits);
    } else if (whole >= count) {
        snprintf(spelling, room, "%s%s%.*s.0", sign, digits, whole - count, zeros);
    } else {
        snprintf(spelling, room, "%s%.*s.%s", sign, whole, digits, digits + whole);
    }
}

void jinja_spell_number(jinja_value number, char spelling[JINJA_MAX_NUMBER_BYTES]) {
    if (number.kind != JINJA_REAL) {
        snprintf(spelling, JINJA_MAX_NUMBER_BYTES, "%" PRId64, number.integer);
    } else if (isfinite(number.real)) {
        spell_finite(number.real, spelling);
    } else {
        const char *infinity = number.real < 0 ? "-inf" : "inf";
        snprintf(spelling, JINJA_MAX_NUMBER_BYTES, "%s", isnan(number.real) ? "nan" : infinity);
    }
}
