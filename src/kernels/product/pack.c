#include "dtype/blocks.h"
#include "dtype/dtype.h"
#include "kernels/product/winograd.h"
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

typedef struct strip_source {
    const ingot_pack_strips_args *args;
    size_t columns; /* that exist; the others are zeros */
    size_t start;
    int32_t zeros[INGOT_STRIP_COLUMNS];
} strip_source;

/* U8 codes and their zero points are both lowered by 128. */
static int32_t signed_code(ingot_type type, const void *codes, size_t index) {
    return (((const uint8_t *)codes)[index] ^ (type == INGOT_TYPE_I8 ? 0x80 : 0)) - 0x80;
}

static size_t place_of(const strip_source *source, size_t tap, size_t channel) {
    return source->start + channel * source->args->channel_stride + tap;
}

/* One step of the depth, for all of a strip's columns. */
static void read_floats(const strip_source *source, size_t first, float *row) {
    const ingot_pack_strips_args *args = source->args;
    const uint8_t *bytes = args->source;
    for (size_t column = 0; column < source->columns; column++) {
        size_t at = first + column * args->column_stride;
        if (args->type == INGOT_TYPE_F32) {
            __builtin_memcpy(&row[column], bytes + 4 * at, sizeof *row);
        } else if (ingot_type_is_byte(args->type)) {
            row[column] = (float)(signed_code(args->type, bytes, at) - source->zeros[column]);
        } else {
            uint16_t half = ingot_load_u16(bytes + 2 * at);
            row[column] =
                args->type == INGOT_TYPE_F16 ? ingot_f16_to_f32(half) : ingot_bf16_to_f32(half);
        }
    }
    for (size_t column = source->columns; column < INGOT_STRIP_COLUMNS; column++) {
        row[column] = 0;
    }
}

static void pack_floats(const strip_source *source, float *strip) {
    const ingot_pack_strips_args *args = source->args;
    for (size_t channel = 0; channel < args->channels; channel++) {
        for (size_t tap = 0; tap < args->taps; tap++) {
            read_floats(source, place_of(source, tap, channel),
                        strip + (tap * args->channels + channel) * INGOT_STRIP_COLUMNS);
        }
    }
}

static void pack_codes(const strip_source *source, uint8_t *strip) {
    const ingot_pack_strips_args *args = source->args;
    ingot_strip_header *header = (ingot_strip_header *)strip;
    int8_t(*quads)[INGOT_STRIP_COLUMNS][4] = (void *)(header + 1);
    for (size_t i = 0; i < ingot_strip_bytes(true, args->taps * args->channels);
         i += sizeof(vu32)) {
        vu32_store(strip + i, vu32_splat(0));
    }
    uint32_t sums[INGOT_STRIP_COLUMNS] = {0};
    for (size_t channel = 0; channel < args->channels; channel++) {
        for (size_t tap = 0; tap < args->taps; tap++) {
            size_t k = tap * args->channels + channel;
            for (size_t column = 0; column < source->columns; column++) {
                int32_t code =
                    signed_code(args->type, args->source,
                                place_of(source, tap, channel) + column * args->column_stride);
                quads[k / 4][column][k % 4] = (int8_t)code;
                sums[column] += (uint32_t)(code - source->zeros[column]);
            }
        }
    }
    for (size_t column = 0; column < source->columns; column++) {
        header->sums[column] = (int32_t)sums[column];
        header->zeros[column] = source->zeros[column];
    }
}

INGOT_INLINE void transform_taps(size_t patch, float taps[3][3][INGOT_STRIP_COLUMNS], float *points,
                                 size_t point_stride) {
    size_t side = patch + 2;
    for (size_t lane = 0; lane < INGOT_STRIP_COLUMNS; lane += LANES) {
        vf32 columns[3][MAX_SIDE];
        for (size_t x = 0; x < 3; x++) {
            transform_weights(patch, vf32_load(taps[0][x] + lane), vf32_load(taps[1][x] + lane),
                              vf32_load(taps[2][x] + lane), columns[x]);
        }
        for (size_t y = 0; y < side; y++) {
            vf32 line[MAX_SIDE];
            transform_weights(patch, columns[0][y], columns[1][y], columns[2][y], line);
            for (size_t x = 0; x < side; x++) {
                vf32_store(points + (y * side + x) * point_stride + lane, line[x]);
            }
        }
    }
}

