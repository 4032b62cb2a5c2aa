/* /v1/embeddings */
#include "server/encoding.h"
#include "server/routes.h"

#include <math.h>
#include <sodium.h>

typedef struct embeddings {
    server_encoding encoding;
    int64_t dimensions;
    char *base64; /* room for one, if they are wanted so */
} embeddings;

static size_t base64_bytes(size_t floats) {
    return sodium_base64_encoded_len(floats * sizeof(float), sodium_base64_VARIANT_ORIGINAL);
}

static void normalize(float *values, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (double)values[i] * values[i];
    }
    for (size_t i = 0; squares > 0 && i < count; i++) {
        values[i] = (float)(values[i] / sqrt(squares));
    }
}

static void put_embedding(ingot_json_writer *json, const embeddings *e, float *values) {
    const size_t count = (size_t)e->dimensions;
    normalize(values, count);
    if (e->base64) {
        sodium_bin2base64(e->base64, base64_bytes(count), (const unsigned char *)values,
                          count * sizeof *values, sodium_base64_VARIANT_ORIGINAL);
        ingot_json_put_text(json, "embedding", e->base64);
        return;
    }
    ingot_json_open_array(json, "embedding");
    for (size_t i = 0; i < count; i++) {
        ingot_json_put_float(json, NULL, values[i]);
    }
    ingot_json_close_array(json);
}

static ingot_status conclude(server_job *job, ingot_buffer *response) {
    const embeddings *e = (embeddings *)job;
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, response));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_text(&json, "object", "list");
    ingot_json_open_array(&json, "data");
    for (size_t i = 0; i < e->encoding.count; i++) {
        ingot_json_open_object(&json, NULL);
        ingot_json_put_text(&json, "object", "embedding");
        ingot_json_put_unsigned(&json, "index", i);
        put_embedding(&json, e, e->encoding.results + i * job->model->encoder->width);
        ingot_json_close_object(&json);
    }
    ingot_json_close_array(&json);
    server_encoding_put_usage(&json, &e->encoding);
    ingot_json_close_object(&json);
    return ingot_json_finish(&json);
}

static ingot_status read_options(server_exchange *exchange, embeddings *e) {
    const ingot_json *format;
    e->dimensions = (int64_t)exchange->model->encoder->width;
    INGOT_TRY(field_integer(exchange, "dimensions", 1, e->dimensions, &e->dimensions));
    INGOT_TRY(
        field_of_kind(exchange, exchange->request, "encoding_format", INGOT_JSON_STRING, &format));
    if (!format || ingot_string_is(format->string, "float")) {
        return INGOT_OK;
    }
    return ingot_string_is(format->string, "base64")
               ? SERVER_ALLOC(exchange, e->base64, base64_bytes((size_t)e->dimensions))
               : field_fail(exchange, "encoding_format", "expected 'float' or 'base64'");
}

ingot_status server_embed(server_exchange *exchange) {
    static const server_job_kind kind = {
        .step = server_encoding_step, .conclude = conclude, .free = server_encoding_free};
    const ingot_json *inputs;
    size_t count;
    INGOT_TRY(server_choose_model(exchange, SERVER_EMBEDS));
    INGOT_TRY(field_inputs(exchange, "input", SERVER_MAX_ENCODER_INPUTS, &inputs, &count));
    INGOT_TRY(server_encoding_create(exchange, &kind, sizeof(embeddings), count));
    INGOT_TRY(read_options(exchange, (embeddings *)exchange->job));
    server_encoding *e = (server_encoding *)exchange->job;
    for (const ingot_json *input = inputs; input < inputs + count; input++) {
        e->scratch.count = 0;
        INGOT_TRY(input->kind == INGOT_JSON_STRING
                      ? server_encoding_append_text(exchange, e, "input", input->string,
                                                    INGOT_ENCODE_ADD_SPECIAL)
                      : field_tokens(exchange, "input", input, &e->scratch));
        INGOT_TRY(server_encoding_add(exchange, e, "input", 0));
    }
    return INGOT_OK;
}
