#include "dtype/nvfp4.h"

#include "dtype/blocks.h"

#include <math.h>

/* Eight codes make a binade. Two below the rounded one clip the peak a little; seven above reach
 * the scales that put it on 4 or 3, where the grid near the peak is finer than at 6. */
enum {
    CODES_BELOW = 2,
    CODES_ABOVE = 7
};

static unsigned element_code(float value, float scale) {
    float magnitude = ingot_round_to_e2m1(fabsf(value) / scale);
    return ingot_e2m1_code(value < 0 ? -magnitude : magnitude);
}

static float squared_error(const float *magnitudes, float scale) {
    float lanes[4] = {0};
    for (size_t i = 0; i < INGOT_NVFP4_RUN; i += 4) {
        for (size_t lane = 0; lane < 4; lane++) {
            float error =
                ingot_round_to_e2m1(magnitudes[i + lane] / scale) * scale - magnitudes[i + lane];
            lanes[lane] += error * error;
        }
    }
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

static uint8_t choose_scale(const float *values, int below, int above) {
    float magnitudes[INGOT_NVFP4_RUN];
    float peak = 0;
    for (size_t i = 0; i < INGOT_NVFP4_RUN; i++) {
        magnitudes[i] = fabsf(values[i]);
        peak = magnitudes[i] > peak ? magnitudes[i] : peak;
    }
    int rounded = ingot_f32_to_e4m3(fmaxf(peak / INGOT_E2M1_MAX, INGOT_E4M3_UNIT));
    int best = rounded;
    float least_error = squared_error(magnitudes, ingot_e4m3_to_f32((uint8_t)rounded));
    for (int code = rounded - below; code <= rounded + above; code++) {
        if (code < 1 || code > INGOT_E4M3_MAX_CODE || code == rounded) {
            continue;
        }
        float error = squared_error(magnitudes, ingot_e4m3_to_f32((uint8_t)code));
        if (error < least_error) {
            least_error = error;
            best = code;
        }
    }
    return (uint8_t)best;
}

static void encode(const float *values, ingot_nvfp4_block *blocks, size_t count, int below,
                   int above) {
    for (size_t index = 0; index < count / INGOT_NVFP4_RUN; index++, values += INGOT_NVFP4_RUN) {
        ingot_nvfp4_block *block = &blocks[index / INGOT_NVFP4_RUNS];
        size_t run = index % INGOT_NVFP4_RUNS;
        block->scales[run] = choose_scale(values, below, above);
        float scale = ingot_e4m3_to_f32(block->scales[run]);
        for (size_t j = 0; j < 8; j++) {
            unsigned low = element_code(values[j], scale);
            unsigned high = element_code(values[j + 8], scale);
            block->codes[run][j] = (uint8_t)(low | high << 4);
        }
    }
}

void ingot_nvfp4_encode(const float *values, void *encoded, size_t count) {
    encode(values, encoded, count, CODES_BELOW, CODES_ABOVE);
}

void ingot_nvfp4_encode_plain(const float *values, void *encoded, size_t count) {
    encode(values, encoded, count, 0, 0);
}
