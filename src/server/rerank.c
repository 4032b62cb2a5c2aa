/* /v1/rerank, in the form that Cohere and Jina gave it. */
#include "server/encoding.h"
#include "server/routes.h"
#include "text/tokenizer_parts.h"

#include <math.h>
#include <stdlib.h>

typedef struct ranking {
    server_encoding encoding;
    const ingot_json *documents;
    bool returns_documents;
    int64_t top_count;
    size_t *order;
} ranking;

/* A document is a string, or an object with one. */
static const ingot_json *text_of(const ranking *r, size_t index) {
    const ingot_json *document = &r->documents->items[index];
    return document->kind == INGOT_JSON_OBJECT ? ingot_json_get(document, "text") : document;
}

static int compare_scores(const void *left, const void *right, void *results) {
    const size_t a = *(const size_t *)left;
    const size_t b = *(const size_t *)right;
    const float *scores = results;
    return scores[a] > scores[b] ? -1 : scores[a] < scores[b] ? 1 : (a > b) - (a < b);
}

static ingot_status conclude(server_job *job, ingot_buffer *response) {
    const ranking *r = (ranking *)job;
    const server_encoding *e = &r->encoding;
    qsort_r(r->order, e->count, sizeof *r->order, compare_scores, e->results);
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, response));
    ingot_json_open_object(&json, NULL);
    ingot_json_open_array(&json, "results");
    for (size_t i = 0; i < e->count && i < (size_t)r->top_count; i++) {
        const size_t index = r->order[i];
        ingot_json_open_object(&json, NULL);
        ingot_json_put_unsigned(&json, "index", index);
        ingot_json_put_real(&json, "relevance_score", 1 / (1 + exp(-(double)e->results[index])));
        if (r->returns_documents) {
            ingot_json_open_object(&json, "document");
            ingot_json_put_string(&json, "text", text_of(r, index)->string);
            ingot_json_close_object(&json);
        }
        ingot_json_close_object(&json);
    }
    ingot_json_close_array(&json);
    server_encoding_put_usage(&json, e);
    ingot_json_close_object(&json);
    return ingot_json_finish(&json);
}

/* The query stays at the front of the scratch list, with the separators. RoBERTa's second one is of
 * the first text's type too. */
static ingot_status add_pairs(server_exchange *exchange, ranking *r, ingot_string query) {
    server_encoding *e = &r->encoding;
    const ingot_tokenizer *tokenizer = exchange->model->tokenizer;
    INGOT_TRY(server_encoding_append_text(exchange, e, "query", query, INGOT_ENCODE_ADD_SPECIAL));
    for (size_t i = 1; i < tokenizer->pair_separators; i++) {
        INGOT_TRY(ingot_token_list_append(&e->scratch, tokenizer->closing_id));
    }
    const size_t second_start = e->scratch.count;
    for (size_t i = 0; i < r->documents->count; i++) {
        if (!ingot_json_text(text_of(r, i))) {
            return field_fail(exchange, "documents",
                              "item %zu is neither a string nor an object with a \"text\"", i + 1);
        }
        r->order[i] = i;
        e->scratch.count = second_start;
        INGOT_TRY(server_encoding_append_text(exchange, e, "documents", text_of(r, i)->string, 0));
        INGOT_TRY(ingot_token_list_append(&e->scratch, tokenizer->closing_id));
        INGOT_TRY(server_encoding_add(exchange, e, "documents", second_start));
    }
    return INGOT_OK;
}

ingot_status server_rerank(server_exchange *exchange) {
    static const server_job_kind kind = {
        .step = server_encoding_step, .conclude = conclude, .free = server_encoding_free};
    const ingot_json *query;
    const ingot_json *documents;
    INGOT_TRY(server_choose_model(exchange, SERVER_RERANKS));
    INGOT_TRY(field_required(exchange, exchange->request, "query", INGOT_JSON_STRING, &query));
    INGOT_TRY(
        field_required(exchange, exchange->request, "documents", INGOT_JSON_ARRAY, &documents));
    if (documents->count == 0 || documents->count > SERVER_MAX_ENCODER_INPUTS) {
        return field_fail(exchange, "documents", "expected 1 to %d of them, found %zu",
                          SERVER_MAX_ENCODER_INPUTS, documents->count);
    }
    INGOT_TRY(server_encoding_create(exchange, &kind, sizeof(ranking), documents->count));
    ranking *r = (ranking *)exchange->job;
    r->documents = documents;
    r->top_count = INT64_MAX;
    INGOT_TRY(field_integer(exchange, "top_n", 1, INT64_MAX, &r->top_count));
    INGOT_TRY(field_flag(exchange, exchange->request, "return_documents", &r->returns_documents));
    INGOT_TRY(SERVER_ALLOC(exchange, r->order, documents->count));
    return add_pairs(exchange, r, query->string);
}
