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

/* coefficient * the product of the factors: formulas other than sums, as index + 1, largest first.
 */
typedef struct ingot_term {
    int64_t coefficient;
    uint32_t factors[INGOT_MAX_FACTORS];
} ingot_term;

/* Context binaries store these numbers. */
typedef enum ingot_formula_kind {
    INGOT_FORMULA_SYMBOL = 0,   /* taken from the shape of a binding */
    INGOT_FORMULA_MEASURED = 1, /* set by a node, in the middle of an execution */
    INGOT_FORMULA_SUM = 2,

    /* Of the operands a, b and c: */
    INGOT_FORMULA_QUOTIENT = 3, /* a / b, rounded down; zero if b is zero */
    INGOT_FORMULA_MINIMUM = 4,
    INGOT_FORMULA_MAXIMUM = 5,
    INGOT_FORMULA_CHOICE = 6,    /* a < 0 ? b : c */
    INGOT_FORMULA_BROADCAST = 7, /* a == 1 ? b : a */
    INGOT_FORMULA_DEMAND = 8,    /* refuses the execution unless a == b */
} ingot_formula_kind;

/* Has no padding, because equal formulas are found by their bytes. */
typedef struct ingot_formula {
    ingot_formula_kind kind;
    uint32_t term_count;
    int64_t max; /* a symbol's bound; zero for none */
    ingot_dim operands[3];
    ingot_term terms[INGOT_MAX_TERMS]; /* of a sum, sorted */
} ingot_formula;

typedef struct ingot_dim_entry {
    const ingot_formula *formula;
    const char *name; /* of a symbol; of a demand, what it is about */
    bool is_size;     /* and no mere step towards one, as -n is towards m - n */
    bool is_natural;  /* never negative, by its form */
    size_t stage;     /* the index + 1 of the last measured symbol that it needs, or zero */
} ingot_dim_entry;

/* Start from {0}. */
typedef struct ingot_dims {
    ingot_dim_entry *entries;
    size_t count;
    size_t capacity;
    ingot_string_map by_bytes;
    ingot_string_map symbols_by_name;
    ingot_arena arena;
} ingot_dims;

void ingot_dims_free(ingot_dims *dims);

static inline size_t ingot_dim_index(ingot_dim formula) {
    return (size_t)(formula - INGOT_FIRST_FORMULA);
}

static inline bool ingot_dim_is_symbol(const ingot_dims *dims, ingot_dim dim) {
    return !ingot_dim_is_number(dim) &&
           dims->entries[ingot_dim_index(dim)].formula->kind == INGOT_FORMULA_SYMBOL;
}

/* Whether it is known only once a node has measured something. */
static inline bool ingot_dim_is_late(const ingot_dims *dims, ingot_dim dim) {
    return !ingot_dim_is_number(dim) && dims->entries[ingot_dim_index(dim)].stage != 0;
}

/* Whether no execution that goes ahead makes it negative. */
static inline bool ingot_dim_is_natural(const ingot_dims *dims, ingot_dim dim) {
    const ingot_dim_entry *entry =
        ingot_dim_is_number(dim) ? NULL : &dims->entries[ingot_dim_index(dim)];
    return entry ? entry->is_size || entry->is_natural : dim >= 0;
}

static inline int64_t ingot_floor_div(int64_t a, int64_t b) {
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Stands for any larger number, as the end of a slice may be. */
static inline int64_t ingot_dim_saturate(int64_t number) {
    const int64_t most = INGOT_DIM_LIMIT / 4;
    return number > most ? most : number < -most ? -most : number;
}

/* Whether a caller's value is a number within the limit or one of this table's formulas. */
ingot_status ingot_dims_check(const ingot_dims *dims, ingot_dim dim);

ingot_status ingot_dims_symbol(ingot_dims *dims, const char *name, int64_t max, ingot_dim *symbol);
ingot_status ingot_dims_measured(ingot_dims *dims, const char *name, ingot_dim *symbol);
ingot_status ingot_dims_add(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result);
ingot_status ingot_dims_mul(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result);
ingot_status ingot_dims_div(ingot_dims *dims, ingot_dim a, int64_t divisor, ingot_dim *result);

/* For ingot_dims_apply. Symbols are always new; other formulas are stored once. */
ingot_status ingot_dims_intern(ingot_dims *dims, const ingot_formula *formula, const char *name,
                               ingot_dim *dim);
ingot_status ingot_dims_quotient(ingot_dims *dims, ingot_dim a, ingot_dim b, ingot_dim *result);

/* A formula of a kind that has operands, in the simplest form that can be proved. */
ingot_status ingot_dims_apply(ingot_dims *dims, ingot_formula_kind kind,
                              const ingot_dim operands[3], ingot_dim *result);

/* Has every evaluation refuse unless a == b, with a message that starts with `about`. */
ingot_status ingot_dims_demand(ingot_dims *dims, ingot_dim a, ingot_dim b, const char *about);

/* Has every evaluation refuse a negative value of `dim`. ingot_dims_div does this too. */
void ingot_dims_use_as_size(ingot_dims *dims, ingot_dim dim);

/* `values` [count] holds the symbols' values; this fills in the rest, with zero for the late. */
ingot_status ingot_dims_evaluate(const ingot_dims *dims, int64_t *values);

/* Fills in what had to wait for these measured symbols. Nodes measure in the table's order. */
ingot_status ingot_dims_evaluate_late(const ingot_dims *dims, size_t first, size_t count,
                                      int64_t *values);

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
