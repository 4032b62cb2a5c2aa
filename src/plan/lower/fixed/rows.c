/* Softmax and LayerNorm. */
#include "plan/lower/fixed/fixed.h"

#include <math.h>

enum {
    MOST_FRACTION = 20, /* bits of an exponent */
    SCORE_BITS = 27,
    MULTIPLIER_BITS = 30,
    WIDE_BITS = 61,
    /* An addend whose codes span more binades than this is a mask. */
    WIDEST_SCORES = 4096
};

_Static_assert(1 << SCORE_BITS == INGOT_SCORE_LIMIT, "scores never saturate");

static double count_binades(const fixed_input *input) {
    return input->unit * input->most_steps * M_LOG2E;
}

/* Of the operands that are coded so far. The narrower holds scores, however wide it is. */
static int choose_fraction(const fixed_input inputs[2]) {
    double first = count_binades(&inputs[0]);
    double second = inputs[1].tensor ? count_binades(&inputs[1]) : 0;
    double widest =
        fmax(first, second) <= WIDEST_SCORES || second == 0 ? first + second : fmin(first, second);
    int fraction = fixed_room_for(widest, SCORE_BITS, MOST_FRACTION);
    return fraction > 1 ? fraction : 1;
}

static void pass_rows(ingot_builder *b, ingot_fixed_softmax_args *args, const fixed_input inputs[2],
                      ingot_shape box) {
    ingot_view views[2] = {{0}};
    for (size_t i = 0; i < 2 && inputs[i].tensor; i++) {
        views[i] = ingot_broadcast_view(b, inputs[i].tensor, &box);
        fixed_pass_operand(b, &args->operands[i], &inputs[i]);
    }
    const size_t last = --box.rank; /* a row is never joined with another */
    const ingot_dim row[] = {box.dims[last], views[0].strides[last], views[1].strides[last]};
    ingot_merge_axes(b, &box, views);
    views[0].strides[box.rank] = row[1];
    views[1].strides[box.rank] = row[2];
    box.dims[box.rank++] = row[0];
    ingot_pass_walk(b, &args->walk, &box, views);
}

void fixed_lower_softmax(ingot_builder *b, const fixed_node *self) {
    const ingot_node *root = self->stages[0];
    const ingot_tensor *output = self->node->outputs[0];
    const size_t coded = root->inputs[0]->kind == INGOT_TENSOR_CONSTANT;
    const ingot_tensor *other = root->op == &ingot_op_add ? root->inputs[!coded] : NULL;
    fixed_input inputs[2] = {fixed_input_of(self, root->inputs[coded])};
    if (other && other->kind != INGOT_TENSOR_CONSTANT) {
        inputs[1] = fixed_input_of(self, other);
    }
    const int fraction = choose_fraction(inputs);
    if (other && other->kind == INGOT_TENSOR_CONSTANT) {
        inputs[1] =
            fixed_constant_input(b, other, false, ldexp(M_LN2, -fraction), INGOT_MASK_LIMIT);
    }
    ingot_fixed_softmax_args *args = &ingot_begin_step(b, INGOT_KERNEL_fixed_softmax,
                                                       ingot_count_rows(b, output), INGOT_TILE_ROWS)
                                          ->fixed_softmax;
    pass_rows(b, args, inputs, output->shape);
    fixed_pass_output(b, &args->output, self);
    for (size_t i = 0; i < 2; i++) {
        double factor = fmin(ldexp(inputs[i].unit * M_LOG2E, fraction), INGOT_MASK_LIMIT);
        int shift = fixed_room_for(factor, MULTIPLIER_BITS, WIDE_BITS);
        args->multipliers[i] = lrint(ldexp(factor, shift));
        args->shifts[i] = (size_t)shift;
    }
    args->fraction = (size_t)fraction;
    uint32_t *powers = fixed_pass_words(b, &args->powers, self, INGOT_POWERS * sizeof *powers);
    for (int i = 0; powers && i < INGOT_POWERS; i++) {
        powers[i] = (uint32_t)lrint(exp2(INGOT_PROBABILITY_BITS - (double)i / INGOT_POWERS));
    }
    const double one = ldexp(1, INGOT_PROBABILITY_BITS);
    args->scaling = fixed_scale(b, fixed_to_codes(self, 0), (fixed_total){1 / one, .bound = one});
}

/* A variance is at most half the range of the codes, squared. */
static void pass_epsilon(ingot_builder *b, ingot_fixed_layer_norm_args *args,
                         const fixed_input *input, double epsilon) {
    const double squared_width = (double)args->width * (double)args->width;
    const double own = fmax(epsilon, 0) / (input->unit * input->unit) * squared_width;
    const double most = ldexp(squared_width, 16 * (int)input->codes.bytes - 2) + own;
    const int fraction = fixed_room_for(most, WIDE_BITS, WIDE_BITS) & ~1;
    if (fraction < 0 || !isfinite(most)) {
        ingot_graph_record(b->graph, ingot_fail(INGOT_LIMIT,
                                                "its epsilon, %g, is too large for an input whose "
                                                "scale is %g",
                                                epsilon, input->unit));
        return;
    }
    args->fraction = (size_t)fraction;
    args->epsilon = fixed_two_words((uint64_t)llrint(ldexp(own, fraction)));
}

void fixed_lower_layer_norm(ingot_builder *b, const fixed_node *self) {
    const ingot_node *norm = self->stages[0];
    const fixed_input input = fixed_input_of(self, norm->inputs[0]);
    const ingot_dim rows = ingot_count_rows(b, input.tensor);
    ingot_fixed_layer_norm_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_fixed_layer_norm, rows, INGOT_TILE_ROWS)
             ->fixed_layer_norm;
    fixed_pass_operand(b, &args->input, &input);
    fixed_pass_output(b, &args->output, self);
    ingot_pass_size(b, &args->rows, rows);
    args->width = (size_t)ingot_last_dim(input.tensor);
    pass_epsilon(b, args, &input, norm->attributes[0].value.real);
    ingot_strip_scalings *scalings = fixed_pass_scalings(b, &args->scalings, self, args->width);
    for (size_t i = 0; scalings && i < args->width; i++) {
        const fixed_total standardized = {
            ldexp(ingot_constant_real(norm->inputs[1], i), -INGOT_DEVIATION_BITS),
            ldexp(sqrt((double)args->width), INGOT_DEVIATION_BITS),
            .bias = ingot_constant_real(norm->inputs[2], i)};
        fixed_set_column(scalings, i, fixed_scale(b, fixed_to_codes(self, i), standardized));
    }
}
