#include "support/graph_constants.h"

#include "support/random_blocks.h"

#include "base/size.h"
#include "dtype/blocks.h"
#include "dtype/dtype.h"

#include <math.h>
#include <string.h>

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

ingot_dim whole_blocks(ingot_type type, ingot_dim wanted) {
    return (ingot_dim)ingot_round_up((size_t)wanted, ingot_type_lookup(type)->block_elements);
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

/* Drawing a block of the right size takes many tries, so a large weight repeats a few of them. */
static void draw_blocks(rig *r, ingot_type type, float peak, uint8_t *blocks, size_t count) {
    ingot_block_size size = ingot_block_size_of(type);
    size_t drawn = ingot_min(count, 8 * INGOT_LARGEST_BLOCK) / size.elements;
    fill_random_blocks(&r->random, type, peak, blocks, drawn * size.elements);
    for (size_t i = 0; ingot_type_is_fp8(type) && i < drawn * size.bytes; i++) {
        blocks[i] -= i % size.bytes >= sizeof(float) && (blocks[i] & 0x7F) == 0x7F; /* not NaN */
    }
    for (size_t block = drawn; block < count / size.elements; block++) {
        size_t original = ingot_random_below(&r->random, drawn);
        memcpy(blocks + block * size.bytes, blocks + original * size.bytes, size.bytes);
    }
}

static void draw_weights(rig *r, ingot_type type, float peak, uint8_t *encoded, size_t count) {
    ingot_encoder encode = ingot_type_encoder(type);
    if (!encode) {
        draw_blocks(r, type, peak, encoded, count);
        return;
    }
    float *values = ingot_arena_alloc(&r->borrowed, count, sizeof *values);
    require(values, "out of memory");
    for (size_t i = 0; i < count; i++) {
        values[i] = peak * rig_random_float(r);
    }
    encode(values, encoded, count);
}

static ingot_constant_desc describe_weight(rig *r, const char *name, weight_format format,
                                           ingot_shape shape) {
    ingot_constant_desc desc = describe(name, format.type, shape);
    size_t count = count_elements(shape);
    size_t rows = (size_t)shape.dims[0];
    float *scales = ingot_arena_alloc(&r->borrowed, rows, sizeof *scales);
    uint8_t *encoded = ingot_arena_alloc(&r->borrowed, desc.bytes + 1, 1);
    require(scales && encoded, "out of memory");

    float peak = sqrtf(3.0F / (float)shape.dims[shape.rank - 1]);
    draw_weights(r, format.type, peak, encoded + 1, count);
    for (size_t i = 0; i < rows; i++) {
        scales[i] = random_scale(r);
    }
    desc.data = encoded + 1;
    desc.storage = INGOT_BORROW_DATA;
    desc.encoding = (ingot_encoding){.granularity = format.granularity, .scales = scales};
    return desc;
}

ingot_tensor *rig_weight(rig *r, const char *name, weight_format format, ingot_shape shape) {
    ingot_constant_desc desc = describe_weight(r, name, format, shape);
    return add_constant(r, &desc);
}

ingot_tensor *rig_calibrated_weight(rig *r, ingot_shape shape, float input_scale) {
    ingot_constant_desc desc = describe_weight(r, "weight", NVFP4_WEIGHTS, shape);
    desc.input_scale = input_scale;
    return add_constant(r, &desc);
}

ingot_tensor *rig_spread_weight(rig *r, ingot_shape shape, size_t row_period) {
    static const float tensor_scale = 0x1p-12F;
    ingot_constant_desc desc = describe("weight", INGOT_TYPE_NVFP4, shape);
    size_t rows = (size_t)shape.dims[0];
    size_t depth = (size_t)shape.dims[1];
    ingot_nvfp4_block *blocks = ingot_arena_alloc(&r->borrowed, desc.bytes, 1);
    require(blocks, "out of memory");
    float peak = sqrtf(3.0F / (float)depth) / tensor_scale;
    draw_weights(r, desc.type, peak, (uint8_t *)blocks, rows * depth);
    for (size_t row = row_period / 2; row < rows; row += row_period) {
        blocks[row * depth / INGOT_NVFP4_BLOCK].scales[0] = 1; /* the least that is not zero */
    }
    desc.data = blocks;
    desc.encoding = (ingot_encoding){.granularity = INGOT_PER_TENSOR, .scales = &tensor_scale};
    return add_constant(r, &desc);
}

static ingot_dim width_of(const ingot_tensor *x) {
    require(x, "%s", ingot_last_error());
    ingot_shape shape = ingot_tensor_shape(x);
    return shape.dims[shape.rank - 1];
}

ingot_tensor *rig_linear(rig *r, ingot_tensor *x, weight_format format, ingot_dim outputs) {
    return ingot_linear(x, rig_weight(r, "weight", format, INGOT_SHAPE(outputs, width_of(x))));
}

ingot_tensor *rig_norm(rig *r, ingot_tensor *x) {
    return ingot_rms_norm(x, rig_weight(r, "norm", F32_WEIGHTS, INGOT_SHAPE(width_of(x))), 1e-5);
}

ingot_tensor *rig_through_identity(rig *r, ingot_tensor *x) {
    ingot_dim width = width_of(x);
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

ingot_tensor *rig_through_nvfp4_identity(rig *r, ingot_tensor *x, float input_scale) {
    const uint8_t e2m1_one = 2;
    ingot_dim width = width_of(x);
    ingot_constant_desc desc = describe("identity", INGOT_TYPE_NVFP4, INGOT_SHAPE(width, width));
    ingot_nvfp4_block *blocks = ingot_arena_alloc(&r->borrowed, desc.bytes, 1);
    require(blocks, "out of memory");
    for (ingot_dim row = 0; row < width; row++) {
        ingot_nvfp4_block *block = &blocks[(row * width + row) / INGOT_NVFP4_BLOCK];
        ingot_dim run = row % INGOT_NVFP4_BLOCK / INGOT_NVFP4_RUN;
        bool is_high_nibble = row % INGOT_NVFP4_RUN >= 8;
        block->scales[run] = ingot_f32_to_e4m3(1);
        block->codes[run][row % 8] = is_high_nibble ? e2m1_one << 4 : e2m1_one;
    }
    desc.data = blocks;
    desc.input_scale = input_scale;
    return ingot_linear(x, add_constant(r, &desc));
}
