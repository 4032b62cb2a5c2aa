#include "quantize/convert.h"

#include "base/memory.h"
#include "base/size.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "dtype/nvfp4.h"
#include "quantize/rounding.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    PIECE = 2048, /* elements decoded at a time: whole blocks of every type */
    PIECES_PER_TASK = 64
};

size_t ingot_conversion_rows(const ingot_conversion *conversion) {
    const ingot_stored_tensor *source = conversion->source;
    return source->rank > 1 || conversion->rows.run ? source->shape[0] : 1;
}

static size_t row_elements(const ingot_conversion *conversion) {
    return conversion->source->elements / ingot_conversion_rows(conversion);
}

size_t ingot_conversion_row_bytes(const ingot_conversion *conversion) {
    return ingot_encoded_bytes(conversion->type, row_elements(conversion));
}

static void encode(ingot_type type, const float *values, void *encoded, size_t count) {
    ingot_encoder encoder = ingot_type_encoder(type);
    if (encoder) {
        encoder(values, encoded, count);
    } else {
        ingot_round_to_nearest(ingot_grid_of(type), values, encoded, count);
    }
}

typedef struct peak_job {
    const ingot_stored_tensor *source;
    atomic_uint peak; /* a magnitude's bits, which order as it does, with NaN on top */
} peak_job;

static void find_peak(void *argument, size_t index, size_t thread) {
    (void)thread;
    peak_job *job = argument;
    const ingot_stored_tensor *source = job->source;
    size_t first = index * PIECES_PER_TASK * PIECE;
    size_t end = ingot_min(first + PIECES_PER_TASK * PIECE, source->elements);
    unsigned peak = 0;
    for (; first < end; first += PIECE) {
        float values[PIECE] = {0};
        ingot_decode(source->type, source->data, first, ingot_min(PIECE, end - first), values);
        for (size_t i = 0; i < PIECE; i++) {
            unsigned magnitude = ingot_f32_bits(values[i]) & 0x7FFFFFFF;
            peak = magnitude > peak ? magnitude : peak;
        }
    }
    unsigned known = atomic_load(&job->peak);
    while (known < peak && !atomic_compare_exchange_weak(&job->peak, &known, peak)) {
    }
}

ingot_status ingot_conversion_measure(ingot_pool *pool, ingot_conversion *conversion) {
    peak_job job = {conversion->source, 0};
    ingot_pool_run(pool, find_peak, &job,
                   ingot_ceil_div(job.source->elements, PIECES_PER_TASK * PIECE));
    float peak = ingot_f32_from_bits(job.peak) * fabsf(conversion->source_scale);
    conversion->scale = conversion->has_scale ? ingot_nvfp4_tensor_scale(peak) : 1;

    /* Whether a type can hold the peak shows in a round trip. */
    float block[INGOT_LARGEST_BLOCK] = {peak / conversion->scale, -peak / conversion->scale};
    uint8_t encoded[sizeof block];
    if (isfinite(peak)) {
        encode(conversion->type, block, encoded, INGOT_COUNT(block));
        ingot_decode(conversion->type, encoded, 0, INGOT_COUNT(block), block);
    }
    const bool saturates = conversion->type == INGOT_TYPE_NVFP4 && !conversion->has_scale &&
                           peak > INGOT_E2M1_MAX * INGOT_E4M3_MAX;
    if (!isfinite(block[0]) || saturates) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s' has a weight of %g, which %s cannot hold",
                          job.source->name, peak, ingot_type_name(conversion->type));
    }
    return INGOT_OK;
}

typedef struct encode_job {
    const ingot_conversion *conversion;
    size_t first_row;
    size_t rows;
    uint8_t *encoded;
    float *tiles; /* two for each thread, with a metric */
} encode_job;

/* Decoding starts and ends at whole blocks, which a run of columns need not. */
static void decode_run(const ingot_stored_tensor *source, size_t first, size_t count,
                       float *values) {
    const size_t block = ingot_type_lookup(source->type)->block_elements;
    if (first % block == 0 && count % block == 0) {
        ingot_decode(source->type, source->data, first, count, values);
        return;
    }
    for (size_t done = 0, part; done < count; done += part) {
        float whole[INGOT_LARGEST_BLOCK];
        size_t skipped = (first + done) % block;
        part = ingot_min(block - skipped, count - done);
        ingot_decode(source->type, source->data, first + done - skipped, block, whole);
        memcpy(values + done, whole + skipped, part * sizeof *values);
    }
}

/* In the units of the result's tensor scale. */
static void read_values(const ingot_conversion *conversion, size_t row, size_t column, size_t count,
                        float *values) {
    const size_t start = ingot_source_index(&conversion->rows, row) * row_elements(conversion);
    const size_t run = conversion->columns.run;
    for (size_t done = 0, part; done < count; done += part) {
        part = run == 0 ? count : ingot_min(run - (column + done) % run, count - done);
        size_t first = start + ingot_source_index(&conversion->columns, column + done);
        decode_run(conversion->source, first, part, values + done);
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = values[i] * conversion->source_scale / conversion->scale;
    }
}

static void encode_row(void *argument, size_t index, size_t thread) {
    (void)thread;
    const encode_job *job = argument;
    const ingot_conversion *conversion = job->conversion;
    size_t width = row_elements(conversion);
    uint8_t *encoded = job->encoded + index * ingot_conversion_row_bytes(conversion);
    float values[PIECE] = {0};
    for (size_t column = 0; column < width; column += PIECE) {
        size_t count = ingot_min(PIECE, width - column);
        read_values(conversion, job->first_row + index, column, count, values);
        encode(conversion->type, values, encoded + ingot_encoded_bytes(conversion->type, column),
               count);
    }
}

static void encode_tile(void *argument, size_t index, size_t thread) {
    const encode_job *job = argument;
    const ingot_conversion *conversion = job->conversion;
    size_t width = row_elements(conversion);
    size_t first = index * INGOT_TILE_ROWS;
    size_t rows = ingot_min(INGOT_TILE_ROWS, job->rows - first);
    float *values = job->tiles + thread * 2 * INGOT_TILE_ROWS * width;
    for (size_t row = 0; row < rows; row++) {
        read_values(conversion, job->first_row + first + row, 0, width, values + row * width);
    }
    ingot_round_compensated(ingot_grid_of(conversion->type), conversion->metric, values, rows,
                            values + INGOT_TILE_ROWS * width,
                            job->encoded + first * ingot_conversion_row_bytes(conversion));
}

ingot_status ingot_conversion_encode(ingot_pool *pool, const ingot_conversion *conversion,
                                     size_t first_row, size_t rows, void *encoded) {
    encode_job job = {conversion, first_row, rows, encoded, NULL};
    if (!conversion->metric) {
        ingot_pool_run(pool, encode_row, &job, rows);
        return INGOT_OK;
    }
    size_t tile_bytes = INGOT_TILE_ROWS * row_elements(conversion) * sizeof *job.tiles;
    job.tiles = ingot_alloc(2 * ingot_pool_threads(pool), tile_bytes);
    if (!job.tiles) {
        return ingot_fail_memory();
    }
    ingot_pool_run(pool, encode_tile, &job, ingot_ceil_div(rows, INGOT_TILE_ROWS));
    ingot_free(job.tiles);
    return INGOT_OK;
}
