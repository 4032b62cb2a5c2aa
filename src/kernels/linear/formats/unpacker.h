/* For writing an unpacker: `unpack_NAME(block, span)` gives one span of LANES rows, and
 * DEFINE_FORMAT makes a weight_format of it. */
#ifndef INGOT_KERNELS_LINEAR_FORMATS_UNPACKER_H
#define INGOT_KERNELS_LINEAR_FORMATS_UNPACKER_H

#include "kernels/linear/group.h"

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

/* All of it is constant where it is used. */
typedef struct unpacker {
    span_weights (*unpack)(block_view block, size_t span);
    ingot_type type;
    block_layout layout;
    loop_kind loop;
} unpacker;

INGOT_INLINE span_weights unpack_rows(unpacker format, const ingot_panel *panel, size_t span,
                                      size_t lane) {
    size_t block_spans = ingot_block_size_of(format.type).elements / INGOT_SPAN;
    const uint8_t *start =
        panel->weights + span / block_spans * format.layout.bytes * INGOT_PANEL_ROWS;
    return format.unpack((block_view){start, lane, format.layout}, span % block_spans);
}

INGOT_INLINE void unpack_spans(unpacker format, const ingot_panel *panel, ingot_range spans,
                               unpacked_span *unpacked, prefetcher *ahead) {
    for (size_t span = spans.first; span < spans.end; span++, unpacked++) {
        prefetch_some(ahead);
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            span_weights weights = unpack_rows(format, panel, span, lane);
            store_span(format.loop, &weights, unpacked, lane);
        }
    }
}

/* Decode. The unpacked span never reaches memory: the compiler keeps it in registers. */
INGOT_INLINE void stream_span(unpacker format, const ingot_panel *panel, const stream_job *job,
                              size_t span, size_t lane, group_sums *group) {
    unpacked_span unpacked;
    INGOT_UNROLL
    for (size_t offset = 0; offset < BLOCK_LANES; offset += LANES) {
        span_weights weights = unpack_rows(format, panel, span, lane + offset);
        store_span(format.loop, &weights, &unpacked, offset);
        prepare_rows(format.loop, 0, &unpacked, offset);
    }
    add_span(format.loop, (dot_operands){1, &unpacked, 0, &job->inputs[span * INGOT_TOKEN_BLOCK]},
             group);
}

/* With 256-bit vectors decode is short of instructions as well as of memory. In an unrolled group
 * a span's place in its block is known, so the unpackers' shifts and offsets become constants. */
enum {
    UNROLLED_SPANS = LANES == 8 ? INGOT_MAX_GROUP / INGOT_SPAN : 0
};

INGOT_INLINE void stream_spans(unpacker format, const ingot_panel *panel, const stream_job *job,
                               prefetcher ahead) {
    for (size_t first = job->spans.first; first < job->spans.end; first += job->group_spans) {
        size_t end = ingot_min(first + job->group_spans, job->spans.end);
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += BLOCK_LANES) {
            group_sums group;
            begin_group(1, &group);
            if (UNROLLED_SPANS > 0 && end - first == UNROLLED_SPANS) {
                size_t aligned = first & ~(size_t)(UNROLLED_SPANS - 1); /* `first`, visibly so */
                INGOT_UNROLL
                for (int i = 0; i < UNROLLED_SPANS; i++) {
                    prefetch_some(&ahead);
                    stream_span(format, panel, job, aligned + (size_t)i, lane, &group);
                }
            } else {
                for (size_t span = first; span < end; span++) {
                    prefetch_some(&ahead);
                    stream_span(format, panel, job, span, lane, &group);
                }
            }
            end_group(format.loop, 1, &group, &job->inputs[first * INGOT_TOKEN_BLOCK], 1,
                      job->sums + lane);
        }
    }
}

#define DEFINE_UNPACKER(name, type, loop, header_at, header_bytes)                                 \
    static const unpacker name##_unpacker = {                                                      \
        unpack_##name, type, {sizeof(ingot_##name##_block), header_at, header_bytes}, loop};       \
    void VARIANT(unpack_##name)(const ingot_panel *panel, ingot_range spans,                       \
                                unpacked_span *unpacked, prefetcher *ahead) {                      \
        unpack_spans(name##_unpacker, panel, spans, unpacked, ahead);                              \
    }

#define DEFINE_FORMAT(name, type, loop, header_at, header_bytes, finish_packing)                   \
    DEFINE_UNPACKER(name, type, loop, header_at, header_bytes)                                     \
    static void stream_##name(const ingot_panel *panel, const stream_job *job, prefetcher ahead) { \
        stream_spans(name##_unpacker, panel, job, ahead);                                          \
    }                                                                                              \
    const weight_format VARIANT(format_##name) = {                                                 \
        {sizeof(ingot_##name##_block), header_at, header_bytes},                                   \
        loop,                                                                                      \
        VARIANT(unpack_##name),                                                                    \
        stream_##name,                                                                             \
        finish_packing}

/* Decode then unpacks to memory, as prefill does. */
#define DEFINE_UNSTREAMED_FORMAT(name, type, loop, header_at, header_bytes)                        \
    DEFINE_UNPACKER(name, type, loop, header_at, header_bytes)                                     \
    const weight_format VARIANT(format_##name) = {                                                 \
        {sizeof(ingot_##name##_block), header_at, header_bytes},                                   \
        loop,                                                                                      \
        VARIANT(unpack_##name),                                                                    \
        NULL,                                                                                      \
        NULL}

#define AT(name, field) offsetof(ingot_##name##_block, field)

#endif
