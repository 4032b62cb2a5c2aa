#include "graph/dims.h"

#include <inttypes.h>
#include <string.h>

void ingot_dims_free(ingot_dims *dims) {
    ingot_free(dims->entries);
    ingot_string_map_free(&dims->by_bytes);
    ingot_arena_free(&dims->arena);
}

static bool within_limit(int64_t number) {
    return number > -INGOT_DIM_LIMIT && number < INGOT_DIM_LIMIT;
}

static ingot_status fail_too_large(void) {
    return ingot_fail(INGOT_LIMIT, "a size reaches the limit of 2^48");
}

ingot_status ingot_dims_check(const ingot_dims *dims, ingot_dim dim) {
    if (ingot_dim_is_number(dim)) {
        return within_limit(dim) ? INGOT_OK : fail_too_large();
    }
    if (ingot_dim_index(dim) >= dims->count) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a size is no formula of this graph");
    }
    return INGOT_OK;
}

void ingot_dims_use_as_size(ingot_dims *dims, ingot_dim dim) {
    if (!ingot_dim_is_number(dim)) {
        dims->entries[ingot_dim_index(dim)].is_size = true;
    }
}

/* Symbols, which come with a name, are always new; other formulas are stored once. */
static ingot_status intern(ingot_dims *dims, const ingot_formula *formula, const char *name,
                           ingot_dim *dim) {
    ingot_string bytes = {(const char *)formula, sizeof *formula};
    uint32_t index = (uint32_t)dims->count;
    if (name || !ingot_string_map_get(&dims->by_bytes, bytes, &index)) {
        INGOT_TRY(INGOT_GROW(dims->entries, dims->capacity, dims->count + 1));
        ingot_dim_entry entry = {
            .formula = ingot_arena_copy(&dims->arena, formula, 1, sizeof *formula),
            .name = name ? ingot_arena_text(&dims->arena, name, strlen(name)) : NULL,
        };
        if (!entry.formula || (name && !entry.name)) {
            return ingot_fail_memory();
        }
        bytes.data = (const char *)entry.formula;
        INGOT_TRY(ingot_string_map_put(&dims->by_bytes, bytes, index));
        dims->entries[dims->count++] = entry;
    }
    *dim = INGOT_FIRST_FORMULA + index;
    return INGOT_OK;
}

ingot_status ingot_dims_symbol(ingot_dims *dims, const char *name, int64_t max, ingot_dim *symbol) {
    if (!name || max < 0 || !within_limit(max)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a symbol needs a name and a bound from 0 to 2^48");
    }
    /* Two symbols of one name would give errors such as "expected [n], found [n]". */
    for (size_t i = 0; i < dims->count; i++) {
        if (dims->entries[i].name && strcmp(dims->entries[i].name, name) == 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "a symbol needs a name of its own; found '%s'",
                              name);
        }
    }
    return intern(dims, &(ingot_formula){.kind = INGOT_FORMULA_SYMBOL, .max = max}, name, symbol);
}

static ingot_formula as_sum(const ingot_dims *dims, ingot_dim dim) {
    ingot_formula sum = {.kind = INGOT_FORMULA_SUM, .term_count = dim != 0};
    if (ingot_dim_is_number(dim)) {
        sum.terms[0].coefficient = dim;
        return sum;
    }
    const ingot_formula *formula = dims->entries[ingot_dim_index(dim)].formula;
    sum.terms[0] = (ingot_term){1, {(uint32_t)ingot_dim_index(dim) + 1}};
    return formula->kind == INGOT_FORMULA_SUM ? *formula : sum;
}

/* The inverse of as_sum, so that each polynomial has one ingot_dim. */
static ingot_status from_sum(ingot_dims *dims, const ingot_formula *sum, ingot_dim *dim) {
    const ingot_term *first = &sum->terms[0];
    if (sum->term_count <= 1 && first->factors[0] == 0) {
        *dim = first->coefficient;
        return INGOT_OK;
    }
    if (sum->term_count == 1 && first->coefficient == 1 && first->factors[1] == 0) {
        *dim = INGOT_FIRST_FORMULA + first->factors[0] - 1;
        return INGOT_OK;
    }
    return intern(dims, sum, NULL, dim);
}

static int compare_factors(const ingot_term *a, const ingot_term *b) {
    return memcmp(a->factors, b->factors, sizeof a->factors);
}

static ingot_status add_term(ingot_formula *sum, const ingot_term *term) {
    ingot_term *end = &sum->terms[sum->term_count];
    ingot_term *place = sum->terms;
    while (place < end && compare_factors(place, term) > 0) {
        place++;
    }
    if (place == end || compare_factors(place, term) != 0) {
        if (sum->term_count == INGOT_MAX_TERMS) {
            return ingot_fail(INGOT_LIMIT, "a size has more than %d terms", INGOT_MAX_TERMS);
        }
        memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
        *place = *term;
        sum->term_count++;
        return INGOT_OK;
    }
    place->coefficient += term->coefficient;
    if (place->coefficient == 0) {
        memmove(place, place + 1, (size_t)(end - place - 1) * sizeof *place);
        sum->terms[--sum->term_count] = (ingot_term){0};
        return INGOT_OK;
    }
    return within_limit(place->coefficient) ? INGOT_OK : fail_too_large();
}

