#include "formats/gguf_types.h"

#include "base/status.h"

#include <strings.h>

static const struct {
    const char *name;
    size_t bytes;
} kinds[] = {
    [INGOT_GGUF_U8] = {"u8", 1},         [INGOT_GGUF_I8] = {"i8", 1},
    [INGOT_GGUF_U16] = {"u16", 2},       [INGOT_GGUF_I16] = {"i16", 2},
    [INGOT_GGUF_U32] = {"u32", 4},       [INGOT_GGUF_I32] = {"i32", 4},
    [INGOT_GGUF_F32] = {"f32", 4},       [INGOT_GGUF_BOOL] = {"bool", 1},
    [INGOT_GGUF_STRING] = {"string", 0}, [INGOT_GGUF_ARRAY] = {"array", 0},
    [INGOT_GGUF_U64] = {"u64", 8},       [INGOT_GGUF_I64] = {"i64", 8},
    [INGOT_GGUF_F64] = {"f64", 8},
};

/* Every type of the format, so that any file can be measured. One is supported as soon as
 * dtype/dtype.c has a row of the same name. */
static const ingot_gguf_type types[] = {
    {0, "F32", 1, 4},         {1, "F16", 1, 2},         {2, "Q4_0", 32, 18},
    {3, "Q4_1", 32, 20},      {6, "Q5_0", 32, 22},      {7, "Q5_1", 32, 24},
    {8, "Q8_0", 32, 34},      {9, "Q8_1", 32, 36},      {10, "Q2_K", 256, 84},
    {11, "Q3_K", 256, 110},   {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},
    {14, "Q6_K", 256, 210},   {15, "Q8_K", 256, 292},   {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},  {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18},   {21, "IQ3_S", 256, 110},  {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136}, {24, "I8", 1, 1},         {25, "I16", 1, 2},
    {26, "I32", 1, 4},        {27, "I64", 1, 8},        {28, "F64", 1, 8},
    {29, "IQ1_M", 256, 56},   {30, "BF16", 1, 2},       {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},   {39, "MXFP4", 32, 17},    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},    {42, "Q2_0", 64, 18},
};

const char *ingot_gguf_kind_name(ingot_gguf_kind kind) {
    return kinds[kind].name;
}

size_t ingot_gguf_kind_bytes(ingot_gguf_kind kind) {
    return kinds[kind].bytes;
}

const ingot_gguf_type *ingot_gguf_type_by_id(uint32_t id) {
    for (size_t i = 0; i < INGOT_COUNT(types); i++) {
        if (types[i].id == id) {
            return &types[i];
        }
    }
    return NULL;
}

const ingot_gguf_type *ingot_gguf_type_for(ingot_type type) {
    const char *name = ingot_type_name(type);
    for (size_t i = 0; name && i < INGOT_COUNT(types); i++) {
        if (strcasecmp(types[i].name, name) == 0) {
            return &types[i];
        }
    }
    return NULL;
}

const char *ingot_gguf_mix_name(int64_t file_type) {
    static const char *const names[] = {
        [10] = "Q2_K",   [11] = "Q3_K_S", [12] = "Q3_K_M", [13] = "Q3_K_L",  [14] = "Q4_K_S",
        [15] = "Q4_K_M", [16] = "Q5_K_S", [17] = "Q5_K_M", [18] = "Q6_K",    [19] = "IQ2_XXS",
        [20] = "IQ2_XS", [21] = "Q2_K_S", [22] = "IQ3_XS", [23] = "IQ3_XXS", [26] = "IQ3_S",
        [27] = "IQ3_M",  [28] = "IQ2_S",  [29] = "IQ2_M",
    };
    return (uint64_t)file_type < INGOT_COUNT(names) ? names[file_type] : NULL;
}
