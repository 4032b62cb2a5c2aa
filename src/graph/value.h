/* A tensor during an evaluation, and its elements whatever their type. */
#ifndef INGOT_GRAPH_VALUE_H
#define INGOT_GRAPH_VALUE_H

#include "graph/graph.h"

typedef struct ingot_value {
    void *data;      /* aligned */
    ingot_type type; /* the tensor's ingot_operand_type */
    size_t shape[INGOT_MAX_RANK];
    size_t rank;
    size_t count;
    const int64_t *sizes; /* the execution's, by formula */
} ingot_value;

ingot_value ingot_value_of(const ingot_tensor *tensor, void *data, const int64_t *sizes);
ingot_shape ingot_value_shape(const ingot_value *value);

static inline size_t ingot_value_bytes(const ingot_value *value) {
    return value->count * ingot_type_size(value->type);
}

/* Both convert as C does, except that a float beyond the integers saturates and NaN gives zero. */
double ingot_real_at(const ingot_value *value, size_t index);
int64_t ingot_integer_at(const ingot_value *value, size_t index); /* the bits of a U64 */

/* A narrower integer takes the low bits, and BOOL whether the number is other than zero. */
void ingot_set_real(const ingot_value *value, size_t index, double number);
void ingot_set_integer(const ingot_value *value, size_t index, int64_t number);

/* Both are of one type. */
void ingot_copy_elements(const ingot_value *to, size_t to_index, const ingot_value *from,
                         size_t from_index, size_t count);

/* A value as [outer, length, inner], around one axis. */
typedef struct ingot_lines {
    size_t outer;
    size_t length;
    size_t inner;
} ingot_lines;

ingot_lines ingot_lines_along(const ingot_value *value, size_t axis);

/* Where line number `line`, below outer * inner, starts. Its elements are `inner` apart. */
static inline size_t ingot_line_start(ingot_lines lines, size_t line) {
    return line / lines.inner * lines.length * lines.inner + line % lines.inner;
}

enum {
    INGOT_CURSOR_OPERANDS = 3
};

/* Visits a box of indices in row-major order, keeping each operand's place. */
typedef struct ingot_cursor {
    size_t rank;
    size_t shape[INGOT_MAX_RANK];
    size_t index[INGOT_MAX_RANK];
    size_t strides[INGOT_CURSOR_OPERANDS][INGOT_MAX_RANK]; /* negative ones wrap around */
    size_t at[INGOT_CURSOR_OPERANDS];
} ingot_cursor;

/* Over the elements of `box`, to which the operands broadcast. */
ingot_cursor ingot_cursor_over(const ingot_value *box, const ingot_value *operands, size_t count);

/* After the last index it is back at the first. */
static inline void ingot_cursor_advance(ingot_cursor *cursor) {
    for (size_t axis = cursor->rank; axis-- > 0;) {
        bool wraps = ++cursor->index[axis] == cursor->shape[axis];
        size_t steps = wraps ? 1 - cursor->shape[axis] : 1;
        for (size_t i = 0; i < INGOT_CURSOR_OPERANDS; i++) {
            cursor->at[i] += steps * cursor->strides[i][axis];
        }
        if (!wraps) {
            return;
        }
        cursor->index[axis] = 0;
    }
}

/* One element of a constant, for passes and importers. */
double ingot_constant_real(const ingot_tensor *constant, size_t index);
int64_t ingot_constant_integer(const ingot_tensor *constant, size_t index);

/* Whether it is a constant of one element, which then goes to `number`. Accepts NULL. */
bool ingot_is_scalar(const ingot_tensor *tensor, double *number);

#endif
