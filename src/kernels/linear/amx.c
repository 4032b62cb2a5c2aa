/* NVFP4 on AMX tiles. A tile product sums 64 inputs, so it cannot take a scale for each 16. But an
 * element times its whole scale is a 16-bit number, as long as a row's scales span at most eight
 * binades. Its low and high bytes are multiplied separately, which gives the vector loop's totals.
 */
#include "kernels/linear/int8_slab.h"

#if defined(INGOT_USE_AMX)

enum {
    TILE_ROWS = 16,
    TILE_ROW_BYTES = 64,
    STEP_SPANS = TILE_ROW_BYTES / INGOT_SPAN,
    LARGEST_SCALE = (127 * 256 + 127) / INGOT_FP4_BIAS
};

typedef struct workspace {
    unpacked_span unpacked[SLAB_SPANS];                       /* the slab's weights */
    uint32_t digits[2][SLAB_SPANS * QUADS][INGOT_PANEL_ROWS]; /* low bytes, high bytes; signed */
    uint32_t totals[2][TILE_ROWS][INGOT_PANEL_ROWS];
    int8_t inputs[INGOT_LINEAR_TILE_TOKENS][SLAB_DEPTH];
} workspace;

_Static_assert(sizeof(workspace) <= SLAB_BYTES, "it fits the slab's room");

static const struct {
    _Alignas(64) uint8_t palette;
    uint8_t reserved[15];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} configuration = {
    .palette = 1,
    .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
    .rows = {16, 16, 16, 16, 16, 16, 16, 16},
};

static void copy_inputs(const int8_slab *slab, size_t tokens, workspace *work) {
    for (size_t token = 0; token < tokens; token++) {
        const ingot_quantized_span *spans = slab_inputs(slab, slab->tile->tokens.first + token);
        for (size_t span = 0; span < slab->spans; span++) {
            __builtin_memcpy(work->inputs[token] + span * INGOT_SPAN,
                             spans[span * INGOT_TOKEN_BLOCK].codes, INGOT_SPAN);
        }
    }
}

/* Returns false if a scale is too large. */
static bool split_into_digits(size_t spans, workspace *work) {
    typedef uint16_t vu16 __attribute__((vector_size(sizeof(vu32))));
    vu32 largest = vu32_splat(0);
    for (size_t quad = 0; quad < spans * QUADS; quad++) {
        const unpacked_span *span = &work->unpacked[quad / QUADS];
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            vu32 scale = vu32_load(&span->whole_scales[quad / RUN_QUADS % 2][lane]);
            vu16 scales = (vu16)(scale | scale << 16);
            vu16 codes = (vu16)vu32_load(&span->codes[quad % QUADS][lane]);
            vu16 even = ((codes & 0xFF) - (uint16_t)INGOT_FP4_BIAS) * scales;
            vu16 odd = ((codes >> 8) - (uint16_t)INGOT_FP4_BIAS) * scales;
            vu32_store(&work->digits[0][quad][lane], (vu32)((even & 0xFF) | odd << 8));
            vu32_store(&work->digits[1][quad][lane],
                       (vu32)((even + 128) >> 8 | ((odd + 128) & 0xFF00)));
            largest = vu32_max(largest, scale);
        }
    }
    return vu32_largest(largest) <= LARGEST_SCALE;
}

/* Tiles 0 to 3 are the totals, by digit and by half of the panel; 4 is inputs; 5 to 7 are digits.
 */
static void multiply_group(workspace *work, size_t token, ingot_range spans) {
    const size_t stride = sizeof work->digits[0][0];
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (size_t span = spans.first; span < spans.end; span += STEP_SPANS) {
        _tile_loadd(4, work->inputs[token] + span * INGOT_SPAN, SLAB_DEPTH);
        _tile_loadd(5, work->digits[0][span * QUADS], stride);
        _tile_dpbssd(0, 4, 5);
        _tile_loadd(6, work->digits[0][span * QUADS] + LANES, stride);
        _tile_dpbssd(1, 4, 6);
        _tile_loadd(7, work->digits[1][span * QUADS], stride);
        _tile_dpbssd(2, 4, 7);
        _tile_loadd(5, work->digits[1][span * QUADS] + LANES, stride);
        _tile_dpbssd(3, 4, 5);
    }
    _tile_stored(0, work->totals[0][0], stride);
    _tile_stored(1, work->totals[0][0] + LANES, stride);
    _tile_stored(2, work->totals[1][0], stride);
    _tile_stored(3, work->totals[1][0] + LANES, stride);
}

static void add_tile_totals(const int8_slab *slab, const workspace *work, size_t first_token,
                            size_t span) {
    const linear_tile *tile = slab->tile;
    for (size_t row = 0; row < TILE_ROWS; row++) {
        size_t token = tile->tokens.first + first_token + row;
        vf32 scale = vf32_splat(ingot_span_at(&tile->input, token, slab->first_span + span)->scale);
        float *sums = tile_sums(tile, slab->panel, token);
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            vu32 total = vu32_load(&work->totals[0][row][lane]) +
                         (vu32_load(&work->totals[1][row][lane]) << 8);
            vf32_store(sums + lane,
                       vf32_fma(vf32_from_signed(total), scale, vf32_load(sums + lane)));
        }
    }
}

size_t VARIANT(multiply_on_tiles)(int8_slab *slab) {
    const linear_tile *tile = slab->tile;
    workspace *work = tile->slab;
    size_t tokens = tile_token_count(tile) / TILE_ROWS * TILE_ROWS;
    if (tokens == 0 || slab->group_spans < STEP_SPANS) {
        return 0;
    }
    if (must_rearrange_inputs(slab)) {
        copy_inputs(slab, tokens, work);
    }
    if (!split_into_digits(slab->spans, work)) {
        return 0;
    }
    __asm__ volatile("" ::: "memory"); /* GCC does not know that a tile load reads memory */
    _tile_loadconfig(&configuration);
    for (size_t token = 0; token < tokens; token += TILE_ROWS) {
        for (size_t group = 0; group * slab->group_spans < slab->spans; group++) {
            ingot_range spans = ingot_tile_range(group, slab->group_spans, slab->spans);
            multiply_group(work, token, spans);
            for (size_t step = 0; step < TILE_ROWS / 4; step++) { /* as often as the vector loop */
                prefetch_some(&slab->ahead);
            }
            add_tile_totals(slab, work, token, spans.first);
        }
    }
    _tile_release();
    return tokens;
}

#endif
