#include "backends/npu/tiling/formulas.h"

#include "backends/npu/table/evaluator.h"

void ingot_npu_writer_free(ingot_npu_writer *w) {
    ingot_string_map_free(&w->known);
    ingot_arena_free(&w->arena);
    ingot_free(w->levels.items);
}

uint64_t ingot_npu_add_name(ingot_npu_writer *w, const char *name) {
    uint64_t offset = w->table->names.count;
    do {
        INGOT_NPU_APPEND(w, w->table->names, *name);
    } while (*name++ != '\0');
    return offset;
}

static bool fold(ingot_npu_operator operation, value a, value b, value c, value *result) {
    if (operation == INGOT_NPU_IF_NEGATIVE) {
        *result = a < 0 ? b : c;
        return ingot_dim_is_number(a) || b == c;
    }
    if (operation < INGOT_NPU_ADD || operation > INGOT_NPU_MAXIMUM) {
        return false;
    }
    if (ingot_dim_is_number(a) && ingot_dim_is_number(b)) {
        *result = ingot_npu_arithmetic(operation, a, b);
        *result = ingot_dim_is_number(*result) ? *result : INGOT_DIM_LIMIT;
        return true;
    }
    bool is_product = operation >= INGOT_NPU_MULTIPLY && operation <= INGOT_NPU_DIVIDE_UP;
    if (is_product && (a == 0 || b == 0)) {
        *result = 0;
        return true;
    }
    if (operation >= INGOT_NPU_MINIMUM) {
        *result = a;
        return a == b;
    }
    value neutral = is_product;
    *result = b == neutral ? a : b;
    return b == neutral ||
           (a == neutral && (operation == INGOT_NPU_ADD || operation == INGOT_NPU_MULTIPLY));
}

static value add_formula(ingot_npu_writer *w, const ingot_npu_formula *formula) {
    size_t index = w->table->formulas.count;
    unsigned levels = 1U << ingot_npu_own_level(formula);
    for (size_t i = 0; i < INGOT_COUNT(formula->operands); i++) {
        value operand = formula->operands[i];
        levels |= ingot_dim_is_number(operand) ? 0 : w->levels.items[ingot_dim_index(operand)];
    }
    const char *key = ingot_arena_copy(&w->arena, formula, 1, sizeof *formula);
    w->status =
        key ? ingot_string_map_put(&w->known, (ingot_string){key, sizeof *formula}, (uint32_t)index)
            : ingot_fail_memory();
    INGOT_NPU_APPEND(w, w->levels, (uint8_t)levels);
    INGOT_NPU_APPEND(w, w->table->formulas, *formula);
    return w->status == INGOT_OK ? INGOT_FIRST_FORMULA + (value)index : 0;
}

value ingot_npu_apply(ingot_npu_writer *w, ingot_npu_operator operation, value a, value b,
                      value c) {
    const ingot_npu_formula formula = {operation, {a, b, c}};
    value folded = 0;
    uint32_t index;
    if (w->status != INGOT_OK || fold(operation, a, b, c, &folded)) {
        return folded;
    }
    return ingot_string_map_get(&w->known, (ingot_string){(const char *)&formula, sizeof formula},
                                &index)
               ? INGOT_FIRST_FORMULA + index
               : add_formula(w, &formula);
}

static value import_sum(ingot_npu_writer *w, const ingot_formula *sum) {
    value total = 0;
    for (const ingot_term *term = sum->terms; term < sum->terms + sum->term_count; term++) {
        value product = term->coefficient;
        for (size_t i = 0; i < INGOT_MAX_FACTORS && term->factors[i] != 0; i++) {
            product = times(w, product, w->sizes[term->factors[i] - 1]);
        }
        total = plus(w, total, product);
    }
    return total;
}

static value import_formula(ingot_npu_writer *w, const ingot_formula *formula) {
    value a = ingot_npu_size(w, formula->operands[0]);
    value b = ingot_npu_size(w, formula->operands[1]);
    switch (formula->kind) {
    case INGOT_FORMULA_SUM:
        return import_sum(w, formula);
    case INGOT_FORMULA_QUOTIENT:
        return over(w, a, b);
    case INGOT_FORMULA_MINIMUM:
        return lesser(w, a, b);
    case INGOT_FORMULA_MAXIMUM:
        return greater(w, a, b);
    case INGOT_FORMULA_CHOICE:
        return if_less(w, a, 0, b, ingot_npu_size(w, formula->operands[2]));
    case INGOT_FORMULA_BROADCAST:
        return if_less(w, a, 1, a, if_less(w, 1, a, a, b));
    default:
        return 0; /* a demand, which the runtime has checked */
    }
}

static void import_symbols(ingot_npu_writer *w, const ingot_dims *dims, ingot_formula_kind kind) {
    for (size_t i = 0; i < dims->count; i++) {
        const ingot_dim_entry *entry = &dims->entries[i];
        if (entry->formula->kind == kind) {
            w->sizes[i] =
                ingot_npu_apply(w, INGOT_NPU_SYMBOL, (value)w->table->symbols.count, 0, 0);
            ingot_npu_symbol symbol = {ingot_npu_add_name(w, entry->name), entry->formula->max};
            INGOT_NPU_APPEND(w, w->table->symbols, symbol);
        }
    }
}

void ingot_npu_import_sizes(ingot_npu_writer *w, const ingot_dims *dims) {
    if (!(w->sizes = ingot_arena_alloc(&w->arena, dims->count, sizeof *w->sizes))) {
        w->status = ingot_fail_memory();
        return;
    }
    import_symbols(w, dims, INGOT_FORMULA_SYMBOL);
    import_symbols(w, dims, INGOT_FORMULA_MEASURED);
    for (size_t i = 0; i < dims->count; i++) {
        if (dims->entries[i].formula->kind > INGOT_FORMULA_MEASURED) {
            w->sizes[i] = import_formula(w, dims->entries[i].formula);
        }
    }
}
