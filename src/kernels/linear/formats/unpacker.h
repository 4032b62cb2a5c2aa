/* For writing an unpacker: `unpack_NAME(block, span)` gives one span of LANES rows, and
 * DEFINE_FORMAT makes a weight_format of it. */
#ifndef INGOT_KERNELS_LINEAR_FORMATS_UNPACKER_H
#define INGOT_KERNELS_LINEAR_FORMATS_UNPACKER_H

#include "kernels/linear/formats/format.h"

/* LANES rows of a packed block. */
typedef struct block_view {
    const uint8_t *start;
    size_t lane;
    block_layout layout;
} block_view;

/* These take offsets into the block as the file has it. */

INGOT_INLINE vu32 word_at(block_view block, size_t offset) {
    offset -= block.layout.header_at == 0 ? block.layout.header_bytes : 0;
    return vu32_load(block.start + offset * INGOT_PANEL_ROWS + 4 * block.lane);
}

INGOT_INLINE const void *header_at(block_view block, size_t offset, size_t field_bytes) {
    offset += block.layout.bytes - block.layout.header_bytes - block.layout.header_at;
    return block.start + offset * INGOT_PANEL_ROWS + field_bytes * block.lane;
}

INGOT_INLINE vf32 f16_at(block_view block, size_t offset) {
    return vf32_load_f16(header_at(block, offset, 2));
}

/* Bits [shift, shift + bits) of one byte of the body. */
INGOT_INLINE vu32 field_at(block_view block, size_t offset, size_t shift, size_t bits) {
    size_t byte = (offset - (block.layout.header_at == 0 ? block.layout.header_bytes : 0)) % 4;
    return (word_at(block, offset - byte) >> (uint32_t)(8 * byte + shift)) & ((1U << bits) - 1);
}

/* The same bits of four bytes, which make a word of the body. */
INGOT_INLINE vu32 fields_at(block_view block, size_t offset, size_t shift, size_t bits) {
    return (word_at(block, offset) >> (uint32_t)shift) & (((1U << bits) - 1) * 0x01010101);
}

/* As ingot_nibble_of_32. */
INGOT_INLINE vu32 nibbles_of_32(block_view block, size_t offset, size_t quad) {
    return fields_at(block, offset + quad % RUN_QUADS * 4, quad / RUN_QUADS * 4, 4);
}

typedef struct span_weights {
    vu32 codes[QUADS];
    vf32 scales[2];
    vf32 mins[2];
} span_weights;

#define FOR_QUADS(quad)                                                                            \
    INGOT_UNROLL                                                                                   \
    for (size_t quad = 0; quad < QUADS; quad++) /* NOLINT(bugprone-macro-parentheses) */

/* For weight = (code - bias) * scale. */
INGOT_INLINE void set_scale(span_weights *weights, size_t run, vf32 scale, float bias) {
    weights->scales[run] = scale;
    weights->mins[run] = scale * -bias;
}

INGOT_INLINE void store_span(loop_kind loop, const span_weights *weights, unpacked_span *unpacked,
                             size_t lane) {
    FOR_QUADS(quad) {
        vu32_store(&unpacked->codes[quad][lane], weights->codes[quad]);
    }
    const size_t runs = scales_by_run(loop) ? 2 : 1;
    INGOT_UNROLL
    for (size_t run = 0; run < runs; run++) {
        vf32_store(&unpacked->scales[run][lane], weights->scales[run]);
        if (loop != WHOLE_SCALES) {
            vf32_store(&unpacked->mins[run][lane], weights->mins[run]);
        }
    }
}

#define DEFINE_FORMAT(name, type, loop, header_at, header_bytes, finish_packing)                   \
    static void unpack_spans_##name(const ingot_panel *panel, ingot_range spans,                   \
                                    unpacked_span *unpacked, prefetcher *ahead) {                  \
        const block_layout layout = {sizeof(ingot_##name##_block), header_at, header_bytes};       \
        const size_t block_spans = ingot_block_size_of(type).elements / INGOT_SPAN;                \
        for (size_t span = spans.first; span < spans.end; span++, unpacked++) {                    \
            const uint8_t *start =                                                                 \
                panel->weights + span / block_spans * layout.bytes * INGOT_PANEL_ROWS;             \
            prefetch_some(ahead);                                                                  \
            for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {                        \
                span_weights weights =                                                             \
                    unpack_##name((block_view){start, lane, layout}, span % block_spans);          \
                store_span(loop, &weights, unpacked, lane);                                        \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    const weight_format VARIANT(format_##name) = {                                                 \
        {sizeof(ingot_##name##_block), header_at, header_bytes},                                   \
        loop,                                                                                      \
        unpack_spans_##name,                                                                       \
        finish_packing}

#define AT(name, field) offsetof(ingot_##name##_block, field)

#endif
