#include "backends/npu/table/evaluator.h"

enum {
    MAX_DEPTH = 200 /* of the recursion */
};

int64_t ingot_npu_arithmetic(ingot_npu_operator operation, int64_t a, int64_t b) {
    switch (operation) {
    case INGOT_NPU_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case INGOT_NPU_SUBTRACT:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case INGOT_NPU_MULTIPLY:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case INGOT_NPU_DIVIDE:
        return b == -1 ? (int64_t)(0 - (uint64_t)a) : ingot_floor_div(a, b);
    case INGOT_NPU_DIVIDE_UP:
        return b == -1 ? (int64_t)(0 - (uint64_t)a)
                       : ingot_floor_div(a, b) + (b != 0 && a % b != 0);
    case INGOT_NPU_MINIMUM:
        return a < b ? a : b;
    default:
        return a > b ? a : b;
    }
}

ingot_npu_level ingot_npu_own_level(const ingot_npu_formula *formula) {
    return formula->operation == INGOT_NPU_INDEX      ? (ingot_npu_level)formula->operands[0]
           : formula->operation >= INGOT_NPU_INT32_AT ? INGOT_NPU_PER_STAGE
                                                      : INGOT_NPU_PER_EXECUTION;
}

static bool has_sound_selector(const ingot_npu_table *table, const ingot_npu_formula *formula) {
    switch (formula->operation) {
    case INGOT_NPU_SYMBOL:
        return (uint64_t)formula->operands[0] < table->symbols.count;
    case INGOT_NPU_INDEX:
        return formula->operands[0] >= INGOT_NPU_PER_TASK &&
               formula->operands[0] < INGOT_NPU_LEVELS;
    default:
        return formula->operation < INGOT_NPU_INT32_AT ||
               (formula->operation < INGOT_NPU_OPERATOR_COUNT &&
                (uint64_t)formula->operands[2] < INGOT_NPU_MOST_CONSULTED);
    }
}

/* What holds for a whole execution is computed in the table's order, so it adds no depth. */
static bool describe_cell(ingot_npu_evaluator *self, size_t index) {
    const ingot_npu_formula *formula = &self->table->formulas.items[index];
    ingot_npu_cell *cell = &self->cells[index];
    if (!has_sound_selector(self->table, formula)) {
        return false;
    }
    cell->level = (uint8_t)ingot_npu_own_level(formula);
    for (size_t i = 0; i < INGOT_COUNT(formula->operands); i++) {
        if (ingot_dim_is_number(formula->operands[i])) {
            continue;
        }
        if (ingot_dim_index(formula->operands[i]) >= index) {
            return false;
        }
        const ingot_npu_cell *operand = &self->cells[ingot_dim_index(formula->operands[i])];
        cell->level = (uint8_t)ingot_max(cell->level, operand->level);
        cell->depth = (uint8_t)ingot_max(cell->depth, operand->depth + (operand->level > 0));
    }
    return cell->depth < MAX_DEPTH;
}

ingot_status ingot_npu_evaluator_init(ingot_npu_evaluator *self, const ingot_npu_table *table) {
    *self = (ingot_npu_evaluator){
        .table = table,
        .cells = ingot_alloc(table->formulas.count, sizeof *self->cells),
        .symbols = ingot_alloc(table->symbols.count, sizeof *self->symbols),
    };
    if (!self->cells || !self->symbols) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < table->formulas.count; i++) {
        if (!describe_cell(self, i)) {
            return ingot_fail(INGOT_BAD_FILE, "formula %zu of the tiling table is malformed", i);
        }
    }
    return INGOT_OK;
}

void ingot_npu_evaluator_free(ingot_npu_evaluator *self) {
    ingot_free(self->cells);
    ingot_free(self->symbols);
    *self = (ingot_npu_evaluator){0};
}

void ingot_npu_take_symbols(ingot_npu_evaluator *self) {
    ingot_npu_set_index(self, INGOT_NPU_PER_EXECUTION, 0);
    for (size_t i = 0; i < self->table->formulas.count; i++) {
        if (self->cells[i].level == INGOT_NPU_PER_EXECUTION) {
            ingot_npu_compute(self, i);
        }
    }
    self->fault = INGOT_FAULT_NONE;
}

void ingot_npu_take_bounds(ingot_npu_evaluator *self, size_t cores) {
    self->cores = cores;
    for (size_t i = 0; i < self->table->symbols.count; i++) {
        int64_t bound = self->table->symbols.items[i].bound;
        self->symbols[i] = bound > 0 ? bound : 1;
    }
    ingot_npu_take_symbols(self);
}

static int64_t element_at(ingot_string buffer, size_t size, uint64_t index) {
    int64_t wide = 0;
    int32_t narrow = 0;
    if (index < buffer.size / size) {
        memcpy(size == sizeof wide ? (void *)&wide : &narrow, buffer.data + index * size, size);
    }
    return wide + narrow;
}

static int64_t consult(ingot_npu_operator operation, ingot_string buffer, uint64_t first,
                       int64_t count) {
    if (operation == INGOT_NPU_INT64_AT) {
        return element_at(buffer, sizeof(int64_t), first);
    }
    int64_t leader = element_at(buffer, sizeof(int32_t), first);
    if (operation == INGOT_NPU_INT32_AT) {
        return leader;
    }
    size_t largest = 0;
    int64_t run = 0;
    for (int64_t i = 0; i < count && i < INGOT_NPU_MOST_CALLS; i++) {
        int64_t element = element_at(buffer, sizeof(int32_t), first + (uint64_t)i);
        largest = ingot_max(largest, (uint32_t)element);
        run += run == i && element == leader;
    }
    return operation == INGOT_NPU_RUN_AT ? run : (int64_t)largest;
}

static int64_t apply(ingot_npu_evaluator *self, const ingot_npu_formula *formula) {
    ingot_npu_operator operation = (ingot_npu_operator)formula->operation;
    int64_t a = ingot_npu_evaluate(self, formula->operands[0]);
    if (operation == INGOT_NPU_IF_NEGATIVE) {
        return ingot_npu_evaluate(self, formula->operands[a < 0 ? 1 : 2]);
    }
    int64_t b = ingot_npu_evaluate(self, formula->operands[1]);
    switch (operation) {
    case INGOT_NPU_SYMBOL:
        return self->symbols[a];
    case INGOT_NPU_CORES:
        return (int64_t)self->cores;
    case INGOT_NPU_INDEX:
        return self->indices[a];
    case INGOT_NPU_CHECK:
        if (a < 0 || a >= b) {
            self->fault = self->fault ? self->fault : (ingot_fault)formula->operands[2];
            return 0;
        }
        return a;
    default:
        return operation < INGOT_NPU_INT32_AT
                   ? ingot_npu_arithmetic(operation, a, b)
                   : consult(operation, self->consulted[formula->operands[2]], (uint64_t)a, b);
    }
}

int64_t ingot_npu_compute(ingot_npu_evaluator *self, size_t formula) {
    ingot_npu_cell *cell = &self->cells[formula];
    cell->value = apply(self, &self->table->formulas.items[formula]);
    cell->stamp = self->stamps[cell->level];
    return cell->value;
}
