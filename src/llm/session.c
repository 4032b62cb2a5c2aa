/* Sequences in a paged KV cache, and running batches of their tokens in chunks. */
#include "llm/session.h"

#include "backends/backend.h"
#include "base/config.h"
#include "base/memory_budget.h"
#include "base/size.h"
#include "dtype/dtype.h"
#include "llm/memory.h"

#include <inttypes.h>

enum {
    MAX_SEQUENCES = 4096
};

/* The order of the bindings, and of `indices`. The caches follow. */
enum {
    TOKENS,
    POSITIONS,
    SEQUENCES,
    LOGIT_ROWS,
    PAGE_TABLE,
    LOGITS,
    FIRST_CACHE
};

/* Sizes the caches' bindings for so many pages. */
static ingot_status size_caches(ingot_session *session, size_t pages, size_t *total) {
    const ingot_llm_ports *ports = &session->model->ports;
    *total = 0;
    for (size_t i = 0; i < ports->cache_count; i++) {
        ingot_binding *binding = &session->bindings[FIRST_CACHE + i];
        *binding = (ingot_binding){.tensor = ports->caches[i],
                                   .shape = ingot_tensor_shape(ports->caches[i])};
        binding->shape.dims[0] = (ingot_dim)pages;
        size_t elements = 1;
        bool fits = true;
        for (size_t axis = 0; axis < binding->shape.rank; axis++) {
            fits &= ingot_size_mul(elements, (size_t)binding->shape.dims[axis], &elements);
        }
        if (!fits ||
            !ingot_type_bytes(ingot_tensor_type(binding->tensor), elements, &binding->bytes) ||
            !ingot_size_add(*total, binding->bytes, total)) {
            return ingot_fail_memory();
        }
    }
    return INGOT_OK;
}

static ingot_status choose_context(ingot_session *session, size_t sequences) {
    const ingot_model *model = session->model;
    size_t page_bytes;
    INGOT_TRY(size_caches(session, sequences, &page_bytes));
    const ingot_memory_estimate estimate = {model->info.weight_bytes,
                                            page_bytes / INGOT_PAGE_TOKENS, model->info.context};
    session->context = ingot_context_that_fits(&estimate, ingot_memory_budget(""));
    if (session->context < model->info.context) {
        ingot_log(&model->backend->logger, INGOT_LOG_WARNING,
                  "the context is %zu tokens, as the model's %zu would not fit in memory",
                  session->context, model->info.context);
    }
    return INGOT_OK;
}

static ingot_status bind_caches(ingot_session *session) {
    const ingot_llm_ports *ports = &session->model->ports;
    ingot_binding *bindings = session->bindings + FIRST_CACHE;
    size_t total;
    INGOT_TRY(size_caches(session, session->pages.sequences * session->pages.width, &total));
    INGOT_TRY(ingot_pages_alloc(total, false, &session->cache));
    uint8_t *next = session->cache.data;
    for (size_t i = 0; i < ports->cache_count; i++) {
        bindings[i].data = next;
        next += bindings[i].bytes;
        INGOT_TRY(ingot_context_lend(session->model->context, bindings[i].data, bindings[i].bytes,
                                     false));
    }
    return INGOT_OK;
}

static ingot_binding bind_indices(const ingot_tensor *tensor, int32_t *indices, size_t count) {
    return (ingot_binding){tensor, indices, count * sizeof *indices, {.rank = 1}};
}

static ingot_status set_up(ingot_session *session, const ingot_config *configs) {
    const ingot_llm_ports *ports = &session->model->ports;
    size_t chunk = session->model->info.chunk;
    int64_t context = 0;
    int64_t sequences = 1;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_SESSION_CONTEXT), .integer = &context, .min = 1,
         .max = INGOT_MAX_MODEL_SIZE},
        {INGOT_KEY(INGOT_SESSION_SEQUENCES), .integer = &sequences, .min = 1, .max = MAX_SEQUENCES},
        {0},
    };
    INGOT_TRY(ingot_config_read(configs, rules, "a session"));
    session->bindings = ingot_alloc(FIRST_CACHE + ports->cache_count, sizeof *session->bindings);
    if (!session->bindings) {
        return ingot_fail_memory();
    }
    session->context = (size_t)context;
    INGOT_TRY(context ? INGOT_OK : choose_context(session, (size_t)sequences));
    ingot_page_table *pages = &session->pages;
    INGOT_TRY(ingot_page_table_init(pages, (size_t)sequences, session->context));
    session->histories = ingot_alloc(pages->sequences, sizeof *session->histories);
    session->indices = ingot_alloc(PAGE_TABLE * chunk, sizeof *session->indices);
    if (!session->histories || !session->indices) {
        return ingot_fail_memory();
    }
    const ingot_tensor *per_token[] = {ports->tokens, ports->positions, ports->sequences,
                                       ports->logit_rows};
    for (size_t i = 0; i < PAGE_TABLE; i++) {
        session->bindings[i] = bind_indices(per_token[i], session->indices + i * chunk, chunk);
    }
    session->bindings[PAGE_TABLE] =
        bind_indices(ports->page_table, pages->entries, pages->sequences * pages->width);
    session->bindings[PAGE_TABLE].shape = INGOT_SHAPE(sequences, (ingot_dim)pages->width);
    session->bindings[LOGITS].tensor = ports->logits;
    INGOT_TRY_WITHIN(bind_caches(session), "a KV cache for %zu tokens",
                     session->context * pages->sequences);
    return INGOT_OK;
}

