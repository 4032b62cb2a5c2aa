/* The formulas that are no polynomials, and the proofs that do away with them. */
#include "graph/dims.h"

/* -1 if `dim` is always negative, 1 if it never is, and 0 if that is not known. */
static ingot_status find_sign(ingot_dims *dims, ingot_dim dim, int *sign) {
    ingot_dim mirrored = 0; /* -1 - dim */
    *sign = ingot_dim_is_natural(dims, dim);
    if (*sign == 0) {
        INGOT_TRY(ingot_dims_mul(dims, dim, -1, &mirrored));
        INGOT_TRY(ingot_dims_add(dims, mirrored, -1, &mirrored));
        *sign = ingot_dim_is_natural(dims, mirrored) ? -1 : 0;
    }
    return INGOT_OK;
}

static bool is_made_of(const ingot_dims *dims, ingot_dim dim, ingot_formula_kind kind,
                       ingot_dim operand) {
    const ingot_formula *formula =
        ingot_dim_is_number(dim) ? NULL : dims->entries[ingot_dim_index(dim)].formula;
    return formula && formula->kind == kind &&
           (formula->operands[0] == operand || formula->operands[1] == operand);
}

static ingot_status prove_at_most(ingot_dims *dims, ingot_dim a, ingot_dim b, bool *proved) {
    ingot_dim difference;
    INGOT_TRY(ingot_dims_mul(dims, a, -1, &difference));
    INGOT_TRY(ingot_dims_add(dims, difference, b, &difference));
    *proved = ingot_dim_is_natural(dims, difference) ||
              is_made_of(dims, a, INGOT_FORMULA_MINIMUM, b) ||
              is_made_of(dims, b, INGOT_FORMULA_MAXIMUM, a);
    return INGOT_OK;
}

/* The functions below set `kept` to the operand that is the result, if one always is. */

static ingot_status simplify_extreme(ingot_dims *dims, bool wants_least, const ingot_dim *operands,
                                     const ingot_dim **kept) {
    for (size_t lesser = 0; lesser < 2 && !*kept; lesser++) {
        bool proved;
        INGOT_TRY(prove_at_most(dims, operands[lesser], operands[1 - lesser], &proved));
        *kept = proved ? &operands[wants_least ? lesser : 1 - lesser] : NULL;
    }
    return INGOT_OK;
}

/* Exporters cut a table of positions to the text's length n, so n often meets min(n, 512). */
static bool is_capped_form(const ingot_dims *dims, ingot_dim dim, ingot_dim whole) {
    if (!is_made_of(dims, dim, INGOT_FORMULA_MINIMUM, whole)) {
        return false;
    }
    const ingot_dim *operands = dims->entries[ingot_dim_index(dim)].formula->operands;
    ingot_dim cap = operands[operands[0] == whole];
    return ingot_dim_is_number(cap) && cap >= 1;
}

static void simplify_broadcast(const ingot_dims *dims, const ingot_dim *operands,
                               const ingot_dim **kept) {
    ingot_dim a = operands[0];
    ingot_dim b = operands[1];
    if (a == 1) {
        *kept = &operands[1];
    } else if (a == b || b == 1 || ingot_dim_is_number(a) || is_capped_form(dims, b, a) ||
               is_made_of(dims, a, INGOT_FORMULA_BROADCAST, b)) {
        *kept = &operands[0];
    }
}

ingot_status ingot_dims_apply(ingot_dims *dims, ingot_formula_kind kind,
                              const ingot_dim operands[3], ingot_dim *result) {
    const ingot_dim *kept = NULL;
    ingot_formula formula = {.kind = kind};
    for (size_t i = 0; i < 3; i++) {
        INGOT_TRY(ingot_dims_check(dims, operands[i]));
        formula.operands[i] = operands[i];
    }
    int sign;
    switch (kind) {
    case INGOT_FORMULA_QUOTIENT:
        return ingot_dims_quotient(dims, operands[0], operands[1], result);
    case INGOT_FORMULA_MINIMUM:
    case INGOT_FORMULA_MAXIMUM:
        INGOT_TRY(simplify_extreme(dims, kind == INGOT_FORMULA_MINIMUM, operands, &kept));
        break;
    case INGOT_FORMULA_CHOICE:
        INGOT_TRY(find_sign(dims, operands[0], &sign));
        kept = sign < 0 || operands[1] == operands[2] ? &operands[1]
               : sign > 0                             ? &operands[2]
                                                      : NULL;
        break;
    case INGOT_FORMULA_BROADCAST:
        simplify_broadcast(dims, operands, &kept);
        break;
    default:
        return ingot_fail(INGOT_BAD_ARGUMENT, "%d is no function of sizes", (int)kind);
    }
    if (kept) {
        *result = *kept;
        return INGOT_OK;
    }
    return ingot_dims_intern(dims, &formula, NULL, result);
}

ingot_status ingot_dims_demand(ingot_dims *dims, ingot_dim a, ingot_dim b, const char *about) {
    ingot_dim unused;
    INGOT_TRY(ingot_dims_check(dims, a));
    INGOT_TRY(ingot_dims_check(dims, b));
    ingot_formula formula = {.kind = INGOT_FORMULA_DEMAND, .operands = {a, b}};
    return a == b ? INGOT_OK : ingot_dims_intern(dims, &formula, about, &unused);
}
