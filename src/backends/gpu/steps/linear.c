/* The dispatches that read a language model's weights. */
#include "backends/gpu/steps/steps.h"
#include "dtype/dtype.h"

enum {
    /* Up to this many tokens for each matrix, a tile would be mostly empty. */
    MOST_DECODED_TOKENS = 3,
    DECODE_ITEMS = 128,
    MAX_COLUMNS = INGOT_LINEAR_TILE_PANELS * INGOT_PANEL_ROWS
};

static void pass_scales(ingot_gpu_dispatch *d, bool is_up, const ingot_gpu_place *weights) {
    const ingot_gpu_place none = {0};
    const ingot_gpu_place *known = weights ? weights : &none;
    ingot_gpu_tensor(d, is_up ? "up_scales" : "scales", known->scales);
    ingot_gpu_words(d, is_up ? "up_scale_strides" : "scale_strides", known->scale_strides, 2);
}

void ingot_gpu_describe_gather(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_gather_args *args = &any->gather;
    size_t spans = ingot_max(ingot_ceil_div(args->width, INGOT_SPAN), 1); /* to check the indices */
    ingot_gpu_dispatch *d = ingot_gpu_begin_each(work, "gather", args->rows * spans);
    ingot_gpu_size(d, "spans", spans);
    ingot_gpu_tensor(d, "weights", args->table);
    pass_scales(d, false, args->table);
    ingot_gpu_tensor(d, "indices", args->indices);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "width", args->width);
    ingot_gpu_size(d, "table_rows", args->table_rows);
    ingot_gpu_pass_faults(work, d);
}

static const ingot_rows *up_input_of(const ingot_linear_args *args) {
    return args->up_input.width != 0 ? &args->up_input : &args->input;
}

void ingot_gpu_pass_projection(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                               const ingot_linear_args *args, const ingot_projection *projection,
                               size_t group_columns) {
    static const ingot_function gates[] = {[INGOT_GATE_SILU] = INGOT_FUNCTION_SILU,
                                           [INGOT_GATE_GELU_TANH] = INGOT_FUNCTION_GELU_TANH,
                                           [INGOT_GATE_GELU] = INGOT_FUNCTION_GELU};
    ingot_gpu_size(d, "group_columns", group_columns);
    ingot_gpu_tensor(d, "input", args->input.data);
    ingot_gpu_size(d, "tokens", args->tokens);
    ingot_gpu_tensor(d, "sorted", args->sorted.batches);
    ingot_gpu_size(d, "batch_count", args->sorted.batch_count);
    ingot_gpu_size(d, "slots_per_input", ingot_max(args->slots_per_input, 1));
    pass_scales(d, false, ingot_gpu_weights_of(projection));
    pass_scales(d, true, ingot_gpu_weights_of(projection)->up);
    ingot_gpu_size(d, "gate", gates[projection->gate]);
    ingot_gpu_tensor(d, "addend", projection->addend);
    ingot_gpu_size(d, "addend_stride", projection->addend_stride);
    ingot_gpu_pass_stages(work, d, projection, &args->cache);
}

/* For projection.cl. */
static void pass_projection(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                            const ingot_linear_args *args, const ingot_projection *projection,
                            size_t group_columns) {
    d->launch.groups[0] = ingot_ceil_div(projection->output.width, group_columns);
    ingot_gpu_tensor(d, "weights", ingot_gpu_weights_of(projection));
    ingot_gpu_tensor(d, "up_weights", ingot_gpu_weights_of(projection)->up);
    ingot_gpu_tensor(d, "up_input", up_input_of(args)->data);
    ingot_gpu_size(d, "depth", args->input.width);
    ingot_gpu_pass_projection(work, d, args, projection, group_columns);
}

static void add_prefill(ingot_gpu_work *work, const ingot_linear_args *args,
                        const ingot_projection *projection, bool runs) {
    const ingot_gpu_place *weights = ingot_gpu_weights_of(projection);
    bool has_dots = work->settings->has_dots && args->input.type == INGOT_TYPE_I8 &&
                    up_input_of(args)->type == INGOT_TYPE_I8;
    bool of_halves = ingot_gpu_is_half(args->input.data) && ingot_gpu_is_half(weights) &&
                     (!weights->up || ingot_gpu_is_half(weights->up));
    ingot_gpu_family family = has_dots ? INGOT_GPU_PREFILL_DOTS : INGOT_GPU_PREFILL;
    const ingot_gpu_tiling *tiling = work->settings->tilings[family];
    size_t grain = projection->grain * INGOT_PANEL_ROWS;
    size_t columns = ingot_max(ingot_gpu_tile_columns(tiling) / grain, 1) * grain;
    size_t rows = ingot_gpu_tile_rows(tiling) / ingot_ceil_div(columns, INGOT_MAX_GROUP);
    size_t height =
        args->sorted.batches ? args->sorted.batch_count : ingot_ceil_div(args->tokens, rows);

    ingot_gpu_dispatch *d = ingot_gpu_begin(work, "prefill", 0, runs ? height : 0);
    ingot_gpu_pass_tile(work, d, family, of_halves);
    ingot_gpu_constant(d, "DOTS", has_dots);
    ingot_gpu_size(d, "group_rows", rows);
    pass_projection(work, d, args, projection, columns);
}

static void add_decode(ingot_gpu_work *work, const ingot_linear_args *args,
                       const ingot_projection *projection, bool runs) {
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, "decode", 0, runs ? args->tokens : 0);
    d->launch.items = work->settings->most_items >= DECODE_ITEMS ? DECODE_ITEMS : INGOT_GPU_ITEMS;
    ingot_gpu_constant(d, "MAX_COLUMNS", MAX_COLUMNS);
    pass_projection(work, d, args, projection, projection->grain * INGOT_PANEL_ROWS);
}

void ingot_gpu_describe_linear(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_linear_args *args = &any->linear;
    if (((const ingot_gpu_place *)args->input.data)->is_packed) {
        ingot_gpu_describe_tensor_linear(work, args);
        return;
    }
    work->misses_cores = work->settings->tensor_cores && args->input.type != INGOT_TYPE_F32;
    size_t matrices = args->sorted.batches ? args->sorted.batch_count : 1;
    bool are_few = args->tokens <= MOST_DECODED_TOKENS * matrices;
    for (size_t i = 0; i < args->projection_count; i++) {
        add_prefill(work, args, &args->projections[i], !are_few);
        add_decode(work, args, &args->projections[i], are_few);
    }
}
