/* The values of a table's formulas. Each is computed when it is asked for, and kept until a loop
 * that it depends on moves. */
#ifndef INGOT_BACKENDS_NPU_TABLE_EVALUATOR_H
#define INGOT_BACKENDS_NPU_TABLE_EVALUATOR_H

#include "backends/npu/table/table.h"

typedef struct ingot_npu_cell {
    int64_t value;
    uint64_t stamp; /* the value holds while this is its level's */
    uint8_t level;
    uint8_t depth;
} ingot_npu_cell;

typedef struct ingot_npu_evaluator {
    const ingot_npu_table *table;
    ingot_npu_cell *cells; /* by formula */
    size_t cores;
    int64_t *symbols;                                 /* the caller's to set, as is the next */
    ingot_string consulted[INGOT_NPU_MOST_CONSULTED]; /* what lies outside them reads as zero */

    int64_t indices[INGOT_NPU_LEVELS];
    uint64_t stamps[INGOT_NPU_LEVELS];
    ingot_fault fault; /* of the first check that failed */
} ingot_npu_evaluator;

/* Checks the formulas. The table must outlive it. The caller frees after a failure too. */
ingot_status ingot_npu_evaluator_init(ingot_npu_evaluator *self, const ingot_npu_table *table);
void ingot_npu_evaluator_free(ingot_npu_evaluator *self);

/* Follows any change to the symbols. */
void ingot_npu_take_symbols(ingot_npu_evaluator *self);

/* Sets each symbol to its bound, or to 1 if it has none. */
void ingot_npu_take_bounds(ingot_npu_evaluator *self, size_t cores);

/* Also forgets all that belongs to the levels within. */
static inline void ingot_npu_set_index(ingot_npu_evaluator *self, size_t level, int64_t index) {
    self->indices[level] = index;
    for (; level < INGOT_NPU_LEVELS; level++) {
        self->stamps[level]++;
    }
}

int64_t ingot_npu_compute(ingot_npu_evaluator *self, size_t formula);

static inline int64_t ingot_npu_evaluate(ingot_npu_evaluator *self, ingot_npu_value term) {
    size_t index = (size_t)term - INGOT_FIRST_FORMULA;
    if (index >= self->table->formulas.count) {
        return term;
    }
    const ingot_npu_cell *cell = &self->cells[index];
    return cell->stamp == self->stamps[cell->level] ? cell->value : ingot_npu_compute(self, index);
}

/* Of the operators from INGOT_NPU_ADD to INGOT_NPU_MAXIMUM. It wraps around. */
int64_t ingot_npu_arithmetic(ingot_npu_operator operation, int64_t a, int64_t b);

/* The level that the formula has by itself, whatever its operands have. */
ingot_npu_level ingot_npu_own_level(const ingot_npu_formula *formula);

#endif
