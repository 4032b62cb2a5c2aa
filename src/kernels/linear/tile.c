#include "kernels/linear/tile.h"

typedef void (*slab_multiplier)(const linear_tile *tile, const slab_job *job);

enum {
    /* Keeps a token's sums for the different panels out of one cache set. */
    PANEL_PADDING = INGOT_PANEL_ROWS,
    /* Enough for the workers to end together. Few workers still get panels to stream side by side;
     * many fill the memory's channels without. */
    TILES_PER_WORKER = 4,
    STREAMED_TILES_PER_WORKER = 16,
    /* How far ahead a panel that goes slab by slab is fetched. */
    SLAB_LEAD = 8 << 10
};

_Static_assert(SLAB_BYTES + sizeof(float) * INGOT_LINEAR_TILE_PANELS * INGOT_PANEL_ROWS *
                                (INGOT_LINEAR_TILE_TOKENS + 1) <=
                   INGOT_LINEAR_SCRATCH_BYTES,
               "the scratch holds a slab and the sums");

/* How many grains one tile takes. It is the same for all of a projection's tiles. */
static size_t grains_per_tile(const ingot_linear_args *args, const ingot_projection *projection,
                              size_t workers) {
    size_t height = args->sorted.batches ? args->sorted.batch_count
                                         : ingot_ceil_div(args->tokens, INGOT_LINEAR_TILE_TOKENS);
    size_t grains = 0;
    for (size_t i = 0; i < args->projection_count; i++) {
        grains += ingot_grain_count(&args->projections[i]);
    }
    size_t wanted = workers * (args->tokens <= MAX_STREAMED_TOKENS ? STREAMED_TILES_PER_WORKER
                                                                   : TILES_PER_WORKER);
    size_t most =
        INGOT_LINEAR_TILE_PANELS / (projection->grain * ingot_matrices_under(projection->gate));
    return ingot_max(1, workers == 1 ? most : ingot_min(most, grains * height / wanted));
}

/* Returns false if a neighbour does this tile's work. */
static bool find_panels(linear_tile *tile, ingot_tile where, size_t expert) {
    const ingot_projection *projection = tile->args->projections;
    for (; where.x >= ingot_grain_count(projection); projection++) {
        where.x -= ingot_grain_count(projection);
    }
    size_t grains = grains_per_tile(tile->args, projection, where.workers);
    if (where.x % grains != 0) {
        return false;
    }
    size_t total = ingot_panel_count(projection->output.width);
    ingot_range columns = ingot_tile_range(where.x / grains, grains * projection->grain, total);
    tile->projection = projection;
    tile->first_column = columns.first * INGOT_PANEL_ROWS;
    tile->panel_count = (columns.end - columns.first) * ingot_matrices_under(projection->gate);

    const size_t *bytes = projection->panel_bytes;
    const uint8_t *panel =
        projection->panels + (expert * total + columns.first) * (bytes[0] + bytes[1]);
    for (size_t i = 0; i < tile->panel_count; i++) {
        tile->panels[i] = (const ingot_panel *)panel;
        panel += bytes[i & (ingot_matrices_under(projection->gate) - 1)];
    }
    return true;
}

static void copy_row(const ingot_rows *from, size_t source, const ingot_rows *to, size_t target) {
    if (from->type != INGOT_TYPE_I8) {
        VARIANT(store_floats)(ingot_row_at(to, target), ingot_row_at(from, source), from->width);
        return;
    }
    const ingot_quantized_span *spans = ingot_span_at(from, source, 0);
    ingot_quantized_span *copies = ingot_span_at(to, target, 0);
    for (size_t i = 0; i < from->width / INGOT_SPAN; i++) {
        copies[i * INGOT_TOKEN_BLOCK] = spans[i * INGOT_TOKEN_BLOCK];
    }
}

/* An expert's tokens are scattered, and the inner loops need them side by side. */
static void take_input(linear_tile *tile, const ingot_rows *input, void *room) {
    size_t slots_per_input = tile->args->slots_per_input;
    tile->input = *input;
    if (tile->slots && tile_token_count(tile) == 1) {
        size_t row = tile->slots[0] / slots_per_input;
        tile->tokens = (ingot_range){row, row + 1};
    } else if (tile->slots) {
        tile->input.data = room;
        for (size_t i = 0; i < tile->tokens.end; i++) {
            copy_row(input, tile->slots[i] / slots_per_input, &tile->input, i);
        }
    }
}

