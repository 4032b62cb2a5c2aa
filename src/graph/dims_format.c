/* Sizes and shapes as text. */
#include "graph/dims.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static INGOT_PRINTF(2) void append(ingot_shape_text *out, const char *format, ...) {
    size_t length = strlen(out->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out->text + length, sizeof out->text - length, format, arguments);
    va_end(arguments);
}

static void append_dim(ingot_shape_text *out, const ingot_dims *dims, ingot_dim dim);

static void append_term(ingot_shape_text *out, const ingot_dims *dims, const ingot_term *term,
                        bool is_first) {
    if (term->coefficient < 0) {
        append(out, "%s", is_first ? "-" : " - ");
    } else if (!is_first) {
        append(out, " + ");
    }
    intmax_t magnitude = imaxabs(term->coefficient);
    bool bare = magnitude == 1 && term->factors[0] != 0;
    if (!bare) {
        append(out, "%jd", magnitude);
    }
    for (size_t i = 0; i < INGOT_MAX_FACTORS && term->factors[i] != 0; i++) {
        append(out, "%s", bare && i == 0 ? "" : "*");
        append_dim(out, dims, INGOT_FIRST_FORMULA + term->factors[i] - 1);
    }
}

static void append_call(ingot_shape_text *out, const ingot_dims *dims,
                        const ingot_formula *formula) {
    static const char *const names[] = {
        [INGOT_FORMULA_QUOTIENT] = "div",        [INGOT_FORMULA_MINIMUM] = "min",
        [INGOT_FORMULA_MAXIMUM] = "max",         [INGOT_FORMULA_CHOICE] = "if_negative",
        [INGOT_FORMULA_BROADCAST] = "broadcast", [INGOT_FORMULA_DEMAND] = "equal",
    };
    append(out, "%s(", names[formula->kind]);
    for (size_t i = 0; i < (formula->kind == INGOT_FORMULA_CHOICE ? 3 : 2); i++) {
        append(out, "%s", i == 0 ? "" : ", ");
        append_dim(out, dims, formula->operands[i]);
    }
    append(out, ")");
}

static void append_dim(ingot_shape_text *out, const ingot_dims *dims, ingot_dim dim) {
    if (strlen(out->text) + 1 == sizeof out->text) {
        return; /* which also bounds the recursion */
    }
    if (ingot_dim_is_number(dim) || ingot_dim_index(dim) >= dims->count) {
        append(out, "%" PRId64, dim);
        return;
    }
    const ingot_dim_entry *entry = &dims->entries[ingot_dim_index(dim)];
    switch (entry->formula->kind) {
    case INGOT_FORMULA_SYMBOL:
    case INGOT_FORMULA_MEASURED:
        append(out, "%s", entry->name);
        break;
    case INGOT_FORMULA_SUM:
        for (size_t i = 0; i < entry->formula->term_count; i++) {
            append_term(out, dims, &entry->formula->terms[i], i == 0);
        }
        break;
    default:
        append_call(out, dims, entry->formula);
    }
}

ingot_shape_text ingot_dim_format(const ingot_dims *dims, ingot_dim dim) {
    ingot_shape_text out = {""};
    append_dim(&out, dims, dim);
    return out;
}

ingot_shape_text ingot_shape_format(const ingot_dims *dims, const ingot_shape *shape) {
    ingot_shape_text out = {"["};
    for (size_t i = 0; i < shape->rank && i < INGOT_MAX_RANK; i++) {
        append(&out, "%s", i == 0 ? "" : ", ");
        append_dim(&out, dims, shape->dims[i]);
    }
    append(&out, "]");
    return out;
}
