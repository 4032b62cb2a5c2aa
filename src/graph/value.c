#include "graph/value.h"

#include "dtype/dtype.h"
#include "dtype/minifloat.h"

#include <math.h>
#include <string.h>

/* clang-format off */
#define INTEGER_TYPES(ROW) \
    ROW(INGOT_TYPE_I8, int8_t) \
    ROW(INGOT_TYPE_U8, uint8_t) \
    ROW(INGOT_TYPE_I16, int16_t) \
    ROW(INGOT_TYPE_U16, uint16_t) \
    ROW(INGOT_TYPE_I32, int32_t) \
    ROW(INGOT_TYPE_U32, uint32_t) \
    ROW(INGOT_TYPE_I64, int64_t) \
    ROW(INGOT_TYPE_U64, uint64_t)
/* clang-format on */

ingot_value ingot_value_of(const ingot_tensor *tensor, void *data, const int64_t *sizes) {
    ingot_value value = {
        .data = data,
        .type = ingot_operand_type(tensor),
        .rank = tensor->shape.rank,
        .count = ingot_tensor_elements(tensor, sizes),
        .sizes = sizes,
    };
    for (size_t i = 0; i < value.rank; i++) {
        value.shape[i] = ingot_dim_value(sizes, tensor->shape.dims[i]);
    }
    return value;
}

ingot_shape ingot_value_shape(const ingot_value *value) {
    ingot_shape shape = {.rank = value->rank};
    for (size_t i = 0; i < value->rank; i++) {
        shape.dims[i] = (ingot_dim)value->shape[i];
    }
    return shape;
}

static int64_t truncated(double number) {
    if (!(fabs(number) < 0x1p63)) {
        return isnan(number) ? 0 : number < 0 ? INT64_MIN : INT64_MAX;
    }
    return (int64_t)number;
}

double ingot_real_at(const ingot_value *value, size_t index) {
    switch (value->type) {
    case INGOT_TYPE_F32:
        return ((const float *)value->data)[index];
    case INGOT_TYPE_F64:
        return ((const double *)value->data)[index];
    case INGOT_TYPE_F16:
        return ingot_f16_to_f32(((const uint16_t *)value->data)[index]);
    case INGOT_TYPE_BF16:
        return ingot_bf16_to_f32(((const uint16_t *)value->data)[index]);
    case INGOT_TYPE_U64:
        return (double)((const uint64_t *)value->data)[index];
    default:
        return (double)ingot_integer_at(value, index);
    }
}

int64_t ingot_integer_at(const ingot_value *value, size_t index) {
#define LOAD(type, element)                                                                        \
    case type:                                                                                     \
        return (int64_t)((const element *)value->data)[index];
    switch (value->type) {
        INTEGER_TYPES(LOAD)
    case INGOT_TYPE_BOOL:
        return ((const uint8_t *)value->data)[index] != 0;
    default:
        return truncated(ingot_real_at(value, index));
    }
}

void ingot_set_real(const ingot_value *value, size_t index, double number) {
    switch (value->type) {
    case INGOT_TYPE_F32:
        ((float *)value->data)[index] = (float)number;
        break;
    case INGOT_TYPE_F64:
        ((double *)value->data)[index] = number;
        break;
    case INGOT_TYPE_F16:
        ((uint16_t *)value->data)[index] = ingot_f32_to_f16((float)number);
        break;
    case INGOT_TYPE_BF16:
        ((uint16_t *)value->data)[index] = ingot_f32_to_bf16((float)number);
        break;
    case INGOT_TYPE_BOOL:
        ((uint8_t *)value->data)[index] = number != 0;
        break;
    default: {
        bool needs_top_bit = value->type == INGOT_TYPE_U64 && number >= 0x1p63;
        ingot_set_integer(value, index,
                          needs_top_bit ? truncated(number - 0x1p63) + INT64_MIN
                                        : truncated(number));
    }
    }
}

void ingot_set_integer(const ingot_value *value, size_t index, int64_t number) {
#define STORE(type, element)                                                                       \
    case type:                                                                                     \
        ((element *)value->data)[index] = (element)number;                                         \
        break;
    switch (value->type) {
        INTEGER_TYPES(STORE)
    default:
        ingot_set_real(value, index, (double)number);
    }
}

void ingot_copy_elements(const ingot_value *to, size_t to_index, const ingot_value *from,
                         size_t from_index, size_t count) {
    size_t size = ingot_type_size(to->type);
    if (count > 0) {
        memmove((uint8_t *)to->data + to_index * size,
                (const uint8_t *)from->data + from_index * size, count * size);
    }
}

ingot_lines ingot_lines_along(const ingot_value *value, size_t axis) {
    ingot_lines lines = {1, value->shape[axis], 1};
    for (size_t i = 0; i < value->rank; i++) {
        lines.outer *= i < axis ? value->shape[i] : 1;
        lines.inner *= i > axis ? value->shape[i] : 1;
    }
    return lines;
}

ingot_cursor ingot_cursor_over(const ingot_value *box, const ingot_value *operands, size_t count) {
    ingot_cursor cursor = {.rank = box->rank};
    memcpy(cursor.shape, box->shape, sizeof cursor.shape);
    for (size_t i = 0; i < count; i++) {
        size_t stride = 1;
        for (size_t back = 1; back <= operands[i].rank; back++) {
            size_t length = operands[i].shape[operands[i].rank - back];
            cursor.strides[i][box->rank - back] = length == 1 ? 0 : stride;
            stride *= length;
        }
    }
    return cursor;
}

/* A constant's data need not be aligned. */
static ingot_value copy_element(const ingot_tensor *constant, size_t index, int64_t *room) {
    size_t size = ingot_type_size(constant->type);
    memcpy(room, (const uint8_t *)constant->data + index * size, size);
    return (ingot_value){.data = room, .type = constant->type, .count = 1};
}

double ingot_constant_real(const ingot_tensor *constant, size_t index) {
    int64_t room;
    ingot_value element = copy_element(constant, index, &room);
    return ingot_real_at(&element, 0);
}

int64_t ingot_constant_integer(const ingot_tensor *constant, size_t index) {
    int64_t room;
    ingot_value element = copy_element(constant, index, &room);
    return ingot_integer_at(&element, 0);
}

bool ingot_is_scalar(const ingot_tensor *tensor, double *number) {
    if (!tensor || tensor->kind != INGOT_TENSOR_CONSTANT || tensor->encoding.scales ||
        ingot_tensor_elements(tensor, NULL) != 1) {
        return false;
    }
    *number = ingot_constant_real(tensor, 0);
    return true;
}
