/* The dispatches of a matmul on tensor cores. Projections of one format share a launch. */
#include "backends/gpu/fragments.h"
#include "backends/gpu/steps/steps.h"

enum {
    WARPS = 8, /* each takes a panel */
    WIDE_TOKENS = 128,
    WIDE_GRAIN = 32,
    FED_GRAIN = 64,
    NARROW_TOKENS = 8,
    MOST_NARROW_TOKENS = 64,
    UNPACKING_COST = 24 /* of a step, in tokens multiplied; from counting instructions */
};

_Static_assert((int)INGOT_MAX_PROJECTIONS <= (int)INGOT_GPU_MAX_JOINED, "all may share a launch");

static const ingot_fragment_format *format_of(const ingot_projection *projection) {
    return ingot_gpu_weights_of(projection)->format;
}

static size_t narrow_columns(const ingot_projection *projection) {
    return projection->grain * INGOT_PANEL_ROWS;
}

static size_t wide_columns(const ingot_projection *projection) {
    size_t most = WARPS * ingot_panel_outputs(projection->gate != INGOT_GATE_NONE);
    return most - most % narrow_columns(projection);
}

/* A model of the time that tiles of `tokens` take: the work of the busiest multiprocessor. */
static size_t cost_of(const ingot_gpu_work *work, const ingot_linear_args *args, size_t tokens) {
    size_t groups = 0;
    size_t panels = 0; /* of the largest group */
    for (size_t i = 0; i < args->projection_count; i++) {
        const ingot_projection *projection = &args->projections[i];
        size_t columns = (tokens == NARROW_TOKENS ? narrow_columns : wide_columns)(projection);
        groups += ingot_ceil_div(projection->output.width, columns);
        panels =
            ingot_max(panels, columns / ingot_panel_outputs(projection->gate != INGOT_GATE_NONE));
    }
    groups *= ingot_ceil_div(args->tokens, tokens);
    return ingot_ceil_div(groups, work->settings->multiprocessors) * panels *
           (UNPACKING_COST + tokens);
}

static size_t choose_tile_tokens(const ingot_gpu_work *work, const ingot_linear_args *args) {
    if (args->sorted.batches) {
        return args->tokens <= NARROW_TOKENS * args->sorted.batch_count ? NARROW_TOKENS
                                                                        : WIDE_TOKENS;
    }
    const size_t grain = format_of(args->projections)->is_fed ? FED_GRAIN : WIDE_GRAIN;
    size_t best = WIDE_TOKENS;
    for (size_t tokens = WIDE_TOKENS - grain; tokens > 0; tokens -= grain) {
        best = cost_of(work, args, tokens) < cost_of(work, args, best) ? tokens : best;
    }
    bool narrow_is_better = args->tokens <= MOST_NARROW_TOKENS &&
                            cost_of(work, args, NARROW_TOKENS) <= cost_of(work, args, best);
    return narrow_is_better ? NARROW_TOKENS : best;
}

/* For fragments.cu and the format's own file. */
static void pass_format(ingot_gpu_dispatch *d, const ingot_fragment_format *format,
                        const ingot_rows *input) {
    const ingot_packed_step step = ingot_fragment_step(format);
    d->preface = format->file;
    ingot_gpu_constant(d, "INPUT_FORM", input->type);
    ingot_gpu_constant(d, "INPUT_BYTES", step.code_bytes);
    ingot_gpu_constant(d, "EXTRA_BYTES", step.extra_bytes);
    ingot_gpu_constant(d, "CODE_WORDS", format->code_words);
    ingot_gpu_constant(d, "SCALE_WORDS", format->scale_words);
    ingot_gpu_constant(d, "BY_WARP_GROUPS", (format->cores & INGOT_CORES_WARP_GROUPS) != 0);
    if (format->scales) {
        ingot_gpu_constant(d, "SCALES", format->scales);
        ingot_gpu_constant(d, "CODE_ZERO", format->code_zero);
    } else if (input->type == INGOT_TYPE_I8) {
        ingot_gpu_constant(d, "INPUT_GROUP", ingot_min(input->group, step.inputs));
    }
    ingot_gpu_size(d, "steps", input->width / step.inputs);
    ingot_gpu_size(d, "input_stride", ingot_packed_row_bytes(input->type, input->width));
}

