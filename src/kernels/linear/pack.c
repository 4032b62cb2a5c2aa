#include "dtype/dtype.h"
#include "kernels/linear/formats/format.h"

enum {
    FLOAT_STRETCH = 32 /* of a row, transposed at a time so that the result stays in the cache */
};

/* The same stretch of each of a panel's rows. */
typedef struct row_stretch {
    const uint8_t *first;
    size_t row_bytes;
    size_t rows;
} row_stretch;

/* Makes [bytes / unit, INGOT_PANEL_ROWS] units of the `bytes` at `offset`. */
INGOT_INLINE void transpose(size_t unit, row_stretch source, size_t offset, size_t bytes,
                            uint8_t *units) {
    for (size_t i = 0; i < bytes; i += unit) {
        for (size_t row = 0; row < source.rows; row++) {
            __builtin_memcpy(units + i * INGOT_PANEL_ROWS + row * unit,
                             source.first + row * source.row_bytes + offset + i, unit);
        }
    }
}

typedef uint32_t four_words __attribute__((vector_size(16)));

INGOT_INLINE void transpose_square(const uint8_t *source, size_t row_bytes, uint8_t *words) {
    four_words rows[4];
    INGOT_UNROLL
    for (size_t row = 0; row < 4; row++) {
        __builtin_memcpy(&rows[row], source + row * row_bytes, sizeof *rows);
    }
    INGOT_UNROLL
    for (size_t round = 0; round < 2; round++) {
        four_words mixed[] = {
            __builtin_shufflevector(rows[0], rows[2], 0, 4, 1, 5),
            __builtin_shufflevector(rows[0], rows[2], 2, 6, 3, 7),
            __builtin_shufflevector(rows[1], rows[3], 0, 4, 1, 5),
            __builtin_shufflevector(rows[1], rows[3], 2, 6, 3, 7),
        };
        INGOT_UNROLL
        for (size_t row = 0; row < 4; row++) {
            rows[row] = mixed[row];
        }
    }
    INGOT_UNROLL
    for (size_t word = 0; word < 4; word++) {
        __builtin_memcpy(words + word * 4 * INGOT_PANEL_ROWS, &rows[word], sizeof *rows);
    }
}

/* Four words of four rows at a time; the last square may overlap the one before. */
static void transpose_words(row_stretch source, size_t offset, size_t bytes, uint8_t *words) {
    if (source.rows < INGOT_PANEL_ROWS || bytes < sizeof(four_words)) {
        transpose(4, source, offset, bytes, words);
        return;
    }
    for (size_t next = 0; next < bytes; next += sizeof(four_words)) {
        size_t at = ingot_min(next, bytes - sizeof(four_words));
        for (size_t row = 0; row < INGOT_PANEL_ROWS; row += 4) {
            transpose_square(source.first + row * source.row_bytes + offset + at, source.row_bytes,
                             words + at * INGOT_PANEL_ROWS + 4 * row);
        }
    }
}

static void pack_block(const block_layout *layout, row_stretch block, uint8_t *packed) {
    size_t body_bytes = layout->bytes - layout->header_bytes;
    transpose_words(block, layout->header_at == 0 ? layout->header_bytes : 0, body_bytes, packed);
    packed += body_bytes * INGOT_PANEL_ROWS;
    if (layout->header_bytes == 1) {
        transpose(1, block, layout->header_at, 1, packed);
    } else {
        transpose(2, block, layout->header_at, layout->header_bytes, packed);
    }
}

/* Walking 32 rows side by side hides the order of memory from the processor, so the next panel's
 * rows are prefetched. That does nothing for a file's page until a load has mapped it. */
static prefetcher fetch_next_rows(const ingot_pack_args *args, size_t first, size_t steps) {
    const size_t page_bytes = 4096;
    size_t row_bytes = ingot_encoded_bytes(args->type, args->depth);
    size_t bytes = ingot_min(INGOT_PANEL_ROWS, args->rows - first) * row_bytes;
    const volatile uint8_t *start = (const uint8_t *)args->data + first * row_bytes;
    for (size_t i = 0; i < bytes; i += page_bytes) {
        (void)start[i];
    }
    return prefetch_over((uintptr_t)start, bytes, steps);
}

static void pack_rows(const ingot_pack_args *args, ingot_range rows, ingot_panel *panel) {
    const weight_format *format = VARIANT(format_of)(args->type);
    size_t row_bytes = ingot_encoded_bytes(args->type, args->depth);
    ingot_block_size block = ingot_block_size_of(args->type);
    size_t step = block.elements > 1 ? block.bytes : block.bytes * FLOAT_STRETCH;
    const uint8_t *first_row = (const uint8_t *)args->data + rows.first * row_bytes;

    prefetcher ahead = fetch_next_rows(args, rows.end, ingot_ceil_div(row_bytes, step));
    for (size_t at = 0; at < row_bytes; at += step) {
        uint8_t *packed = panel->weights + at * INGOT_PANEL_ROWS;
        row_stretch source = {first_row + at, row_bytes, rows.end - rows.first};
        prefetch_some(&ahead);
        if (format) {
            pack_block(&format->layout, source, packed);
        } else if (ingot_type_is_fp8(args->type)) {
            transpose(4, source, 0, sizeof(float), packed);
            transpose(2, source, sizeof(float), block.elements,
                      packed + sizeof(float) * INGOT_PANEL_ROWS);
        } else if (args->type == INGOT_TYPE_F32) {
            transpose_words(source, 0, ingot_min(step, row_bytes - at), packed);
        } else {
            transpose(2, source, 0, ingot_min(step, row_bytes - at), packed);
        }
    }
    if (format && format->finish_packing) {
        format->finish_packing(panel, args->depth);
    }
}

ingot_fault VARIANT(pack)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_pack_args *args = &any->pack;
    uint8_t *start = args->panels + tile.x * args->panel_stride;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_PANEL_ROWS, args->rows);
    size_t end = ingot_panel_bytes(args->type, args->depth);
    bool is_full = rows.end - rows.first == INGOT_PANEL_ROWS;
    for (size_t i = 0; i < (is_full ? sizeof(ingot_panel) : end); i += sizeof(vf32)) {
        vf32_store(start + i, vf32_splat(0));
    }
    for (size_t i = end - CACHE_LINE; i < end; i += sizeof(vf32)) { /* any padding */
        vf32_store(start + i, vf32_splat(0));
    }
    ingot_panel *panel = (ingot_panel *)start;
    panel->type = args->type;
    panel->planes = 1;
    for (size_t row = rows.first; row < rows.end; row++) {
        panel->multipliers[row - rows.first] =
            args->scales ? args->scales[row * args->scale_stride] : 1.0F;
    }
    pack_rows(args, rows, panel);
    return INGOT_FAULT_NONE;
}
