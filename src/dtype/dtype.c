#include "dtype/dtype.h"

#include "base/size.h"
#include "dtype/blocks.h"
#include "dtype/nvfp4.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static void encode_f32(const float *values, void *encoded, size_t count) {
    memcpy(encoded, values, count * sizeof *values);
}

static void encode_f16(const float *values, void *encoded, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ingot_store_u16((uint8_t *)encoded + 2 * i, ingot_f32_to_f16(values[i]));
    }
}

static void encode_bf16(const float *values, void *encoded, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ingot_store_u16((uint8_t *)encoded + 2 * i, ingot_f32_to_bf16(values[i]));
    }
}

static void encode_q8_0(const float *values, void *encoded, size_t count) {
    ingot_q8_0_block *block = encoded;
    for (; count > 0; count -= INGOT_Q8_0_BLOCK, values += INGOT_Q8_0_BLOCK, block++) {
        float peak = 0;
        for (size_t i = 0; i < INGOT_Q8_0_BLOCK; i++) {
            peak = fabsf(values[i]) > peak ? fabsf(values[i]) : peak;
        }
        float scale = peak / 127.0F;
        float inverse = isnormal(scale) ? 1.0F / scale : 0.0F;
        ingot_store_u16(block->scale, ingot_f32_to_f16(scale));
        for (size_t i = 0; i < INGOT_Q8_0_BLOCK; i++) {
            block->codes[i] = (int8_t)lroundf(values[i] * inverse);
        }
    }
}

#define BLOCK_ROW(name, type, elements) [type] = {#name, elements, sizeof(ingot_##name##_block)},

static const ingot_type_info types[INGOT_TYPE_COUNT] = {
    [INGOT_TYPE_F32] = {"f32", 1, 4},   [INGOT_TYPE_F16] = {"f16", 1, 2},
    [INGOT_TYPE_BF16] = {"bf16", 1, 2}, [INGOT_TYPE_F64] = {"f64", 1, 8},
    [INGOT_TYPE_I8] = {"i8", 1, 1},     [INGOT_TYPE_U8] = {"u8", 1, 1},
    [INGOT_TYPE_I16] = {"i16", 1, 2},   [INGOT_TYPE_U16] = {"u16", 1, 2},
    [INGOT_TYPE_I32] = {"i32", 1, 4},   [INGOT_TYPE_U32] = {"u32", 1, 4},
    [INGOT_TYPE_I64] = {"i64", 1, 8},   [INGOT_TYPE_U64] = {"u64", 1, 8},
    [INGOT_TYPE_BOOL] = {"bool", 1, 1}, INGOT_BLOCK_TYPES(BLOCK_ROW)};

ingot_encoder ingot_type_encoder(ingot_type type) {
    static const ingot_encoder encoders[INGOT_TYPE_COUNT] = {
        [INGOT_TYPE_F32] = encode_f32,           [INGOT_TYPE_F16] = encode_f16,
        [INGOT_TYPE_BF16] = encode_bf16,         [INGOT_TYPE_Q8_0] = encode_q8_0,
        [INGOT_TYPE_NVFP4] = ingot_nvfp4_encode,
    };
    return ingot_type_lookup(type) ? encoders[type] : NULL;
}

const ingot_type_info *ingot_type_lookup(ingot_type type) {
    return (unsigned)type < INGOT_TYPE_COUNT ? &types[type] : NULL;
}

const char *ingot_type_name(ingot_type type) {
    const ingot_type_info *info = ingot_type_lookup(type);
    return info ? info->name : NULL;
}

size_t ingot_type_size(ingot_type type) {
    const ingot_type_info *info = ingot_type_lookup(type);
    return info && info->block_elements == 1 ? info->block_bytes : 0;
}

bool ingot_type_from_name(const char *name, ingot_type *type) {
    for (unsigned candidate = 0; candidate < INGOT_TYPE_COUNT; candidate++) {
        if (strcasecmp(name, types[candidate].name) == 0) {
            *type = (ingot_type)candidate;
            return true;
        }
    }
    return false;
}

bool ingot_type_bytes(ingot_type type, size_t count, size_t *bytes) {
    const ingot_type_info *info = &types[type];
    return count % info->block_elements == 0 &&
           ingot_size_mul(count / info->block_elements, info->block_bytes, bytes);
}
