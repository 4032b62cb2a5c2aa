/* MatMul, Gemm and Einsum. */
#include "dtype/dtype.h"
#include "formats/onnx/terms.h"

#include <math.h>
#include <string.h>

static ingot_shape batch_of(const ingot_tensor *x) {
    ingot_shape shape = ingot_tensor_shape(x);
    shape.rank = shape.rank >= 2 ? shape.rank - 2 : 0;
    return shape;
}

static ingot_tensor *with_batch(onnx_call *c, ingot_tensor *x, ingot_shape shape) {
    onnx_push(c, &shape, dim_of(x, -2));
    onnx_push(c, &shape, dim_of(x, -1));
    return x && ingot_shape_equal(&x->shape, &shape) ? x : ingot_expand(x, shape);
}

ingot_tensor *onnx_matmul(onnx_call *c, ingot_tensor *a, ingot_tensor *b, ingot_tensor *a_zero,
                          ingot_tensor *b_zero) {
    if (rank_of(b) == 1) {
        ingot_tensor *product = onnx_matmul(c, a, onnx_along(b, 0, 2), a_zero, b_zero);
        return onnx_remove_axis(product, rank_of(product) - 1);
    }
    if (rank_of(a) == 1 && rank_of(b) > 2) {
        return onnx_remove_axis(onnx_matmul(c, onnx_along(a, 1, 2), b, a_zero, b_zero),
                                rank_of(b) - 2);
    }
    if (rank_of(b) > 2) {
        ingot_shape batch = batch_of(a);
        ingot_shape other = batch_of(b);
        ingot_graph_record(c->graph, ingot_broadcast(c->graph, NULL, &other, &batch));
        a = with_batch(c, a, batch);
        b = with_batch(c, b, batch);
    }
    return ingot_matmul(a_zero ? ingot_center(a, a_zero) : a, b_zero ? ingot_center(b, b_zero) : b,
                        false);
}

static ingot_tensor *matmul(onnx_call *c) {
    return onnx_matmul(c, input(c, 0), input(c, 1), NULL, NULL);
}

ingot_tensor *onnx_gemm(onnx_call *c, ingot_tensor *a, ingot_tensor *b, ingot_tensor *bias) {
    double alpha = onnx_real(c, "alpha", 1);
    double beta = onnx_real(c, "beta", 1);
    bool has_fractions = alpha != floor(alpha) || beta != floor(beta);
    ingot_type type =
        ingot_type_is_integer(type_of(a)) && has_fractions ? INGOT_TYPE_F64 : type_of(a);
    a = onnx_integer(c, "transA", 0) ? onnx_move_axis(a, 0, 1) : a;
    ingot_tensor *sums =
        onnx_scale(onnx_cast(ingot_matmul(a, b, onnx_integer(c, "transB", 0)), type), alpha);
    if (bias && beta != 0) {
        sums = ingot_add(sums, onnx_scale(onnx_cast(bias, type), beta));
    }
    return onnx_cast(sums, type_of(a));
}

static ingot_tensor *gemm(onnx_call *c) {
    return onnx_gemm(c, input(c, 0), input(c, 1), input(c, 2));
}

/* ---- Einsum ---- */

enum {
    LABELS = 128 /* letters, and below them the axes of an ellipsis, counted up to INGOT_MAX_RANK */
};

typedef struct term {
    ingot_tensor *tensor;
    char labels[INGOT_MAX_RANK + 1];
} term;

/* Reads up to the next ',' or '-'. An ellipsis stands for `spare` axes, or for SIZE_MAX for as
 * many as make the rank `rank`. */
