/* The values of a table's formulas. */
#include "graph/dims.h"

#include <inttypes.h>

/* Leaving out the terms that subtract gives a bound, if no factor is negative. A bound that is
 * too low only means that memory grows later. */
static bool evaluate_sum(const ingot_formula *sum, const int64_t *values, bool as_bound,
                         int64_t *total) {
    bool overflow = false;
    *total = 0;
    for (const ingot_term *term = sum->terms; term < sum->terms + sum->term_count; term++) {
        if (as_bound && term->coefficient < 0 && term->factors[0] != 0) {
            continue;
        }
        int64_t product = term->coefficient;
        for (size_t i = 0; i < INGOT_MAX_FACTORS && term->factors[i] != 0; i++) {
            overflow |= __builtin_mul_overflow(product, values[term->factors[i] - 1], &product);
        }
        overflow |= __builtin_add_overflow(*total, product, total);
    }
    *total = as_bound && *total < 0 ? 0 : *total;
    return !overflow && imaxabs(*total) < INGOT_DIM_LIMIT;
}

static int64_t apply(const ingot_formula *formula, const int64_t *values, bool as_bound) {
    int64_t a = (int64_t)ingot_dim_value(values, formula->operands[0]);
    int64_t b = (int64_t)ingot_dim_value(values, formula->operands[1]);
    int64_t c = (int64_t)ingot_dim_value(values, formula->operands[2]);
    switch (formula->kind) {
    case INGOT_FORMULA_QUOTIENT:
        return ingot_floor_div(a, as_bound && !ingot_dim_is_number(formula->operands[1]) ? 1 : b);
    case INGOT_FORMULA_MINIMUM:
        return a < b ? a : b;
    case INGOT_FORMULA_MAXIMUM:
        return a > b ? a : b;
    case INGOT_FORMULA_CHOICE:
        return (as_bound ? b > c : a < 0) ? b : c;
    case INGOT_FORMULA_BROADCAST:
        return (as_bound ? b > a : a == 1) ? b : a;
    default:
        return a - b;
    }
}

static ingot_status evaluate(const ingot_dims *dims, size_t index, bool as_bound, int64_t *values) {
    const ingot_dim_entry *entry = &dims->entries[index];
    const ingot_formula *formula = entry->formula;
    if (formula->kind > INGOT_FORMULA_SUM) {
        values[index] = apply(formula, values, as_bound);
    } else if (formula->kind == INGOT_FORMULA_SUM &&
               !evaluate_sum(formula, values, as_bound, &values[index])) {
        return ingot_fail(INGOT_LIMIT, "a size reaches the limit of 2^48");
    }
    if (formula->kind == INGOT_FORMULA_DEMAND && values[index] != 0 && !as_bound) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: found %" PRId64 " and %" PRId64, entry->name,
                          (int64_t)ingot_dim_value(values, formula->operands[0]),
                          (int64_t)ingot_dim_value(values, formula->operands[1]));
    }
    if (values[index] < 0 && entry->is_size) {
        if (!as_bound) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the size %s comes to %" PRId64,
                              ingot_dim_format(dims, INGOT_FIRST_FORMULA + (int64_t)index).text,
                              values[index]);
        }
        values[index] = 0;
    }
    return INGOT_OK;
}

static ingot_status evaluate_early(const ingot_dims *dims, bool as_bounds, int64_t *values) {
    for (size_t i = 0; i < dims->count; i++) {
        if (dims->entries[i].stage == 0) {
            INGOT_TRY(evaluate(dims, i, as_bounds, values));
        } else {
            values[i] = 0;
        }
    }
    return INGOT_OK;
}

ingot_status ingot_dims_evaluate(const ingot_dims *dims, int64_t *values) {
    return evaluate_early(dims, false, values);
}

ingot_status ingot_dims_bound(const ingot_dims *dims, int64_t *values) {
    return evaluate_early(dims, true, values);
}

ingot_status ingot_dims_evaluate_late(const ingot_dims *dims, size_t first, size_t count,
                                      int64_t *values) {
    for (size_t i = first; i < dims->count; i++) {
        if (dims->entries[i].stage > first && dims->entries[i].stage <= first + count) {
            INGOT_TRY(evaluate(dims, i, false, values));
        }
    }
    return INGOT_OK;
}
