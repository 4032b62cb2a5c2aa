/* From a prompt to streamed text. */
#include "base/clock.h"
#include "base/config.h"
#include "base/size.h"
#include "llm/channels.h"
#include "llm/session.h"
#include "text/chat.h"
#include "text/stream.h"
#include "text/tokenizer_parts.h"

typedef struct generator {
    ingot_session *session;
    ingot_generation request;
    ingot_generation_report *report;
    const ingot_tokenizer *tokenizer;
    ingot_token_list chat_prompt;
    ingot_sampler *sampler;
    ingot_channels channels;
    ingot_text_stream *stream;
    ingot_batch_token *batch; /* [chunk] */
    float *logits;            /* [vocabulary] */
} generator;

static ingot_status read_prompt(generator *g) {
    ingot_generation *request = &g->request;
    if (request->messages && request->prompt) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected messages or a prompt, found both");
    }
    if (request->messages) {
        INGOT_TRY(ingot_messages_encode(g->tokenizer, request->messages, request->message_count,
                                        true, g->session->context, &g->chat_prompt));
        request->prompt = g->chat_prompt.ids;
        request->prompt_count = g->chat_prompt.count;
    }
    if (!request->prompt || request->prompt_count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the prompt is empty");
    }
    if (request->prompt_count > g->session->context) {
        return ingot_fail(INGOT_LIMIT, "%s: the prompt has %s%zu tokens, and the context holds %zu",
                          g->session->model->checkpoint.path,
                          ingot_token_count_qualifier(request->prompt_count, g->session->context),
                          request->prompt_count, g->session->context);
    }
    g->report->prompt_tokens = request->prompt_count;
    return INGOT_OK;
}

static ingot_status set_up(generator *g, const ingot_generation *given) {
    const ingot_model *model = g->session->model;
    INGOT_TRY(ingot_struct_read(given, &g->request, sizeof g->request, "ingot_generation"));
    INGOT_TRY(ingot_session_check_sequence(g->session, g->request.sequence));
    INGOT_TRY(ingot_model_tokenizer(model, &g->tokenizer));
    INGOT_TRY(read_prompt(g));
    INGOT_TRY(ingot_sampler_create(g->request.sampling, model->info.vocabulary, &g->sampler));
    INGOT_TRY(ingot_text_stream_create(g->request.stops, g->request.stop_count, &g->stream));
    g->batch = ingot_alloc(model->info.chunk, sizeof *g->batch);
    g->logits = ingot_alloc(model->info.vocabulary, sizeof *g->logits);
    return g->batch && g->logits ? INGOT_OK : ingot_fail_memory();
}

static bool is_cancelled(const generator *g) {
    return g->report->finish == INGOT_FINISH_CANCELLED;
}

static void deliver(generator *g, ingot_string text) {
    if (g->request.on_text &&
        !g->request.on_text(g->request.user, text.size ? text.data : "", text.size)) {
        g->report->finish = INGOT_FINISH_CANCELLED;
    }
}

/* At most one chunk; adds its time to `elapsed_ns`. */
static ingot_status feed(generator *g, const int32_t *ids, size_t count, bool wants_logits,
                         uint64_t *elapsed_ns) {
    for (size_t i = 0; i < count; i++) {
        g->batch[i] =
            (ingot_batch_token){ids[i], g->request.sequence, wants_logits && i + 1 == count};
    }
    uint64_t start = ingot_clock_ns();
    INGOT_TRY(ingot_session_decode(g->session, g->batch, count, g->logits,
                                   g->session->model->info.vocabulary));
    *elapsed_ns += ingot_clock_ns() - start;
    return INGOT_OK;
}

static ingot_status prefill(generator *g) {
    const int32_t sequence = g->request.sequence;
    const int32_t *prompt = g->request.prompt;
    const size_t total = g->request.prompt_count;
    /* The last token always runs, for its logits. */
    size_t done = ingot_session_reusable(g->session, sequence, prompt, total - 1);
    INGOT_TRY(ingot_session_rewind(g->session, sequence, done));
    g->report->reused_tokens = done;
    const size_t mark = ingot_session_place_to_mark(g->session, done, total);
    while (done < total && !is_cancelled(g)) {
        size_t count =
            ingot_min(g->session->model->info.chunk, (done < mark ? mark : total) - done);
        INGOT_TRY(feed(g, prompt + done, count, done + count == total, &g->report->prefill_ns));
        done += count;
        INGOT_TRY(done == mark ? ingot_session_mark(g->session, sequence) : INGOT_OK);
        deliver(g, (ingot_string){0});
    }
    return INGOT_OK;
}

static ingot_status show_token(generator *g, int32_t token) {
    ingot_string bytes;
    ingot_string text;
    bytes.data = ingot_tokenizer_bytes(g->tokenizer, token, &bytes.size);
    bytes =
        ingot_channels_show(&g->channels, bytes, ingot_tokenizer_is_control(g->tokenizer, token));
    /* An answer is a text of its own, where a raw prompt's continuation is not. */
    if (g->request.messages && g->report->generated_tokens == 1) {
        bytes = ingot_tokenizer_start_text(g->tokenizer, bytes);
    }
    INGOT_TRY(ingot_text_stream_push(g->stream, bytes, &text));
    deliver(g, text);
    return INGOT_OK;
}

static ingot_status decode(generator *g) {
    const ingot_token_list *history = &g->session->sequences[g->request.sequence].history;
    ingot_generation_report *report = g->report;
    size_t room = g->session->context - g->request.prompt_count;
    size_t limit = g->request.max_tokens ? ingot_min(g->request.max_tokens, room) : room;
    int32_t token = INGOT_NO_TOKEN;
    bool ended = false;
    while (!ended && !is_cancelled(g) && report->generated_tokens < limit) {
        if (token != INGOT_NO_TOKEN) {
            INGOT_TRY(feed(g, &token, 1, true, &report->decode_ns));
        }
        INGOT_TRY_WITHIN(
            ingot_sampler_pick(g->sampler, g->logits, history->ids, history->count, &token), "%s",
            g->session->model->checkpoint.path);
        report->generated_tokens++;
        ended = ingot_tokenizer_is_end(g->tokenizer, token);
        if (!ended) {
            INGOT_TRY(show_token(g, token));
            ended = ingot_text_stream_stopped(g->stream);
        }
    }
    if (!is_cancelled(g)) {
        ingot_string rest;
        INGOT_TRY(ingot_text_stream_flush(g->stream, &rest));
        report->finish =
            ended || ingot_text_stream_stopped(g->stream) ? INGOT_FINISH_STOP : INGOT_FINISH_LENGTH;
        deliver(g, rest);
    }
    return INGOT_OK;
}

static ingot_status generate(generator *g, const ingot_generation *given) {
    INGOT_TRY(set_up(g, given));
    INGOT_TRY(prefill(g));
    return decode(g);
}

ingot_status ingot_session_generate(ingot_session *session, const ingot_generation *generation) {
    session->report = (ingot_generation_report){0};
    generator g = {.session = session, .report = &session->report};
    ingot_status status = generate(&g, generation);
    ingot_free(g.logits);
    ingot_free(g.batch);
    ingot_text_stream_free(g.stream);
    ingot_sampler_free(g.sampler);
    ingot_token_list_free(&g.chat_prompt);
    return status;
}

const ingot_generation_report *ingot_session_report(const ingot_session *session) {
    return &session->report;
}
