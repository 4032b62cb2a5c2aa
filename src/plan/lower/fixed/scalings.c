/* From real factors to multipliers and shifts. */
#include "plan/lower/fixed/fixed.h"

#include <math.h>

enum {
    /* How far from zero a result may lie, in codes, before it saturates. That leaves 34 of the 64
     * bits for its fraction, and the multiplier's own error stays below an eighth of a step. */
    REACH_BITS = 28,
    TOTAL_BITS = 62,
    MULTIPLIER_BITS = 30,
    SATURATED = 1 << 17, /* codes: past any type's range */
    NARROWED_BITS = 30,
    NARROWED_FRACTION = 8 /* bits of a step that a narrowing keeps */
};

int fixed_room_for(double magnitude, int bits, int most) {
    int exponent;
    frexp(magnitude, &exponent);
    return magnitude == 0 || bits - exponent > most ? most : bits - exponent;
}

ingot_affine fixed_to_codes(const fixed_node *self, size_t channel) {
    ingot_affine real = {1, 0};
    for (size_t i = self->tail; i < self->stage_count && self->stages[i]->op != &ingot_op_clip;
         i++) {
        real = ingot_apply_affine(real, self->stages[i], channel);
    }
    return (ingot_affine){real.factor / self->output.scale,
                          real.offset / self->output.scale + self->output.zero};
}

/* Two multipliers share a shift, which the larger sets. */
static void check_precision(ingot_builder *b, int shift, const double factors[2],
                            const double bounds[2]) {
    double error = 0;
    for (size_t i = 0; i < 2; i++) {
        error += fabs(remainder(factors[i], ldexp(1, -shift))) * bounds[i];
    }
    if (error > 0.5) {
        ingot_graph_record(b->graph, ingot_fail(INGOT_LIMIT,
                                                "its operands' scales are so far apart that the "
                                                "sum could be %.3g of the output's steps off",
                                                error));
    }
}

ingot_scaling fixed_scale_sum(ingot_builder *b, ingot_affine to_codes, fixed_total total,
                              const fixed_total *second, ptrdiff_t *second_multiplier) {
    const double factor = total.bound > 0 ? total.unit * to_codes.factor : 0;
    const double second_factor = second ? second->unit * to_codes.factor : 0;
    const double reach =
        fabs(factor) * total.bound + fabs(second_factor) * (second ? second->bound : 0);
    double offset = total.bias * to_codes.factor + to_codes.offset;
    if (!(reach < ldexp(1, REACH_BITS)) || isnan(offset)) {
        ingot_graph_record(b->graph,
                           ingot_fail(INGOT_LIMIT,
                                      "its result could lie %.3g of the output's steps from zero, "
                                      "and fixed-point totals hold 2^%d; is the output's scale "
                                      "too small?",
                                      reach + fabs(offset), REACH_BITS));
        return (ingot_scaling){0};
    }
    offset = fmin(fmax(offset, -reach - SATURATED), reach + SATURATED);
    int shift = fixed_room_for(reach + fabs(offset) + 1, TOTAL_BITS, TOTAL_BITS);
    shift = fixed_room_for(fmax(fabs(factor), fabs(second_factor)), MULTIPLIER_BITS, shift);
    int64_t multiplier = llrint(ldexp(factor, shift));
    if (second) {
        *second_multiplier = (ptrdiff_t)llrint(ldexp(second_factor, shift));
        check_precision(b, shift, (double[]){factor, second_factor},
                        (double[]){total.bound, second->bound});
    }
    uint64_t bias = (uint64_t)llrint(ldexp(offset + 0.5, shift)) +
                    (uint64_t)total.offset * (uint64_t)multiplier;
    return (ingot_scaling){(ptrdiff_t)multiplier, (size_t)shift, fixed_two_words(bias)};
}

ingot_scaling fixed_scale_wide(ingot_builder *b, ingot_affine to_codes, double unit,
                               ingot_narrowing *narrowing) {
    const double factor = fabs(unit * to_codes.factor);
    const double saturated = fabs(to_codes.offset) + SATURATED;
    int shift = fixed_room_for(factor, -NARROWED_FRACTION, TOTAL_BITS);
    while (shift < TOTAL_BITS && saturated / ldexp(factor, shift) > ldexp(1, NARROWED_BITS)) {
        shift++; /* a bias far outside the range */
    }
    shift = shift > 0 ? shift : 0;
    double limit = fmin(ceil(saturated / ldexp(factor, shift)), ldexp(1, NARROWED_BITS));
    *narrowing = (ingot_narrowing){(size_t)shift, limit >= 1 ? (ptrdiff_t)limit : 1};
    return fixed_scale(b, to_codes,
                       (fixed_total){ldexp(unit, shift), .bound = (double)narrowing->limit});
}

ingot_strip_scalings *fixed_pass_scalings(ingot_builder *b, const ingot_strip_scalings **member,
                                          const fixed_node *self, size_t columns) {
    return fixed_pass_words(b, member, self,
                            ingot_ceil_div(columns, INGOT_STRIP_COLUMNS) * sizeof **member);
}

void fixed_set_column(ingot_strip_scalings *strips, size_t column, ingot_scaling scaling) {
    ingot_strip_scalings *strip = &strips[column / INGOT_STRIP_COLUMNS];
    size_t lane = column % INGOT_STRIP_COLUMNS;
    strip->multipliers[lane] = (int32_t)scaling.multiplier;
    strip->shifts[lane] = (uint32_t)scaling.shift;
    strip->low_biases[lane] = (uint32_t)scaling.bias.low;
    strip->high_biases[lane] = (uint32_t)scaling.bias.high;
}
