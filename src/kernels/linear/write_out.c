/* What happens to a matmul's results between the sums and memory. This exists once, for every
 * weight format and activation type. Each stage rounds as its own kernel would. */
#include "kernels/linear/tile.h"
#include "kernels/simd/functions.h"

enum {
    TOKENS_AHEAD = 4,
    TILE_COLUMNS = INGOT_LINEAR_TILE_PANELS * INGOT_PANEL_ROWS
};

INGOT_INLINE vf32 scaled_sums(const linear_tile *tile, size_t panel, size_t token, size_t lane) {
    return vf32_load(tile_sums(tile, panel, token) + lane) *
           vf32_load(tile->panels[panel]->multipliers + lane);
}

/* Each projection's own scale, and the GLU, in registers. */
INGOT_INLINE void finish_sums(ingot_gate gate, const linear_tile *tile, size_t token, float *row) {
    for (size_t panel = 0; panel < tile->panel_count; panel += ingot_matrices_under(gate)) {
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES, row += LANES) {
            vf32 value = scaled_sums(tile, panel, token, lane);
            if (gate != INGOT_GATE_NONE) {
                value = gate == INGOT_GATE_SILU   ? vf32_silu(value)
                        : gate == INGOT_GATE_GELU ? vf32_gelu(value)
                                                  : vf32_gelu_tanh(value);
                value *= scaled_sums(tile, panel + 1, token, lane);
            }
            vf32_store(row, value);
        }
    }
}

static ingot_fault finish_head(const linear_tile *tile, size_t token, size_t column, float *head) {
    const ingot_projection *projection = tile->projection;
    size_t size = projection->head_size;
    if (projection->head_norm) {
        float factor = VARIANT(inverse_rms)(head, size, projection->epsilon);
        VARIANT(normalize)(head, factor, projection->head_norm, head, size);
    }
    if (projection->rotation.angles) {
        VARIANT(rotate_head)(&projection->rotation, token, head);
    }
    if (projection->destination == INGOT_TO_ROWS) {
        return INGOT_FAULT_NONE;
    }
    return tile->store_head(&tile->args->cache, projection->destination == INGOT_TO_KEYS, token,
                            column / size, head);
}

static ingot_fault write_row(const linear_tile *tile, size_t token, float *row, size_t count) {
    const ingot_projection *projection = tile->projection;
    if (projection->addend) {
        const float *addend =
            projection->addend + token * projection->addend_stride + tile->first_column;
        for (size_t i = 0; i < count; i += LANES) {
            vf32_store(row + i, vf32_load(row + i) + vf32_load_upto(addend + i, count - i));
        }
    }
    for (size_t i = 0; projection->head_size != 0 && i < count; i += projection->head_size) {
        ingot_fault fault = finish_head(tile, token, tile->first_column + i, row + i);
        if (fault) {
            return fault;
        }
    }
    if (projection->destination == INGOT_TO_ROWS) {
        VARIANT(store_row)(&projection->output, token, tile->first_column, row, count);
    }
    return INGOT_FAULT_NONE;
}

/* The rows of a tile are too short, and too far apart, for the processor to foresee. */
static void fetch_row(const linear_tile *tile, size_t token, size_t count) {
    const ingot_projection *projection = tile->projection;
    size_t bytes = count * sizeof(float);
    if (projection->addend) {
        prefetch_near((uintptr_t)(projection->addend + token * projection->addend_stride +
                                  tile->first_column),
                      bytes);
    }
    if (projection->destination == INGOT_TO_ROWS && projection->output.type != INGOT_TYPE_I8) {
        prefetch_near((uintptr_t)(ingot_row_at(&projection->output, token) + tile->first_column),
                      bytes);
    }
}

static size_t output_row(const linear_tile *tile, size_t token) {
    return tile->slots ? tile->slots[token - tile->tokens.first] : token;
}

ingot_fault VARIANT(write_tile)(const linear_tile *tile) {
    ingot_gate gate = tile->projection->gate;
    size_t columns = tile->panel_count / ingot_matrices_under(gate) * INGOT_PANEL_ROWS;
    size_t count = ingot_min(columns, tile->projection->output.width - tile->first_column);
    ingot_fault fault = INGOT_FAULT_NONE;
    for (size_t token = tile->tokens.first; token < tile->tokens.end && !fault; token++) {
        if (token + TOKENS_AHEAD < tile->tokens.end) {
            fetch_row(tile, output_row(tile, token + TOKENS_AHEAD), count);
        }
        _Alignas(64) float row[TILE_COLUMNS];
        if (gate == INGOT_GATE_NONE) {
            finish_sums(INGOT_GATE_NONE, tile, token, row);
        } else if (gate == INGOT_GATE_SILU) {
            finish_sums(INGOT_GATE_SILU, tile, token, row);
        } else {
            finish_sums(gate, tile, token, row);
        }
        fault = write_row(tile, output_row(tile, token), row, count);
    }
    return fault;
}
