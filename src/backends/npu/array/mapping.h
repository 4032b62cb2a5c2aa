/* What the mapping of a kernel onto the array works with.
 *
 * A mapping cuts the output into blocks, by rows and by columns, and a block is one core's job.
 * What depends on its columns alone is shared between cores. The mapping starts from a copy of the
 * step's arguments and rewrites that into those of one block, whose pointers lead into packets.
 * `member` is always the address of a member of that copy. */
#ifndef INGOT_BACKENDS_NPU_ARRAY_MAPPING_H
#define INGOT_BACKENDS_NPU_ARRAY_MAPPING_H

#include "backends/npu/array/compile.h"
#include "backends/npu/protocol/control_code.h"

enum {
    ARRAY_MOST_TRANSFERS = 10, /* of a packet */
    ARRAY_MOST_SIZES = INGOT_MAX_RANK
};

typedef struct array_packet {
    ingot_array_fifo fifo;
    ingot_array_command command;
    ingot_npu_dma transfers[ARRAY_MOST_TRANSFERS];
} array_packet;

/* One step of one block. */
typedef struct array_place {
    size_t row_block;
    size_t column_block;
    size_t step;
    bool sends;
    size_t slice; /* if it does */
} array_place;

typedef struct array_mapping {
    const ingot_array_step *step;
    ingot_array_parameters parameters;
    size_t row_blocks;
    size_t column_blocks;
    size_t sizes[ARRAY_MOST_SIZES]; /* of a block, for the mapping's own use */
    size_t part;                    /* which of the step's projections */
    size_t sums_bytes;
    bool clears_sums; /* before the first job */
    size_t scratch_bytes;
    size_t packet_bytes[INGOT_ARRAY_FIFOS]; /* the most */
    size_t cursors[INGOT_ARRAY_FIFOS];      /* where the next operand goes */

    /* Fills in a packet, which has only its FIFO. A shared one's place has no row block. */
    void (*describe)(const struct array_mapping *self, array_place at, array_packet *packet);
} array_mapping;

/* Each is given the step and the part. It leaves the first block size that fits, or else its
 * smallest. */
void array_map_rearrange(array_mapping *m);
void array_map_binary(array_mapping *m);
void array_map_elements(array_mapping *m);
void array_map_reduce(array_mapping *m);
void array_map_product(array_mapping *m);
void array_map_window(array_mapping *m);
void array_map_linear(array_mapping *m);

/* ---- mapping.c ---- */

/* Forgets all but the step and the part, to try a block size. */
ingot_kernel_args *array_begin(array_mapping *m, size_t steps, size_t slices);

/* Gives an operand room in a FIFO's packets, unless the step lacks it. */
void array_bind(array_mapping *m, const void *member, ingot_array_fifo fifo, size_t bytes);
void array_bind_codes(array_mapping *m, const ingot_codes *codes);

/* `member` gets one of a packet's counts, or with the second its address. */
void array_bind_count(array_mapping *m, const size_t *member, ingot_array_fifo fifo, size_t count);
void array_point_to_count(array_mapping *m, const void *member, size_t count);

/* Starts the packets again, for the operands of the steps that send. */
void array_rewind(array_mapping *m);

/* Places the buffers in a core's data memory, and returns where they end. */
size_t array_lay_out(array_mapping *m);

static inline bool array_fits(array_mapping *m) {
    return array_lay_out(m) <= INGOT_ARRAY_DATA_BYTES;
}

/* A part of an operand: runs of bytes, along axes of which the outermost comes first. */
typedef struct array_box {
    int64_t start; /* in memory, from the operand's start */
    size_t place;  /* in the packet, from the operand's room */
    size_t run;
    size_t rank;
    struct {
        size_t count;
        int64_t stride;
        size_t packet_stride;
    } axes[INGOT_NPU_DMA_AXES];
} array_box;

/* Does nothing for an empty box, or for an operand that is not bound to the packet's FIFO. */
void array_move(const array_mapping *m, array_packet *packet, const void *member, array_box box);
void array_move_codes(const array_mapping *m, array_packet *packet, const ingot_codes *codes);

/* The same for an address, at the packet's start. */
void array_move_from(array_packet *packet, const void *address, array_box box);

/* Fills the packet's first bytes with this word, before its transfers. */
void array_pad(array_packet *packet, size_t bytes, uint32_t word);

/* The size of even parts of `total`, of at most `most`. */
static inline size_t array_even_size(size_t total, size_t most) {
    return ingot_ceil_div(ingot_max(total, 1),
                          ingot_ceil_div(ingot_max(total, 1), ingot_max(most, 1)));
}

static inline size_t array_length(ingot_range range) {
    return range.end - range.first;
}

/* ---- dataflow.c ---- */

/* Places and routes the mapping, and writes a stage of control code that runs it. */
ingot_status array_write_stage(array_mapping *m, size_t columns, ingot_array_writer *out);

#endif
