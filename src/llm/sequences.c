/* Adding tokens to a session's sequences, a chunk to an execution, and taking them back. */
#include "base/size.h"
#include "llm/session.h"

#include <inttypes.h>
#include <string.h>

ingot_status ingot_session_check_sequence(const ingot_session *session, int32_t sequence) {
    if ((size_t)sequence >= session->sequence_count) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "there is no sequence %" PRId32 " among the session's %zu", sequence,
                          session->sequence_count);
    }
    return INGOT_OK;
}

size_t ingot_session_length(const ingot_session *session, int32_t sequence) {
    return (size_t)sequence < session->sequence_count ? session->sequences[sequence].history.count
                                                      : 0;
}

static void cut(ingot_sequence *sequence, size_t length) {
    sequence->history.count = ingot_min(length, sequence->history.count);
    ingot_progress_cut(&sequence->progress, length);
}

ingot_status ingot_session_rewind(ingot_session *session, int32_t sequence, size_t length) {
    INGOT_TRY(ingot_session_check_sequence(session, sequence));
    cut(&session->sequences[sequence], length);
    return INGOT_OK;
}

size_t ingot_session_reusable(const ingot_session *session, int32_t sequence, const int32_t *ids,
                              size_t count) {
    const ingot_sequence *own = &session->sequences[sequence];
    const size_t most = ingot_min(count, own->history.count);
    size_t common = 0;
    while (common < most && own->history.ids[common] == ids[common]) {
        common++;
    }
    return ingot_progress_reach(&own->progress, common);
}

ingot_status ingot_session_fork(ingot_session *session, int32_t target, int32_t source,
                                size_t length) {
    ingot_sequence *to = &session->sequences[target];
    const ingot_sequence *from = &session->sequences[source];
    cut(to, to == from ? length : 0);
    if (to == from || length == 0) {
        return INGOT_OK;
    }
    INGOT_TRY(INGOT_GROW(to->history.ids, to->history.capacity, length));
    INGOT_TRY(ingot_progress_fork(&to->progress, &from->progress, length));
    memcpy(to->history.ids, from->history.ids, length * sizeof *to->history.ids);
    to->history.count = length;
    return INGOT_OK;
}

size_t ingot_session_place_to_mark(const ingot_session *session, size_t done, size_t total) {
    bool is_of_use = ingot_caches_can_forget(&session->caches) && total - done > INGOT_MARK_MARGIN;
    return is_of_use ? total - INGOT_MARK_MARGIN : 0;
}

/* Of the next execution. */
static ingot_dim *count_of(const ingot_session *session, size_t binding) {
    return &session->bindings[binding].shape.dims[0];
}

static int32_t *indices_of(const ingot_session *session, size_t binding) {
    return session->bindings[binding].data;
}

static void enlist(ingot_session *session, size_t binding, int32_t value) {
    indices_of(session, binding)[(*count_of(session, binding))++] = value;
}

/* Runs the staged tokens, unless `status` is a failure already, and moves the logits' binding on.
 * After a failure the caches hold none of those tokens. */
static ingot_status flush(ingot_session *session, ingot_status status) {
    ingot_model *model = session->model;
    const size_t staged = (size_t)*count_of(session, INGOT_BOUND_TOKENS);
    const size_t floats =
        (size_t)*count_of(session, INGOT_BOUND_LOGIT_ROWS) * model->info.vocabulary;
    if (status == INGOT_OK && staged > 0) {
        status = ingot_graph_execute(model->graph, session->bindings, session->binding_count);
    }
    if (status == INGOT_OK && floats > 0) {
        ingot_binding *logits = &session->bindings[INGOT_BOUND_LOGITS];
        logits->data = (float *)logits->data + floats;
        logits->bytes -= floats * sizeof(float);
    }
    for (size_t i = 0; status != INGOT_OK && i < staged; i++) {
        ingot_sequence *sequence =
            &session->sequences[indices_of(session, INGOT_BOUND_SEQUENCES)[i]];
        ingot_progress_cut(&sequence->progress,
                           (size_t)indices_of(session, INGOT_BOUND_POSITIONS)[i]);
    }
    for (size_t i = INGOT_BOUND_TOKENS; i <= INGOT_BOUND_LOGIT_ROWS; i++) {
        *count_of(session, i) = 0;
    }
    return status;
}

/* Adds to the next execution the first token of the sequence that the caches lack. */
static ingot_status stage(ingot_session *session, int32_t index, bool wants_logits) {
    ingot_sequence *sequence = &session->sequences[index];
    const size_t position = sequence->progress.now.length;
    const size_t row = (size_t)*count_of(session, INGOT_BOUND_TOKENS);
    INGOT_TRY(ingot_progress_advance(&sequence->progress));
    enlist(session, INGOT_BOUND_TOKENS, sequence->history.ids[position]);
    enlist(session, INGOT_BOUND_POSITIONS, (int32_t)position);
    enlist(session, INGOT_BOUND_SEQUENCES, index);
    if (wants_logits) {
        enlist(session, INGOT_BOUND_LOGIT_ROWS, (int32_t)row);
    }
    return row + 1 == session->model->info.chunk ? flush(session, INGOT_OK) : INGOT_OK;
}

/* Computes again what a cut has cost the sequence. */
static ingot_status catch_up(ingot_session *session, int32_t index) {
    INGOT_TRY(ingot_session_check_sequence(session, index));
    const ingot_sequence *sequence = &session->sequences[index];
    ingot_status status = INGOT_OK;
    while (status == INGOT_OK && sequence->progress.now.length < sequence->history.count) {
        status = stage(session, index, false);
    }
    return flush(session, status);
}

ingot_status ingot_session_mark(ingot_session *session, int32_t sequence) {
    session->bindings[INGOT_BOUND_LOGITS].bytes = 0;
    INGOT_TRY(catch_up(session, sequence));
    return ingot_progress_mark(&session->sequences[sequence].progress);
}

static ingot_status append(ingot_session *session, const ingot_batch_token *token) {
    const ingot_model *model = session->model;
    ingot_token_list *history = &session->sequences[token->sequence].history;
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
    return ingot_token_list_append(history, token->id);
}

/* All the tokens are checked before any runs, so that a refusal costs the caches nothing. */
ingot_status ingot_session_decode(ingot_session *session, const ingot_batch_token *tokens,
                                  size_t count, float *logits, size_t capacity) {
    session->bindings[INGOT_BOUND_LOGITS].data = logits;
    session->bindings[INGOT_BOUND_LOGITS].bytes = capacity * sizeof *logits;
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(catch_up(session, tokens[i].sequence));
    }
    size_t appended = 0;
    ingot_status status = INGOT_OK;
    while (appended < count && (status = append(session, &tokens[appended])) == INGOT_OK) {
        appended++;
    }
    for (size_t i = 0; i < count && status == INGOT_OK; i++) {
        status = stage(session, tokens[i].sequence, tokens[i].wants_logits);
    }
    status = flush(session, status);
    while (status != INGOT_OK && appended > 0) {
        ingot_sequence *sequence = &session->sequences[tokens[--appended].sequence];
        cut(sequence, sequence->history.count - 1);
    }
    return status;
}
