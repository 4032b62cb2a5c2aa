#include "support/graph_constants.h"

#include "dtype/blocks.h"
#include "dtype/dtype.h"

#include <math.h>

bool weight_format_at(size_t index, weight_format *format) {
    for (ingot_type type = 0; ingot_type_name(type); type++) {
        for (ingot_granularity granularity = INGOT_UNSCALED;
             granularity <= INGOT_PER_AXIS && ingot_type_is_real(type); granularity++) {
            if (index-- == 0) {
                *format = (weight_format){type, granularity};
                return true;
            }
        }
    }
    return false;
}

static size_t count_elements(ingot_shape shape) {
    size_t count = 1;
    for (size_t i = 0; i < shape.rank; i++) {
        count *= (size_t)shape.dims[i];
    }
    return count;
}

static ingot_constant_desc describe(const char *name, ingot_type type, ingot_shape shape) {
    ingot_constant_desc desc = {sizeof desc, .name = name, .type = type, .shape = shape};
    assert_true(ingot_type_bytes(type, count_elements(shape), &desc.bytes));
    return desc;
}

static ingot_tensor *add_constant(rig *r, const ingot_constant_desc *desc) {
    ingot_tensor *constant = ingot_graph_constant(r->graph, desc);
    require(constant, "%s", ingot_last_error());
    return constant;
}

ingot_tensor *rig_constant(rig *r, const char *name, ingot_shape shape, const float *values) {
    ingot_constant_desc desc = describe(name, INGOT_TYPE_F32, shape);
    desc.data = values;
    return add_constant(r, &desc);
}

/* From 0.5 to 2 in size, of either sign. */
static float random_scale(rig *r) {
    float size = exp2f(rig_random_float(r));
    return copysignf(size, rig_random_float(r));
}

ingot_tensor *rig_weight(rig *r, const char *name, weight_format format, ingot_shape shape) {
    ingot_constant_desc desc = describe(name, format.type, shape);
    size_t count = count_elements(shape);
    size_t rows = (size_t)shape.dims[0];
    float *values = ingot_arena_alloc(&r->borrowed, count, sizeof *values);
    float *scales = ingot_arena_alloc(&r->borrowed, rows, sizeof *scales);
    uint8_t *encoded = ingot_arena_alloc(&r->borrowed, desc.bytes + 1, 1);
    require(values && scales && encoded, "out of memory");

    float peak = sqrtf(3.0F / (float)shape.dims[shape.rank - 1]);
    for (size_t i = 0; i < count; i++) {
        values[i] = peak * rig_random_float(r);
    }
    for (size_t i = 0; i < rows; i++) {
        scales[i] = random_scale(r);
    }
    ingot_type_lookup(format.type)->encode(values, encoded + 1, count);
    desc.data = encoded + 1;
    desc.storage = INGOT_BORROW_DATA;
    desc.encoding = (ingot_encoding){.granularity = format.granularity, .scales = scales};
    return add_constant(r, &desc);
}

ingot_tensor *rig_through_identity(rig *r, ingot_tensor *x) {
    require(x, "%s", ingot_last_error());
    ingot_shape shape = ingot_tensor_shape(x);
    ingot_dim width = shape.dims[shape.rank - 1];
    ingot_constant_desc desc = describe("identity", INGOT_TYPE_Q8_0, INGOT_SHAPE(width, width));
    ingot_q8_0_block *blocks = ingot_arena_alloc(&r->borrowed, desc.bytes, 1);
    require(blocks, "out of memory");
    for (ingot_dim row = 0; row < width; row++) {
        ingot_q8_0_block *block = &blocks[(row * width + row) / INGOT_Q8_0_BLOCK];
        ingot_store_u16(block->scale, ingot_f32_to_f16(1));
        block->codes[row % INGOT_Q8_0_BLOCK] = 1;
    }
    desc.data = blocks;
    return ingot_linear(x, add_constant(r, &desc));
}
