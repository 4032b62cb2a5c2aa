/* A low-power image, in little-endian words of 32 bits:
 *
 *     header, port..., {step, argument..., address...}..., names, constants
 *
 * A step's arguments are those of its kernel, a word for each member, and are widened with their
 * sign. An address says which of them is an offset, and into what. */
#ifndef INGOT_BACKENDS_LOWPOWER_RUNNER_FORMAT_H
#define INGOT_BACKENDS_LOWPOWER_RUNNER_FORMAT_H

#include "ingot/runner.h"
#include "kernels/kernels.h"

#define INGOT_IMAGE_MAGIC "INGOTLPW"

enum {
    INGOT_IMAGE_VERSION = 1
};

/* A step's kernel is its place in this list. The kernel, its member of ingot_kernel_args, and the
 * words of that. */
/* clang-format off */
#define INGOT_IMAGE_KERNELS(ROW) \
    ROW(rearrange, rearrange, 30) \
    ROW(take, take, 9) \
    ROW(fixed_product, fixed_product, 40) \
    ROW(fixed_window, fixed_product, 40) \
    ROW(fixed_matmul, fixed_matmul, 21) \
    ROW(fixed_binary, fixed_binary, 46) \
    ROW(fixed_table, fixed_table, 12) \
    ROW(fixed_softmax, fixed_softmax, 49) \
    ROW(fixed_layer_norm, fixed_layer_norm, 14)
/* clang-format on */

#define INGOT_IMAGE_KERNEL(name, member, words) INGOT_IMAGE_##name,
enum {
    INGOT_IMAGE_KERNELS(INGOT_IMAGE_KERNEL) INGOT_IMAGE_KERNEL_COUNT
};

#define INGOT_CHECK_WORDS(name, member, words)                                                     \
    _Static_assert(sizeof(((ingot_kernel_args *)NULL)->member) == (words) * sizeof(size_t),        \
                   "stored images have these arguments");
INGOT_IMAGE_KERNELS(INGOT_CHECK_WORDS)

typedef struct ingot_image_header {
    char magic[8];
    uint32_t version;
    uint32_t bytes;    /* with this header; a multiple of 64 */
    uint32_t checksum; /* the CRC-32 of all that follows it */
    ingot_runner_needs needs;
    uint32_t step_count;

    /* For people; the runner reads none of them. */
    uint32_t least_scratch_bytes; /* the most that the live tensors take at any step */
    uint32_t kilocycles;          /* of a frame, as modelled */
} ingot_image_header;

typedef struct ingot_image_step {
    uint32_t kernel;
    uint32_t name; /* this and a port's are offsets into the image */
    uint32_t grid[2];
    uint32_t word_count;
    uint32_t address_count;
} ingot_image_step;

enum {
    INGOT_IN_IMAGE,
    INGOT_IN_SCRATCH,
    INGOT_IN_PERSISTENT,
    INGOT_IN_PORT /* plus the number of an input or an output */
};

typedef struct ingot_image_address {
    uint16_t word;
    uint16_t region;
} ingot_image_address;

static inline const ingot_image_header *ingot_image_header_of(const ingot_runner *runner) {
    return (const ingot_image_header *)runner->image;
}

static inline size_t ingot_image_port_count(const ingot_runner_needs *needs) {
    return (size_t)needs->input_count + needs->output_count + needs->state_count;
}

static inline const ingot_image_step *ingot_image_first_step(const ingot_runner *runner) {
    const ingot_image_header *header = ingot_image_header_of(runner);
    return (const void *)((const ingot_runner_port *)(header + 1) +
                          ingot_image_port_count(&header->needs));
}

static inline const int32_t *ingot_image_words_of(const ingot_image_step *step) {
    return (const int32_t *)(step + 1);
}

static inline const ingot_image_address *ingot_image_addresses_of(const ingot_image_step *step) {
    return (const void *)(ingot_image_words_of(step) + step->word_count);
}

static inline const ingot_image_step *ingot_image_next_step(const ingot_image_step *step) {
    return (const void *)(ingot_image_addresses_of(step) + step->address_count);
}

/* Of an image whose header has its size. */
uint32_t ingot_image_checksum(const ingot_image_header *header);

/* As ingot_runner_run, with the kernels of another instruction set. They give the same bits. */
ingot_status ingot_runner_run_with(ingot_runner *runner,
                                   const ingot_kernel kernels[INGOT_IMAGE_KERNEL_COUNT],
                                   const void *const *inputs, void *const *outputs);

#endif
