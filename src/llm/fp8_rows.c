#include "llm/fp8_rows.h"

#include "base/size.h"
#include "dtype/blocks.h"
#include "llm/scales.h"

#include <math.h>
#include <string.h>

enum {
    USUAL_TILE = 128
};

typedef struct fp8_source {
    ingot_stored_tensor codes;
    ingot_stored_tensor scales; /* [tiles down, tiles across] */
    ingot_fp8_tile tile;
    ingot_type type;
} fp8_source;

static float scale_at(const ingot_stored_tensor *scales, size_t index) {
    return ingot_stored_holds_exponents(scales)
               ? ingot_e8m0_to_f32(((const uint8_t *)scales->data)[index])
               : ingot_float_at(scales, index);
}

/* Eight codes at a time: only in a NaN's byte does adding one carry into the top bit. */
static bool has_nan(const uint8_t *codes, size_t count) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t carries = 0;
    size_t i = 0;
    for (; i + sizeof carries <= count; i += sizeof carries) {
        uint64_t word;
        memcpy(&word, codes + i, sizeof word);
        carries |= (word & 0x7F * ones) + ones;
    }
    for (; i < count; i++) {
        carries |= (codes[i] & 0x7FU) + 1;
    }
    return (carries & 0x80 * ones) != 0;
}

/* `count` codes that share a scale. */
static void write_stretch(ingot_type type, const uint8_t *codes, size_t count, float scale,
                          uint8_t *to) {
    ingot_block_size block = ingot_block_size_of(type);
    for (size_t i = 0; i < count; i += block.elements, to += block.bytes) {
        if (type == INGOT_TYPE_F32) {
            memcpy(to, &(float){ingot_fp8_to_f32(codes[i]) * scale}, sizeof(float));
        } else {
            memcpy(to, &scale, sizeof scale);
            memcpy(to + sizeof scale, codes + i, block.elements);
        }
    }
}

static ingot_status write_row(const fp8_source *self, size_t row, uint8_t *to) {
    size_t inputs = self->codes.shape[1];
    size_t across = ingot_ceil_div(inputs, self->tile.columns);
    const uint8_t *codes = (const uint8_t *)self->codes.data + row * inputs;
    if (has_nan(codes, inputs)) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s': a weight of row %zu is not a number",
                          self->codes.name, row);
    }
    for (size_t tile = 0; tile < across; tile++) {
        float scale = scale_at(&self->scales, row / self->tile.rows * across + tile);
        if (!isfinite(scale * INGOT_E4M3_MAX)) {
            return ingot_fail(INGOT_BAD_FILE, "tensor '%s': a scale is %g", self->scales.name,
                              scale);
        }
        size_t first = tile * self->tile.columns;
        write_stretch(self->type, codes + first, ingot_min(self->tile.columns, inputs - first),
                      scale, to + ingot_encoded_bytes(self->type, first));
    }
    return INGOT_OK;
}

static ingot_status write_rows(const void *source, size_t first, size_t count, uint8_t *rows) {
    const fp8_source *self = source;
    size_t row_bytes = ingot_encoded_bytes(self->type, self->codes.shape[1]);
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(write_row(self, first + i, rows + i * row_bytes));
    }
    ingot_stored_tensor read = ingot_stored_rows(&self->codes, first, count);
    ingot_stored_release(&read);
    return INGOT_OK;
}

/* Axes of one do not count: ModelOpt keeps its tiles' scales as [down, 1, across, 1]. */
static bool has_shape(const ingot_stored_tensor *scales, size_t down, size_t across) {
    size_t leading = 1;
    for (size_t axis = 0; leading == 1 && axis < scales->rank; axis++) {
        leading = scales->shape[axis];
    }
    bool starts_down = scales->rank < 2 || scales->shape[0] == down;
    return scales->elements == down * across && starts_down &&
           leading == (down > 1 ? down : across);
}

/* A ragged edge hides a tile's size, so it is never guessed from the number of scales. */
static ingot_status find_tile(const ingot_stored_tensor *codes, const ingot_stored_tensor *scales,
                              ingot_fp8_tile *tile) {
    size_t rows = codes->shape[0];
    size_t inputs = codes->shape[1];
    ingot_fp8_tile named = tile->rows > 0 ? *tile : (ingot_fp8_tile){USUAL_TILE, USUAL_TILE};
    const ingot_fp8_tile candidates[] = {{rows, inputs}, {1, inputs}, named};
    for (size_t i = 0; i < INGOT_COUNT(candidates); i++) {
        *tile = candidates[i];
        if (has_shape(scales, ingot_ceil_div(rows, tile->rows),
                      ingot_ceil_div(inputs, tile->columns))) {
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_BAD_FILE,
                      "expected '%s' to hold one scale, one for each of %zu rows, or [%zu, %zu] "
                      "for tiles of %zu by %zu",
                      scales->name, rows, ingot_ceil_div(rows, named.rows),
                      ingot_ceil_div(inputs, named.columns), named.rows, named.columns);
}

ingot_type ingot_fp8_type_for(size_t inputs, size_t tile_columns) {
    static const ingot_type types[] = {INGOT_TYPE_FP8_128, INGOT_TYPE_FP8_32};
    for (size_t i = 0; i < INGOT_COUNT(types); i++) {
        size_t block = ingot_block_size_of(types[i]).elements;
        if (inputs % block == 0 && tile_columns % block == 0) {
            return types[i];
        }
    }
    return INGOT_TYPE_F32;
}

ingot_status ingot_fp8_rows(ingot_arena *arena, const ingot_stored_tensor *codes,
                            const ingot_stored_tensor *scales, ingot_fp8_tile tile,
                            ingot_stored_tensor *weight) {
    if (!ingot_holds_floats(scales) && !ingot_stored_holds_exponents(scales)) {
        return ingot_fail(INGOT_BAD_FILE, "expected '%s' to hold floats or exponents, found %s",
                          scales->name, scales->type_name);
    }
    INGOT_TRY(find_tile(codes, scales, &tile));
    fp8_source source = {*codes, *scales, tile, ingot_fp8_type_for(codes->shape[1], tile.columns)};
    *weight = (ingot_stored_tensor){
        .name = codes->name,
        .type_name = source.type == INGOT_TYPE_F32 ? "F32" : "FP8",
        .supported = true,
        .type = source.type,
        .rank = 2,
        .shape = {codes->shape[0], codes->shape[1]},
        .lazy = {.write = write_rows, .source = ingot_arena_copy(arena, &source, 1, sizeof source)},
    };
    ingot_block_size block = ingot_block_size_of(source.type);
    INGOT_TRY(ingot_stored_tensor_measure(weight, block.elements, block.bytes));
    return weight->lazy.source ? INGOT_OK : ingot_fail_memory();
}