/* An expert seldom has more tokens than a narrow tile, so one group takes them all in turn. */
static size_t count_sharers(const ingot_linear_args *args, size_t tile_tokens) {
    if (!args->sorted.batches) {
        return ingot_ceil_div(args->tokens, tile_tokens);
    }
    return tile_tokens == NARROW_TOKENS ? 1 : ingot_ceil_div(INGOT_LINEAR_TILE_TOKENS, tile_tokens);
}

static size_t count_batches(const ingot_linear_args *args) {
    return args->sorted.batches ? args->sorted.batch_count : 1;
}

/* The tiles that each group of a fed kernel takes: the fewest with which all the groups of the
 * launch, those of the joined projections too, run at once. */
static size_t count_turns(const ingot_gpu_work *work, const ingot_linear_args *args,
                          const ingot_fragment_format *format, size_t tiles_across) {
    const size_t multiprocessors = work->settings->multiprocessors;
    size_t tiles = 0;
    size_t joined = 0;
    for (size_t i = 0; i < args->projection_count; i++) {
        const ingot_projection *projection = &args->projections[i];
        if (format_of(projection) == format) {
            tiles +=
                tiles_across * ingot_ceil_div(projection->output.width, wide_columns(projection));
            joined++;
        }
    }
    const size_t for_rounding = ingot_min(joined, multiprocessors) - 1;
    return ingot_max(ingot_ceil_div(tiles, multiprocessors - for_rounding), 1);
}

/* The grid of tiles becomes a row of groups. */
static void feed(const ingot_gpu_work *work, ingot_gpu_dispatch *d, const ingot_linear_args *args,
                 const ingot_fragment_format *format) {
    size_t *groups = d->launch.groups;
    const size_t tiles = groups[0] * groups[1];
    groups[0] = ingot_ceil_div(tiles, count_turns(work, args, format, groups[0]));
    groups[1] = 1;
    d->kernel = "hopper_matmul";
    d->launch.feeders = INGOT_GPU_FEEDERS;
    ingot_gpu_size(d, "tiles", tiles);
    ingot_gpu_size(d, "tile_stride", groups[0]);
}

static void add_matmul(ingot_gpu_work *work, const ingot_linear_args *args,
                       const ingot_projection *projection, bool is_wide, size_t tile_tokens) {
    const ingot_gpu_place *weights = ingot_gpu_weights_of(projection);
    const size_t columns = (is_wide ? wide_columns : narrow_columns)(projection);
    const size_t sharers = count_sharers(args, tile_tokens);
    const bool runs = is_wide == (tile_tokens != NARROW_TOKENS);
    ingot_gpu_dispatch *d = ingot_gpu_begin(work, is_wide ? "wide_matmul" : "narrow_matmul",
                                            runs ? count_batches(args) * sharers : 0,
                                            ingot_ceil_div(projection->output.width, columns));
    d->launch.items = WARPS * INGOT_GPU_WARP;
    d->launch.joins = true;
    if (is_wide && weights->format->is_fed) {
        feed(work, d, args, weights->format);
    }
    ingot_gpu_constant(d, "MOST_TOKENS", is_wide ? WIDE_TOKENS : NARROW_TOKENS);
    pass_format(d, weights->format, &args->input);
    ingot_gpu_tensor(d, "weights", &(ingot_gpu_place){.memory = weights->fragments});
    ingot_gpu_size(d, "batches", count_batches(args));
    ingot_gpu_size(d, "sharers", sharers);
    ingot_gpu_size(d, "tile_tokens", tile_tokens);
    ingot_gpu_pass_projection(work, d, args, projection, columns);
}

void ingot_gpu_describe_tensor_linear(ingot_gpu_work *work, const ingot_linear_args *args) {
    const size_t tile_tokens = choose_tile_tokens(work, args);
    for (size_t i = 0; i < args->projection_count; i++) {
        add_matmul(work, args, &args->projections[i], true, tile_tokens);
        add_matmul(work, args, &args->projections[i], false, tile_tokens);
    }
}
