/* A conv or a matmul takes in its operands' centering and what follows it. graph/ops/compound.c
 * lists the stages. */
#include "dtype/dtype.h"
#include "graph/ops/product.h"
#include "passes/rewrite.h"

enum {
    MAX_SHARED = 3
};

typedef struct chain {
    const ingot_rewrite *rewrite;
    ingot_cluster own;
    const ingot_node *shared[MAX_SHARED];
    size_t shared_count;
    const ingot_tensor *value; /* the result so far */
} chain;

static void take(chain *self, const ingot_node *node) {
    self->own.nodes[self->own.count++] = node;
    self->value = node->outputs[0];
}

static const ingot_node *next_of(const chain *self, const ingot_op *op) {
    return self->own.count + MAX_SHARED < INGOT_MAX_MEMBERS
               ? ingot_sole_reader(self->rewrite, self->value, op)
               : NULL;
}

static void skip_reshape(chain *self) {
    const ingot_node *reshape = next_of(self, &ingot_op_reshape);
    if (reshape && reshape->outputs[0]->shape.rank > 0 &&
        ingot_last_dim(reshape->outputs[0]) == ingot_last_dim(self->value)) {
        take(self, reshape);
    }
}

static void take_by_channel(chain *self, const ingot_op *op) {
    const ingot_node *node = next_of(self, op);
    if (node && ingot_is_by_channel(ingot_other_operand(node, self->value), self->value)) {
        take(self, node);
    }
}

static bool has_plain_codes(const ingot_node *node) {
    return node && ingot_type_is_byte(node->inputs[2]->type) && ingot_is_per_tensor(node);
}

static bool take_codes(chain *self, const ingot_op *op) {
    const ingot_node *node = next_of(self, op);
    bool fits = has_plain_codes(node) && node->inputs[0] == self->value;
    if (fits) {
        take(self, node);
    }
    return fits;
}

static void take_residual(chain *self) {
    chain longer = *self;
    if (take_codes(&longer, &ingot_op_quantize_linear)) {
        const ingot_node *encode = longer.own.nodes[longer.own.count - 1];
        if (!take_codes(&longer, &ingot_op_dequantize_linear) ||
            !ingot_have_same_codes(encode, longer.own.nodes[longer.own.count - 1])) {
            return;
        }
    }
    const ingot_node *add = next_of(&longer, &ingot_op_add);
    const ingot_tensor *residual = add ? ingot_other_operand(add, longer.value) : NULL;
    if (!residual || !ingot_shape_equal(&residual->shape, &longer.value->shape)) {
        return;
    }
    const ingot_node *decode = ingot_producer(self->rewrite, residual);
    bool needs_floats = ingot_cluster_reads(&longer.own, residual); /* as in x + matmul(x, w) */
    if (decode && decode->op == &ingot_op_dequantize_linear && has_plain_codes(decode) &&
        !needs_floats) {
        longer.shared[longer.shared_count++] = decode;
    }
    take(&longer, add);
    *self = longer;
}

static void take_write_out(chain *self) {
    const ingot_node *cast = next_of(self, &ingot_op_cast);
    if (self->shared_count > 0 && cast && cast->outputs[0]->type == INGOT_TYPE_F32) {
        take(self, cast);
    }
    if (self->value->type != INGOT_TYPE_F32) {
        return;
    }
    take_by_channel(self, &ingot_op_mul);
    skip_reshape(self);
    take_by_channel(self, &ingot_op_add);
    skip_reshape(self);
    take_residual(self);
    const ingot_node *node = next_of(self, NULL);
    ingot_activation activation;
    if (node && !node->members && ingot_activation_of(node, &activation)) {
        take(self, node);
    }
    skip_reshape(self);
    take_codes(self, &ingot_op_quantize_linear);
}

static const ingot_node *centering_of(const ingot_rewrite *rewrite, const ingot_tensor *operand) {
    const ingot_node *node = ingot_producer(rewrite, operand);
    return node && node->op == &ingot_op_center ? node : NULL;
}

static ingot_status fuse_product(ingot_rewrite *rewrite, const ingot_node *product) {
    chain self = {.rewrite = rewrite};
    const ingot_node *input = centering_of(rewrite, product->inputs[0]);
    const ingot_node *weight = centering_of(rewrite, product->inputs[1]);
    if (ingot_suits_integers(product, input, weight)) {
        self.shared[self.shared_count++] = input;
        self.shared[self.shared_count++] = weight;
    }
    take(&self, product);
    chain whole = self;
    if (rewrite->options->fusions & INGOT_FUSION_WRITE_OUT) {
        take_write_out(&whole);
        self = ingot_cluster_can_wait(rewrite, &whole.own) ? whole : self;
    }
    ingot_cluster cluster = {.shared = self.shared_count};
    for (size_t i = 0; i < self.shared_count + self.own.count; i++) {
        cluster.nodes[cluster.count++] =
            i < self.shared_count ? self.shared[i] : self.own.nodes[i - self.shared_count];
    }
    return cluster.count > 1 ? ingot_fuse(rewrite, &cluster, &ingot_op_product, INGOT_AT_LAST)
                             : INGOT_OK;
}

ingot_status ingot_fuse_products(ingot_rewrite *rewrite) {
    for (size_t index = 0; index < rewrite->count; index++) {
        if (rewrite->nodes[index] && ingot_op_is_product(rewrite->nodes[index]->op)) {
            INGOT_TRY(fuse_product(rewrite, rewrite->nodes[index]));
        }
    }
    return INGOT_OK;
}
