/* The matmul for many tokens. y counts blocks of `group_rows` tokens, or an expert's batches.
 *
 * With DOTS, int8 inputs meet the weights' codes in integer dot products. Otherwise both become
 * floats as they are staged. */
#include "projection.cl"
#include "tile.cl"

#if DOTS

/* By word or run, and then by row or column. */
typedef struct staged {
    uint inputs[8][TILE_ROWS];
    float input_sums[2][TILE_ROWS];
    float input_scales[TILE_ROWS];
    uint weights[8][TILE_COLUMNS];
    float scales[2][TILE_COLUMNS];
    float mins[2][TILE_COLUMNS];
} staged;

DEVICE void stage_input(LOCAL staged *tile, tensor input, uint depth, uint token, uint first,
                        uint row) {
    GLOBAL const quantized_span *span = span_at(input, depth, token, first / INGOT_SPAN);
    for (uint word = 0; word < 8; word++) {
        tile->inputs[word][row] = span->codes[word];
    }
    tile->input_sums[0][row] = span->run_sums[0];
    tile->input_sums[1][row] = span->run_sums[1];
    tile->input_scales[row] = span->scale;
}

DEVICE void stage_weights(LOCAL staged *tile, tensor weights, ulong start, uint count,
                          uint column) {
    weight_span w = unpack(weights, start / INGOT_SPAN);
    UNROLL
    for (uint word = 0; word < 8; word++) {
        tile->weights[word][column] = w.codes[word];
    }
    UNROLL
    for (uint run = 0; run < 2; run++) {
        tile->scales[run][column] = w.scales[run];
        tile->mins[run][column] = w.mins[run];
    }
}

DEVICE float span_product(LOCAL const staged *tile, uint row, uint column) {
    float product = 0;
    UNROLL
    for (uint run = 0; run < 2; run++) {
        int sum = 0;
        UNROLL
        for (uint word = 4 * run; word < 4 * run + 4; word++) {
            sum = dot_bytes(tile->inputs[word][row], tile->weights[word][column], sum);
        }
        product += (float)sum * tile->scales[run][column] +
                   tile->input_sums[run][row] * tile->mins[run][column];
    }
    return product;
}

DEVICE void multiply(LOCAL const staged *tile, floats *sums) {
    FOR_BLOCK(r, v) {
        float lanes[LANES];
        for (uint i = 0; i < LANES; i++) {
            lanes[i] = span_product(tile, own_row(r), own_column(v) + i);
        }
        sums[r * VECTORS + v] += LOAD_VECTOR(LANES, lanes) * tile->input_scales[own_row(r)];
    }
}

#else

typedef float_tile staged;
#define multiply add_span

DEVICE void stage_input(LOCAL staged *tile, tensor input, uint depth, uint token, uint first,
                        uint row) {
    LOCAL ELEMENT *target = tile->inputs + row * INPUT_STRIDE;
    ulong start = (ulong)token * depth + first;
    if (input.type == INGOT_TYPE_I8) {
        GLOBAL const quantized_span *span = span_at(input, depth, token, first / INGOT_SPAN);
        UNROLL
        for (uint i = 0; i < INGOT_SPAN; i++) {
            target[i] = quantized_input(span, i);
        }
    } else if (first + INGOT_SPAN <= depth) {
        UNROLL
        for (uint i = 0; i < INGOT_SPAN; i += 4) {
            stage_4(load_4(input, start + i), target + i);
        }
    } else {
        for (uint i = 0; i < INGOT_SPAN; i++) {
            target[i] = first + i < depth ? load(input, start + i) : 0;
        }
    }
}

DEVICE void stage_weights(LOCAL staged *tile, tensor weights, ulong start, uint count,
                          uint column) {
    if (has_integer_codes(weights)) {
        weight_span w = unpack(weights, start / INGOT_SPAN);
        UNROLL
        for (uint i = 0; i < INGOT_SPAN; i++) {
            tile->weights[i * TILE_COLUMNS + column] = weight_of(&w, i);
        }
        return;
    }
    for (uint i = 0; i < INGOT_SPAN; i++) {
        tile->weights[i * TILE_COLUMNS + column] =
            i < count ? load_float_weight(weights, start + i) : 0;
    }
}

#endif

typedef struct shared {
    staged tile;
    float values[TILE_ROWS * INGOT_MAX_GROUP]; /* [group_rows, group_columns] */
    uint targets[TILE_ROWS];
} shared;

/* Where the group is. Rows and columns past the ends repeat the last ones. */
typedef struct position {
    uint expert;
    uint rows;
    uint first_column; /* of the group */
    uint end_column;
    uint column; /* of the tile */
} position;

DEVICE void multiply_matrix(const arguments *a, LOCAL shared *s, position at, uint matrix) {
    floats sums[ROWS * VECTORS];
    clear_sums(sums);
    for (uint first = 0; first < a->depth; first += INGOT_SPAN) {
        BARRIER();
        FOR_ITEMS(row, TILE_ROWS) {
            uint token = s->targets[min(row, at.rows - 1)] / a->slots_per_input;
            stage_input(&s->tile, input_of(a, matrix), a->depth, token, first, row);
        }
        FOR_ITEMS(i, TILE_COLUMNS) {
            ulong row = (ulong)at.expert * a->output_width + min(at.column + i, at.end_column - 1);
            stage_weights(&s->tile, weights_of(a, matrix), row * a->depth + first, a->depth - first,
                          i);
        }
        BARRIER();
        if (own_row(0) < at.rows) {
            multiply(&s->tile, sums);
        }
    }
    float results[RESULTS];
    list_results(sums, results);
    for (uint i = 0; i < RESULTS; i++) {
        uint row = row_of_result(i);
        uint column = at.column + column_of_result(i);
        if (row < at.rows && column < at.end_column) {
            take_sum(a, matrix, at.expert, s->targets[row], column, results[i],
                     s->values + row * a->group_columns + column - at.first_column);
        }
    }
}

DEVICE void run(const arguments *a, LOCAL shared *s) {
    position at;
    at.expert = 0;
    at.first_column = GROUP_X * a->group_columns;
    at.end_column = min(at.first_column + a->group_columns, a->output_width);
    uint first = GROUP_Y * a->group_rows;
    uint end = min(first + a->group_rows, a->tokens);
    if (exists(a->sorted)) {
        expert_batch batch = AS(expert_batch, a->sorted)[GROUP_Y];
        at.expert = (uint)batch.expert;
        first = (uint)batch.first;
        end = (uint)batch.end;
    }
    uint tiles = (at.end_column - at.first_column + TILE_COLUMNS - 1) / TILE_COLUMNS;
    for (; first < end; first += a->group_rows) {
        at.rows = min(end - first, a->group_rows);
        FOR_ITEMS(row, at.rows) {
            s->targets[row] = output_row(a, first + row);
        }
        for (uint pass = 0; pass < tiles * matrix_count(a); pass++) {
            at.column = at.first_column + pass % tiles * TILE_COLUMNS;
            multiply_matrix(a, s, at, pass / tiles);
        }
        finish_rows(a, s->values, a->group_columns, s->targets, at.rows, at.first_column,
                    at.end_column - at.first_column);
    }
}
