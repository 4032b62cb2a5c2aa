/* A case: one launch of a kernel, with its inputs and the memory that it writes. */
#ifndef INGOT_TESTS_KERNELS_CASE_H
#define INGOT_TESTS_KERNELS_CASE_H

#include "base/random.h"
#include "kernels/kernels.h"

enum {
    CASE_MAX_BUFFERS = 32
};

typedef struct case_buffer {
    uint8_t *data;
    size_t bytes;
    bool is_output;
} case_buffer;

typedef struct kernel_case {
    /* The harness sets these three. A case for timing has `timed_tokens` and a 1B model's sizes;
     * with zero, the sizes are random and awkward. */
    ingot_random random;
    size_t timed_tokens;
    ingot_type timed_weights;

    ingot_kernel_args args;
    size_t grid[2];
    void *scratch;
    size_t workers;
    double multiply_adds; /* of the kernels that they bound; zero for the others */
    char label[96];
    case_buffer buffers[CASE_MAX_BUFFERS];
    size_t buffer_count;
} kernel_case;

/* A kernel without a case does not link. */
#define DECLARE_CASE(name) void make_##name(kernel_case *self);
INGOT_KERNELS(DECLARE_CASE)

/* `typical` when timing, else a number in [1, most]. */
size_t case_size(kernel_case *self, size_t typical, size_t most);
size_t case_tokens(kernel_case *self, size_t most);
bool case_flag(kernel_case *self, bool typical);
size_t case_below(kernel_case *self, size_t bound);

/* Zeroed, aligned to 64 bytes and not padded, so that AddressSanitizer sees an overrun. */
void *case_alloc(kernel_case *self, size_t bytes);
void *case_output(kernel_case *self, size_t bytes);

/* Of both signs and many magnitudes, with some zeros. */
float *case_floats(kernel_case *self, size_t count);

void *case_bytes(kernel_case *self, size_t count);

/* With a random scale and zero point. */
ingot_codes case_codes(kernel_case *self, ingot_type type);
ingot_activation case_activation(kernel_case *self);

/* Floats or quantized rows, as yet without memory or a width, that suit a producer working
 * `stretch` at a time. */
ingot_rows case_row_form(kernel_case *self, size_t stretch);
ingot_rows case_output_rows(kernel_case *self, size_t tokens, size_t width, ingot_rows form);

/* A matrix [rows, depth] as a file stores it. */
ingot_type case_weight_type(kernel_case *self, bool blocks_only);
size_t case_depth(kernel_case *self, ingot_type type);
void *case_matrix(kernel_case *self, ingot_type type, size_t rows, size_t depth);

/* Packs a new matrix into panels that lie `stride` apart. */
void case_pack(kernel_case *self, ingot_type type, size_t rows, size_t depth, uint8_t *panels,
               size_t stride);

/* A `side` other than zero fixes the window, without strides or dilations. */
ingot_image case_image(kernel_case *self, ingot_type type, size_t channels, size_t side);

/* Packs new weights for the image, and describes the case as their product. */
const void *case_strips(kernel_case *self, const ingot_image *image, ingot_strip_form form,
                        size_t columns, size_t channels, bool has_zeros);

/* Tokens from a few sequences, and a cache for them that is an output. */
ingot_paged_cache case_cache(kernel_case *self, size_t tokens, size_t kv_heads, size_t head_size);

/* Random choices among `experts`, sorted. */
ingot_sorted_slots case_sorted_slots(kernel_case *self, size_t slots, size_t experts);

/* A case that only prepares another's input. */
kernel_case case_helper(const kernel_case *self);
void case_run_helper(kernel_case *self, kernel_case *helper, ingot_kernel_id kernel);

void case_set_grid(kernel_case *self, size_t total, size_t tile_size, size_t height);
void case_describe(kernel_case *self, const char *format, ...) INGOT_PRINTF(2);

/* Runs every tile. Returns false after a fault. */
bool case_run(const kernel_case *self, ingot_kernel kernel);
void case_free(kernel_case *self);

#endif
