#include "kernels/linear/tile.h"

#include "kernels/simd/functions.h"

enum {
    TILE_ROWS = INGOT_LINEAR_TILE_PANELS * INGOT_PANEL_ROWS,
    GATED_OUTPUTS = INGOT_PANEL_ROWS / 2,
    /* Keeps a token's sums for the different panels out of one cache set. */
    PANEL_PADDING = INGOT_PANEL_ROWS
};

_Static_assert(TILE_ROWS / 2 % INGOT_MAX_GROUP == 0, "a gated tile holds whole groups");
_Static_assert(SLAB_BYTES + sizeof(float) * TILE_ROWS * (INGOT_LINEAR_TILE_TOKENS + 1) <=
                   INGOT_LINEAR_SCRATCH_BYTES,
               "the scratch holds a slab and the sums");

linear_tile VARIANT(begin_tile)(const ingot_linear_args *args, ingot_tile where) {
    size_t panel_count = ingot_panel_count(args->output.width, args->gated);
    linear_tile tile = {
        .args = args,
        .panels = ingot_tile_range(where.x, INGOT_LINEAR_TILE_PANELS, panel_count),
        .tokens = ingot_tile_range(where.y, INGOT_LINEAR_TILE_TOKENS, args->tokens),
        .slab = where.scratch,
        .sums = (float *)((uint8_t *)where.scratch + SLAB_BYTES),
    };
    tile.panel_stride = (tile.tokens.end - tile.tokens.first) * INGOT_PANEL_ROWS + PANEL_PADDING;
    for (size_t i = 0; i < (tile.panels.end - tile.panels.first) * tile.panel_stride; i += LANES) {
        vf32_store(tile.sums + i, vf32_splat(0));
    }
    return tile;
}

INGOT_INLINE vf32 scaled_sums(const float *sums, const ingot_panel *panel, size_t lane) {
    return vf32_load(sums + lane) * vf32_load(panel->multipliers + lane);
}

INGOT_INLINE void write_tokens(bool gated, const linear_tile *tile) {
    const ingot_rows *output = &tile->args->output;
    size_t outputs = ingot_panel_outputs(gated);
    size_t column = tile->panels.first * outputs;
    size_t count = ingot_min(tile->panels.end * outputs, output->width) - column;
    for (size_t token = tile->tokens.first; token < tile->tokens.end; token++) {
        _Alignas(64) float row[TILE_ROWS];
        for (size_t index = tile->panels.first; index < tile->panels.end; index++) {
            const ingot_panel *panel = tile_panel(tile, index);
            const float *sums = tile_sums(tile, index, token);
            for (size_t lane = 0; lane < outputs; lane += LANES) {
                vf32 value = scaled_sums(sums, panel, lane);
                if (gated) {
                    value = vf32_silu(value) * scaled_sums(sums, panel, GATED_OUTPUTS + lane);
                }
                vf32_store(row + (index * outputs - column) + lane, value);
            }
        }
        VARIANT(store_row)(output, token, column, row, count);
    }
}

void VARIANT(write_tile)(const linear_tile *tile) {
    if (tile->args->gated) {
        write_tokens(true, tile);
    } else {
        write_tokens(false, tile);
    }
}
