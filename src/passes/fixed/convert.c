/* The walk through the nodes. */
#include "dtype/dtype.h"
#include "passes/fixed/converter.h"

#include <math.h>

static ingot_tensor *result_of(const ingot_cluster *stages) {
    return stages->nodes[stages->count - 1]->outputs[0];
}

static const char *find_obstacle(const fixed_converter *self, const ingot_node *node) {
    ingot_cluster stages;
    bool has_symbols = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const ingot_tensor *input = node->inputs[i];
        ingot_coding coding;
        if (input->type == INGOT_TYPE_F32 && input->kind != INGOT_TENSOR_CONSTANT &&
            !self->values[input->id].decode && !fixed_choose_coding(self, input, &coding)) {
            return "an operand is not quantized, and has no calibrated range";
        }
        has_symbols |= !ingot_tensor_count(input, &(size_t){0});
    }
    return fixed_find_stages(self, node, &stages) != INGOT_FIXED_NO_KIND
               ? "its result is not quantized, and has no calibrated range"
           : has_symbols ? "no integer kernel takes this form; one may if its shape is fixed"
                         : "no integer kernel takes this form";
}

static void keep(fixed_converter *self, const ingot_node *node) {
    ingot_tensor *inputs[INGOT_MAX_OPERANDS];
    ingot_node kept = *node;
    kept.obstacle = find_obstacle(self, node);
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = fixed_plain(self, node->inputs[i]);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        self->values[node->outputs[i]->id].is_made = true;
    }
    kept.inputs = inputs;
    fixed_schedule(self, kept);
}

static bool take_decoding(fixed_converter *self, const ingot_node *node) {
    ingot_coding coding;
    if (ingot_coding_of(node, &coding)) {
        fixed_define(self, node->outputs[0], fixed_plain(self, node->inputs[0]), coding);
    } else if (node->inputs[0]->kind == INGOT_TENSOR_CONSTANT && !ingot_only_variable(node)) {
        self->values[node->outputs[0]->id].decode = node; /* a weight, by channel */
    }
    return self->values[node->outputs[0]->id].decode;
}

static bool take_rounding(fixed_converter *self, const ingot_node *node) {
    ingot_tensor *given = node->outputs[0];
    const ingot_node *decode = self->values[node->inputs[0]->id].decode;
    ingot_coding coding;
    ingot_coding own;
    if (!ingot_coding_of(node, &coding) || (decode && !ingot_coding_of(decode, &own))) {
        return false;
    }
    ingot_tensor *codes = fixed_codes_in(self, node->inputs[0], coding);
    self->values[given->id].stand_in = codes;
    if (ingot_tensor_is_bound(given)) {
        const ingot_attribute shape = {"shape", INGOT_ATTRIBUTE_SHAPE, {.shape = &given->shape}};
        const ingot_attribute *kept =
            ingot_arena_copy(&self->graph->arena, &shape, 1, sizeof shape);
        ingot_graph_record(self->graph, kept ? INGOT_OK : ingot_fail_memory());
        fixed_schedule(self, (ingot_node){node->info, &ingot_op_reshape, &codes, &given, kept, 1, 1,
                                          .attribute_count = 1});
    }
    return true;
}

/* The parts keep a coding that they share. A constant among them could lie outside it. */
static bool choose_for_moves(const fixed_converter *self, const ingot_node *node,
                             ingot_coding *coding) {
    const ingot_tensor *result = node->outputs[0];
    bool is_shared = fixed_choose_coding(self, node->inputs[0], coding);
    for (size_t i = 1; i < fixed_count_moved(node); i++) {
        ingot_coding other;
        double number;
        bool is_zero = ingot_is_scalar(node->inputs[i], &number) && number == 0;
        is_shared &= is_zero || (fixed_choose_coding(self, node->inputs[i], &other) &&
                                 ingot_codings_equal(*coding, other));
    }
    return is_shared || fixed_choose_coding(self, result, coding);
}

static bool move_codes(fixed_converter *self, const ingot_node *node) {
    ingot_tensor *inputs[INGOT_MAX_OPERANDS];
    ingot_coding coding;
    for (size_t i = 0; i < fixed_count_moved(node); i++) {
        const ingot_node *decode = self->values[node->inputs[i]->id].decode;
        if (decode && !ingot_coding_of(decode, &coding)) {
            return false;
        }
    }
    if (fixed_count_moved(node) == 0 || !choose_for_moves(self, node, &coding)) {
        return false;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = i < fixed_count_moved(node) ? fixed_codes_in(self, node->inputs[i], coding)
                                                : fixed_plain(self, node->inputs[i]);
    }
    ingot_tensor *codes = fixed_new_tensor(self, node->outputs[0], coding.type);
    ingot_node moved = *node;
    moved.inputs = inputs;
    moved.outputs = &codes;
    fixed_schedule(self, moved);
    fixed_define(self, node->outputs[0], codes, coding);
    return true;
}

