/* The weights that tensor cores take. A lane's codes are of the same inputs as its words of the
 * packed rows, in the order that the format's kernel file unpacks most cheaply. */
#include "backends/gpu/driver.h"
#include "backends/gpu/fragments.h"
#include "dtype/blocks.h"
#include "ingot/gpu.h"

#include <string.h>

enum {
    STEP = INGOT_PACKED_STEP,
    K_BLOCK = 256
};

/* ---- NVFP4 and MXFP4 ---- */

/* Elements 4 i to 4 i + 3 of the block, as neighbouring nibbles. */
static uint32_t four_elements(const ingot_nvfp4_block *block, size_t i) {
    uint32_t spread =
        ingot_load_u32(block->codes[i / 4] + i % 2 * 4) >> (i / 2 % 2 * 4) & 0x0F0F0F0F;
    spread = (spread | spread >> 4) & 0x00FF00FF;
    return (spread | spread >> 8) & 0xFFFF;
}

/* The instruction would read as NaN what GGUF reads as zero. */
static uint32_t nvfp4_scales(const ingot_nvfp4_block *block) {
    uint32_t scales = 0;
    for (size_t run = 0; run < INGOT_NVFP4_RUNS; run++) {
        uint32_t code = ingot_f32_to_e4m3(ingot_e4m3_to_f32(block->scales[run]));
        scales |= code << 8 * run;
    }
    return scales;
}

/* A lane has four elements of each run. */
static void nvfp4_for_int8(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_nvfp4_block *block = (const ingot_nvfp4_block *)row + first / STEP;
    for (size_t i = 0; i < STEP / 4; i++) {
        step->codes[i / 8][i % 4] |= four_elements(block, i) << (i / 4 % 2 * 16);
    }
    step->scales[0] = nvfp4_scales(block);
}

/* A lane has eight elements of each span. */
static void nvfp4_for_nvfp4(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_nvfp4_block *block = (const ingot_nvfp4_block *)row + first / STEP;
    for (size_t i = 0; i < STEP / 4; i++) {
        step->codes[i / 8][i / 2 % 4] |= four_elements(block, i) << (i % 2 * 16);
    }
    step->scales[0] = nvfp4_scales(block);
}

/* A lane has the inputs that `wgmma` expects of it: a pair from each half of each run. A scale has
 * five bits of exponent, so that none is subnormal, and one of zero clears its elements instead. */
static void nvfp4_for_bf16(const uint8_t *row, size_t first, ingot_row_step *step) {
    const uint32_t least_scale = ingot_f32_bits(0x1p-9F);
    const ingot_nvfp4_block *block = (const ingot_nvfp4_block *)row + first / STEP;
    for (size_t run = 0; run < INGOT_NVFP4_RUNS; run++) {
        const uint32_t scale = ingot_f32_bits(ingot_e4m3_to_f32(block->scales[run]));
        if (scale < least_scale) {
            continue;
        }
        step->scales[0] |= (scale - least_scale) >> 20 << 8 * run;
        for (size_t lane = 0; lane < 4; lane++) {
            const uint8_t *bytes = block->codes[run] + 2 * lane;
            const uint32_t both = bytes[0] | (uint32_t)bytes[1] << 16;
            for (size_t half = 0; half < 2; half++) {
                const size_t nibble = 4 * (run % 2 * 2 + half);
                const uint32_t codes = both >> 4 * half;
                step->codes[run / 2][lane] |=
                    (codes & 0x00070007) << (INGOT_PAIR_MAGNITUDES >> nibble & 15) |
                    (codes >> 3 & 0x00010001) << (INGOT_PAIR_SIGNS >> nibble & 15);
            }
        }
    }
}

/* In the order of nvfp4_for_int8. */
static void mxfp4(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_mxfp4_block *blocks = (const ingot_mxfp4_block *)row + first / INGOT_SPAN;
    for (size_t i = 0; i < STEP; i++) {
        step->codes[i / 32][i / 4 % 4] |= ingot_nibble_of_32(blocks[i / 32].codes, i % 32)
                                          << (i / 16 % 2 * 16 + i % 4 * 4);
    }
    for (size_t span = 0; span < 2; span++) {
        step->scales[0] |=
            ingot_f32_bits(ingot_e8m0_to_f32(blocks[span].exponent)) >> 16 << 16 * span;
    }
}

/* ---- Evenly spaced codes ---- */

/* A code that is `bits` wide and signed. Its top four bits go to a nibble, which is the high one
 * for the first run of a span, and any two below them to the third word. */