static ingot_status multiply_terms(const ingot_term *a, const ingot_term *b, ingot_term *product) {
    if (__builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient) ||
        !within_limit(product->coefficient)) {
        return fail_too_large();
    }
    size_t i = 0;
    size_t j = 0;
    while (i + j < INGOT_MAX_FACTORS) {
        uint32_t *next = &product->factors[i + j];
        *next = a->factors[i] >= b->factors[j] ? a->factors[i++] : b->factors[j++];
    }
    if ((i < INGOT_MAX_FACTORS && a->factors[i]) || (j < INGOT_MAX_FACTORS && b->factors[j])) {
        return ingot_fail(INGOT_LIMIT, "a size has more than %d factors", INGOT_MAX_FACTORS);
    }
    return INGOT_OK;
}

ingot_status ingot_dims_add(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result) {
    INGOT_TRY(ingot_dims_check(dims, a));
    INGOT_TRY(ingot_dims_check(dims, b));
    ingot_formula sum = as_sum(dims, a);
    ingot_formula addend = as_sum(dims, b);
    for (size_t i = 0; i < addend.term_count; i++) {
        INGOT_TRY(add_term(&sum, &addend.terms[i]));
    }
    return from_sum(dims, &sum, result);
}

ingot_status ingot_dims_mul(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result) {
    INGOT_TRY(ingot_dims_check(dims, a));
    INGOT_TRY(ingot_dims_check(dims, b));
    ingot_formula left = as_sum(dims, a);
    ingot_formula right = as_sum(dims, b);
    ingot_formula product = as_sum(dims, 0);
    for (size_t i = 0; i < left.term_count; i++) {
        for (size_t j = 0; j < right.term_count; j++) {
            ingot_term term;
            INGOT_TRY(multiply_terms(&left.terms[i], &right.terms[j], &term));
            INGOT_TRY(add_term(&product, &term));
        }
    }
    return from_sum(dims, &product, result);
}

/* Exact if the divisor divides every term but the constant, which is the last. */
static bool divide_exactly(ingot_formula *sum, int64_t divisor) {
    for (size_t i = 0; i < sum->term_count; i++) {
        ingot_term *term = &sum->terms[i];
        int64_t remainder = term->coefficient % divisor;
        if (remainder != 0 && term->factors[0] != 0) {
            return false;
        }
        term->coefficient = term->coefficient / divisor - (remainder < 0);
        sum->term_count -= term->coefficient == 0;
    }
    return true;
}

ingot_status ingot_dims_div(ingot_dims *dims, ingot_dim a, int64_t divisor, ingot_dim *result) {
    INGOT_TRY(ingot_dims_check(dims, a));
    if (divisor <= 0 || !within_limit(divisor)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a size's divisor must be a positive number");
    }
    ingot_formula sum = as_sum(dims, a);
    if (divide_exactly(&sum, divisor)) {
        return from_sum(dims, &sum, result);
    }
    ingot_dims_use_as_size(dims, a);
    ingot_formula quotient = {.kind = INGOT_FORMULA_QUOTIENT, .dividend = a, .divisor = divisor};
    return intern(dims, &quotient, NULL, result);
}

ingot_status ingot_dims_cap(ingot_dims *dims, ingot_dim a, int64_t cap, ingot_dim *result) {
    INGOT_TRY(ingot_dims_check(dims, a));
    if (cap <= 0 || !within_limit(cap)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a size's cap must be a positive number");
    }
    if (ingot_dim_is_number(a)) {
        *result = a < cap ? a : cap;
        return INGOT_OK;
    }
    ingot_dims_use_as_size(dims, a);
    ingot_formula capped = {
        .kind = INGOT_FORMULA_QUOTIENT, .max = cap, .dividend = a, .divisor = 1};
    return intern(dims, &capped, NULL, result);
}

/* No factor is negative, so leaving out the terms that subtract one gives a bound. */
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
    return !overflow && within_limit(*total);
}

static ingot_status evaluate_all(const ingot_dims *dims, bool as_bounds, int64_t *values) {
    for (size_t i = 0; i < dims->count; i++) {
        const ingot_formula *formula = dims->entries[i].formula;
        if (formula->kind == INGOT_FORMULA_QUOTIENT) {
            values[i] = values[ingot_dim_index(formula->dividend)] / formula->divisor;
            values[i] = formula->max > 0 && values[i] > formula->max ? formula->max : values[i];
        } else if (formula->kind == INGOT_FORMULA_SUM &&
                   !evaluate_sum(formula, values, as_bounds, &values[i])) {
            return fail_too_large();
        }
        if (values[i] < 0 && dims->entries[i].is_size) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the size %s comes to %" PRId64,
                              ingot_dim_format(dims, INGOT_FIRST_FORMULA + (int64_t)i).text,
                              values[i]);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_dims_evaluate(const ingot_dims *dims, int64_t *values) {
    return evaluate_all(dims, false, values);
}

ingot_status ingot_dims_bound(const ingot_dims *dims, int64_t *values) {
    return evaluate_all(dims, true, values);
}
