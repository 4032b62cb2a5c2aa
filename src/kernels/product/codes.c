/* Brings 8-bit operands into a form that multiplies exactly. The inputs are taken less a base, and
 * the initial sums make up for that and for the zero points:
 *
 *     sum (a - za)(w - zw) = sum (a - base) w + (base - za) sum (w - zw) - zw sum (a - base)
 *
 * Where quads may saturate, the base lies a little below the zero point. A tensor's range is set by
 * its few largest values, so nearly all quads are then small enough. The others are outliers, which
 * are multiplied one by one. A stretch with many of them is split into halves, which takes four
 * instructions for a quad in place of three. After a ReLU, even two quads together are mostly small
 * enough, and take five. The sums are the same in all three forms. */
#include "kernels/product/gemm.h"

enum {
    /* A code may then lie this far below the zero point, and two together 95 steps above it. */
    STEPS_BELOW_ZERO = 80,
    /* Above this zero point, four codes near it leave too little room to try small quads. */
    HIGHEST_SMALL_ZERO = 60
};

/* Rows of codes that may be read in whole vectors. */
typedef struct code_rows {
    const uint8_t *data;
    size_t stride;
    size_t count;
    size_t quads;
} code_rows;

static uint8_t base_of(const gemm_tile *tile) {
    if (QUADS_MAY_SATURATE) {
        return (uint8_t)(ingot_max(tile->form.zero, STEPS_BELOW_ZERO) - STEPS_BELOW_ZERO);
    }
    return QUADS_ARE_SIGNED ? 128 : 0;
}

static void sum_rows(const gemm_tile *tile, code_rows rows) {
    const uint32_t flip = tile->form.flip;
    for (size_t row = 0; row < tile->in.rows; row++, rows.data += rows.stride) {
        uint32_t sum = 0;
        for (size_t i = 0; i < rows.count; i++) {
            sum += rows.data[i] ^ flip;
        }
        tile->room->row_sums[row] = sum - base_of(tile) * (uint32_t)rows.count;
    }
}

INGOT_INLINE vu8 load_codes(const uint8_t *codes, size_t quad, uint8_t flip) {
    return (vu8)vu32_load(codes + 4 * quad) ^ flip;
}

#if QUADS_MAY_SATURATE

INGOT_INLINE vu32 input_halves(vu8 codes, unsigned odd, uint8_t base) {
    return (vu32)((odd ? (vu16)codes >> 8 : (vu16)codes & 0xFF) - base);
}

/* Returns false if there are too many outliers. */
INGOT_INLINE bool narrow_rows(word_kind kind, const gemm_tile *tile, code_rows rows,
                              strip_product *product) {
    const bool in_twos = kind == WORDS_OF_SMALL_QUADS;
    const uint8_t flip = (uint8_t)tile->form.flip;
    const uint8_t base = base_of(tile);
    const size_t stride = product->input_stride;
    uint32_t *inputs = tile->room->inputs;
    outlier *next = tile->room->outliers;
    const outlier *limit =
        next + tile->in.rows * rows.quads / QUADS_PER_OUTLIER / (in_twos ? 2 : 1);
    for (size_t row = 0; row < tile->in.rows && next <= limit; row++) {
        for (size_t i = 0; i < rows.quads; i += LANES) {
            vu8 codes = load_codes(rows.data, i, flip);
            vu32 narrow = (vu32)(codes - base);
            vu32 pair_sums = multiply_byte_pairs(narrow, vu32_splat(0x01010101));
            if (in_twos) {
                pair_sums += (vu32)((vu64)pair_sums << 32 | (vu64)pair_sums >> 32);
            }
            vu32 excess = (vu32)(codes < base) | (pair_sums & 0xFF00FF00);
            vu32_store(inputs + i, narrow & (vu32)(excess == 0));
            for (uint32_t lanes = nonzero_lanes(excess); lanes != 0; lanes &= lanes - 1) {
                size_t lane = (size_t)__builtin_ctz(lanes);
                if (i + lane < rows.quads) {
                    *next++ = (outlier){
                        (uint16_t)row,
                        (uint16_t)(i + lane),
                        {input_halves(codes, 0, base)[lane], input_halves(codes, 1, base)[lane]}};
                }
            }
        }
        rows.data += rows.stride;
        inputs += stride;
    }
    product->kind = kind;
    product->outliers = tile->room->outliers;
    product->outlier_count = next <= limit ? (size_t)(next - product->outliers) : 0;
    return next <= limit;
}

