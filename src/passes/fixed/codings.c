/* Which coding each value gets. */
#include "graph/ops/window.h"
#include "passes/fixed/converter.h"

#include <math.h>

/* A noted range holds only what the samples gave. One bit of the sixteen pays for the rest. */
static const double headroom = 2;

size_t fixed_count_moved(const ingot_node *node) {
    if (node->op == &ingot_op_concat || node->op == &ingot_op_pad) {
        return node->input_count;
    }
    return node->op->only_moves ? 1 : 0;
}

/* Rounding the input gives the same codes as rounding the result. */
static bool passes_demand(const ingot_node *node, size_t input) {
    return input < fixed_count_moved(node) || node->op == &ingot_op_max_pool ||
           node->op == &ingot_op_reduce_max ||
           (node->op == &ingot_op_clip && !node->inputs[0]->range.is_known);
}

/* Returns whether that has changed anything. */
static bool add_demand(fixed_value *value, fixed_demand demand, ingot_coding coding) {
    const fixed_demand before = value->demand;
    if (value->demand == DEMANDS_NOTHING) {
        value->demand = demand;
        value->demanded = coding;
    } else if (demand == DEMANDS_PRECISION ||
               (demand == DEMANDS_CODING && !ingot_codings_equal(coding, value->demanded))) {
        value->demand = DEMANDS_PRECISION;
    }
    return value->demand != before;
}

static bool pass_on_demand(fixed_converter *self, const ingot_tensor *from,
                           const ingot_tensor *to) {
    const fixed_value *known = &self->values[from->id];
    return add_demand(&self->values[to->id], known->demand, known->demanded);
}

static void demand_of_inputs(fixed_converter *self, const ingot_node *node) {
    ingot_coding coding = {0};
    bool rounds = node->op == &ingot_op_quantize_linear && ingot_coding_of(node, &coding);
    for (size_t i = 0; node->op != &ingot_op_assign && i < node->input_count; i++) {
        if (passes_demand(node, i)) {
            pass_on_demand(self, node->outputs[0], node->inputs[i]);
        } else {
            add_demand(&self->values[node->inputs[i]->id],
                       rounds ? DEMANDS_CODING : DEMANDS_PRECISION, coding);
        }
    }
}

/* A state's readers also read its new value, a frame later. Demands only grow, so the walk back is
 * repeated until that adds none. */
void fixed_find_demands(fixed_converter *self) {
    const ingot_node *const *nodes = self->rewrite->nodes;
    for (size_t i = 0; i < self->graph->outputs.count; i++) {
        self->values[self->graph->outputs.items[i]->id].demand = DEMANDS_PRECISION;
    }
    for (bool has_grown = true; has_grown;) {
        for (size_t index = self->rewrite->count; index-- > 0;) {
            demand_of_inputs(self, nodes[index]);
        }
        has_grown = false;
        for (size_t index = 0; index < self->rewrite->count; index++) {
            has_grown |= nodes[index]->op == &ingot_op_assign &&
                         pass_on_demand(self, nodes[index]->inputs[0], nodes[index]->inputs[1]);
        }
    }
}

/* 16 bits over these values and zero. False unless they are finite. */
static bool coding_over(double low, double high, ingot_coding *coding) {
    if (!isfinite(low) || !isfinite(high)) {
        return false;
    }
    low = fmin(low, 0);
    float scale = (float)((fmax(high, 0) - low) / UINT16_MAX);
    if (!isnormal(scale)) { /* only zeros were seen; a large step would swamp the readers' totals */
        return coding_over(-1, 1, coding);
    }
    *coding =
        (ingot_coding){INGOT_TYPE_U16, scale, (int32_t)fmin(nearbyint(-low / scale), UINT16_MAX)};
    return true;
}

static bool cover_constant(const ingot_tensor *constant, ingot_coding *coding) {
    float low = 0;
    float high = 0;
    float *floats = fixed_read_constant(constant);
    for (size_t i = 0, count = ingot_tensor_elements(constant, NULL); floats && i < count; i++) {
        low = floats[i] < low ? floats[i] : low;
        high = floats[i] > high ? floats[i] : high;
    }
    ingot_free(floats);
    return coding_over(low, high, coding);
}

bool fixed_choose_coding(const fixed_converter *self, const ingot_tensor *value,
                         ingot_coding *coding) {
    const fixed_value *known = &self->values[value->id];
    if (known->decode) {
        return ingot_coding_of(known->decode, coding);
    }
    if (known->demand == DEMANDS_CODING) {
        *coding = known->demanded;
        return true;
    }
    if (value->kind == INGOT_TENSOR_CONSTANT) {
        return cover_constant(value, coding);
    }
    return value->range.is_known &&
           coding_over(value->range.low * headroom, value->range.high * headroom, coding);
}

/* The largest magnitude that the node can yield; infinite where that is not easily told. */
static double reach_of(const fixed_converter *self, const ingot_node *node) {
    double reach[2] = {0};
    for (size_t i = 0; i < 2 && i < node->input_count; i++) {
        ingot_coding coding;
        if (!fixed_choose_coding(self, node->inputs[i], &coding)) {
            return INFINITY;
        }
        reach[i] = (double)ingot_most_steps(coding) * coding.scale;
    }
    const ingot_op *op = node->op;
    return op == &ingot_op_add || op == &ingot_op_sub ? reach[0] + reach[1]
           : op == &ingot_op_mul                      ? reach[0] * reach[1]
           : op == &ingot_op_sum_pool    ? reach[0] * (double)ingot_window_of(node).taps
           : op == &ingot_op_reduce_mean ? reach[0]
           : op == &ingot_op_sigmoid || op == &ingot_op_tanh ? 1
                                                             : INFINITY;
}

static double least_magnitude(const ingot_tensor *constant) {
    double least = INFINITY;
    for (size_t i = 0, count = ingot_tensor_elements(constant, NULL); i < count; i++) {
        least = fmin(least, fabs(ingot_constant_real(constant, i)));
    }
    return least;
}

bool fixed_bound_result(const fixed_converter *self, const ingot_cluster *stages,
                        ingot_coding *coding) {
    const ingot_node *root = stages->nodes[0];
    const ingot_node *last = stages->nodes[stages->count - 1];
    if (last->op == &ingot_op_softmax) {
        return coding_over(0, 1, coding);
    }
    bool is_mean =
        stages->count == 2 && root->op == &ingot_op_sum_pool && last->op == &ingot_op_div;
    double most =
        is_mean ? reach_of(self, root) / least_magnitude(last->inputs[1]) : reach_of(self, last);
    return coding_over(-most, most, coding);
}