static void put_code(ingot_row_step *step, size_t input, int code, size_t bits) {
    const uint32_t top = (uint32_t)code << (8 - bits) & 0xFF;
    const size_t run = input / INGOT_RUN;
    const size_t lane = input / 4 % 4;
    const size_t shift = input % 4 * 8;
    step->codes[run / 2][lane] |= (top & 0xF0) >> (run % 2 * 4) << shift;
    step->codes[2][lane] |= (top >> 2 & 3) << (2 * run) << shift;
}

static uint32_t join_halves(const uint8_t *first, const uint8_t *second) {
    return ingot_load_u16(first) | (uint32_t)ingot_load_u16(second) << 16;
}

static void q4_0(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_q4_0_block *blocks = (const ingot_q4_0_block *)row + first / INGOT_SPAN;
    for (size_t i = 0; i < STEP; i++) {
        put_code(step, i, (int)ingot_nibble_of_32(blocks[i / 32].codes, i % 32) - 8, 4);
    }
    step->scales[0] = join_halves(blocks[0].scale, blocks[1].scale);
}

static void q5_0(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_q5_0_block *blocks = (const ingot_q5_0_block *)row + first / INGOT_SPAN;
    for (size_t i = 0; i < STEP; i++) {
        const ingot_q5_0_block *block = &blocks[i / 32];
        put_code(step, i, (int)ingot_five_bit_code(block->codes, block->fifth_bits, i % 32) - 16,
                 6);
    }
    step->scales[0] = join_halves(blocks[0].scale, blocks[1].scale);
}

static void q8_0(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_q8_0_block *blocks = (const ingot_q8_0_block *)row + first / INGOT_SPAN;
    for (size_t span = 0; span < 2; span++) {
        memcpy((uint8_t *)step->codes + span * INGOT_SPAN, blocks[span].codes, INGOT_SPAN);
    }
    step->scales[0] = join_halves(blocks[0].scale, blocks[1].scale);
}

static void put_k_scales(const ingot_k_scales *scales, size_t first, ingot_row_step *step) {
    step->scales[0] = join_halves(scales->scale, scales->min_scale);
    for (size_t i = 0; i < 4; i++) {
        float factor = ingot_k_factor(scales, i / 2, first % K_BLOCK / INGOT_SPAN + i % 2);
        step->scales[1] |= (uint32_t)factor << 8 * i;
    }
}

static void q4_k(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_q4_k_block *block = (const ingot_q4_k_block *)row + first / K_BLOCK;
    for (size_t i = 0; i < STEP; i++) {
        put_code(step, i, ingot_layered_field(block->codes, 4, first % K_BLOCK + i) - 8, 4);
    }
    put_k_scales(&block->scales, first, step);
}

static void q5_k(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_q5_k_block *block = (const ingot_q5_k_block *)row + first / K_BLOCK;
    for (size_t i = 0; i < STEP; i++) {
        int low = ingot_layered_field(block->codes, 4, first % K_BLOCK + i);
        int fifth = ingot_layered_field(block->fifth_bits, 1, first % K_BLOCK + i);
        put_code(step, i, (low | fifth << 4) - 16, 6);
    }
    put_k_scales(&block->scales, first, step);
}

static void q6_k(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_q6_k_block *block = (const ingot_q6_k_block *)row + first / K_BLOCK;
    for (size_t i = 0; i < STEP; i++) {
        put_code(step, i, ingot_q6_k_code(block, first % K_BLOCK + i), 6);
    }
    step->scales[0] = ingot_load_u16(block->scale);
    step->scales[1] = ingot_load_u32(block->factors + first % K_BLOCK / INGOT_RUN);
}

/* ---- Floats ---- */

/* A lane has 16 neighbouring bytes. */
static void put_quarters(const uint8_t *bytes, ingot_row_step *step) {
    for (size_t i = 0; i < 16; i++) {
        step->codes[i % 4][i / 4] = ingot_load_u32(bytes + 4 * i);
    }
}

/* The instruction reads a packed row as if it were in order, which transposes its words. */
static void fp8_for_warp_groups(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_fp8_128_block *block = (const ingot_fp8_128_block *)row + first / 128;
    put_quarters(block->codes + first % 128, step);
    step->scales[0] = ingot_load_u32(block->scale);
}

static void fp8_for_fp8(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_fp8_128_block *block = (const ingot_fp8_128_block *)row + first / 128;
    memcpy(step->codes, block->codes + first % 128, STEP);
    step->scales[0] = ingot_load_u32(block->scale);
}

/* A lane has eight neighbours. A word's odd bytes are one pair of them, and its even bytes the
 * next. */
