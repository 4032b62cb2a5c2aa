/* A product's stages, as the arguments of its write-out. */
#include "graph/ops/product.h"
#include "plan/lower/lower.h"

static void pass_by_column(ingot_builder *b, ingot_by_column *column, const ingot_tensor *tensor) {
    ingot_pass_tensor(b, &column->values, tensor);
    column->stride = !ingot_has_one_element(tensor);
}

static void pass_residual(ingot_builder *b, ingot_write_out *out, const ingot_node *decode,
                          const ingot_tensor *residual) {
    ingot_pass_tensor(b, &out->residual, decode ? decode->inputs[0] : residual);
    if (decode) {
        ingot_pass_codes(b, &out->residual_codes, decode);
    }
}

void ingot_pass_write_out(ingot_builder *b, ingot_write_out *out, const ingot_node *node) {
    const ingot_tensor *value = NULL;
    bool may_be_bias = true;
    for (size_t i = 0; i < ingot_member_count(node); i++) {
        const ingot_node *stage = ingot_member(node, i);
        if (!value) {
            value = ingot_op_is_product(stage->op) ? stage->outputs[0] : NULL;
            continue;
        }
        if (stage->op == &ingot_op_mul) {
            pass_by_column(b, &out->factors, ingot_other_operand(stage, value));
        } else if (stage->op == &ingot_op_add) {
            const ingot_tensor *addend = ingot_other_operand(stage, value);
            const ingot_node *decode = ingot_member_making(node, addend);
            if (may_be_bias && !decode && ingot_is_by_channel(addend, value)) {
                pass_by_column(b, &out->biases, addend);
            } else {
                pass_residual(b, out, decode, addend);
            }
            may_be_bias = false;
        } else if (stage->op == &ingot_op_quantize_linear) {
            bool is_last = i + 1 == ingot_member_count(node);
            ingot_pass_codes(b, is_last ? &out->output_codes : &out->rounding, stage);
            may_be_bias = false;
        } else {
            ingot_activation_of(stage, &out->activation);
        }
        value = stage->outputs[0];
    }
    out->output_codes.type = node->outputs[0]->type;
    ingot_pass_tensor(b, &out->output, node->outputs[0]);
    ingot_pass_size(b, &out->width, ingot_last_dim(node->outputs[0]));
}
