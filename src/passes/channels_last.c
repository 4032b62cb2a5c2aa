/* An imported conv stands between two transpositions, since models keep their channels first. This
 * moves the second one down past every op that does not care, until it meets the next conv's first
 * and both vanish. Those that reach an output, or an op that does care, stay. */
#include "graph/ops/product.h"
#include "passes/rebuild.h"

#include <string.h>

enum {
    MAX_INPUTS = 64
};

/* Axis i of the channels-last form is this axis of the model's form. */
static size_t model_axis(size_t rank, size_t i) {
    return i == 0 ? 0 : i + 1 == rank ? 1 : i + 1;
}

static size_t image_axis(size_t rank, size_t i) {
    return i == 0 ? 0 : i == 1 ? rank - 1 : i - 1;
}

static ingot_tensor *reorder(ingot_tensor *x, size_t (*source_axis)(size_t, size_t)) {
    int64_t order[INGOT_MAX_RANK];
    for (size_t i = 0; x && i < x->shape.rank; i++) {
        order[i] = (int64_t)source_axis(x->shape.rank, i);
    }
    return ingot_transpose(x, order);
}

/* Its channels-last form, if that exists already. */
static ingot_tensor *existing_image(const ingot_tensor *tensor, size_t rank) {
    const ingot_node *transpose = ingot_source(tensor, &ingot_op_transpose);
    bool matches = transpose && tensor->shape.rank == rank;
    for (size_t i = 0; matches && i < rank; i++) {
        matches = ingot_list_attribute(transpose, 0)[i] == (int64_t)image_axis(rank, i);
    }
    return matches ? transpose->inputs[0] : NULL;
}

static ingot_tensor *as_image(ingot_tensor *tensor, size_t rank) {
    ingot_tensor *image = existing_image(tensor, rank);
    if (image || ingot_has_one_element(tensor)) {
        return image ? image : tensor;
    }
    ingot_shape aligned = {.rank = rank};
    for (size_t i = 0, missing = rank - tensor->shape.rank; i < rank; i++) {
        aligned.dims[i] = i < missing ? 1 : tensor->shape.dims[i - missing];
    }
    return reorder(tensor->shape.rank == rank ? tensor : ingot_reshape(tensor, aligned),
                   model_axis);
}

/* How many of its leading inputs are images; zero for an op that the layout matters to. */
static size_t count_images(const ingot_node *node) {
    if (node->op->is_elementwise || node->op == &ingot_op_concat) {
        return node->input_count <= MAX_INPUTS ? node->input_count : 0;
    }
#define ADDRESS(name) &ingot_op_##name,
    static const ingot_op *const of_one_image[] = {&ingot_op_slice, &ingot_op_pad, &ingot_op_resize,
                                                   INGOT_REDUCING_OPS(ADDRESS)};
    size_t count = 0;
    for (size_t i = 0; i < INGOT_COUNT(of_one_image); i++) {
        count += node->op == of_one_image[i];
    }
    return count;
}

static void reorder_attribute(const ingot_node *node, ingot_attribute *attribute,
                              ingot_shape *room) {
    size_t rank = node->outputs[0]->shape.rank;
    bool is_shape = attribute->kind == INGOT_ATTRIBUTE_SHAPE;
    if (strcmp(attribute->name, "axis") == 0) {
        attribute->value.integer = (int64_t)image_axis(rank, (size_t)attribute->value.integer);
    } else if (is_shape ||
               (attribute->kind == INGOT_ATTRIBUTE_SIZES && node->op != &ingot_op_resize)) {
        const ingot_dim *list =
            is_shape ? attribute->value.shape->dims : attribute->value.integers.items;
        room->rank = rank;
        for (size_t i = 0; i < rank; i++) {
            room->dims[i] = list[model_axis(rank, i)];
        }
        if (is_shape) {
            attribute->value.shape = room;
        } else {
            attribute->value.integers.items = room->dims;
        }
    }
}

/* A reshape of the spatial axes alone, as where patches become tokens. */
static ingot_tensor *reshape_image(const ingot_node *node) {
    const ingot_shape *before = &node->inputs[0]->shape;
    const ingot_shape *after = &node->outputs[0]->shape;
    ingot_tensor *image = before->rank >= 3 ? existing_image(node->inputs[0], before->rank) : NULL;
    if (!image || after->rank < 3 || after->dims[0] != before->dims[0] ||
        after->dims[1] != before->dims[1]) {
        return NULL;
    }
    ingot_shape shape = {.rank = after->rank};
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = after->dims[model_axis(shape.rank, i)];
    }
    return reorder(ingot_reshape(image, shape), image_axis);
}

/* As a batch norm begins. In fixed point, its two nodes round only once if the channels are last.
 */
static bool scales_channels(const ingot_node *node) {
    if (node->op != &ingot_op_mul || !node->outputs[0]->is_intermediate) {
        return false;
    }
    const ingot_shape *factors = &node->inputs[1]->shape;
    bool fits = factors->rank + 1 >= node->outputs[0]->shape.rank &&
                !ingot_has_one_element(node->inputs[1]);
    for (size_t i = 0; fits && i < factors->rank; i++) {
        fits = factors->dims[i] == 1 || i + node->outputs[0]->shape.rank == factors->rank + 1;
    }
    return fits;
}

static ingot_tensor *sink_transpose(const ingot_rewrite *rewrite, const ingot_node *node) {
    if (node->op == &ingot_op_transpose) {
        return ingot_join_transposes(node);
    }
    if (node->op == &ingot_op_reshape) {
        return reshape_image(node);
    }
    size_t rank = node->outputs[0]->shape.rank;
    size_t images = rank >= 3 && rank <= INGOT_MAX_SPATIAL + 2 ? count_images(node) : 0;
    bool has_image = images > 0 && rewrite->options->is_fixed_point && scales_channels(node);
    for (size_t i = 0; i < images; i++) {
        has_image |= existing_image(node->inputs[i], rank) != NULL;
    }
    if (!has_image) {
        return NULL;
    }
    ingot_tensor *inputs[MAX_INPUTS];
    ingot_attribute attributes[INGOT_MAX_OP_ATTRIBUTES];
    ingot_shape lists[INGOT_MAX_OP_ATTRIBUTES];
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = i < images ? as_image(node->inputs[i], rank) : node->inputs[i];
    }
    for (size_t i = 0; i < node->attribute_count; i++) {
        attributes[i] = node->attributes[i];
        reorder_attribute(node, &attributes[i], &lists[i]);
    }
    ingot_tensor *image = ingot_repeat(node, inputs, attributes);
    if (image) {
        image->range = node->outputs[0]->range;
    }
    return reorder(image, image_axis);
}

ingot_status ingot_keep_channels_last(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, sink_transpose);
}