/* Scaled, the points are whole numbers, and the floats' errors are far too small to hide which. */
static void store_halves(size_t patch, const float *points, bool is_odd, uint32_t *words,
                         size_t point_stride) {
    size_t side = patch + 2;
    for (size_t point = 0; point < side * side; point++) {
        float scale = integer_scale(patch, point / side) * integer_scale(patch, point % side);
        for (size_t lane = 0; lane < INGOT_STRIP_COLUMNS; lane += LANES) {
            vf32 scaled = vf32_load(points + point * INGOT_STRIP_COLUMNS + lane) * scale;
            vu32 whole = vf32_bits(scaled + ROUNDING_SHIFTER);
            uint32_t *pairs = words + point * point_stride + lane;
            vu32_store(pairs, is_odd ? vu32_load(pairs) | whole << 16 : whole & 0xFFFF);
        }
    }
}

static void pack_winograd(const strip_source *source, void *strip) {
    ingot_strip_form form = source->args->form;
    size_t channels = source->args->channels;
    ingot_strip_header *header = strip;
    float sums[INGOT_STRIP_COLUMNS] = {0}; /* of codes, they stay below 2^24 */
    for (size_t channel = 0; channel < channels; channel++) {
        float taps[3][3][INGOT_STRIP_COLUMNS];
        for (size_t tap = 0; tap < 9; tap++) {
            read_floats(source, place_of(source, tap, channel), taps[tap / 3][tap % 3]);
            for (size_t column = 0; column < INGOT_STRIP_COLUMNS; column++) {
                sums[column] += taps[tap / 3][tap % 3][column];
            }
        }
        if (!form.of_codes) {
            transform_taps(form.patch, taps, (float *)strip + channel * INGOT_STRIP_COLUMNS,
                           channels * INGOT_STRIP_COLUMNS);
            continue;
        }
        float points[MAX_SIDE * MAX_SIDE * INGOT_STRIP_COLUMNS];
        transform_taps(form.patch, taps, points, INGOT_STRIP_COLUMNS);
        store_halves(form.patch, points, channel % 2,
                     (uint32_t *)(header + 1) + channel / 2 * INGOT_STRIP_COLUMNS,
                     channels / 2 * INGOT_STRIP_COLUMNS);
    }
    for (size_t column = 0; form.of_codes && column < INGOT_STRIP_COLUMNS; column++) {
        header->sums[column] = (int32_t)sums[column];
        header->zeros[column] = 0;
    }
}

ingot_fault VARIANT(pack_strips)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_pack_strips_args *args = &any->pack_strips;
    ingot_range columns = ingot_tile_range(tile.x, INGOT_STRIP_COLUMNS, args->columns);
    strip_source source = {args, columns.end - columns.first,
                           .start =
                               tile.y * args->matrix_stride + columns.first * args->column_stride};
    for (size_t i = 0; ingot_type_is_byte(args->type) && i < source.columns; i++) {
        source.zeros[i] =
            signed_code(args->type, args->zeros,
                        (tile.y * args->columns + columns.first + i) * args->zero_stride);
    }
    size_t index = tile.y * ingot_ceil_div(args->columns, INGOT_STRIP_COLUMNS) + tile.x;
    size_t bytes = ingot_strip_bytes(args->form.of_codes,
                                     ingot_packed_taps(args->form, args->taps) * args->channels);
    void *strip = args->strips + index * bytes;
    if (args->form.patch != 0) {
        pack_winograd(&source, strip);
    } else if (args->form.of_codes) {
        pack_codes(&source, strip);
    } else {
        pack_floats(&source, strip);
    }
    return INGOT_FAULT_NONE;
}
