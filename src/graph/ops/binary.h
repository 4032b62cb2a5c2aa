/* One element of a binary op, for the ops that repeat it. */
#ifndef INGOT_GRAPH_OPS_BINARY_H
#define INGOT_GRAPH_OPS_BINARY_H

#include "graph/op.h"

/* A float is held in `real` and an integer in `integer`. */
typedef union ingot_number {
    double real;
    int64_t integer;
} ingot_number;

ingot_number ingot_number_at(const ingot_value *value, size_t index);
void ingot_set_number(const ingot_value *value, size_t index, ingot_number number);
ingot_number ingot_number_from(ingot_type type, int64_t whole);

/* `op` is a binary op, and `type` that of its operands. A comparison gives an integer. */
ingot_number ingot_combine(const ingot_op *op, ingot_type type, ingot_number a, ingot_number b);

static inline ingot_number ingot_multiply_add(ingot_type type, ingot_number a, ingot_number b,
                                              ingot_number sum) {
    return ingot_combine(&ingot_op_add, type, sum, ingot_combine(&ingot_op_mul, type, a, b));
}

/* The result of add, mul, minimum or maximum over no elements. */
ingot_number ingot_identity_of(const ingot_op *step, ingot_type type);

/* A total order, in which NaN is the largest. */
bool ingot_precedes(ingot_type type, ingot_number a, ingot_number b);

#endif
