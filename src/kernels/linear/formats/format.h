/* What a weight format provides, and the one form that all block formats unpack to.
 *
 * Packing knows a block only as a header of scales and a body. The body is transposed in 32-bit
 * words, [words, INGOT_PANEL_ROWS], and the header follows in halves, or in bytes if it is one
 * byte. So an unpacker reads as a decoder does, with a vector of rows wherever that has a word. */
#ifndef INGOT_KERNELS_LINEAR_FORMATS_FORMAT_H
#define INGOT_KERNELS_LINEAR_FORMATS_FORMAT_H

#include "kernels/linear/panel.h"
#include "kernels/prefetch.h"
#include "kernels/variant.h"

enum {
    QUADS = INGOT_SPAN / 4, /* a quad is four inputs, whose codes make one word of a row */
    RUN_QUADS = INGOT_RUN / 4,
    PLANE_BITS = 13 /* of a whole scale, in one pass of the integer loop */
};

_Static_assert((1LL << PLANE_BITS) * INGOT_MAX_GROUP * INGOT_FP4_BIAS * 127 <= INT32_MAX,
               "a group's total fits");

/* One span of a panel. weight = code * scale + min, by run or, using the first, by span. */
typedef struct unpacked_span {
    union {
        struct {
            float scales[2][INGOT_PANEL_ROWS];
            float mins[2][INGOT_PANEL_ROWS];
        };
        struct { /* for WHOLE_SCALES, where weight = (code - INGOT_FP4_BIAS) * whole scale */
            uint32_t whole_scales[2][INGOT_PANEL_ROWS];
            uint32_t plane_scales[2][INGOT_PANEL_ROWS];
        };
    };
    uint32_t codes[2 * QUADS][INGOT_PANEL_ROWS]; /* unsigned bytes; the second half is spare */
} unpacked_span;

/* The inner loop that a format needs: what a scale covers, and how large a code can be. */
typedef enum loop_kind {
    WHOLE_SCALES,
    SPANS_OF_4_BITS,
    SPANS_OF_5_BITS,
    SPANS_OF_8_BITS,
    RUNS_OF_5_BITS,
    RUNS_OF_6_BITS,
    RUNS_OF_7_BITS,
} loop_kind;

static inline bool scales_by_run(loop_kind loop) {
    return loop == WHOLE_SCALES || loop >= RUNS_OF_5_BITS;
}

static inline size_t code_bits(loop_kind loop) {
    static const uint8_t bits[] = {
        [WHOLE_SCALES] = 5,   [SPANS_OF_4_BITS] = 4, [SPANS_OF_5_BITS] = 5, [SPANS_OF_8_BITS] = 8,
        [RUNS_OF_5_BITS] = 5, [RUNS_OF_6_BITS] = 6,  [RUNS_OF_7_BITS] = 7};
    return bits[loop];
}

typedef struct block_layout {
    size_t bytes;
    size_t header_at; /* the header is at the block's start or at its end */
    size_t header_bytes;
} block_layout;

/* A core reads memory faster in two streams than in one. More gain little, and their blocks crowd
 * the first-level cache. */
enum {
    MAX_STREAMS = 2
};

/* One token against whole panels of one type and one plane, which are read side by side. */
typedef struct stream_job {
    const ingot_panel *const *panels;
    size_t panel_count; /* at most MAX_STREAMS */
    size_t spans;
    size_t group_spans;
    const ingot_quantized_span *inputs; /* the token's first span */
    float *sums;
    size_t sums_stride; /* from a panel's to the next's */
} stream_job;

typedef struct weight_format {
    block_layout layout;
    loop_kind loop;
    void (*unpack)(const ingot_panel *panel, ingot_range spans, unpacked_span *unpacked,
                   prefetcher *ahead);
    void (*stream)(const stream_job *job);                    /* optional */
    void (*finish_packing)(ingot_panel *panel, size_t depth); /* optional */
} weight_format;

#define DECLARE_FORMAT(name, type, elements)                                                       \
    extern const weight_format VARIANT(format_##name);                                             \
    void VARIANT(unpack_##name)(const ingot_panel *panel, ingot_range spans,                       \
                                unpacked_span *unpacked, prefetcher *ahead);
INGOT_INTEGER_BLOCK_TYPES(DECLARE_FORMAT)

/* NULL for a float type, whose panel is simply [depth, INGOT_PANEL_ROWS], and for FP8. */
const weight_format *VARIANT(format_of)(ingot_type type);

/* Decodes the inputs in `range`, which starts a span, to [inputs, INGOT_PANEL_ROWS], leaving out
 * the multipliers. For any type. */
void VARIANT(expand)(const ingot_panel *panel, ingot_range range, float *values, prefetcher *ahead);

#endif
