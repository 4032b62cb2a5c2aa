/* Symbolic sizes: a table of formulas in which each refers only to earlier ones, so one pass
 * evaluates them all. The formulas hold no pointers. */
#ifndef INGOT_GRAPH_DIMS_H
#define INGOT_GRAPH_DIMS_H

#include "base/memory.h"
#include "base/string_map.h"
#include "ingot/graph.h"

#define INGOT_DIM_LIMIT ((int64_t)1 << 48)
#define INGOT_FIRST_FORMULA ((ingot_dim)1 << 62) /* plus an index into the table */

enum {
    INGOT_MAX_TERMS = 16,
    INGOT_MAX_FACTORS = 8
};

/* coefficient * the product of the factors: symbols and quotients, as index + 1, largest first. */
typedef struct ingot_term {
    int64_t coefficient;
    uint32_t factors[INGOT_MAX_FACTORS];
} ingot_term;

typedef enum ingot_formula_kind {
    INGOT_FORMULA_SYMBOL,
    INGOT_FORMULA_QUOTIENT,
    INGOT_FORMULA_SUM,
} ingot_formula_kind;

/* Has no padding, because equal formulas are found by their bytes. */
typedef struct ingot_formula {
    ingot_formula_kind kind;
    uint32_t term_count;
    int64_t max;        /* a symbol's bound, or where a quotient stops growing; zero for none */
    ingot_dim dividend; /* of a quotient */
    int64_t divisor;
    ingot_term terms[INGOT_MAX_TERMS]; /* of a sum, sorted */
} ingot_formula;

typedef struct ingot_dim_entry {
    const ingot_formula *formula;
    const char *name; /* of a symbol */
    bool is_size;     /* and no mere step towards one, as -n is towards m - n */
} ingot_dim_entry;

/* Start from {0}. */
typedef struct ingot_dims {
    ingot_dim_entry *entries;
    size_t count;
    size_t capacity;
    ingot_string_map by_bytes;
    ingot_arena arena;
} ingot_dims;

void ingot_dims_free(ingot_dims *dims);

static inline bool ingot_dim_is_number(ingot_dim dim) {
    return dim < INGOT_FIRST_FORMULA;
}

static inline size_t ingot_dim_index(ingot_dim formula) {
    return (size_t)(formula - INGOT_FIRST_FORMULA);
}

static inline bool ingot_dim_is_symbol(const ingot_dims *dims, ingot_dim dim) {
    return !ingot_dim_is_number(dim) && dims->entries[ingot_dim_index(dim)].name;
}

/* Whether a caller's value is a number within the limit or one of this table's formulas. */
ingot_status ingot_dims_check(const ingot_dims *dims, ingot_dim dim);

ingot_status ingot_dims_symbol(ingot_dims *dims, const char *name, int64_t max, ingot_dim *symbol);
ingot_status ingot_dims_add(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result);
ingot_status ingot_dims_mul(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result);
ingot_status ingot_dims_div(ingot_dims *dims, ingot_dim a, int64_t divisor, ingot_dim *result);

/* Has every evaluation refuse a negative value of `dim`. Dividing and capping do this too. */
void ingot_dims_use_as_size(ingot_dims *dims, ingot_dim dim);

/* The lesser of `a` and a positive number. */
ingot_status ingot_dims_cap(ingot_dims *dims, ingot_dim a, int64_t cap, ingot_dim *result);

/* `values` [count] holds the symbols' values; this fills in the rest. */
ingot_status ingot_dims_evaluate(const ingot_dims *dims, int64_t *values);

/* `values` [count] holds the symbols' bounds; this fills in a bound for each other formula. */
ingot_status ingot_dims_bound(const ingot_dims *dims, int64_t *values);

static inline size_t ingot_dim_value(const int64_t *values, ingot_dim dim) {
    return (size_t)(ingot_dim_is_number(dim) ? dim : values[ingot_dim_index(dim)]);
}

/* For messages; cut if it is very long. */
typedef struct ingot_shape_text {
    char text[200];
} ingot_shape_text;

ingot_shape_text ingot_dim_format(const ingot_dims *dims, ingot_dim dim); /* "2*n + 1" */
ingot_shape_text ingot_shape_format(const ingot_dims *dims,
                                    const ingot_shape *shape); /* "[n, 3]" */

#endif