/* Whole numbers, such as a mask's or a sound's, are their own codes. Wide ones are narrowed where
 * their range allows it, and the cast then stays. */
static bool take_whole_numbers(fixed_converter *self, const ingot_node *cast) {
    ingot_tensor *floats = cast->outputs[0];
    const ingot_type type = cast->inputs[0]->type;
    fixed_value *value = &self->values[floats->id];
    if (type != INGOT_TYPE_BOOL && ingot_type_size(type) <= 2) {
        value->is_whole = true;
        fixed_define(self, floats, fixed_plain(self, cast->inputs[0]), (ingot_coding){type, 1, 0});
        return true;
    }
    const ingot_interval range = floats->range;
    bool fits = type == INGOT_TYPE_BOOL ||
                (range.is_known && range.low >= INT16_MIN / 2.0 && range.high <= INT16_MAX / 2.0);
    if (value->demand != DEMANDS_CODING && fits) {
        value->is_whole = true;
        value->demand = DEMANDS_CODING;
        value->demanded = (ingot_coding){INGOT_TYPE_I16, 1, 0};
    }
    return false;
}

/* Constants that only change what the codes stand for need no kernel, and lose nothing. That is how
 * a mask comes to stand for -FLT_MAX. */
static bool reinterpret(fixed_converter *self, const ingot_cluster *stages) {
    ingot_affine affine = {1, 0};
    for (size_t i = 0; i < stages->count; i++) {
        if (!ingot_is_affine(stages->nodes[i], false)) {
            return false;
        }
        affine = ingot_apply_affine(affine, stages->nodes[i], 0);
    }
    ingot_tensor *x = ingot_only_variable(stages->nodes[0]);
    ingot_coding own = {0};
    fixed_choose_coding(self, x, &own);
    float scale = (float)(own.scale * affine.factor);
    double zero = own.zero - affine.offset / (own.scale * affine.factor);
    if (self->values[result_of(stages)->id].demand == DEMANDS_CODING || !isnormal(scale) ||
        scale < 0 || zero != nearbyint(zero) || zero < ingot_lowest_code(own.type) ||
        zero > ingot_highest_code(own.type)) {
        return false;
    }
    fixed_define(self, result_of(stages), fixed_codes_in(self, x, own),
                 (ingot_coding){own.type, scale, (int32_t)zero});
    return true;
}

/* Gives up stages, from the last, until something tells the coding of the result. */
static bool choose_for_stages(const fixed_converter *self, ingot_cluster *stages,
                              ingot_coding *coding) {
    for (; stages->count > 0; stages->count--) {
        const ingot_node *last = stages->nodes[stages->count - 1];
        bool selects = last->op == &ingot_op_max_pool || last->op == &ingot_op_reduce_max;
        if (selects && self->values[last->outputs[0]->id].demand != DEMANDS_CODING) {
            return fixed_choose_coding(self, last->inputs[0], coding);
        }
        if (fixed_choose_coding(self, last->outputs[0], coding) ||
            fixed_bound_result(self, stages, coding)) {
            return true;
        }
    }
    return false;
}

static bool compute_in_integers(fixed_converter *self, const ingot_node *root) {
    ingot_cluster stages;
    ingot_coding coding;
    ingot_fixed_kind kind = fixed_find_stages(self, root, &stages);
    if (kind == INGOT_FIXED_NO_KIND) {
        return false;
    }
    if (kind != INGOT_FIXED_SCALING || !reinterpret(self, &stages)) {
        if (!choose_for_stages(self, &stages, &coding)) {
            return false;
        }
        if (kind == INGOT_FIXED_DIVIDED_POOL && stages.count == 1) {
            kind = INGOT_FIXED_POOL;
        }
        ingot_tensor *result = result_of(&stages);
        fixed_define(self, result, fixed_form(self, kind, &stages, result, coding), coding);
    }
    for (size_t i = 1; i < stages.count; i++) {
        self->rewrite->nodes[ingot_place_of(self->rewrite, stages.nodes[i])] = NULL;
    }
    if (self->graph->is_observed) {
        fixed_plain(self, result_of(&stages));
    }
    return true;
}