static bool begin_tile(linear_tile *tile, ingot_tile where) {
    const ingot_linear_args *args = tile->args;
    const ingot_expert_batch *batch = args->sorted.batches ? &args->sorted.batches[where.y] : NULL;
    if ((batch && batch->first == batch->end) ||
        !find_panels(tile, where, batch ? batch->expert : 0)) {
        return false;
    }
    if (batch) {
        tile->slots = ingot_slots_in_order(&args->sorted) + batch->first;
        tile->tokens = (ingot_range){0, batch->end - batch->first};
    } else {
        tile->tokens = ingot_tile_range(where.y, INGOT_LINEAR_TILE_TOKENS, args->tokens);
    }
    tile->slab = where.scratch;
    tile->sums = (float *)((uint8_t *)where.scratch + SLAB_BYTES);
    tile->panel_stride = tile_token_count(tile) * INGOT_PANEL_ROWS + PANEL_PADDING;
    for (size_t i = 0; i < tile->panel_count * tile->panel_stride; i += LANES) {
        vf32_store(tile->sums + i, vf32_splat(0));
    }
    return true;
}

static size_t slab_bytes(const ingot_panel *panel, size_t slab_depth) {
    return ingot_encoded_bytes(panel->type, INGOT_LARGEST_BLOCK) * (INGOT_PANEL_ROWS * slab_depth) /
           INGOT_LARGEST_BLOCK;
}

static void walk_panel(const linear_tile *tile, size_t panel, size_t slab_depth,
                       slab_multiplier multiply) {
    slab_job job = {panel,
                    {0, 0},
                    (uintptr_t)tile->panels[panel]->weights + SLAB_LEAD,
                    slab_bytes(tile->panels[panel], slab_depth)};
    while (job.depth.end < tile->input.width) {
        job.depth =
            (ingot_range){job.depth.end, ingot_min(job.depth.end + slab_depth, tile->input.width)};
        multiply(tile, &job);
        job.upcoming += job.upcoming_bytes;
    }
}

/* The panels in their order, side by side where they can go so: each byte is read once. */
static void stream_panels(const linear_tile *tile, size_t slab_depth, slab_multiplier multiply) {
    bool is_one_int8_token = tile->input.type == INGOT_TYPE_I8 && tile_token_count(tile) == 1;
    for (size_t panel = 0; panel < tile->panel_count;) {
        size_t done = is_one_int8_token ? VARIANT(stream_int8_panels)(tile, panel) : 0;
        if (done == 0) {
            walk_panel(tile, panel, slab_depth, multiply);
        }
        panel += ingot_max(done, 1);
    }
}

/* Slab after slab, so that a stretch of the activations serves every panel while it is near. */
static void sweep_depth(const linear_tile *tile, size_t slab_depth, slab_multiplier multiply) {
    for (size_t slab = 0; slab * slab_depth < tile->input.width; slab++) {
        for (size_t panel = 0; panel < tile->panel_count; panel++) {
            bool wraps = panel + 1 == tile->panel_count;
            const ingot_panel *next = tile->panels[wraps ? 0 : panel + 1];
            slab_job job = {panel, ingot_tile_range(slab, slab_depth, tile->input.width),
                            .upcoming_bytes = slab_bytes(next, slab_depth)};
            job.upcoming = (uintptr_t)next->weights + (slab + wraps) * job.upcoming_bytes;
            multiply(tile, &job);
        }
    }
}

static void multiply_panels(linear_tile tile, const ingot_rows *input) {
    take_input(&tile, input, (uint8_t *)tile.slab + INGOT_LINEAR_SCRATCH_BYTES);
    bool is_int8 = input->type == INGOT_TYPE_I8;
    size_t slab_depth = is_int8 ? INT8_SLAB_DEPTH : FLOAT_SLAB_DEPTH;
    slab_multiplier multiply = is_int8 ? VARIANT(multiply_int8_slab) : VARIANT(multiply_float_slab);
    if (tile_token_count(&tile) <= MAX_STREAMED_TOKENS) {
        stream_panels(&tile, slab_depth, multiply);
    } else {
        sweep_depth(&tile, slab_depth, multiply);
    }
}

/* Only the gate's panels, or the up projection's. Their sums stay where they are. */
static linear_tile half_of(const linear_tile *tile, size_t matrix) {
    linear_tile half = *tile;
    half.panel_count /= 2;
    half.panel_stride *= 2;
    half.sums += matrix * tile->panel_stride;
    for (size_t i = 0; i < half.panel_count; i++) {
        half.panels[i] = tile->panels[2 * i + matrix];
    }
    return half;
}

ingot_fault VARIANT(linear_f32)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_linear_args *args = &any->linear;
    linear_tile tile = {.args = args, .store_head = VARIANT(store_head)};
    if (!begin_tile(&tile, where)) {
        return INGOT_FAULT_NONE;
    }
    if (args->up_input.width != 0) {
        multiply_panels(half_of(&tile, 0), &args->input);
        multiply_panels(half_of(&tile, 1), &args->up_input);
    } else {
        multiply_panels(tile, &args->input);
    }
    return VARIANT(write_tile)(&tile);
}

/* The inputs' types choose the arithmetic. The two names tell profiles which ceiling applies. */
ingot_fault VARIANT(linear_a8)(const ingot_kernel_args *any, ingot_tile where) {
    return VARIANT(linear_f32)(any, where);
}
