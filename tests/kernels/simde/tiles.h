/* AMX's int8 tiles in plain C, which SIMDe lacks. A use that the processor would refuse traps. */
#ifndef INGOT_TESTS_KERNELS_SIMDE_TILES_H
#define INGOT_TESTS_KERNELS_SIMDE_TILES_H

#include <stdint.h>
#include <string.h>

typedef struct emulated_tile {
    size_t rows; /* zero until it is configured */
    size_t row_bytes;
    int8_t bytes[16][64];
} emulated_tile;

static emulated_tile emulated_tiles[8] __attribute__((unused));

static inline void require_valid(int condition) {
    if (!condition) {
        __builtin_trap();
    }
}

static inline emulated_tile *configured_tile(int number) {
    require_valid(number >= 0 && number < 8 && emulated_tiles[number].rows > 0);
    return &emulated_tiles[number];
}

static inline void _tile_release(void) {
    memset(emulated_tiles, 0, sizeof emulated_tiles);
}

static inline void _tile_loadconfig(const void *configuration) {
    const uint8_t *bytes = configuration;
    _tile_release();
    require_valid(bytes[0] == 1);
    for (size_t i = 1; i < 64; i++) {
        int is_reserved = i < 16 || (i >= 32 && i < 48) || i >= 56;
        require_valid(!is_reserved || bytes[i] == 0);
    }
    for (size_t i = 0; i < 8; i++) {
        emulated_tile *tile = &emulated_tiles[i];
        tile->row_bytes = bytes[16 + 2 * i] | (size_t)bytes[17 + 2 * i] << 8;
        tile->rows = bytes[48 + i];
        require_valid(tile->row_bytes <= 64 && tile->rows <= 16 && !tile->rows == !tile->row_bytes);
    }
}

static inline void _tile_zero(int number) {
    memset(configured_tile(number)->bytes, 0, sizeof emulated_tiles[0].bytes);
}

static inline void _tile_loadd(int number, const void *base, size_t stride) {
    emulated_tile *tile = configured_tile(number);
    _tile_zero(number);
    for (size_t row = 0; row < tile->rows; row++) {
        memcpy(tile->bytes[row], (const uint8_t *)base + row * stride, tile->row_bytes);
    }
}

static inline void _tile_stored(int number, void *base, size_t stride) {
    const emulated_tile *tile = configured_tile(number);
    for (size_t row = 0; row < tile->rows; row++) {
        memcpy((uint8_t *)base + row * stride, tile->bytes[row], tile->row_bytes);
    }
}

/* Word n of row m gains the products of the left row m with word n of every right row. */
static inline void _tile_dpbssd(int sums, int left, int right) {
    emulated_tile *c = configured_tile(sums);
    const emulated_tile *a = configured_tile(left);
    const emulated_tile *b = configured_tile(right);
    require_valid(sums != left && sums != right && left != right);
    require_valid(c->rows == a->rows && c->row_bytes == b->row_bytes &&
                  a->row_bytes == 4 * b->rows);
    for (size_t m = 0; m < c->rows; m++) {
        for (size_t n = 0; n < c->row_bytes; n += 4) {
            uint32_t sum;
            memcpy(&sum, &c->bytes[m][n], sizeof sum);
            for (size_t k = 0; k < a->row_bytes; k++) {
                sum += (uint32_t)(a->bytes[m][k] * b->bytes[k / 4][n + k % 4]);
            }
            memcpy(&c->bytes[m][n], &sum, sizeof sum);
        }
    }
}

#endif
