/* What the tiling of a kernel works with.
 *
 * A tiler starts from a copy of the step's arguments and rewrites it into those of one tile: sizes
 * become the tile's, and pointers lead into the scratchpad. `member` is always the address of a
 * member of that copy. Since no element's arithmetic depends on its tile, the results are the
 * CPU's to the bit. */
#ifndef INGOT_BACKENDS_NPU_TILING_TILER_H
#define INGOT_BACKENDS_NPU_TILING_TILER_H

#include "backends/npu/code/library.h"
#include "backends/npu/tiling/formulas.h"
#include "plan/plan.h"

enum {
    /* Of operands that pass through once. Two such tiles stay in a second-level cache. */
    STREAMED_BYTES = 128 << 10
};

typedef struct ingot_npu_tiler {
    ingot_npu_writer *w;
    ingot_npu_linker *linker;
    const ingot_step *step;
    size_t step_index;
    uint64_t name;

    /* A tile is the unit of preemption, so these bound it to about half a millisecond. */
    value most_float_macs;
    value most_byte_macs;

    /* The stage being written: */
    ingot_kernel_args args;
    ingot_npu_patch patches[INGOT_NPU_PARAMETER_WORDS]; /* by word; zeros leave it as it is */
    ingot_npu_stage stage;
    size_t task_loops;
    value tasks; /* that those loops give */
    value scratch_bytes;
    bool reads_own_stores; /* so no tile is loaded ahead */
} tiler;

/* Each kernel's function is called with a stage begun, and leaves the last one open. */
/* clang-format off */
#define INGOT_NPU_MOVES(ROW) ROW(rearrange, rearrange) ROW(take, take)

#define INGOT_NPU_FIXED_TILINGS(ROW) \
    INGOT_NPU_MOVES(ROW) \
    ROW(fixed_product, fixed_product) ROW(fixed_window, fixed_window) \
    ROW(fixed_matmul, fixed_matmul) ROW(fixed_binary, fixed_binary) ROW(fixed_table, fixed_table) \
    ROW(fixed_softmax, fixed_softmax) ROW(fixed_layer_norm, fixed_layer_norm)

#define INGOT_NPU_TILINGS(ROW) \
    INGOT_NPU_MOVES(ROW) \
    ROW(unary, unary) ROW(binary, binary) \
    ROW(quantize_linear, codes) ROW(dequantize_linear, codes) ROW(to_floats, codes) \
    ROW(softmax, norm) ROW(layer_norm, norm) ROW(reduce, reduce) \
    ROW(quantize, quantize) ROW(rms_norm, rms_norm) ROW(gather, gather) \
    ROW(pack_strips, pack_strips) ROW(gemm, gemm) ROW(winograd, winograd) ROW(window, window) \
    ROW(linear_f32, linear) ROW(linear_a8, linear) \
    ROW(route, route) ROW(sort_by_expert, sort_by_expert) ROW(mix, mix) \
    ROW(rotary_angles, rotary_angles) ROW(rope, rope) ROW(cache_write, cache_write) \
    ROW(attention, attention) ROW(dense_attention, dense_attention) \
    ROW(causal_conv, causal_conv) ROW(delta_net, delta_net)
/* clang-format on */

#define INGOT_DECLARE_TILING(kernel, name) void ingot_npu_tile_##name(tiler *t);
INGOT_NPU_TILINGS(INGOT_DECLARE_TILING)       /* NOLINT(readability-redundant-declaration) */
INGOT_NPU_FIXED_TILINGS(INGOT_DECLARE_TILING) /* NOLINT(readability-redundant-declaration) */

/* ---- Stages and arguments: stage.c ---- */

void ingot_npu_begin_stage(tiler *t);
void ingot_npu_end_stage(tiler *t);

/* These two tell what the step has there, whatever has been set since. */
value ingot_npu_given(const tiler *t, const size_t *member);
int64_t ingot_npu_buffer(const tiler *t, const void *member); /* INGOT_NPU_NONE for NULL */

void ingot_npu_set(tiler *t, size_t *member, value size);

/* Returns the slot's number. `member` then points to it, unless it is NULL. */
size_t ingot_npu_add_slot(tiler *t, const void *member, const char *name, value bytes);

/* An operator that reads the buffer at `member`, with its operands a and b. */
value ingot_npu_consult(tiler *t, ingot_npu_operator operation, const void *member, value a,
                        value b);

/* ---- Loops: loops.c ---- */

/* Some indices of an axis. `most` bounds the count, and depends on no loop. */
typedef struct span {
    value first;
    value count;
    value most;
} span;

