/* The device runs the CPU's plan. Each step becomes a few dispatches: always the same ones, though
 * an execution's sizes may leave some with an empty grid. */
#ifndef INGOT_BACKENDS_GPU_STEPS_STEPS_H
#define INGOT_BACKENDS_GPU_STEPS_STEPS_H

#include "backends/gpu/tiling.h"
#include "graph/op.h"
#include "plan/plan.h"

typedef enum ingot_gpu_halves {
    INGOT_GPU_NO_HALVES,
    INGOT_GPU_NATIVE_HALVES,
    INGOT_GPU_EMULATED_HALVES,
} ingot_gpu_halves;

/* What a graph's kernels are chosen by. */
typedef struct ingot_gpu_settings {
    const ingot_gpu_tiling *tilings[INGOT_GPU_FAMILY_COUNT];
    ingot_gpu_halves half_sums;
    bool has_dots;
    bool keeps_floats; /* FP32 mode: a model's own roundings to F16 are left out */
    size_t most_items;
    ingot_gpu_dialect dialect;
    uint32_t tensor_cores;
    size_t multiprocessors;
} ingot_gpu_settings;

enum {
    INGOT_GPU_MAX_DISPATCHES = 2 * INGOT_MAX_PROJECTIONS,
    INGOT_GPU_MAX_OPERANDS = 8, /* of a package's op, on each side */
    INGOT_GPU_MAX_HEAD = 256,
    INGOT_GPU_MAX_QUERIES_PER_KV = 16,
    INGOT_GPU_MAX_EXPERTS = 2048,
    INGOT_GPU_WARP = 32,
    INGOT_GPU_FEEDERS = 4 * INGOT_GPU_WARP
};

typedef struct ingot_gpu_work {
    const ingot_gpu_settings *settings;
    const ingot_node *node;
    const int64_t *sizes;
    bool has_sizes; /* of an execution; otherwise they are zeros, and only the kernels matter */
    size_t step;
    const ingot_gpu_place *faults;
    const ingot_gpu_place *partials;

    /* For a step without a kernel's arguments: tensor t lies at places[buffers[t->id]]. */
    void *const *places;
    const uint32_t *buffers;

    size_t grid[2]; /* the step's, on the CPU */
    ingot_gpu_dispatch dispatches[INGOT_GPU_MAX_DISPATCHES];
    size_t count;
    unsigned families;    /* a bit for each whose tiling it took */
    bool misses_cores;    /* this step could be on tensor cores, if it had another form */
    size_t partial_bytes; /* the most that any step so far needs, whatever the sizes */
} ingot_gpu_work;

/* The kernels of the plan that the device has too, and the function that describes each. */
/* clang-format off */
#define INGOT_GPU_STEPS(ROW) \
    ROW(rearrange, rearrange) ROW(take, take) ROW(unary, unary) ROW(binary, binary) \
    ROW(quantize_linear, encoding) ROW(dequantize_linear, decoding) ROW(to_floats, decoding) \
    ROW(softmax, softmax) ROW(layer_norm, layer_norm) ROW(reduce, reduce) \
    ROW(quantize, quantize) ROW(rms_norm, rms_norm) ROW(gather, gather) \
    ROW(pack_strips, pack_strips) ROW(gemm, gemm) ROW(window, window) \
    ROW(linear_f32, linear) ROW(linear_a8, linear) \
    ROW(route, route) ROW(sort_by_expert, sort_by_expert) ROW(mix, mix) \
    ROW(rotary_angles, rotary_angles) ROW(rope, rope) ROW(cache_write, cache_write) \
    ROW(attention, attention) ROW(dense_attention, dense_attention) \
    ROW(causal_conv, causal_conv) ROW(delta_net, delta_net)
/* clang-format on */

#define INGOT_DECLARE_GPU_STEP(kernel, name)                                                       \
    void ingot_gpu_describe_##name(ingot_gpu_work *work, const ingot_kernel_args *any);
INGOT_GPU_STEPS(INGOT_DECLARE_GPU_STEP) /* NOLINT(readability-redundant-declaration) */

void ingot_gpu_describe_cast(ingot_gpu_work *work);
ingot_status ingot_gpu_describe_custom(ingot_gpu_work *work);

bool ingot_gpu_has_step(const ingot_step *step, const ingot_node *node);

/* Sets the grid and the dispatches. The fields of `work` above them are the caller's to set. */
ingot_status ingot_gpu_describe(ingot_gpu_work *work, const ingot_step *step);

/* ---- For the functions above ---- */

ingot_gpu_dispatch *ingot_gpu_begin(ingot_gpu_work *work, const char *kernel, size_t groups_x,
                                    size_t groups_y);

/* With one item for each of `count`, which it also passes. */
ingot_gpu_dispatch *ingot_gpu_begin_each(ingot_gpu_work *work, const char *kernel, size_t count);

void ingot_gpu_pass_faults(const ingot_gpu_work *work, ingot_gpu_dispatch *d);

/* The first two are for functions.cl, and the last for store_rows.cl. */
void ingot_gpu_pass_activation(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                               ingot_activation activation);
void ingot_gpu_pass_codes(ingot_gpu_dispatch *d, const char *scale, const char *zero,
                          ingot_codes codes);
void ingot_gpu_pass_output_rows(ingot_gpu_dispatch *d, ingot_rows output);

/* For finish_rows.cl. */
void ingot_gpu_pass_stages(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                           const ingot_projection *projection, const ingot_paged_cache *cache);

/* What all the matmuls of language models take, other than the weights' codes. It sets no grid. */
void ingot_gpu_pass_projection(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                               const ingot_linear_args *args, const ingot_projection *projection,
                               size_t group_columns);

/* For a packed input. */
void ingot_gpu_describe_tensor_linear(ingot_gpu_work *work, const ingot_linear_args *args);

/* What both kernels of paged attention take. */
void ingot_gpu_pass_attention(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                              const ingot_attention_args *args, size_t group_tokens);

/* False, with nothing done, if tensor cores do not take it. */
bool ingot_gpu_describe_flash_attention(ingot_gpu_work *work, const ingot_attention_args *args);

/* For tile.cl. Sums are in halves only if both operands are stored so. */
void ingot_gpu_pass_tile(ingot_gpu_work *work, ingot_gpu_dispatch *d, ingot_gpu_family family,
                         bool of_halves);

static inline bool ingot_gpu_is_half(const void *place) {
    return place && ((const ingot_gpu_place *)place)->type == INGOT_TYPE_F16;
}

static inline const ingot_gpu_place *ingot_gpu_weights_of(const ingot_projection *projection) {
    return (const ingot_gpu_place *)projection->panels;
}

static inline const ingot_gpu_place *ingot_gpu_place_of(const ingot_gpu_work *work,
                                                        const ingot_tensor *tensor) {
    return work->places[work->buffers[tensor->id]];
}

#endif