/* A row becomes its even halves, and then its odd ones. */
static void split_rows(const gemm_tile *tile, code_rows rows, strip_product *product) {
    const uint8_t flip = (uint8_t)tile->form.flip;
    const uint8_t base = base_of(tile);
    const size_t stride = stride_for(2 * rows.quads);
    for (size_t row = 0; row < tile->in.rows; row++, rows.data += rows.stride) {
        INGOT_UNROLL
        for (unsigned odd = 0; odd < 2; odd++) {
            uint32_t *words = tile->room->inputs + row * stride + odd * rows.quads;
            for (size_t i = 0; i < rows.quads; i += LANES) {
                vu32_store(words + i, input_halves(load_codes(rows.data, i, flip), odd, base));
            }
        }
    }
    product->kind = WORDS_OF_HALVES;
    product->depth = 2 * rows.quads;
    product->input_stride = stride;
}

static void convert_rows(const gemm_tile *tile, code_rows rows, strip_product *product) {
    bool may_be_small = tile->form.zero <= HIGHEST_SMALL_ZERO && rows.quads % 2 == 0;
    if (!(may_be_small && narrow_rows(WORDS_OF_SMALL_QUADS, tile, rows, product)) &&
        !narrow_rows(WORDS_OF_QUADS, tile, rows, product)) {
        split_rows(tile, rows, product);
    }
}

#else

static void convert_rows(const gemm_tile *tile, code_rows rows, strip_product *product) {
    const uint8_t flip = (uint8_t)tile->form.flip ^ base_of(tile); /* the base is 0 or 128 */
    if (flip == 0) {
        product->inputs = rows.data;
        product->input_stride = rows.stride / sizeof(uint32_t);
        return;
    }
    for (size_t row = 0; row < tile->in.rows; row++, rows.data += rows.stride) {
        uint32_t *words = tile->room->inputs + row * product->input_stride;
        for (size_t i = 0; i < rows.quads; i += LANES) {
            vu32_store(words + i, (vu32)load_codes(rows.data, i, flip));
        }
    }
}

#endif

void VARIANT(prepare_codes)(const gemm_tile *tile, ingot_range stretch, strip_product *product) {
    const ingot_gemm_args *args = tile->args;
    code_rows rows = {.count = stretch.end - stretch.first};
    rows.quads = ingot_ceil_div(rows.count, 4);
    product->kind = WORDS_OF_QUADS;
    product->depth = rows.quads;
    product->inputs = tile->room->inputs;
    product->input_stride = stride_for(rows.quads);
    if (QUADS_MAY_SATURATE && args->is_pointwise && rows.count % sizeof(vu32) == 0) {
        rows.stride = args->image.channels;
        rows.data = tile->in.input + tile->in.first_row * rows.stride + stretch.first;
    } else {
        VARIANT(gather_windows)(&tile->in, stretch, tile->room->gathered, product->input_stride);
        rows.stride = product->input_stride * sizeof(uint32_t);
        rows.data = (const uint8_t *)tile->room->gathered;
    }
    if (args->has_weight_zeros) {
        sum_rows(tile, rows);
    }
    convert_rows(tile, rows, product);
}

static void split_weights(const gemm_tile *tile, strip_product *product) {
    size_t words = product->depth / 2 * INGOT_STRIP_COLUMNS;
    for (size_t strip = 0; strip * INGOT_STRIP_COLUMNS < product->columns; strip++) {
        const uint32_t *quads = (const uint32_t *)product->strips + strip * product->strip_stride;
        uint32_t *halves = tile->room->halves + strip * 2 * words;
        for (size_t i = 0; i < words; i += LANES) {
            vu32 codes = vu32_load(quads + i);
            vu32_store(halves + i, weight_halves(codes, 0));
            vu32_store(halves + words + i, weight_halves(codes, 1));
        }
    }
    product->strips = tile->room->halves;
    product->strip_stride = 2 * words;
}

void VARIANT(prepare_panel)(const gemm_tile *tile, const uint8_t *headers, strip_product *product) {
    gemm_scratch *room = tile->room;
    const bool is_first = !product->initial;
    const bool has_zeros = tile->args->has_weight_zeros;
    for (size_t i = 0; (is_first || has_zeros) && i < product->columns; i += LANES) {
        size_t strip = i / INGOT_STRIP_COLUMNS * product->strip_stride * sizeof(uint32_t);
        const ingot_strip_header *header = (const void *)(headers + strip);
        vu32 offset =
            vu32_load(header->sums + i % INGOT_STRIP_COLUMNS) * (base_of(tile) - tile->form.zero);
        vu32 zeros = vu32_load(header->zeros + i % INGOT_STRIP_COLUMNS);
        vu32_store(room->offsets + i, offset);
        for (size_t row = 0; has_zeros && row < tile->in.rows; row++) {
            uint32_t *sums = (uint32_t *)product->sums + row * SUMS_STRIDE + i;
            vu32_store(sums, (is_first ? offset : vu32_load(sums)) - zeros * room->row_sums[row]);
        }
    }
    if (has_zeros) {
        product->initial = product->sums;
    } else if (is_first) {
        product->initial = room->offsets;
        product->initial_stride = 0;
    }
    if (product->kind == WORDS_OF_HALVES) {
        split_weights(tile, product);
    }
}
