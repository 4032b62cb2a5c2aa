#include "graph/formulas.h"
#include "plan/lower/lower.h"

ingot_view ingot_dense_view(ingot_builder *b, const ingot_tensor *tensor) {
    ingot_view view = {.tensor = tensor};
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        view.strides[axis] = ingot_dim_product(b->graph, &tensor->shape, axis + 1, INGOT_MAX_RANK);
    }
    return view;
}

ingot_view ingot_broadcast_view(ingot_builder *b, const ingot_tensor *tensor,
                                const ingot_shape *box) {
    ingot_view dense = ingot_dense_view(b, tensor);
    ingot_view view = {.tensor = tensor};
    for (size_t own = 0; own < tensor->shape.rank; own++) {
        size_t axis = box->rank - tensor->shape.rank + own;
        ingot_dim size = tensor->shape.dims[own];
        view.strides[axis] = size == box->dims[axis] && size != 1
                                 ? dense.strides[own]
                                 : ingot_dim_if_less(b->graph, 1, size, dense.strides[own], 0);
    }
    return view;
}

ingot_view ingot_transposed_view(ingot_view view, const ingot_node *transpose) {
    ingot_view result = view;
    for (size_t axis = 0; axis < transpose->outputs[0]->shape.rank; axis++) {
        result.strides[axis] = view.strides[ingot_list_attribute(transpose, 0)[axis]];
    }
    return result;
}

void ingot_merge_axes(ingot_builder *b, ingot_shape *box, ingot_view views[2]) {
    size_t kept = 0;
    for (size_t axis = 0; axis < box->rank; axis++) {
        ingot_dim size = box->dims[axis];
        if (size == 1) {
            continue;
        }
        bool continues = kept > 0;
        for (size_t i = 0; continues && i < 2; i++) {
            continues =
                views[i].strides[kept - 1] == ingot_dim_mul(b->graph, views[i].strides[axis], size);
        }
        kept += !continues;
        box->dims[kept - 1] = continues ? ingot_dim_mul(b->graph, box->dims[kept - 1], size) : size;
        views[0].strides[kept - 1] = views[0].strides[axis];
        views[1].strides[kept - 1] = views[1].strides[axis];
    }
    box->rank = kept;
    if (kept == 0) {
        *box = INGOT_SHAPE(1);
        views[0].strides[0] = views[1].strides[0] = 1;
    }
}

void ingot_pass_walk(ingot_builder *b, ingot_walk *walk, const ingot_shape *box,
                     const ingot_view views[2]) {
    walk->rank = box->rank;
    for (size_t axis = 0; axis < box->rank; axis++) {
        ingot_pass_size(b, &walk->shape[axis], box->dims[axis]);
        ingot_pass_size(b, &walk->strides[0][axis], views[0].strides[axis]);
        ingot_pass_size(b, &walk->strides[1][axis], views[1].strides[axis]);
    }
    ingot_pass_size(b, &walk->starts[0], views[0].start);
    ingot_pass_size(b, &walk->starts[1], views[1].start);
}
