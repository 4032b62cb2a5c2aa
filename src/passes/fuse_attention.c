/* matmul(softmax(matmul(queries, keys) + mask), values) becomes one dense_attention, with the
 * scalar factors and the transpositions around it. */
#include "graph/ops/product.h"
#include "kernels/product/args.h"
#include "passes/rewrite.h"

enum {
    MAX_OPERAND_STAGES = 3
};

/* The members are found from the last to the first. */
typedef struct search {
    const ingot_rewrite *rewrite;
    const ingot_node *found[2 * INGOT_MAX_MEMBERS];
    size_t count;
} search;

static const ingot_node *step_back(search *self, const ingot_tensor *tensor, const ingot_op *op) {
    const ingot_node *node = ingot_private_producer(self->rewrite, tensor);
    return node && node->op == op ? self->found[self->count++] = node : NULL;
}

static bool keeps_rows_whole(const ingot_node *transpose) {
    size_t last = transpose->outputs[0]->shape.rank - 1;
    return ingot_list_attribute(transpose, 0)[last] == (int64_t)last;
}

static void take_operand(search *self, ingot_tensor *tensor, bool may_scale, bool may_split_rows) {
    for (size_t stage = 0; stage < MAX_OPERAND_STAGES; stage++) {
        const ingot_node *node = ingot_private_producer(self->rewrite, tensor);
        double factor;
        if (node && node->op == &ingot_op_transpose && (may_split_rows || keeps_rows_whole(node))) {
            tensor = node->inputs[0];
        } else if (!may_scale || !ingot_is_scaling(node, &tensor, &factor)) {
            return;
        }
        self->found[self->count++] = node;
    }
}

/* PyTorch guards the softmax with where(is_nan(p), 0, p). */
static const ingot_node *take_softmax(search *self, const ingot_tensor *weights) {
    const ingot_node *guard = step_back(self, weights, &ingot_op_where);
    if (!guard) {
        return step_back(self, weights, &ingot_op_softmax);
    }
    const ingot_tensor *raw = guard->inputs[2];
    const ingot_node *test = step_back(self, guard->inputs[0], &ingot_op_is_nan);
    const ingot_node *softmax = ingot_producer(self->rewrite, raw);
    double replacement;
    bool matches = test && test->inputs[0] == raw && self->rewrite->uses[raw->id].readers == 2 &&
                   ingot_is_scalar(guard->inputs[1], &replacement) && replacement == 0 && softmax &&
                   softmax->op == &ingot_op_softmax && raw->shape.rank == weights->shape.rank;
    return matches ? self->found[self->count++] = softmax : NULL;
}

static const ingot_node *take_scores(search *self, ingot_tensor *scores) {
    const ingot_node *node = ingot_private_producer(self->rewrite, scores);
    double factor;
    if (ingot_is_scaling(node, &scores, &factor)) {
        self->found[self->count++] = node;
    }
    return step_back(self, scores, &ingot_op_matmul);
}

static const ingot_node *take_masked_scores(search *self, ingot_tensor *tensor) {
    const ingot_node *add = step_back(self, tensor, &ingot_op_add);
    if (!add) {
        return take_scores(self, tensor);
    }
    for (size_t i = 0, count = self->count; i < 2; i++, self->count = count) {
        const ingot_node *matmul = take_scores(self, add->inputs[i]);
        if (matmul && ingot_shape_equal(&add->inputs[i]->shape, &tensor->shape)) {
            return matmul;
        }
    }
    return NULL;
}

static bool is_head_size(ingot_dim size) {
    return size >= 1 && size <= INGOT_DENSE_MAX_HEAD;
}

static bool is_batched(const ingot_node *matmul) {
    size_t rank = matmul->inputs[0]->shape.rank;
    return rank >= 2 && rank <= 4 && matmul->inputs[1]->shape.rank == rank &&
           matmul->outputs[0]->type == INGOT_TYPE_F32;
}

static bool match(search *self, const ingot_node *mixing) {
    if (!is_batched(mixing) || ingot_integer_attribute(mixing, 0) ||
        !is_head_size(ingot_last_dim(mixing->outputs[0]))) {
        return false;
    }
    const ingot_node *after =
        ingot_sole_reader(self->rewrite, mixing->outputs[0], &ingot_op_transpose);
    if (after && keeps_rows_whole(after)) {
        self->found[self->count++] = after;
    }
    self->found[self->count++] = mixing;
    const ingot_node *softmax = take_softmax(self, mixing->inputs[0]);
    const ingot_node *scoring = softmax ? take_masked_scores(self, softmax->inputs[0]) : NULL;
    if (!scoring || !is_batched(scoring) || !is_head_size(ingot_last_dim(scoring->inputs[0]))) {
        return false;
    }
    take_operand(self, mixing->inputs[1], false, false);
    take_operand(self, scoring->inputs[1], true, true);
    take_operand(self, scoring->inputs[0], true, false);
    return self->count <= INGOT_MAX_MEMBERS;
}

ingot_status ingot_fuse_attention(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        const ingot_node *node = rewrite->nodes[index];
        search self = {.rewrite = rewrite};
        if (!node || node->op != &ingot_op_matmul || !match(&self, node)) {
            continue;
        }
        ingot_cluster cluster = {0};
        while (self.count > 0) {
            cluster.nodes[cluster.count++] = self.found[--self.count];
        }
        if (ingot_cluster_can_wait(rewrite, &cluster)) {
            INGOT_TRY(ingot_fuse(rewrite, &cluster, &ingot_op_dense_attention, INGOT_AT_LAST));
        }
    }
    return INGOT_OK;
}
