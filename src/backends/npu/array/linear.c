/* One projection of a language model's matmul. A block of rows is some tokens, and a block of
 * columns whole grains of panels. The steps go through the depth, and for each stretch through the
 * panels. */
#include "backends/npu/array/mapping.h"

enum { /* a mapping's sizes */
    TOKENS,
    COLUMNS,
    PANELS, /* of one step */
    DEPTH
};

enum {
    MOST_TOKENS = 32
};

static const ingot_projection *given_projection(const array_mapping *m) {
    return &m->step->args.linear.projections[m->part];
}

static size_t count_panels(const array_mapping *m, size_t columns) {
    return ingot_panel_count(columns) * ingot_matrices_under(given_projection(m)->gate);
}

/* Some columns of the tokens' rows, which are dense in the packet. */
static array_box box_of_rows(ingot_type type, size_t width, ingot_range tokens,
                             ingot_range columns) {
    const bool has_spans = type == INGOT_TYPE_I8;
    const size_t height = has_spans ? INGOT_TOKEN_BLOCK : 1;
    const size_t stride = ingot_rows_bytes(type, height, width);
    const size_t run = ingot_rows_bytes(type, height, array_length(columns));
    return (array_box){
        (int64_t)(tokens.first / height * stride + ingot_rows_bytes(type, height, columns.first)),
        .run = run,
        .rank = 1,
        .axes = {{ingot_ceil_div(array_length(tokens), height), (int64_t)stride, run}},
    };
}

/* Panels of the block, each as its header and a stretch of the depth, which may be empty. */
static void move_panels(const array_mapping *m, size_t first, size_t count, ingot_range depth,
                        array_packet *packet) {
    const ingot_projection *projection = m->parameters.args.linear.projections;
    const ingot_type type = (ingot_type)m->step->weight_types[m->part];
    const size_t whole = given_projection(m)->panel_bytes[0];
    array_box box = {(int64_t)(first * whole), .run = sizeof(ingot_panel), .rank = 1,
                     .axes = {{count, (int64_t)whole,
                               depth.end > 0 ? projection->panel_bytes[0] : sizeof(ingot_panel)}}};
    array_move(m, packet, &projection->panels, box);
    box.start +=
        (int64_t)(sizeof(ingot_panel) + INGOT_PANEL_ROWS * ingot_encoded_bytes(type, depth.first));
    box.place = sizeof(ingot_panel);
    box.run = INGOT_PANEL_ROWS * ingot_encoded_bytes(type, array_length(depth));
    array_move(m, packet, &projection->panels, box);
}

static void move_write_out(const array_mapping *m, ingot_range tokens, ingot_range columns,
                           array_packet *packet) {
    const ingot_projection *given = given_projection(m);
    const ingot_projection *projection = m->parameters.args.linear.projections;
    const size_t angles = 2 * given->rotation.pairs;
    const bool has_tokens = array_length(tokens) > 0;
    array_move(m, packet, &projection->addend,
               box_of_rows(INGOT_TYPE_F32, given->addend_stride,
                           given->addend_stride != 0 ? tokens : (ingot_range){0, has_tokens},
                           columns));
    array_move(m, packet, &projection->head_norm,
               (array_box){.run = given->head_size * sizeof(float)});
    array_move(m, packet, &projection->rotation.angles,
               box_of_rows(INGOT_TYPE_F32, angles, tokens, (ingot_range){0, angles}));
    array_move(m, packet, &projection->output.data,
               box_of_rows(given->output.type, given->output.width, tokens, columns));
}

static void describe(const array_mapping *m, array_place at, array_packet *packet) {
    const ingot_linear_args *given = &m->step->args.linear;
    const ingot_range columns =
        ingot_tile_range(at.column_block, m->sizes[COLUMNS], given_projection(m)->output.width);
    const size_t first_panel = count_panels(m, columns.first);
    const size_t panel_steps = ingot_ceil_div(count_panels(m, m->sizes[COLUMNS]), m->sizes[PANELS]);
    ingot_range tokens = ingot_tile_range(at.row_block, m->sizes[TOKENS], given->tokens);
    ingot_range panels = {0, count_panels(m, array_length(columns))};
    ingot_range depth = {0, 0};
    if (at.sends) {
        tokens.first = ingot_min(tokens.first + at.slice * INGOT_TOKEN_BLOCK, tokens.end);
        tokens.end = ingot_min(tokens.first + INGOT_TOKEN_BLOCK, tokens.end);
        move_write_out(m, tokens, columns, packet);
    } else {
        panels = ingot_tile_range(at.step % panel_steps, m->sizes[PANELS], panels.end);
        panels.first = ingot_min(panels.first, panels.end);
        depth = ingot_tile_range(at.step / panel_steps, m->sizes[DEPTH], given->input.width);
        array_move(m, packet, &m->parameters.args.linear.input.data,
                   box_of_rows(given->input.type, given->input.width, tokens, depth));
    }
    move_panels(m, first_panel + panels.first, array_length(panels), depth, packet);
    uint32_t *counts = packet->command.packet.counts;
    if (packet->fifo == INGOT_ARRAY_SHARED) {
        counts[INGOT_ARRAY_COLUMNS] = (uint32_t)array_length(columns);
        counts[INGOT_ARRAY_DEPTH] = (uint32_t)array_length(depth);
        counts[INGOT_ARRAY_FIRST_PANEL] = (uint32_t)panels.first;
        counts[INGOT_ARRAY_PANELS] = (uint32_t)array_length(panels);
    } else {
        counts[INGOT_ARRAY_ROWS] = (uint32_t)array_length(tokens);
    }
}

