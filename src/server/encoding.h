/* A job for an encoder: what /v1/embeddings and /v1/rerank have in common. */
#ifndef INGOT_SERVER_ENCODING_H
#define INGOT_SERVER_ENCODING_H

#include "server/fields.h"

enum {
    SERVER_MAX_ENCODER_INPUTS = 2048
};

/* The first member of each route's own struct. */
typedef struct server_encoding {
    server_job job;
    bool truncates;
    server_encoder_input *inputs;
    size_t count;
    size_t done;
    size_t tokens;
    float *results; /* [count, the encoder's width] */
    ingot_token_list scratch;
} server_encoding;

/* For its kind's table. */
ingot_status server_encoding_step(server_job *job, bool *is_done);
void server_encoding_free(server_job *job);

/* With room for `count` inputs. */
ingot_status server_encoding_create(server_exchange *exchange, const server_job_kind *kind,
                                    size_t size, size_t count);

/* To the scratch list. A control token typed into the text stays text. */
ingot_status server_encoding_append_text(server_exchange *exchange, server_encoding *encoding,
                                         const char *field, ingot_string text, uint32_t flags);

/* Makes an input of the scratch list. One that is too long is refused, unless the request allows
 * cutting it after `second_start`; zero stands for a single text. */
ingot_status server_encoding_add(server_exchange *exchange, server_encoding *encoding,
                                 const char *field, size_t second_start);

void server_encoding_put_usage(ingot_json_writer *json, const server_encoding *encoding);

#endif