static inline span whole(value count) {
    return (span){0, count, count};
}

static inline span single(value index) {
    return (span){index, 1, 1};
}

static inline span shifted(ingot_npu_writer *w, span part, value distance) {
    return (span){plus(w, part.first, distance), part.count, part.most};
}

/* In blocks of `size`, of which `part` starts one. */
static inline span in_blocks(ingot_npu_writer *w, span part, value size) {
    return (span){over(w, part.first, size), parts_of(w, part.count, size),
                  parts_of(w, part.most, size)};
}

/* Cuts `total` into even parts of at most `most`, but of whole grains and at least one. */
value ingot_npu_even_size(ingot_npu_writer *w, value total, value most, value grain);

/* Each gives the part of `all` that a turn of the new loop has. */
span ingot_npu_loop_tasks(tiler *t, span all, value size);
span ingot_npu_loop_tiles(tiler *t, span all, value size);

/* A loop of tiles or of tasks over `total` tokens. A turn has at most `most`, all of one sequence.
 */
span ingot_npu_loop_runs(tiler *t, bool of_tiles, const void *sequences, value total, value most);

/* Both loops: runs of tiles become tasks, enough of them to keep the cores even. */
span ingot_npu_spread(tiler *t, value total, value size);

/* The tiles of a box, counted by one index. The first gives how many there are. */
value ingot_npu_count_boxes(ingot_npu_writer *w, size_t rank, const value *shape,
                            const value *sizes);
void ingot_npu_find_box(ingot_npu_writer *w, value index, size_t rank, const value *shape,
                        const value *sizes, span *parts);

/* ---- Transfers: operands.c ---- */

typedef struct box_axis {
    span part;
    value stride; /* in units */
} box_axis;

/* A part of a tensor, outermost axis first. In the scratchpad it is dense. */
typedef struct box {
    value unit; /* bytes */
    size_t rank;
    box_axis axes[INGOT_NPU_DMA_AXES];
    value start; /* in units */
} box;

#define BOX(bytes, ...) ((box){(bytes), INGOT_COUNT(((box_axis[]){__VA_ARGS__})), {__VA_ARGS__}, 0})

/* Only one index is brought of an axis that the operand repeats along. */
box_axis ingot_npu_broadcast_axis(ingot_npu_writer *w, span part, value stride);

/* As ingot_npu_transfer, with its axes in place. */
typedef struct move {
    ingot_npu_direction direction;
    size_t slot;
    const void *source; /* the member whose buffer it is */
    value repeats;
    value offset;
    value cmx;
    value run;
    size_t rank;
    ingot_npu_axis axes[INGOT_NPU_DMA_AXES];
} move;

void ingot_npu_add_move(tiler *t, move given);
move ingot_npu_box_move(ingot_npu_writer *w, ingot_npu_direction direction, size_t slot,
                        const void *source, box part);
value ingot_npu_box_bytes(ingot_npu_writer *w, box part);

/* A slot and its transfer. They do nothing for an operand that the step lacks. */
void ingot_npu_load(tiler *t, const void *member, const char *name, box part);
void ingot_npu_store(tiler *t, const void *member, const char *name, box part);
void ingot_npu_load_whole(tiler *t, const void *member, const char *name, value bytes);
void ingot_npu_load_codes(tiler *t, ingot_codes *codes);

/* A slot with `count` int32: zeros, or the numbers from zero on. */
void ingot_npu_supply(tiler *t, ingot_npu_direction kind, const void *member, const char *name,
                      value count);

/* A tile's rows. If they are scattered, `source` is the row in memory for each repeat index. */
typedef struct row_set {
    span part; /* unless scattered, it starts a block of tokens */
    bool is_scattered;
    value source;
} row_set;

value ingot_npu_row_bytes(tiler *t, const ingot_rows *rows);

/* Both also narrow the operand's width or stride to the columns. */
void ingot_npu_move_rows(tiler *t, ingot_npu_direction direction, ingot_rows *rows,
                         const char *name, row_set set, span columns);
void ingot_npu_load_floats(tiler *t, const void *member, size_t *stride, const char *name,
                           row_set set, span columns);

/* ---- The paged cache: attention.c ---- */

/* Has the kernel write `tokens` in order to a small cache of these heads in the scratchpad. The
 * second then sends each token's keys or values to their place in the real one. */
void ingot_npu_stand_in_cache(tiler *t, ingot_paged_cache *cache, span tokens, span heads);
void ingot_npu_scatter_cache(tiler *t, ingot_paged_cache *cache, bool is_key, span tokens,
                             span heads);

#endif