ingot_status ingot_session_create(ingot_model *model, const ingot_config *configs,
                                  ingot_session **created) {
    ingot_session *session = ingot_alloc(1, sizeof *session);
    *created = NULL;
    if (!session) {
        return ingot_fail_memory();
    }
    session->model = model;
    ingot_status status = set_up(session, configs);
    if (status != INGOT_OK) {
        ingot_session_free(session);
        return status;
    }
    *created = session;
    return INGOT_OK;
}

void ingot_session_free(ingot_session *session) {
    if (!session) {
        return;
    }
    for (size_t i = 0; session->histories && i < session->pages.sequences; i++) {
        ingot_token_list_free(&session->histories[i]);
    }
    for (size_t i = 0; session->bindings && i < session->model->ports.cache_count; i++) {
        ingot_context_reclaim(session->model->context, session->bindings[FIRST_CACHE + i].data,
                              false);
    }
    ingot_free(session->histories);
    ingot_free(session->indices);
    ingot_free(session->bindings);
    ingot_pages_free(&session->cache);
    ingot_page_table_free(&session->pages);
    ingot_free(session);
}

ingot_status ingot_session_check_sequence(const ingot_session *session, int32_t sequence) {
    if ((size_t)sequence >= session->pages.sequences) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "there is no sequence %" PRId32 " among the session's %zu", sequence,
                          session->pages.sequences);
    }
    return INGOT_OK;
}

size_t ingot_session_length(const ingot_session *session, int32_t sequence) {
    return (size_t)sequence < session->pages.sequences ? session->histories[sequence].count : 0;
}

static void cut(ingot_session *session, int32_t sequence, size_t length) {
    session->histories[sequence].count = length;
    ingot_page_table_resize(&session->pages, (size_t)sequence, length);
}

ingot_status ingot_session_rewind(ingot_session *session, int32_t sequence, size_t length) {
    INGOT_TRY(ingot_session_check_sequence(session, sequence));
    cut(session, sequence, ingot_min(length, session->histories[sequence].count));
    return INGOT_OK;
}

static ingot_status append(ingot_session *session, const ingot_batch_token *token) {
    const ingot_model *model = session->model;
    INGOT_TRY(ingot_session_check_sequence(session, token->sequence));
    ingot_token_list *history = &session->histories[token->sequence];
    if ((size_t)token->id >= model->info.vocabulary) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s: token %" PRId32 " is outside the vocabulary of %zu",
                          model->checkpoint.path, token->id, model->info.vocabulary);
    }
    if (history->count == session->context) {
        return ingot_fail(INGOT_LIMIT,
                          "%s: sequence %" PRId32 " would outgrow the context of %zu tokens",
                          model->checkpoint.path, token->sequence, session->context);
    }
    INGOT_TRY(ingot_token_list_append(history, token->id));
    ingot_page_table_resize(&session->pages, (size_t)token->sequence, history->count);
    return INGOT_OK;
}

/* Counts in `appended` the tokens that joined their sequences, and moves the logits' binding on. */
static ingot_status run_chunk(ingot_session *session, const ingot_batch_token *tokens, size_t count,
                              size_t *appended) {
    ingot_model *model = session->model;
    ingot_binding *bindings = session->bindings;
    int32_t *ids = bindings[TOKENS].data;
    int32_t *positions = bindings[POSITIONS].data;
    int32_t *sequences = bindings[SEQUENCES].data;
    int32_t *logit_rows = bindings[LOGIT_ROWS].data;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++, ++*appended) {
        positions[i] = (int32_t)ingot_session_length(session, tokens[i].sequence);
        INGOT_TRY(append(session, &tokens[i]));
        ids[i] = tokens[i].id;
        sequences[i] = tokens[i].sequence;
        if (tokens[i].wants_logits) {
            logit_rows[rows++] = (int32_t)i;
        }
    }
    for (size_t i = TOKENS; i <= LOGIT_ROWS; i++) {
        bindings[i].shape.dims[0] = (ingot_dim)(i == LOGIT_ROWS ? rows : count);
    }
    INGOT_TRY(ingot_graph_execute(model->graph, bindings, FIRST_CACHE + model->ports.cache_count));
    if (rows > 0) {
        bindings[LOGITS].data = (float *)bindings[LOGITS].data + rows * model->info.vocabulary;
        bindings[LOGITS].bytes -= rows * model->info.vocabulary * sizeof(float);
    }
    return INGOT_OK;
}

ingot_status ingot_session_decode(ingot_session *session, const ingot_batch_token *tokens,
                                  size_t count, float *logits, size_t capacity) {
    size_t chunk = session->model->info.chunk;
    session->bindings[LOGITS].data = logits;
    session->bindings[LOGITS].bytes = capacity * sizeof *logits;
    size_t appended = 0;
    ingot_status status = INGOT_OK;
    while (appended < count && status == INGOT_OK) {
        status =
            run_chunk(session, tokens + appended, ingot_min(chunk, count - appended), &appended);
    }
    while (status != INGOT_OK && appended > 0) {
        int32_t sequence = tokens[--appended].sequence;
        cut(session, sequence, session->histories[sequence].count - 1);
    }
    return status;
}
