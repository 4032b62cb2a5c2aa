#include "quantize/grid.h"

#include "dtype/blocks.h"

#include <math.h>
#include <string.h>

enum {
    K_BLOCK = 256,
    Q4_K_GROUP = 32,
    Q4_K_TOP_LEVEL = 15,
    Q4_K_TOP_FACTOR = 63,
    Q6_K_GROUP = 16,
    Q6_K_HALF = 32,
    Q6_K_PEAK_FACTOR = 120, /* below INT8_MAX, to leave the search room on both sides */
    CANDIDATES_BELOW = 4    /* the plainly rounded scale */
};

/* The value of the largest magnitude, with its sign. */
static float signed_peak(const float *values, size_t count) {
    float peak = 0;
    for (size_t i = 0; i < count; i++) {
        peak = fabsf(values[i]) > fabsf(peak) ? values[i] : peak;
    }
    return peak;
}

static int clamp(int value, int least, int most) {
    return value < least ? least : value > most ? most : value;
}

/* How many units make the value, up to a limit beyond every format's factors. */
static int count_units(float value, float unit) {
    const float limit = 1024;
    return unit > 0 ? (int)ingot_round_even(fminf(value / unit, limit)) : 0;
}

static void propose_nvfp4(const void *block, const float *group,
                          ingot_grid_candidates *candidates) {
    (void)block;
    int rounded = ingot_f32_to_e4m3(fabsf(signed_peak(group, INGOT_NVFP4_RUN)) / INGOT_E2M1_MAX);
    for (int i = 0; i < INGOT_GRID_CANDIDATES; i++) {
        candidates->codes[i] = clamp(rounded + i - CANDIDATES_BELOW, 1, INGOT_E4M3_MAX_CODE);
        candidates->scales[i] = ingot_e4m3_to_f32((uint8_t)candidates->codes[i]);
    }
}

static void store_nvfp4(void *encoded, size_t part, int code, const float *levels) {
    ingot_nvfp4_block *block = encoded;
    block->scales[part] = (uint8_t)code;
    for (size_t j = 0; j < 8; j++) {
        block->codes[part][j] =
            (uint8_t)(ingot_e2m1_code(levels[j]) | ingot_e2m1_code(levels[j + 8]) << 4);
    }
}

/* The levels reach further below zero than above, so the peak goes near the lowest, -`half`. */
static void propose_uniform(const float *group, float half, ingot_grid_candidates *candidates) {
    const float first_shift = -1.2F;
    const float shift_step = 0.2F;
    float peak = signed_peak(group, 32);
    for (int i = 0; i < INGOT_GRID_CANDIDATES; i++) {
        uint16_t scale = ingot_f32_to_f16(-peak / (half + first_shift + (float)i * shift_step));
        candidates->codes[i] = scale;
        candidates->scales[i] = ingot_f16_to_f32(scale);
    }
}

static void propose_q4_0(const void *block, const float *group, ingot_grid_candidates *candidates) {
    (void)block;
    propose_uniform(group, 8, candidates);
}

static void propose_q5_0(const void *block, const float *group, ingot_grid_candidates *candidates) {
    (void)block;
    propose_uniform(group, 16, candidates);
}

static void store_q4_0(void *encoded, size_t part, int code, const float *levels) {
    (void)part;
    ingot_q4_0_block *block = encoded;
    ingot_store_u16(block->scale, (uint16_t)code);
    for (size_t i = 0; i < 32; i++) {
        block->codes[i % 16] |= (uint8_t)((int)(levels[i] + 8) << (i / 16 * 4));
    }
}

static void store_q5_0(void *encoded, size_t part, int code, const float *levels) {
    (void)part;
    ingot_q5_0_block *block = encoded;
    ingot_store_u16(block->scale, (uint16_t)code);
    for (size_t i = 0; i < 32; i++) {
        int element = (int)levels[i] + 16;
        block->codes[i % 16] |= (uint8_t)((element & 15) << (i / 16 * 4));
        block->fifth_bits[i / 8] |= (uint8_t)((element >> 4) << (i % 8));
    }
}

/* The reverse of ingot_layered_field. */
static void set_layered_field(uint8_t *bytes, size_t bits, size_t index, int value) {
    size_t layer = index / 32 * bits;
    bytes[layer / 8 * 32 + index % 32] |= (uint8_t)(value << (layer % 8));
}

typedef struct q4_k_range {
    float step;
    float offset; /* the format has no negative one */
} q4_k_range;

static q4_k_range range_of(const float *group) {
    float least = 0;
    float most = group[0];
    for (size_t i = 0; i < Q4_K_GROUP; i++) {
        least = group[i] < least ? group[i] : least;
        most = group[i] > most ? group[i] : most;
    }
    return (q4_k_range){(most - least) / Q4_K_TOP_LEVEL, fabsf(least)};
}

/* Rounds up: a shared scale is often a subnormal half, and one too small would clip. */
static void store_shared_scale(uint8_t *field, float scale) {
    uint16_t half = ingot_f32_to_f16(scale);
    ingot_store_u16(field, ingot_f16_to_f32(half) < scale ? half + 1 : half);
}