static bool read_labels(const char **text, size_t rank, size_t spare,
                        char labels[INGOT_MAX_RANK + 1]) {
    size_t length = strcspn(*text, ",-");
    size_t letters = 0;
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        letters += (*text)[i] != ' ' && (*text)[i] != '.';
    }
    spare = spare != SIZE_MAX ? spare : rank > letters ? rank - letters : 0;
    for (const char *end = *text + length; *text < end; ++*text) {
        char letter = **text;
        bool is_letter = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
        if ((!is_letter && letter != '.' && letter != ' ') ||
            count + (letter == '.' ? spare : is_letter) > INGOT_MAX_RANK) {
            return false;
        }
        for (; letter == '.' && spare > 0; spare--) {
            labels[count++] = (char)(INGOT_MAX_RANK + 1 - spare);
        }
        labels[count] = letter;
        count += is_letter;
    }
    labels[count] = '\0';
    return rank == SIZE_MAX || count == rank;
}

static void sum_out(term *self, size_t axis) {
    self->tensor = onnx_remove_axis(
        ingot_reduce_sum(self->tensor, onnx_collapsed(self->tensor, axis, axis + 1)), axis);
    memmove(self->labels + axis, self->labels + axis + 1, strlen(self->labels + axis));
}

/* Takes diagonals, and sums over the labels that nothing else needs. */
static void simplify(onnx_call *c, term *self, const char *other, const bool needed[LABELS]) {
    for (size_t axis = strlen(self->labels); axis-- > 0;) {
        char label = self->labels[axis];
        size_t first = (size_t)(strchr(self->labels, label) - self->labels);
        size_t rank = strlen(self->labels);
        if (first < axis) {
            ingot_tensor *indices = ingot_iota(c->graph, dim_of(self->tensor, (int64_t)axis));
            self->tensor = ingot_where(
                ingot_equal(onnx_along(indices, first, rank), onnx_along(indices, axis, rank)),
                self->tensor, onnx_like(self->tensor, 0));
        }
        if (first < axis || (!needed[(int)label] && !strchr(other, label))) {
            sum_out(self, axis);
        }
    }
}

static ingot_tensor *arrange(const term *self, const char *labels) {
    int64_t order[INGOT_MAX_RANK] = {0};
    for (size_t i = 0; labels[i] && i < INGOT_MAX_RANK; i++) {
        order[i] = (int64_t)strcspn(self->labels, (char[]){labels[i], '\0'});
    }
    return ingot_transpose(self->tensor, order);
}

/* The summed axes are about to become one, in which none could be broadcast any more. */
static ingot_tensor *stretch_summed(const term *self, const term *other, const char *summed) {
    ingot_shape shape = onnx_filled_shape(strlen(self->labels), 1);
    bool differs = false;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        const char *place = strchr(other->labels, self->labels[axis]);
        if (place && strchr(summed, *place)) {
            shape.dims[axis] = dim_of(other->tensor, place - other->labels);
            differs |= shape.dims[axis] != dim_of(self->tensor, (int64_t)axis);
        }
    }
    return differs ? ingot_expand(self->tensor, shape) : self->tensor;
}

