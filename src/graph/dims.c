/* The table of formulas, and the algebra of polynomials. */
#include "graph/dims.h"

#include "base/size.h"

#include <string.h>

void ingot_dims_free(ingot_dims *dims) {
    ingot_free(dims->entries);
    ingot_string_map_free(&dims->by_bytes);
    ingot_string_map_free(&dims->symbols_by_name);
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

static void inherit_stage(const ingot_dims *dims, ingot_dim operand, ingot_dim_entry *entry) {
    if (!ingot_dim_is_number(operand)) {
        entry->stage = ingot_max(entry->stage, dims->entries[ingot_dim_index(operand)].stage);
    }
}

static void deduce_from_terms(const ingot_dims *dims, ingot_dim_entry *entry) {
    entry->is_natural = true;
    for (size_t i = 0; i < entry->formula->term_count; i++) {
        const ingot_term *term = &entry->formula->terms[i];
        entry->is_natural &= term->coefficient >= 0;
        for (size_t k = 0; k < INGOT_MAX_FACTORS && term->factors[k] != 0; k++) {
            ingot_dim factor = INGOT_FIRST_FORMULA + term->factors[k] - 1;
            entry->is_natural &= ingot_dim_is_natural(dims, factor);
            inherit_stage(dims, factor, entry);
        }
    }
}

static void deduce(const ingot_dims *dims, ingot_dim_entry *entry) {
    bool natural[3];
    for (size_t i = 0; i < 3; i++) {
        natural[i] = ingot_dim_is_natural(dims, entry->formula->operands[i]);
        inherit_stage(dims, entry->formula->operands[i], entry);
    }
    switch (entry->formula->kind) {
    case INGOT_FORMULA_MEASURED:
        entry->stage = dims->count + 1;
        break;
    case INGOT_FORMULA_SUM:
        deduce_from_terms(dims, entry);
        break;
    case INGOT_FORMULA_MAXIMUM:
        entry->is_natural = natural[0] || natural[1];
        break;
    case INGOT_FORMULA_CHOICE:
        entry->is_natural = natural[1] && natural[2];
        break;
    default:
        entry->is_natural = natural[0] && natural[1];
    }
}

ingot_status ingot_dims_intern(ingot_dims *dims, const ingot_formula *formula, const char *name,
                               ingot_dim *dim) {
    ingot_string bytes = {(const char *)formula, sizeof *formula};
    uint32_t index = (uint32_t)dims->count;
    bool is_symbol = formula->kind <= INGOT_FORMULA_MEASURED;
    if (is_symbol || !ingot_string_map_get(&dims->by_bytes, bytes, &index)) {
        INGOT_TRY(INGOT_GROW(dims->entries, dims->capacity, dims->count + 1));
        ingot_dim_entry entry = {
            .formula = ingot_arena_copy(&dims->arena, formula, 1, sizeof *formula),
            .name = name ? ingot_arena_text(&dims->arena, name, strlen(name)) : NULL,
        };
        if (!entry.formula || (name && !entry.name)) {
            return ingot_fail_memory();
        }
        deduce(dims, &entry);
        bytes.data = (const char *)entry.formula;
        INGOT_TRY(ingot_string_map_put(&dims->by_bytes, bytes, index));
        dims->entries[dims->count++] = entry;
        if (formula->kind == INGOT_FORMULA_SYMBOL && name) {
            INGOT_TRY(
                ingot_string_map_put(&dims->symbols_by_name, ingot_string_of(entry.name), index));
        }
    }
    *dim = INGOT_FIRST_FORMULA + index;
    return INGOT_OK;
}

ingot_status ingot_dims_measured(ingot_dims *dims, const char *name, ingot_dim *symbol) {
    return ingot_dims_intern(dims, &(ingot_formula){.kind = INGOT_FORMULA_MEASURED}, name, symbol);
}

ingot_status ingot_dims_symbol(ingot_dims *dims, const char *name, int64_t max, ingot_dim *symbol) {
    if (!name || max < 0 || !within_limit(max)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a symbol needs a name and a bound from 0 to 2^48");
    }
    /* Two symbols of one name would give errors such as "expected [n], found [n]". */
    if (ingot_string_map_get(&dims->symbols_by_name, ingot_string_of(name), NULL)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a symbol needs a name of its own; found '%s'", name);
    }
    return ingot_dims_intern(dims, &(ingot_formula){.kind = INGOT_FORMULA_SYMBOL, .max = max}, name,
                             symbol);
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
    return ingot_dims_intern(dims, sum, NULL, dim);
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

/* A sum as the one factor `dim / 1`, for a result that would have too many terms. */
static ingot_status keep_whole(ingot_dims *dims, ingot_dim dim, ingot_formula *sum) {
    ingot_formula whole = {.kind = INGOT_FORMULA_QUOTIENT, .operands = {dim, 1}};
    INGOT_TRY(ingot_dims_intern(dims, &whole, NULL, &dim));
    *sum = as_sum(dims, dim);
    return INGOT_OK;
}

static size_t count_different_terms(const ingot_formula *a, const ingot_formula *b) {
    size_t count = a->term_count + b->term_count;
    for (size_t i = 0; i < a->term_count; i++) {
        for (size_t j = 0; j < b->term_count; j++) {
            count -= compare_factors(&a->terms[i], &b->terms[j]) == 0;
        }
    }
    return count;
}

ingot_status ingot_dims_add(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result) {
    INGOT_TRY(ingot_dims_check(dims, a));
    INGOT_TRY(ingot_dims_check(dims, b));
    ingot_formula sum = as_sum(dims, a);
    ingot_formula addend = as_sum(dims, b);
    if (count_different_terms(&sum, &addend) > INGOT_MAX_TERMS) {
        INGOT_TRY(sum.term_count > 1 ? keep_whole(dims, a, &sum) : INGOT_OK);
        INGOT_TRY(addend.term_count > 1 ? keep_whole(dims, b, &addend) : INGOT_OK);
    }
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
    if (left.term_count * right.term_count > INGOT_MAX_TERMS) {
        INGOT_TRY(keep_whole(dims, a, &left));
        INGOT_TRY(keep_whole(dims, b, &right));
    }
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

static bool remove_factor(ingot_term *term, uint32_t factor) {
    for (size_t i = 0; i < INGOT_MAX_FACTORS; i++) {
        if (term->factors[i] == factor) {
            memmove(&term->factors[i], &term->factors[i + 1],
                    (INGOT_MAX_FACTORS - 1 - i) * sizeof factor);
            term->factors[INGOT_MAX_FACTORS - 1] = 0;
            return true;
        }
    }
    return false;
}

/* A constant term need not be a multiple, since the quotient is rounded down anyway. */
static bool divide_term(ingot_term *term, const ingot_term *divisor) {
    bool exact = term->coefficient % divisor->coefficient == 0 || term->factors[0] == 0;
    term->coefficient = ingot_floor_div(term->coefficient, divisor->coefficient);
    for (size_t i = 0; i < INGOT_MAX_FACTORS && divisor->factors[i] != 0; i++) {
        exact &= remove_factor(term, divisor->factors[i]);
    }
    return exact;
}

ingot_status ingot_dims_quotient(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result) {
    ingot_formula dividend = as_sum(dims, a);
    ingot_formula divisor = as_sum(dims, b);
    ingot_formula quotient = as_sum(dims, 0);
    bool exact = divisor.term_count == 1;
    for (size_t i = 0; exact && i < dividend.term_count; i++) {
        exact = divide_term(&dividend.terms[i], &divisor.terms[0]);
        if (exact && dividend.terms[i].coefficient != 0) {
            INGOT_TRY(add_term(&quotient, &dividend.terms[i]));
        }
    }
    if (exact || b == 0) {
        return from_sum(dims, &quotient, result);
    }
    ingot_formula formula = {.kind = INGOT_FORMULA_QUOTIENT, .operands = {a, b}};
    return ingot_dims_intern(dims, &formula, NULL, result);
}

ingot_status ingot_dims_div(ingot_dims *dims, ingot_dim a, int64_t divisor, ingot_dim *result) {
    INGOT_TRY(ingot_dims_check(dims, a));
    if (divisor <= 0 || !within_limit(divisor)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a size's divisor must be a positive number");
    }
    INGOT_TRY(ingot_dims_quotient(dims, a, divisor, result));
    if (!ingot_dim_is_number(*result)) {
        ingot_dim_entry *entry = &dims->entries[ingot_dim_index(*result)];
        if (entry->formula->kind == INGOT_FORMULA_QUOTIENT && entry->formula->operands[0] == a) {
            ingot_dims_use_as_size(dims, a);
            entry->is_natural = true;
        }
    }
    return INGOT_OK;
}
