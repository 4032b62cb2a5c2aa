/* Taking a fixed_point node apart, and passing its operands. */
#include "graph/ops/product.h"
#include "plan/lower/fixed/fixed.h"

#include <math.h>

bool ingot_lower_fixed_point(ingot_builder *b, const ingot_node *node) {
    static void (*const lowerings[])(ingot_builder *, const fixed_node *) = {
        [INGOT_FIXED_SCALING] = fixed_lower_scaling,
        [INGOT_FIXED_FUNCTION] = fixed_lower_function,
        [INGOT_FIXED_BINARY] = fixed_lower_binary,
        [INGOT_FIXED_PRODUCT] = fixed_lower_product,
        [INGOT_FIXED_MATMUL] = fixed_lower_matmul,
        [INGOT_FIXED_POOL] = fixed_lower_pool,
        [INGOT_FIXED_DIVIDED_POOL] = fixed_lower_divided_pool,
        [INGOT_FIXED_REDUCTION] = fixed_lower_reduction,
        [INGOT_FIXED_SOFTMAX] = fixed_lower_softmax,
        [INGOT_FIXED_LAYER_NORM] = fixed_lower_layer_norm,
    };
    const int64_t kind = ingot_integer_attribute(node, 0);
    fixed_node self = {node, node->members, .stage_count = node->member_count - 1};
    ingot_coding_of(node->members[self.stage_count], &self.output);
    for (; self.stages[0]->op == &ingot_op_dequantize_linear; self.stages++) {
        self.stage_count--;
    }
    bool starts_with_two = kind == INGOT_FIXED_DIVIDED_POOL ||
                           (kind == INGOT_FIXED_SOFTMAX && self.stages[0]->op == &ingot_op_add);
    self.tail = kind == INGOT_FIXED_SCALING    ? 0
                : kind == INGOT_FIXED_FUNCTION ? self.stage_count
                                               : 1 + (size_t)starts_with_two;
    lowerings[kind](b, &self);
    return true;
}

fixed_input fixed_input_of(const fixed_node *self, const ingot_tensor *value) {
    const ingot_node *decode = ingot_member_making(self->node, value);
    ingot_coding coding = {0};
    ingot_coding_of(decode, &coding);
    int32_t flip = -ingot_lowest_code(coding.type);
    return (fixed_input){
        decode->inputs[0],
        {ingot_type_size(coding.type), (size_t)flip, (size_t)coding.zero + (size_t)flip},
        coding.scale,
        .most_steps = ingot_most_steps(coding)};
}

static ingot_tensor *add_words(ingot_builder *b, const char *name, ingot_shape shape) {
    ingot_tensor words = {
        .name = name, .kind = INGOT_TENSOR_CONSTANT, .type = INGOT_TYPE_I32, .shape = shape};
    ingot_tensor *added = NULL;
    words.bytes = ingot_tensor_elements(&words, NULL) * sizeof(int32_t);
    words.data = ingot_arena_alloc(&b->graph->arena, words.bytes, 1);
    ingot_graph_record(b->graph, words.data ? ingot_graph_new_tensor(b->graph, &words, &added)
                                            : ingot_fail_memory());
    return b->graph->status == INGOT_OK ? added : NULL;
}

fixed_input fixed_constant_input(ingot_builder *b, const ingot_tensor *constant, bool inverts,
                                 double unit, double most_steps) {
    const ingot_tensor *words = add_words(b, constant->name, constant->shape);
    for (size_t i = 0; words && i < words->bytes / sizeof(int32_t); i++) {
        double real = ingot_constant_real(constant, i);
        double steps = nearbyint((inverts ? 1 / real : real) / unit);
        ((int32_t *)words->data)[i] = (int32_t)fmin(fmax(steps, -most_steps), most_steps);
    }
    return (fixed_input){
        words ? words : constant, {.bytes = sizeof(int32_t)}, unit, .most_steps = most_steps};
}

void fixed_pass_operand(ingot_builder *b, ingot_fixed_operand *operand, const fixed_input *input) {
    bool is_ours = input->codes.bytes == sizeof(int32_t);
    if (input->sums) {
        ingot_pass_buffer(b, &operand->data, *input->sums);
    } else {
        (is_ours ? ingot_pass_stored : ingot_pass_tensor)(b, &operand->data, input->tensor);
    }
    operand->codes = input->codes;
}

void fixed_pass_output(ingot_builder *b, ingot_fixed_output *output, const fixed_node *self) {
    if (self->sums) {
        *output = (ingot_fixed_output){NULL, sizeof(int32_t), INT32_MIN, INT32_MAX};
        ingot_pass_buffer(b, &output->data, *self->sums);
        return;
    }
    const ingot_node *last =
        self->tail < self->stage_count ? self->stages[self->stage_count - 1] : NULL;
    bool clips = last && last->op == &ingot_op_clip;
    ingot_pass_tensor(b, &output->data, self->node->outputs[0]);
    output->bytes = ingot_type_size(self->output.type);
    output->high =
        ingot_round_to_code(self->output, clips ? (float)last->attributes[1].value.real : INFINITY);
    output->low = ingot_round_to_code(self->output,
                                      clips ? (float)last->attributes[0].value.real : -INFINITY);
    output->low = output->low < output->high ? output->low : output->high;
}

void *fixed_pass_words(ingot_builder *b, void *pointer, const fixed_node *self, size_t bytes) {
    const ingot_tensor *words =
        add_words(b, self->node->info.name, INGOT_SHAPE((ingot_dim)(bytes / sizeof(int32_t))));
    if (words) {
        ingot_pass_stored(b, pointer, words);
    }
    return words ? (void *)words->data : NULL;
}
