/* A text encoder such as BERT: an embedding of one text, or a score for a pair. */
#ifndef INGOT_SERVER_ENCODER_H
#define INGOT_SERVER_ENCODER_H

#include "base/memory.h"
#include "ingot/graph.h"
#include "ingot/tokenizer.h"

typedef enum server_pooling {
    SERVER_POOLING_AS_PUBLISHED,
    SERVER_POOLING_MEAN,
    SERVER_POOLING_FIRST,
    SERVER_POOLING_LAST,
} server_pooling;

typedef struct server_encoder {
    ingot_graph *graph;
    server_pooling pooling;
    ingot_tokenizer *tokenizer;
    size_t context;
    bool is_reranker;
    size_t width; /* of a result */
    const ingot_tensor *output;
    ingot_binding *bindings; /* the inputs first */
    size_t binding_count;
    ingot_arena arena;
} server_encoder;

/* Set the first two fields and zero the rest, and close it after a failure too. It borrows the
 * graph. The tokenizer and the settings are in the folder of the graph's file, or in the one above.
 */
ingot_status server_encoder_open(server_encoder *encoder, const char *path);
void server_encoder_close(server_encoder *encoder);

typedef struct server_encoder_input {
    int32_t *ids; /* at most the context */
    size_t count;
    size_t second_start; /* where a pair's second text begins, or else the count */
} server_encoder_input;

/* One input at a time, so that no other can change its result. */
ingot_status server_encoder_run(server_encoder *encoder, server_encoder_input input, float *result);

#endif
