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

INGOT_INLINE size_t spans_in_block(unpacker format) {
    return ingot_block_size_of(format.type).elements / INGOT_SPAN;
}

INGOT_INLINE span_weights unpack_rows(unpacker format, const ingot_panel *panel, size_t span,
                                      size_t lane) {
    size_t block_spans = spans_in_block(format);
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

/* With 256-bit vectors decode is short of instructions and registers as well as of memory. */
enum {
    /* One vector of rows is unpacked without spilling. */
    STREAM_VECTORS = LANES == 8 ? 1 : BLOCK_VECTORS,
    STREAM_LANES = STREAM_VECTORS * LANES,
    PANEL_SLICES = INGOT_PANEL_ROWS / STREAM_LANES,
    /* In an unrolled group a span's place in its block is known, so the unpackers' shifts and
     * offsets become constants. */
    UNROLLED_SPANS = LANES == 8 ? INGOT_MAX_GROUP / INGOT_SPAN : 0,
    /* The fewest bytes by which a stream is fetched ahead. Zen 3 does best with the least. */
    LEAST_LEAD = LANES == 8 ? 0 : 4 << 10
};

static const block_shape stream_shape = {1, STREAM_VECTORS};

/* The unpacked span never reaches memory: the compiler keeps it in registers. */
INGOT_INLINE void stream_rows(unpacker format, const ingot_panel *panel, size_t span, size_t lane,
                              const ingot_quantized_span *input, group_sums *group) {
    unpacked_span unpacked;
    INGOT_UNROLL
    for (size_t offset = 0; offset < STREAM_LANES; offset += LANES) {
        span_weights weights = unpack_rows(format, panel, span, lane + offset);
        store_span(format.loop, &weights, &unpacked, offset);
        dot_prepare_codes(format.loop, &unpacked, offset);
        if (format.loop == WHOLE_SCALES) { /* as prepare_rows, less the mask of a plane */
            vu32 scales[] = {vf32_bits(weights.scales[0]), vf32_bits(weights.scales[1])};
            dot_prepare_scales(scales, &unpacked, offset);
        }
    }
    add_span(format.loop, (dot_operands){stream_shape, &unpacked, 0, input}, group);
}

/* A span's share of a panel's bytes. */
INGOT_INLINE size_t span_bytes(unpacker format) {
    return format.layout.bytes * INGOT_PANEL_ROWS / spans_in_block(format);
}

/* From a panel to the one that will take its place, if they all lie end to end, as they usually do.
 */
INGOT_INLINE size_t job_bytes(unpacker format, const stream_job *job) {
    return job->panel_count * (sizeof(ingot_panel) + job->spans * span_bytes(format));
}

/* What a stream fetches during `span`, counted from its panel's weights. That is at least a block
 * ahead, as a block's first span reads its last bytes. It goes on in the panel's successor. */
INGOT_INLINE size_t offset_ahead(unpacker format, const stream_job *job, size_t span) {
    const size_t lead = ingot_max(LEAST_LEAD, format.layout.bytes * INGOT_PANEL_ROWS);
    size_t offset = span * span_bytes(format) + lead;
    size_t weight_bytes = job->spans * span_bytes(format);
    return offset < weight_bytes ? offset : offset - weight_bytes + job_bytes(format, job);
}

/* `groups` is [panels, PANEL_SLICES]. */
INGOT_INLINE void stream_span(unpacker format, const stream_job *job, size_t span,
                              group_sums *groups) {
    const size_t slice_bytes = ingot_ceil_div(span_bytes(format), PANEL_SLICES);
    const size_t ahead = offset_ahead(format, job, span);
    /* A copy, which no store can change, so it is broadcast once for all the slices. */
    const ingot_quantized_span input = job->inputs[span * INGOT_TOKEN_BLOCK];
    for (size_t i = 0; i < job->panel_count; i++) {
        const ingot_panel *panel = job->panels[i];
        uintptr_t next = (uintptr_t)panel->weights + ahead;
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += STREAM_LANES, next += slice_bytes) {
            prefetch_far_bytes(next, slice_bytes);
            stream_rows(format, panel, span, lane, &input, groups++);
        }
    }
}

INGOT_INLINE void stream_groups(unpacker format, const stream_job *job) {
    const size_t slices = job->panel_count * PANEL_SLICES;
    for (size_t i = 0; i < job->panel_count; i++) { /* the successors' headers */
        prefetch_far_bytes((uintptr_t)job->panels[i] + job_bytes(format, job), sizeof(ingot_panel));
    }
    for (size_t first = 0; first < job->spans; first += job->group_spans) {
        size_t end = ingot_min(first + job->group_spans, job->spans);
        group_sums groups[MAX_STREAMS * PANEL_SLICES];
        for (size_t i = 0; i < slices; i++) {
            begin_group(stream_shape, &groups[i]);
        }
        if (UNROLLED_SPANS > 0 && end - first == UNROLLED_SPANS) {
            size_t aligned = first & ~(size_t)(UNROLLED_SPANS - 1); /* `first`, visibly so */
            INGOT_UNROLL
            for (int i = 0; i < UNROLLED_SPANS; i++) {
                stream_span(format, job, aligned + (size_t)i, groups);
            }
        } else {
            for (size_t span = first; span < end; span++) {
                stream_span(format, job, span, groups);
            }
        }
        for (size_t i = 0; i < slices; i++) {
            float *sums = job->sums + i / PANEL_SLICES * job->sums_stride;
            end_group(format.loop, stream_shape, &groups[i],
                      &job->inputs[first * INGOT_TOKEN_BLOCK], 0,
                      sums + i % PANEL_SLICES * STREAM_LANES);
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
    static void stream_##name(const stream_job *job) {                                             \
        stream_groups(name##_unpacker, job);                                                       \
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
