/* The checks that ops make of their inputs. */
#include "dtype/dtype.h"
#include "graph/op.h"

ingot_type ingot_operand_type(const ingot_tensor *tensor) {
    bool decoded = tensor->kind == INGOT_TENSOR_CONSTANT && ingot_type_is_real(tensor->type);
    return decoded ? INGOT_TYPE_F32 : tensor->type;
}

ingot_status ingot_expect_type(const ingot_tensor *tensor, const char *role, ingot_type type) {
    if (ingot_operand_type(tensor) != type) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected %s, found %s", role, tensor->name,
                          ingot_type_name(type), ingot_type_name(tensor->type));
    }
    return INGOT_OK;
}

ingot_status ingot_expect(const ingot_tensor *tensor, const char *role, ingot_type type,
                          ingot_shape shape) {
    const ingot_dims *dims = &tensor->graph->dims;
    const ingot_shape *found = &tensor->shape;
    INGOT_TRY(ingot_expect_type(tensor, role, type));
    if (found->rank != shape.rank) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected rank %zu, found %s", role,
                          tensor->name, shape.rank, ingot_shape_format(dims, found).text);
    }
    bool equal = true;
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = shape.dims[i] == INGOT_ANY_DIM ? found->dims[i] : shape.dims[i];
        equal &= shape.dims[i] == found->dims[i];
    }
    if (!equal) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected the shape %s, found %s", role,
                          tensor->name, ingot_shape_format(dims, &shape).text,
                          ingot_shape_format(dims, found).text);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_rows(const ingot_tensor *tensor, const char *role) {
    INGOT_TRY(ingot_expect_type(tensor, role, INGOT_TYPE_F32));
    if (tensor->shape.rank == 0 || !ingot_dim_is_number(ingot_last_dim(tensor)) ||
        ingot_last_dim(tensor) == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s '%s': expected a shape that ends in a positive number, found %s",
                          role, tensor->name,
                          ingot_shape_format(&tensor->graph->dims, &tensor->shape).text);
    }
    return INGOT_OK;
}

size_t ingot_any_stretch(const ingot_node *node) {
    (void)node;
    return 0;
}
