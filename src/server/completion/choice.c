/* A choice on the engine, from each row of logits to the next token. */
#include "base/clock.h"
#include "server/completion/completion.h"

#include <stdio.h>

static server_model *model_of(const completion_choice *choice) {
    return choice->owner->job.model;
}

/* Only now, since a sampler takes a row of the vocabulary, and the queue may be long. */
static ingot_status begin_answer(completion_choice *choice) {
    const completion *c = choice->owner;
    server_model *model = model_of(choice);
    server_histogram_add(&model->metrics.first_token, ingot_clock_ns() - c->job.start_ns);
    model->metrics.prompt_tokens += choice->request.prompt_count;
    model->metrics.reused_tokens += choice->request.reused_tokens;

    ingot_sampling sampling = c->sampling;
    sampling.seed += (uint64_t)((choice - c->choices) % c->answers_per_prompt);
    INGOT_TRY(ingot_sampler_create(&sampling, model->vocabulary, &choice->sampler));
    if (c->grammar.count == 0) {
        return INGOT_OK;
    }
    if (!model->token_order) {
        INGOT_TRY(
            ingot_token_order_create(model->tokenizer, model->vocabulary, &model->token_order));
    }
    return ingot_matcher_create(&c->grammar, c->grammar.start, &choice->matcher);
}

static ingot_status score_prompt(completion_choice *choice, size_t position, const float *logits) {
    const ingot_token_list *tokens = &choice->request.tokens;
    if (position == 0) {
        INGOT_TRY(completion_scores_begin_row(&choice->scores, NULL, 0));
        completion_scores_end_row(&choice->scores, tokens->ids[0], 0);
    }
    if (position + 1 < choice->request.prompt_count) {
        const int32_t next = tokens->ids[position + 1];
        INGOT_TRY(
            completion_scores_begin_row(&choice->scores, logits, model_of(choice)->vocabulary));
        completion_scores_end_row(&choice->scores, next, logits[next]);
    }
    return INGOT_OK;
}

/* The penalties count the answer's tokens, and not the prompt's. `logit` is the token's own. */
static ingot_status pick(completion_choice *choice, float *logits, int32_t *token, float *logit) {
    const completion *c = choice->owner;
    const int32_t *answer = choice->request.tokens.ids + choice->request.prompt_count;
    for (size_t i = 0; i < c->bias_count; i++) {
        logits[c->biases[i].token] += c->biases[i].amount;
    }
    INGOT_TRY(choice->matcher
                  ? ingot_sampler_pick_within(choice->sampler, model_of(choice)->token_order,
                                              choice->matcher, logits, answer, choice->generated,
                                              token)
                  : ingot_sampler_pick(choice->sampler, logits, answer, choice->generated, token));
    *logit = logits[*token];
    for (size_t i = 0; i < c->bias_count; i++) {
        *logit -= c->biases[i].token == *token ? c->biases[i].amount : 0;
    }
    return INGOT_OK;
}

static ingot_status finish(completion_choice *choice, bool is_whole) {
    ingot_reply *reply = &choice->reply;
    INGOT_TRY(ingot_reply_end(reply));
    if (reply->calls.count > choice->owner->most_calls) {
        reply->calls.count = choice->owner->most_calls;
    }
    choice->finish_reason = !is_whole && !ingot_reply_stopped(reply) ? "length"
                            : reply->calls.count > 0                 ? "tool_calls"
                                                                     : "stop";
    return INGOT_OK;
}

static ingot_status add_token(completion_choice *choice, float *logits) {
    const completion *c = choice->owner;
    server_model *model = model_of(choice);
    const bool is_scored = c->alternatives >= 0;
    int32_t token;
    float logit;
    INGOT_TRY(c->streams ? INGOT_OK : completion_count_scores(choice->owner, 1));
    INGOT_TRY(is_scored ? completion_scores_begin_row(&choice->scores, logits, model->vocabulary)
                        : INGOT_OK);
    INGOT_TRY(pick(choice, logits, &token, &logit));
    choice->generated++;
    model->metrics.generated_tokens++;
    if (ingot_tokenizer_is_end(model->tokenizer, token) && (!c->ignores_end || choice->matcher)) {
        return finish(choice, true);
    }
    if (is_scored) {
        completion_scores_end_row(&choice->scores, token, logit);
    }
    INGOT_TRY(ingot_reply_push(&choice->reply, token));
    const bool is_whole = ingot_reply_stopped(&choice->reply) ||
                          choice->reply.calls.count >= c->most_calls ||
                          (choice->matcher && !ingot_matcher_can_go_on(choice->matcher));
    if (is_whole || choice->generated == (size_t)c->max_tokens ||
        choice->request.prompt_count + choice->generated == model->context) {
        return finish(choice, is_whole);
    }
    return ingot_token_list_append(&choice->request.tokens, token);
}

static ingot_status on_logits(ingot_request *request, size_t position, float *logits) {
    completion_choice *choice = (completion_choice *)request;
    const completion *c = choice->owner;
    if (request->scores_prompt && position < choice->request.prompt_count) {
        INGOT_TRY(score_prompt(choice, position, logits));
    }
    if (position + 1 < choice->request.prompt_count) {
        return INGOT_OK;
    }
    if (choice->generated == 0) {
        INGOT_TRY(begin_answer(choice));
        /* The role has a chunk to itself, or OpenAI's client would count the first scores twice. */
        INGOT_TRY(c->streams && c->is_chat ? completion_stream(choice) : INGOT_OK);
    }
    INGOT_TRY(c->max_tokens > 0 ? add_token(choice, logits) : finish(choice, false));
    return c->streams ? completion_stream(choice) : INGOT_OK;
}

static void cancel(server_job *job) {
    completion *c = (completion *)job;
    for (size_t i = 0; i < c->choice_count; i++) {
        c->choices[i].request.is_cancelled = true;
    }
}

static void on_end(ingot_request *request, ingot_status status) {
    completion_choice *choice = (completion_choice *)request;
    completion *c = choice->owner;
    ingot_sampler_free(choice->sampler);
    ingot_matcher_free(choice->matcher);
    if (status != INGOT_OK && c->failure == INGOT_OK) {
        c->failure = status;
        snprintf(c->error, sizeof c->error, "%s", ingot_last_error());
        cancel(&c->job);
    }
    if (++c->ended_count == c->choice_count) {
        server_job_finish(&c->job, c->failure == INGOT_OK ? INGOT_OK
                                                          : ingot_fail(c->failure, "%s", c->error));
    }
}

static void submit(server_job *job) {
    completion *c = (completion *)job;
    for (size_t i = 0; i < c->choice_count; i++) {
        ingot_request *request = &c->choices[i].request;
        request->scores_prompt = c->echoes && c->alternatives >= 0;
        request->on_logits = on_logits;
        request->on_end = on_end;
        ingot_scheduler_submit(job->model->scheduler, request);
    }
}

static void release(server_job *job) {
    completion *c = (completion *)job;
    for (size_t i = 0; i < c->choice_count; i++) {
        ingot_token_list_free(&c->choices[i].request.tokens);
        ingot_reply_free(&c->choices[i].reply);
        ingot_free(c->choices[i].scores.items);
    }
    ingot_grammar_free(&c->grammar);
    ingot_buffer_free(&c->chunk);
}

const server_job_kind completion_kind = {
    .submit = submit, .cancel = cancel, .conclude = completion_write_end, .free = release};