static void share_q4_k_scales(const float *values, void *encoded) {
    ingot_q4_k_block *block = encoded;
    q4_k_range largest = {0};
    for (size_t first = 0; first < K_BLOCK; first += Q4_K_GROUP) {
        q4_k_range range = range_of(values + first);
        largest.step = fmaxf(largest.step, range.step);
        largest.offset = fmaxf(largest.offset, range.offset);
    }
    store_shared_scale(block->scales.scale, largest.step / Q4_K_TOP_FACTOR);
    store_shared_scale(block->scales.min_scale, largest.offset / Q4_K_TOP_FACTOR);
}

/* Four steps by four offsets, most of them narrower than the group's range. */
static void propose_q4_k(const void *encoded, const float *group,
                         ingot_grid_candidates *candidates) {
    static const int factor_shifts[4] = {0, -1, -2, 1};
    static const int min_shifts[4] = {0, -2, -4, 1};
    const ingot_q4_k_block *block = encoded;
    float scale = ingot_load_f16(block->scales.scale);
    float min_scale = ingot_load_f16(block->scales.min_scale);
    q4_k_range range = range_of(group);
    int rounded = count_units(range.step, scale);
    int rounded_min = count_units(range.offset, min_scale);
    for (size_t i = 0; i < INGOT_GRID_CANDIDATES; i++) {
        int factor = clamp(rounded + factor_shifts[i / 4], 0, Q4_K_TOP_FACTOR);
        int min_factor = clamp(rounded_min + min_shifts[i % 4], 0, Q4_K_TOP_FACTOR);
        candidates->codes[i] = factor | min_factor << 8;
        candidates->scales[i] = scale * (float)factor;
        candidates->offsets[i] = min_scale * (float)min_factor;
    }
}

/* The reverse of ingot_k_factor. */
static void set_k_factor(ingot_k_scales *scales, size_t kind, size_t part, int factor) {
    if (part < 4) {
        scales->factors[kind][part] |= (uint8_t)factor;
        return;
    }
    scales->factors[kind][part % 4] |= (uint8_t)((factor >> 4) << 6);
    scales->nibbles[part % 4] |= (uint8_t)((factor & 15) << (4 * kind));
}

static void store_q4_k(void *encoded, size_t part, int code, const float *levels) {
    ingot_q4_k_block *block = encoded;
    set_k_factor(&block->scales, 0, part, code & 0xFF);
    set_k_factor(&block->scales, 1, part, code >> 8);
    for (size_t i = 0; i < Q4_K_GROUP; i++) {
        set_layered_field(block->codes, 4, part * Q4_K_GROUP + i, (int)levels[i]);
    }
}

static void share_q6_k_scale(const float *values, void *encoded) {
    ingot_q6_k_block *block = encoded;
    float peak = fabsf(signed_peak(values, K_BLOCK));
    store_shared_scale(block->scale, peak / (Q6_K_HALF * Q6_K_PEAK_FACTOR));
}

static void propose_q6_k(const void *encoded, const float *group,
                         ingot_grid_candidates *candidates) {
    const ingot_q6_k_block *block = encoded;
    float scale = ingot_load_f16(block->scale);
    float peak = signed_peak(group, Q6_K_GROUP);
    int rounded = count_units(fabsf(peak) / Q6_K_HALF, scale);
    for (int i = 0; i < INGOT_GRID_CANDIDATES; i++) {
        int factor = clamp(rounded + i - CANDIDATES_BELOW, 1, INT8_MAX);
        candidates->codes[i] = peak > 0 ? -factor : factor;
        candidates->scales[i] = scale * (float)candidates->codes[i];
    }
}

static void store_q6_k(void *encoded, size_t part, int code, const float *levels) {
    ingot_q6_k_block *block = encoded;
    block->factors[part] = (int8_t)code;
    for (size_t j = 0; j < Q6_K_GROUP; j++) {
        size_t i = part * Q6_K_GROUP + j;
        int element = (int)levels[j] + Q6_K_HALF;
        block->codes[i / 128][i % 64] |= (uint8_t)((element & 15) << (i / 64 % 2 * 4));
        set_layered_field(block->high_bits, 2, i, element >> 4);
    }
}

const ingot_grid *ingot_grid_of(ingot_type type) {
    static const ingot_grid grids[] = {
        {INGOT_TYPE_NVFP4, INGOT_NVFP4_RUN, -6, 6, NULL, propose_nvfp4, store_nvfp4},
        {INGOT_TYPE_Q4_0, 32, -8, 7, NULL, propose_q4_0, store_q4_0},
        {INGOT_TYPE_Q5_0, 32, -16, 15, NULL, propose_q5_0, store_q5_0},
        {INGOT_TYPE_Q4_K, Q4_K_GROUP, 0, 15, share_q4_k_scales, propose_q4_k, store_q4_k},
        {INGOT_TYPE_Q6_K, Q6_K_GROUP, -32, 31, share_q6_k_scale, propose_q6_k, store_q6_k},
    };
    for (size_t i = 0; i < sizeof grids / sizeof *grids; i++) {
        if (grids[i].type == type) {
            return &grids[i];
        }
    }
    return NULL;
}

void ingot_grid_start_blocks(const ingot_grid *grid, const float *values, void *encoded,
                             size_t count) {
    size_t block = ingot_block_size_of(grid->type).elements;
    memset(encoded, 0, ingot_encoded_bytes(grid->type, count));
    for (size_t first = 0; grid->share_scales && first < count; first += block) {
        grid->share_scales(values + first,
                           (uint8_t *)encoded + ingot_encoded_bytes(grid->type, first));
    }
}
