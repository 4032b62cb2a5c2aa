/* Convolutions and matmuls. x counts a matrix's tiles, row after row, and y is a matrix. Windows
 * are gathered straight into local memory. */
#include "image.cl"
#include "tile.cl"
#include "write_out.cl"

#define QUADS (INGOT_SPAN / 4)

typedef struct shared {
    float_tile tile;
    uint starts[TILE_ROWS][4];
} shared;

/* Rows and columns past the matrix's ends repeat the last ones. */
typedef struct position {
    uint first_row; /* of the output */
    uint rows;
    uint first_column; /* of the matrix */
    uint first_channel;
    uint depth;
} position;

/* The place of one of a row's inputs, or a negative number for padding. */
DEVICE long find_input(const arguments *a, LOCAL const shared *s, position at, uint row,
                       const uint *offsets, uint channel) {
    uint start[4] = {s->starts[row][0], s->starts[row][1], s->starts[row][2], s->starts[row][3]};
    uint pixel = pixel_at(a, start, offsets);
    return pixel == PADDING ? -1 : (long)pixel * a->input_channels + at.first_channel + channel;
}

/* An item keeps its place in the depth, and so its tap, through all of its rows. */
DEVICE void stage_windows(const arguments *a, LOCAL shared *s, position at, uint first) {
    const bool in_quads = a->channels % 4 == 0;
    const uint pieces = in_quads ? QUADS : INGOT_SPAN;
    const uint i = ITEM % pieces * (INGOT_SPAN / pieces);
    const uint channel = (first + i) % a->channels;
    uint offsets[3];
    find_tap(a, (first + i) / a->channels, offsets);
    for (uint row = ITEM / pieces; row < TILE_ROWS; row += ITEMS / pieces) {
        long place = first + i < at.depth ? find_input(a, s, at, row, offsets, channel) : -1;
        LOCAL ELEMENT *target = s->tile.inputs + row * INPUT_STRIDE + i;
        if (in_quads) {
            stage_4(place < 0 ? (VECTOR(float, 4))0.0f : load_4(a->input, place), target);
        } else {
            *target = place < 0 ? 0 : load(a->input, place);
        }
    }
}

/* For a whole tile of a pointwise product. */
DEVICE void stage_rows(const arguments *a, LOCAL shared *s, position at, uint first) {
    const uint step = ITEMS / QUADS;
    const uint i = ITEM % QUADS * 4;
    ulong place =
        (ulong)(at.first_row + ITEM / QUADS) * a->input_channels + at.first_channel + first + i;
    LOCAL ELEMENT *target = s->tile.inputs + ITEM / QUADS * INPUT_STRIDE + i;
#pragma unroll 2
    for (uint row = 0; row < TILE_ROWS; row += step) {
        stage_4(load_4(a->input, place + (ulong)row * a->input_channels),
                target + row * INPUT_STRIDE);
    }
}

/* An item keeps its columns through all of its turns. */
DEVICE void stage_strips(const arguments *a, LOCAL shared *s, position at, uint first) {
    const uint step = 4 * ITEMS / TILE_COLUMNS;
    const uint padded =
        (a->columns + INGOT_STRIP_COLUMNS - 1) / INGOT_STRIP_COLUMNS * INGOT_STRIP_COLUMNS;
    const uint k = first + 4 * ITEM / TILE_COLUMNS;
    uint column = GROUP_Y * padded + min(at.first_column + 4 * ITEM % TILE_COLUMNS, padded - 4);
    ulong place = strip_index(at.depth, k, column);
    LOCAL ELEMENT *target = s->tile.weights + 4 * ITEM;
#pragma unroll 2
    for (uint i = 0; i < INGOT_SPAN; i += step) {
        stage_4(k + i < at.depth ? load_4(a->strips, place + i * INGOT_STRIP_COLUMNS)
                                 : (VECTOR(float, 4))0.0f,
                target + i * TILE_COLUMNS);
    }
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    const uint across = (a->columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
    const uint group = a->is_grouped ? GROUP_Y : 0;
    position at;
    at.first_row = (GROUP_Y - group) * a->rows + GROUP_X / across * TILE_ROWS;
    at.rows = min(a->rows - GROUP_X / across * TILE_ROWS, (uint)TILE_ROWS);
    at.first_column = GROUP_X % across * TILE_COLUMNS;
    at.first_channel = group * a->channels;
    at.depth = a->window[0] * a->window[1] * a->window[2] * a->channels;
    FOR_ITEMS(row, TILE_ROWS) {
        uint start[4];
        find_window(a, at.first_row + min(row, at.rows - 1), start);
        UNROLL
        for (uint i = 0; i < 4; i++) {
            s->starts[row][i] = start[i];
        }
    }
    floats sums[ROWS * VECTORS];
    clear_sums(sums);
    for (uint first = 0; first < at.depth; first += INGOT_SPAN) {
        BARRIER();
        if (a->is_pointwise && at.rows == TILE_ROWS && first + INGOT_SPAN <= at.depth) {
            stage_rows(a, s, at, first);
        } else {
            stage_windows(a, s, at, first);
        }
        stage_strips(a, s, at, first);
        BARRIER();
        if (own_row(0) < at.rows) {
            add_span(&s->tile, sums);
        }
    }
    float results[RESULTS];
    list_results(sums, results);
    for (uint i = 0; i < RESULTS; i++) {
        uint row = row_of_result(i);
        uint column = at.first_column + column_of_result(i);
        if (row < at.rows && column < a->columns) {
            write_out(a, at.first_row + row, group * a->columns + column, results[i]);
        }
    }
}