static void bind_write_out(array_mapping *m, ingot_projection *projection) {
    const size_t columns = m->sizes[COLUMNS];
    const size_t tokens = ingot_min(m->sizes[TOKENS], INGOT_TOKEN_BLOCK);
    m->cursors[INGOT_ARRAY_SHARED] = count_panels(m, columns) * sizeof(ingot_panel);
    m->cursors[INGOT_ARRAY_OWN] = 0;
    m->packet_bytes[INGOT_ARRAY_SHARED] =
        ingot_max(m->packet_bytes[INGOT_ARRAY_SHARED], m->cursors[INGOT_ARRAY_SHARED]);
    array_bind(m, &projection->head_norm, INGOT_ARRAY_SHARED,
               projection->head_size * sizeof(float));
    array_bind(m, &projection->addend, INGOT_ARRAY_OWN,
               (projection->addend_stride != 0 ? tokens : 1) * columns * sizeof(float));
    array_bind(m, &projection->rotation.angles, INGOT_ARRAY_OWN,
               tokens * 2 * projection->rotation.pairs * sizeof(float));
    array_bind(m, &projection->output.data, INGOT_ARRAY_OUT,
               ingot_rows_bytes(projection->output.type, tokens, columns));
    array_bind_count(m, &projection->output.width, INGOT_ARRAY_SHARED, INGOT_ARRAY_COLUMNS);
    if (projection->addend_stride != 0) {
        array_bind_count(m, &projection->addend_stride, INGOT_ARRAY_SHARED, INGOT_ARRAY_COLUMNS);
    }
}

static bool try_block(array_mapping *m, size_t tokens, size_t grains, size_t step_panels) {
    const ingot_linear_args *given = &m->step->args.linear;
    const size_t columns = grains * given_projection(m)->grain * INGOT_PANEL_ROWS;
    const size_t panels = count_panels(m, columns);
    const size_t depth =
        given->input.type == INGOT_TYPE_I8 ? INGOT_ARRAY_LINEAR_DEPTH : INGOT_ARRAY_FLOAT_DEPTH;
    tokens = ingot_min(tokens, given->tokens);
    const size_t slices = ingot_ceil_div(tokens, INGOT_TOKEN_BLOCK);
    const size_t steps =
        ingot_ceil_div(given->input.width, depth) * ingot_ceil_div(panels, step_panels);
    ingot_linear_args *args = &array_begin(m, steps + slices, slices)->linear;
    ingot_projection *projection = args->projections;
    *projection = *given_projection(m);
    projection->panel_bytes[0] =
        ingot_panel_bytes((ingot_type)m->step->weight_types[m->part], depth);
    m->sizes[TOKENS] = tokens;
    m->sizes[COLUMNS] = columns;
    m->sizes[PANELS] = step_panels;
    m->sizes[DEPTH] = depth;
    m->row_blocks = ingot_ceil_div(given->tokens, tokens);
    m->column_blocks = ingot_ceil_div(projection->output.width, columns);
    array_bind_count(m, &args->input.width, INGOT_ARRAY_SHARED, INGOT_ARRAY_DEPTH);
    array_bind(m, &args->input.data, INGOT_ARRAY_OWN,
               ingot_rows_bytes(args->input.type, tokens, depth));
    array_bind(m, &projection->panels, INGOT_ARRAY_SHARED,
               step_panels * projection->panel_bytes[0]);
    bind_write_out(m, projection);
    m->parameters.sums_stride = (uint32_t)(tokens * INGOT_PANEL_ROWS);
    m->sums_bytes = panels * tokens * INGOT_PANEL_ROWS * sizeof(float);
    m->clears_sums = true;
    m->scratch_bytes = INGOT_ARRAY_LINEAR_SCRATCH;
    m->describe = describe;
    return array_fits(m);
}

/* The tokens share the unpacking, so they come first. A block is as narrow as a step allows, since
 * the tokens' rows are sent anew for each. */
void array_map_linear(array_mapping *m) {
    const size_t grain_panels = count_panels(m, given_projection(m)->grain * INGOT_PANEL_ROWS);
    for (size_t tokens = MOST_TOKENS; tokens > 0; tokens -= INGOT_TOKEN_BLOCK) {
        const size_t fewest = tokens > 2 * INGOT_TOKEN_BLOCK ? 2 : 1;
        for (size_t panels = INGOT_LINEAR_TILE_PANELS / 2; panels >= fewest; panels /= 2) {
            if (try_block(m, tokens, ingot_max(panels / grain_panels, 1), panels)) {
                return;
            }
        }
    }
}
