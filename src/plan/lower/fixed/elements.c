/* Sums and products of elements, and a change of coding. */
#include "plan/lower/fixed/fixed.h"

#include <math.h>

static const double most_addend_steps = 0x1p30;

/* `inputs[1]` may have no tensor. */
static ingot_fixed_binary_args *begin_binary(ingot_builder *b, const fixed_node *self,
                                             const fixed_input inputs[2]) {
    const ingot_tensor *output = self->node->outputs[0];
    ingot_fixed_binary_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_fixed_binary, ingot_count_elements(b, output),
                          INGOT_TILE_ELEMENTS)
             ->fixed_binary;
    ingot_shape box = output->shape;
    ingot_view views[2] = {{0}};
    for (size_t i = 0; i < 2 && inputs[i].tensor; i++) {
        views[i] = ingot_broadcast_view(b, inputs[i].tensor, &box);
        fixed_pass_operand(b, &args->operands[i], &inputs[i]);
    }
    fixed_pass_output(b, &args->output, self);
    ingot_merge_axes(b, &box, views);
    ingot_pass_walk(b, &args->walk, &box, views);
    return args;
}

static fixed_total total_of(const fixed_input *input) {
    return (fixed_total){input->unit, .bound = input->most_steps};
}

void fixed_lower_scaling(ingot_builder *b, const fixed_node *self) {
    for (size_t i = 0; i < self->stage_count; i++) {
        if (self->stages[i]->op != &ingot_op_clip && !ingot_is_affine(self->stages[i], false)) {
            fixed_scale_channels(b, self);
            return;
        }
    }
    const fixed_input inputs[2] = {fixed_input_of(self, self->node->members[0]->outputs[0])};
    begin_binary(b, self, inputs)->scaling =
        fixed_scale(b, fixed_to_codes(self, 0), total_of(inputs));
}

/* The magnitude past which a result saturates the output; infinite if none does. */
static double saturation_of(const fixed_node *self) {
    const ingot_affine to_codes = fixed_to_codes(self, 0);
    const double codes = fmax(fabs(to_codes.offset - ingot_lowest_code(self->output.type)),
                              fabs(to_codes.offset - ingot_highest_code(self->output.type)));
    return (codes + 1) / fabs(to_codes.factor);
}

/* A factor keeps 31 bits of its largest element, or of one at which a single step saturates. */
static fixed_input factors_of(ingot_builder *b, const fixed_node *self, const fixed_input *other,
                              const ingot_tensor *constant, bool inverts) {
    double largest = 0;
    for (size_t i = 0, count = ingot_tensor_elements(constant, NULL); i < count; i++) {
        double real = fabs(ingot_constant_real(constant, i));
        largest = fmax(largest, inverts ? 1 / real : real);
    }
    largest = fmin(largest, saturation_of(self) / other->unit);
    return fixed_constant_input(b, constant, inverts, (largest > 0 ? largest : 1) / INT32_MAX,
                                INT32_MAX);
}

void fixed_divide(ingot_builder *b, const fixed_node *self, fixed_input dividend,
                  const ingot_tensor *constant) {
    const fixed_input inputs[2] = {dividend, factors_of(b, self, &dividend, constant, true)};
    ingot_fixed_binary_args *args = begin_binary(b, self, inputs);
    args->scaling = fixed_scale_wide(b, fixed_to_codes(self, 0), inputs[0].unit * inputs[1].unit,
                                     &args->narrowing);
}

/* An addend keeps 29 bits of what can leave the output unsaturated. Its step is the output's times
 * a power of two, since the shift that it shares leaves its multiplier few bits. */
static fixed_input addends_of(ingot_builder *b, const fixed_node *self, const fixed_input *other,
                              const ingot_tensor *constant) {
    const double factor = fabs(fixed_to_codes(self, 0).factor);
    const double reach = other->unit * other->most_steps + saturation_of(self);
    const double unit = exp2(ceil(log2(reach * factor / most_addend_steps))) / factor;
    return fixed_constant_input(b, constant, false, isnormal(unit) ? unit : 1, most_addend_steps);
}

void fixed_lower_binary(ingot_builder *b, const fixed_node *self) {
    const ingot_node *root = self->stages[0];
    const ingot_affine to_codes = fixed_to_codes(self, 0);
    const bool multiplies = root->op == &ingot_op_mul || root->op == &ingot_op_div;
    const size_t coded = root->inputs[0]->kind == INGOT_TENSOR_CONSTANT;
    const ingot_tensor *other = root->inputs[!coded];
    fixed_input inputs[2];
    inputs[coded] = fixed_input_of(self, root->inputs[coded]);
    inputs[!coded] = other->kind != INGOT_TENSOR_CONSTANT ? fixed_input_of(self, other)
                     : multiplies
                         ? factors_of(b, self, &inputs[coded], other, root->op == &ingot_op_div)
                         : addends_of(b, self, &inputs[coded], other);
    ingot_fixed_binary_args *args = begin_binary(b, self, inputs);
    if (multiplies) {
        args->scaling =
            fixed_scale_wide(b, to_codes, inputs[0].unit * inputs[1].unit, &args->narrowing);
        return;
    }
    fixed_total second = total_of(&inputs[1]);
    second.unit *= root->op == &ingot_op_sub ? -1 : 1;
    args->scaling =
        fixed_scale_sum(b, to_codes, total_of(&inputs[0]), &second, &args->second_multiplier);
}
