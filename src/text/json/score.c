#include "text/json/score.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* That library rounds twice: the digits to a double, and then their quotient by a power of ten. */
static double round_twice(const char *scientific, int digit_count) {
    uint64_t digits = 0;
    for (; *scientific != 'e'; scientific++) {
        if (isdigit((uint8_t)*scientific)) {
            digits = 10 * digits + (uint64_t)(*scientific - '0');
        }
    }
    long decimals = digit_count - 1 - strtol(scientific + 1, NULL, 10);
    return (double)digits / pow(10, (double)decimals);
}

double ingot_score_as_tokenizers_reads(double exact) {
    if (!(fabs(exact) > 1e-6 && fabs(exact) < 1e15)) { /* the power of ten would be inexact */
        return exact;
    }
    char scientific[32];
    int digit_count = DBL_DIG - 1;
    do {
        digit_count++;
        (void)snprintf(scientific, sizeof scientific, "%.*e", digit_count - 1, exact);
    } while (digit_count < DBL_DECIMAL_DIG && strtod(scientific, NULL) != exact);
    return copysign(round_twice(scientific, digit_count), exact);
}
