/* The inner loop of the float products. A group multiplies TILE_ROWS by TILE_COLUMNS in local
 * memory, a span of the depth at a time, and an item keeps ROWS by VECTORS sums in registers.
 *
 * With HALF_SUMS a span is summed in halves, and the spans in floats. A span whose sum overflows is
 * summed again in floats, so the mode loses precision and never range. */
#define TILE_ROWS (ITEMS / ITEMS_ACROSS * ROWS)
#define TILE_COLUMNS (ITEMS_ACROSS * VECTORS * LANES)
#define INPUT_STRIDE (INGOT_SPAN + 4) /* keeps neighbouring rows in different banks */

#if HALF_SUMS == NATIVE
#define ELEMENT half
#else
#define ELEMENT float
#endif

typedef VECTOR(float, LANES) floats;
typedef VECTOR(ELEMENT, LANES) elements;

typedef struct float_tile {
    ELEMENT inputs[TILE_ROWS * INPUT_STRIDE] __attribute__((aligned(64)));
    ELEMENT weights[INGOT_SPAN * TILE_COLUMNS] __attribute__((aligned(64)));
} float_tile;

#define FOR_BLOCK(r, v)                                                                            \
    UNROLL                                                                                         \
    for (uint r = 0; r < ROWS; r++)                                                                \
        UNROLL                                                                                     \
    for (uint v = 0; v < VECTORS; v++)

DEVICE uint own_row(uint r) {
    return ITEM / ITEMS_ACROSS * ROWS + r;
}

/* Neighbouring items have neighbouring vectors. */
DEVICE uint own_column(uint v) {
    return (v * ITEMS_ACROSS + ITEM % ITEMS_ACROSS) * LANES;
}

/* Each is a constant offset from one pointer of the item's. */
DEVICE elements weights_at(LOCAL const float_tile *tile, uint k, uint v) {
    LOCAL const ELEMENT *own = tile->weights + own_column(0);
    return *(LOCAL const elements *)(own + (size_t)k * TILE_COLUMNS + v * ITEMS_ACROSS * LANES);
}

DEVICE ELEMENT input_at(LOCAL const float_tile *tile, uint k, uint r) {
    LOCAL const ELEMENT *own = tile->inputs + own_row(0) * INPUT_STRIDE;
    return (own + k)[r * INPUT_STRIDE];
}

DEVICE void add_span_in_floats(LOCAL const float_tile *tile, floats *sums) {
#pragma unroll 4
    for (uint k = 0; k < INGOT_SPAN; k++) {
        FOR_BLOCK(r, v) {
            sums[r * VECTORS + v] +=
                CONVERT(float, LANES, weights_at(tile, k, v)) * (float)input_at(tile, k, r);
        }
    }
}

#if HALF_SUMS

DEVICE elements add_half_product(elements sum, elements weights, ELEMENT input) {
    sum += weights * input;
#if HALF_SUMS == EMULATED
    float lanes[LANES];
    STORE_VECTOR(LANES, sum, lanes);
    for (uint i = 0; i < LANES; i++) {
        lanes[i] = round_to_half(lanes[i]);
    }
    sum = LOAD_VECTOR(LANES, lanes);
#endif
    return sum;
}

DEVICE void add_span(LOCAL const float_tile *tile, floats *sums) {
    elements parts[ROWS * VECTORS];
    FOR_BLOCK(r, v) {
        parts[r * VECTORS + v] = (elements)(ELEMENT)0;
    }
    for (uint k = 0; k < INGOT_SPAN; k++) {
        FOR_BLOCK(r, v) {
            parts[r * VECTORS + v] = add_half_product(parts[r * VECTORS + v],
                                                      weights_at(tile, k, v), input_at(tile, k, r));
        }
    }
    floats check = (floats)0.0f;
    FOR_BLOCK(r, v) {
        check += CONVERT(float, LANES, parts[r * VECTORS + v]);
    }
    float lanes[LANES];
    STORE_VECTOR(LANES, check, lanes);
    for (uint i = 1; i < LANES; i++) {
        lanes[0] += lanes[i];
    }
    if (!isfinite(lanes[0])) {
        add_span_in_floats(tile, sums);
        return;
    }
    FOR_BLOCK(r, v) {
        sums[r * VECTORS + v] += CONVERT(float, LANES, parts[r * VECTORS + v]);
    }
}

#else
#define add_span add_span_in_floats
#endif

DEVICE void clear_sums(floats *sums) {
    FOR_BLOCK(r, v) {
        sums[r * VECTORS + v] = (floats)0.0f;
    }
}

/* An item's sums one by one, for a write-out that is too long to unroll. */
#define RESULTS (ROWS * VECTORS * LANES)

DEVICE void list_results(const floats *sums, float *results) {
    FOR_BLOCK(r, v) {
        STORE_VECTOR(LANES, sums[r * VECTORS + v], results + (r * VECTORS + v) * LANES);
    }
}

DEVICE uint row_of_result(uint i) {
    return own_row(i / LANES / VECTORS);
}

DEVICE uint column_of_result(uint i) {
    return own_column(i / LANES % VECTORS) + i % LANES;
}

DEVICE void stage_4(VECTOR(float, 4) values, LOCAL ELEMENT *place) {
    *(LOCAL VECTOR(ELEMENT, 4) *)place = CONVERT(ELEMENT, 4, values);
}
