#include "quantize/convert.h"

#include "base/size.h"
#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "dtype/nvfp4.h"

#include <math.h>
#include <stdatomic.h>

enum {
    PIECE = 2048, /* elements decoded at a time: whole blocks of every type */
    PIECES_PER_TASK = 64
};

size_t ingot_conversion_rows(const ingot_conversion *conversion) {
    const ingot_stored_tensor *source = conversion->source;
    return source->rank > 1 || conversion->interleaved_head ? source->shape[0] : 1;
}

static size_t row_elements(const ingot_conversion *conversion) {
    return conversion->source->elements / ingot_conversion_rows(conversion);
}

size_t ingot_conversion_row_bytes(const ingot_conversion *conversion) {
    return ingot_encoded_bytes(conversion->type, row_elements(conversion));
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
    conversion->scale = conversion->type == INGOT_TYPE_NVFP4 ? ingot_nvfp4_tensor_scale(peak) : 1;

    /* Whether a type can hold the peak shows in a round trip. */
    float block[INGOT_NVFP4_BLOCK] = {peak / conversion->scale};
    uint8_t encoded[sizeof block];
    if (isfinite(peak)) {
        ingot_type_encoder(conversion->type)(block, encoded, INGOT_COUNT(block));
        ingot_decode(conversion->type, encoded, 0, INGOT_COUNT(block), block);
    }
    if (!isfinite(block[0])) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%s' has a weight of %g, which %s cannot hold",
                          job.source->name, peak, ingot_type_name(conversion->type));
    }
    return INGOT_OK;
}

typedef struct encode_job {
    const ingot_conversion *conversion;
    size_t first_row;
    uint8_t *encoded;
} encode_job;

static size_t source_row(const ingot_conversion *conversion, size_t row) {
    size_t head = conversion->interleaved_head;
    return head == 0 ? row : row / head * head + row % 2 * (head / 2) + row % head / 2;
}

static void encode_row(void *argument, size_t index, size_t thread) {
    (void)thread;
    const encode_job *job = argument;
    const ingot_conversion *conversion = job->conversion;
    size_t width = row_elements(conversion);
    size_t start = source_row(conversion, job->first_row + index) * width;
    uint8_t *encoded = job->encoded + index * ingot_conversion_row_bytes(conversion);
    float values[PIECE] = {0};
    for (size_t column = 0; column < width; column += PIECE) {
        size_t count = ingot_min(PIECE, width - column);
        ingot_decode(conversion->source->type, conversion->source->data, start + column, count,
                     values);
        for (size_t i = 0; i < count; i++) {
            values[i] = values[i] * conversion->source_scale / conversion->scale;
        }
        ingot_type_encoder(conversion->type)(
            values, encoded + ingot_encoded_bytes(conversion->type, column), count);
    }
}

void ingot_conversion_encode(ingot_pool *pool, const ingot_conversion *conversion, size_t first_row,
                             size_t rows, void *encoded) {
    encode_job job = {conversion, first_row, encoded};
    ingot_pool_run(pool, encode_row, &job, rows);
}