static term contract(onnx_call *c, term a, term b, const bool needed[LABELS]) {
    enum {
        BATCH,
        LEFT,
        SUMMED,
        RIGHT
    };
    char groups[RIGHT + 1][INGOT_MAX_RANK + 1] = {""};
    simplify(c, &a, b.labels, needed);
    simplify(c, &b, a.labels, needed);
    for (int label = 1; label < LABELS; label++) {
        bool in_a = strchr(a.labels, label);
        bool in_b = strchr(b.labels, label);
        char *group = groups[!in_b ? LEFT : !in_a ? RIGHT : needed[label] ? BATCH : SUMMED];
        group[strlen(group)] = (char)(in_a || in_b ? label : 0);
    }
    a.tensor = stretch_summed(&a, &b, groups[SUMMED]);
    b.tensor = stretch_summed(&b, &a, groups[SUMMED]);
    size_t batch = strlen(groups[BATCH]);
    ingot_tensor *operands[2];
    ingot_shape shapes[2];
    char labels[3 * INGOT_MAX_RANK + 1];
    for (size_t i = 0; i < 2; i++) {
        stpcpy(stpcpy(stpcpy(labels, groups[BATCH]), groups[LEFT + i]), groups[SUMMED + i]);
        operands[i] = arrange(i == 0 ? &a : &b, labels);
        shapes[i] = ingot_tensor_shape(operands[i]);
        operands[i] = onnx_merge_axes(c, operands[i], batch, batch + strlen(groups[LEFT + i]));
        operands[i] = onnx_merge_axes(c, operands[i], batch + 1, INGOT_MAX_RANK);
    }
    term result = {.tensor = onnx_matmul(c, operands[0], operands[1], NULL, NULL)};
    ingot_shape shape = batch_of(result.tensor);
    for (size_t i = 0; groups[LEFT][i]; i++) {
        onnx_push(c, &shape, shapes[0].dims[batch + i]);
    }
    for (size_t i = 0; groups[RIGHT][i]; i++) {
        onnx_push(c, &shape, shapes[1].dims[batch + strlen(groups[SUMMED]) + i]);
    }
    stpcpy(stpcpy(stpcpy(labels, groups[BATCH]), groups[LEFT]), groups[RIGHT]);
    memcpy(result.labels, labels, strnlen(labels, INGOT_MAX_RANK));
    result.tensor = ingot_reshape(result.tensor, shape);
    return result;
}

/* Without an arrow, the output has the ellipsis and then the letters that appear once. */
static bool read_output(const char *text, const size_t uses[LABELS],
                        char labels[INGOT_MAX_RANK + 1]) {
    size_t spare = 0;
    size_t count = 0;
    for (int label = 1; label <= INGOT_MAX_RANK; label++) {
        spare += uses[label] > 0;
    }
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        return read_labels(&text, SIZE_MAX, spare, labels) && !*text;
    }
    for (int label = 1; label < LABELS; label++) {
        if (label <= INGOT_MAX_RANK ? uses[label] > 0 : uses[label] == 1) {
            if (count == INGOT_MAX_RANK) {
                return false;
            }
            labels[count++] = (char)label;
        }
    }
    return !*text;
}

static ingot_tensor *einsum(onnx_call *c) {
    const onnx_attribute *equation = onnx_attribute_of(c, "equation");
    const char *text = equation ? equation->text : "";
    term *terms = onnx_allocate(c, c->input_count, sizeof *terms);
    size_t uses[LABELS] = {0};
    char output[INGOT_MAX_RANK + 1] = "";
    bool fits = terms != NULL;
    for (size_t i = 0; fits && i < c->input_count; i++) {
        terms[i].tensor = input(c, i);
        fits = (i == 0 || (*text == ',' && text++)) &&
               read_labels(&text, rank_of(input(c, i)), SIZE_MAX, terms[i].labels);
        for (const char *label = terms[i].labels; fits && *label; label++) {
            uses[(int)*label]++;
        }
    }
    if (!fits || !read_output(text, uses, output)) {
        return onnx_refuse(c, "the equation does not fit the inputs");
    }
    term result = terms[0];
    for (size_t i = 0; i < c->input_count; i++) {
        bool needed[LABELS];
        for (const char *label = terms[i].labels; *label; label++) {
            uses[(int)*label]--;
        }
        for (int label = 0; label < LABELS; label++) {
            needed[label] = uses[label] > 0 || strchr(output, label);
        }
        result = i > 0 ? contract(c, result, terms[i], needed) : result;
        simplify(c, &result, "", needed);
    }
    onnx_demand(c, (ingot_dim)strlen(output), (ingot_dim)strlen(result.labels),
                "each label of the output must be an input's, once");
    return arrange(&result, output);
}

const onnx_operator onnx_product_operators[] = {
    {"Einsum", 1, .translate = einsum},
    {"Gemm", 2, .translate = gemm},
    {"MatMul", 2, .translate = matmul},
    {0},
};