/* The new value takes the coding in which the state is read, so a backend may keep the codes. */
static void recode_for_state(fixed_converter *self, const ingot_node *assign) {
    ingot_tensor *value = assign->inputs[1];
    ingot_coding coding;
    ingot_coding own;
    if (!ingot_coding_of(self->values[assign->inputs[0]->id].decode, &coding) ||
        !ingot_coding_of(self->values[value->id].decode, &own)) {
        keep(self, assign);
        return;
    }
    ingot_tensor *floats = fixed_new_tensor(self, value, INGOT_TYPE_F32);
    const ingot_node *read = self->values[assign->inputs[0]->id].decode;
    ingot_tensor *encoded[] = {fixed_codes_in(self, value, coding), read->inputs[1],
                               read->inputs[2]};
    fixed_schedule(self, (ingot_node){assign->info, read->op, encoded, &floats, .input_count = 3,
                                      .output_count = 1});
    ingot_node write = *assign;
    write.inputs = (ingot_tensor *[]){assign->inputs[0], floats};
    fixed_schedule(self, write);
}

/* False for a node that stays as it is. */
static bool convert(fixed_converter *self, const ingot_node *node) {
    if (node->op == &ingot_op_quantize_linear) {
        return take_rounding(self, node);
    }
    if (node->outputs[0]->type != INGOT_TYPE_F32 || node->outputs[0]->state) {
        return false;
    }
    if (node->op == &ingot_op_dequantize_linear) {
        return take_decoding(self, node);
    }
    if (node->op == &ingot_op_cast && ingot_type_is_integer(node->inputs[0]->type)) {
        return take_whole_numbers(self, node);
    }
    return move_codes(self, node) || compute_in_integers(self, node);
}

static bool computes_floats(const ingot_node *node) {
    return node->outputs[0]->type == INGOT_TYPE_F32 && !node->op->only_moves &&
           node->op != &ingot_op_cast;
}

static bool has_static_coding(const ingot_node *node) {
    return (node->op == &ingot_op_quantize_linear || node->op == &ingot_op_dequantize_linear) &&
           node->inputs[0]->kind != INGOT_TENSOR_CONSTANT &&
           node->inputs[1]->kind == INGOT_TENSOR_CONSTANT;
}

static ingot_status convert_all(fixed_converter *self) {
    ingot_rewrite *rewrite = self->rewrite;
    const ingot_node *in_floats = NULL;
    bool is_quantized = false;
    fixed_find_demands(self);
    for (size_t id = 0; id < rewrite->tensor_count; id++) {
        self->values[id].is_made = rewrite->uses[id].producer == INGOT_NO_PRODUCER;
    }
    for (size_t index = 0; index < rewrite->count && self->graph->status == INGOT_OK; index++) {
        const ingot_node *node = rewrite->nodes[index];
        rewrite->nodes[index] = NULL;
        is_quantized |= node && has_static_coding(node);
        if (node && node->op == &ingot_op_assign) {
            recode_for_state(self, node);
        } else if (node && !convert(self, node)) {
            keep(self, node);
            in_floats = !in_floats && computes_floats(node) ? node : in_floats;
        } else if (node && self->graph->is_observed) {
            fixed_plain(self, node->outputs[0]);
        }
    }
    for (size_t i = 0; i < self->graph->outputs.count; i++) {
        fixed_plain(self, self->graph->outputs.items[i]);
    }
    INGOT_TRY(ingot_graph_status(self->graph));
    if (in_floats && !is_quantized && !self->graph->as_subgraph) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "node '%s' computes in floats, and a fixed-point device runs only "
                          "statically quantized ONNX models; `ingot quantize MODEL.onnx OUT.onnx "
                          "--input_list LIST --act_bw 16 --weight_bw 8` makes one from the float "
                          "model, as does --act_bw 8",
                          in_floats->info.name);
    }
    return INGOT_OK;
}

ingot_status ingot_convert_to_fixed_point(ingot_rewrite *rewrite) {
    fixed_converter self = {rewrite, rewrite->graph,
                            .values = ingot_alloc(rewrite->tensor_count, sizeof *self.values)};
    ingot_status status = self.values ? convert_all(&self) : ingot_fail_memory();
    ingot_free(self.values);
    return status;
}