static void put_fp8_span(const uint8_t *scale, const uint8_t *codes, ingot_row_step *step) {
    static const size_t bytes[] = {1, 3, 0, 2};
    for (size_t i = 0; i < INGOT_SPAN; i++) {
        step->codes[i / 4 % 2][i / 8] |= (uint32_t)codes[i] << 8 * bytes[i % 4];
    }
    step->scales[0] = ingot_load_u32(scale);
}

static void fp8_128_for_f16(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_fp8_128_block *block = (const ingot_fp8_128_block *)row + first / 128;
    put_fp8_span(block->scale, block->codes + first % 128, step);
}

static void fp8_32_for_f16(const uint8_t *row, size_t first, ingot_row_step *step) {
    const ingot_fp8_32_block *block = (const ingot_fp8_32_block *)row + first / INGOT_SPAN;
    put_fp8_span(block->scale, block->codes, step);
}

static void halves(const uint8_t *row, size_t first, ingot_row_step *step) {
    put_quarters(row + first * sizeof(uint16_t), step);
}

static void halves_for_warp_groups(const uint8_t *row, size_t first, ingot_row_step *step) {
    memcpy(step->codes, row + first * sizeof(uint16_t), STEP * sizeof(uint16_t));
}

#define TYPES(weights, input, cores) INGOT_TYPE_##weights, INGOT_TYPE_##input, INGOT_CORES_##cores
#define FED(weights, input) TYPES(weights, input, input) | INGOT_CORES_WARP_GROUPS | INGOT_CORES_FED
#define INTEGERS(weights) TYPES(weights, I8, INT8), "integers_by_int8"

/* The first that suits is taken. */
static const ingot_fragment_format formats[] = {
    {TYPES(NVFP4, I8, INT8), "nvfp4_by_int8", 2, 1, .pack = nvfp4_for_int8},
    {TYPES(NVFP4, NVFP4, NVFP4), "nvfp4_by_nvfp4", 2, 1, .pack = nvfp4_for_nvfp4},
    {FED(NVFP4, BF16), "nvfp4_by_bf16", 2, 1, nvfp4_for_bf16, .is_fed = true},
    {INTEGERS(MXFP4), 2, 1, mxfp4, .scales = INGOT_SPAN_POWERS},
    {INTEGERS(Q4_0), 2, 1, q4_0, .scales = INGOT_SPAN_SCALES},
    {INTEGERS(Q5_0), 3, 1, q5_0, .scales = INGOT_SPAN_SCALES},
    {INTEGERS(Q8_0), 4, 1, q8_0, .scales = INGOT_SPAN_SCALES},
    {INTEGERS(Q4_K), 2, 2, q4_k, .scales = INGOT_SPAN_FACTORS, .code_zero = 8},
    {INTEGERS(Q5_K), 3, 2, q5_k, .scales = INGOT_SPAN_FACTORS, .code_zero = 16},
    {INTEGERS(Q6_K), 3, 2, q6_k, .scales = INGOT_RUN_FACTORS},
    {TYPES(FP8_128, FP8_128, FP8) | INGOT_CORES_WARP_GROUPS, "fp8_by_fp8", 4, 1,
     .pack = fp8_for_warp_groups},
    {TYPES(FP8_128, FP8_128, FP8), "fp8_by_fp8", 4, 1, .pack = fp8_for_fp8},
    {TYPES(FP8_128, F16, F16), "fp8_by_f16", 2, 1, .pack = fp8_128_for_f16},
    {TYPES(FP8_32, F16, F16), "fp8_by_f16", 2, 1, .pack = fp8_32_for_f16},
    {FED(F16, F16), "halves_by_halves", 8, 0, halves_for_warp_groups, .is_fed = true},
    {FED(BF16, BF16), "halves_by_halves", 8, 0, halves_for_warp_groups, .is_fed = true},
    {TYPES(F16, F16, F16), "halves_by_halves", 4, 0, .pack = halves},
    {TYPES(BF16, BF16, BF16), "halves_by_halves", 4, 0, .pack = halves},
};

const ingot_fragment_format *ingot_fragment_format_for(ingot_type weights, ingot_type input,
                                                       size_t depth, uint32_t cores) {
    for (size_t i = 0; i < INGOT_COUNT(formats); i++) {
        if (formats[i].weights == weights && formats[i].input == input &&
            !(formats[i].cores & ~cores) && depth % ingot_fragment_step(&formats[i]).inputs == 0) {
            return &formats[i];
        }
    }
    return NULL;
}
