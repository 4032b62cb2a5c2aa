/* Making a session, with all that its executions bind. */
#include "llm/session.h"

#include "base/config.h"
#include "llm/memory.h"

enum {
    MAX_SEQUENCES = 4096,
    OTHER_BINDINGS = 3 /* the two tables and is_long */
};

static ingot_status choose_context(ingot_session *session) {
    const ingot_model *model = session->model;
    ingot_memory_estimate estimate;
    INGOT_TRY(ingot_estimate_session(model, session->sequence_count, &estimate));
    session->context = ingot_default_context(model, &estimate, ingot_session_budget(model, 0));
    return INGOT_OK;
}

static ingot_status check_context(const ingot_session *session) {
    const ingot_architecture *architecture = session->model->checkpoint.architecture;
    if (architecture && architecture->learns_positions &&
        session->context > session->model->info.context) {
        return ingot_fail(
            INGOT_LIMIT, "%s: it has only %zu positions, so the context cannot be %zu",
            session->model->checkpoint.path, session->model->info.context, session->context);
    }
    return INGOT_OK;
}

/* It does nothing for a port that the model lacks. */
static void bind(ingot_session *session, const ingot_tensor *port, int32_t *values, size_t count,
                 ingot_shape shape) {
    if (port) {
        session->bindings[session->binding_count++] =
            (ingot_binding){port, values, count * sizeof *values, shape};
    }
}

static void bind_inputs(ingot_session *session) {
    const ingot_llm_ports *ports = &session->model->ports;
    const size_t chunk = session->model->info.chunk;
    const ingot_tensor *per_token[] = {ports->tokens, ports->positions, ports->sequences,
                                       ports->logit_rows};
    for (size_t i = 0; i < INGOT_COUNT(per_token); i++) {
        bind(session, per_token[i], session->indices + i * chunk, chunk, INGOT_SHAPE(0));
    }
    session->bindings[INGOT_BOUND_LOGITS].tensor = ports->logits;
    session->binding_count = INGOT_BOUND_FIRST_CACHE + ports->cache_count;

    const ingot_page_table *pages = &session->caches.pages;
    const size_t entries = pages->sequences * pages->width;
    const ingot_shape table = INGOT_SHAPE((ingot_dim)pages->sequences, (ingot_dim)pages->width);
    bind(session, ports->page_table, pages->entries, entries, table);
    bind(session, ports->window_table, session->caches.window_table, entries, table);
    session->is_long = session->context > (size_t)ports->short_context;
    bind(session, ports->is_long, &session->is_long, 1, (ingot_shape){0});
}

static ingot_status set_up(ingot_session *session, ingot_cache_sizes sizes) {
    ingot_model *model = session->model;
    session->sequence_count = sizes.sequences;
    session->context = sizes.context;
    INGOT_TRY(sizes.context ? check_context(session) : choose_context(session));
    sizes.context = session->context;
    session->bindings = ingot_alloc(
        INGOT_BOUND_FIRST_CACHE + model->ports.cache_count + OTHER_BINDINGS, sizeof(ingot_binding));
    session->indices = ingot_alloc(INGOT_BOUND_LOGITS * model->info.chunk, sizeof(int32_t));
    session->sequences = ingot_alloc(session->sequence_count, sizeof *session->sequences);
    if (!session->bindings || !session->indices || !session->sequences) {
        return ingot_fail_memory();
    }
    INGOT_TRY_WITHIN(ingot_caches_init(&session->caches, model, sizes,
                                       session->bindings + INGOT_BOUND_FIRST_CACHE),
                     "a KV cache for %zu tokens",
                     session->caches.pages.capacity * INGOT_PAGE_TOKENS);
    for (size_t i = 0; i < session->sequence_count; i++) {
        session->sequences[i].progress = (ingot_progress){&session->caches, .sequence = i};
    }
    bind_inputs(session);
    return INGOT_OK;
}

ingot_status ingot_session_open(ingot_model *model, ingot_cache_sizes sizes,
                                ingot_session **created) {
    ingot_session *session = ingot_alloc(1, sizeof *session);
    *created = NULL;
    if (!session) {
        return ingot_fail_memory();
    }
    session->model = model;
    ingot_status status = set_up(session, sizes);
    if (status != INGOT_OK) {
        ingot_session_free(session);
        return status;
    }
    *created = session;
    return INGOT_OK;
}

ingot_status ingot_session_create(ingot_model *model, const ingot_config *configs,
                                  ingot_session **created) {
    int64_t context = 0;
    int64_t sequences = 1;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_SESSION_CONTEXT), .integer = &context, .min = 1,
         .max = INGOT_MAX_MODEL_SIZE},
        {INGOT_KEY(INGOT_SESSION_SEQUENCES), .integer = &sequences, .min = 1, .max = MAX_SEQUENCES},
        {0},
    };
    *created = NULL;
    INGOT_TRY(ingot_config_read(configs, rules, "a session"));
    return ingot_session_open(model, (ingot_cache_sizes){(size_t)sequences, (size_t)context, 0},
                              created);
}

void ingot_session_free(ingot_session *session) {
    if (!session) {
        return;
    }
    for (size_t i = 0; session->sequences && i < session->sequence_count; i++) {
        ingot_token_list_free(&session->sequences[i].history);
        ingot_progress_free(&session->sequences[i].progress);
    }
    ingot_caches_free(&session->caches);
    ingot_free(session->sequences);
    ingot_free(session->indices);
    ingot_free(session->bindings);
    ingot_free(session);
}
