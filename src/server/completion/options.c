/* What the two routes' requests have in common. */
#include "server/completion/completion.h"

#include "base/size.h"
#include "text/chat.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_STOPS = 32,
    MAX_STOP_BYTES = 1024,
    MAX_BIAS = 100
};

void completion_random_id(char *text, size_t letters) {
    static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    randombytes_buf(text, letters);
    for (size_t i = 0; i < letters; i++) {
        text[i] = alphabet[(uint8_t)text[i] % strlen(alphabet)];
    }
    text[letters] = '\0';
}

static ingot_status read_sampling(server_exchange *exchange, ingot_sampling *s) {
    int64_t top_k = 0;
    int64_t seed;
    randombytes_buf(&seed, sizeof seed);
    *s = (ingot_sampling){sizeof *s, .temperature = 1, .top_p = 1};
    INGOT_TRY(field_number(exchange, "temperature", 0, 100, &s->temperature));
    INGOT_TRY(field_number(exchange, "top_p", 0, 1, &s->top_p));
    INGOT_TRY(field_number(exchange, "min_p", 0, 1, &s->min_p));
    INGOT_TRY(field_number(exchange, "frequency_penalty", -2, 2, &s->frequency_penalty));
    INGOT_TRY(field_number(exchange, "presence_penalty", -2, 2, &s->presence_penalty));
    INGOT_TRY(field_number(exchange, "repetition_penalty", 0.01, 100, &s->repeat_penalty));
    INGOT_TRY(field_number(exchange, "repeat_penalty", 0.01, 100, &s->repeat_penalty));
    INGOT_TRY(field_integer(exchange, "top_k", -1, INT32_MAX, &top_k));
    INGOT_TRY(field_integer(exchange, "seed", INT64_MIN, INT64_MAX, &seed));
    /* To the library a top_p of zero means "unset", which is the opposite of what was asked. */
    s->top_k = s->top_p == 0 ? 1 : top_k < 0 ? 0 : (size_t)top_k;
    s->seed = (uint64_t)seed;
    return INGOT_OK;
}

static ingot_status read_stops(server_exchange *exchange, ingot_reply_options *reply) {
    const ingot_json *given = ingot_json_get(exchange->request, "stop");
    const bool is_list = ingot_json_is(given, INGOT_JSON_ARRAY);
    const size_t count = is_list ? given->count : given != NULL;
    if (count > MAX_STOPS) {
        return field_fail(exchange, "stop", "expected at most %d strings, found %zu", MAX_STOPS,
                          count);
    }
    const char **stops;
    INGOT_TRY(SERVER_ALLOC(exchange, stops, count));
    reply->stops = stops;
    for (size_t i = 0; i < count; i++) {
        const ingot_json *stop = is_list ? &given->items[i] : given;
        if (!ingot_json_text(stop) || stop->string.size > MAX_STOP_BYTES ||
            strlen(stop->string.data) != stop->string.size) {
            return field_fail(exchange, "stop", "expected strings of at most %d bytes, without NUL",
                              MAX_STOP_BYTES);
        }
        if (stop->string.size > 0) {
            stops[reply->stop_count++] = stop->string.data;
        }
    }
    return INGOT_OK;
}

static ingot_status read_biases(server_exchange *exchange, completion *c) {
    const size_t vocabulary = exchange->model->vocabulary;
    const ingot_json *given;
    INGOT_TRY(field_of_kind(exchange, exchange->request, "logit_bias", INGOT_JSON_OBJECT, &given));
    c->bias_count = given ? given->count : 0;
    if (c->bias_count > vocabulary) {
        return field_fail(exchange, "logit_bias", "it has more members than there are tokens");
    }
    INGOT_TRY(SERVER_ALLOC(exchange, c->biases, c->bias_count));
    for (size_t i = 0; given && i < given->count; i++) {
        const ingot_string key = given->items[i].key;
        const unsigned long token = strtoul(key.data, NULL, 10);
        double amount;
        if (key.size == 0 || strspn(key.data, "0123456789") != key.size || token >= vocabulary ||
            !ingot_json_number(&given->items[i], &amount) || fabs(amount) > MAX_BIAS) {
            return field_fail(exchange, "logit_bias",
                              "'%.*s': expected a token id below %zu, with a number from %d to %d",
                              INGOT_STRING_ARGS(key), vocabulary, -MAX_BIAS, MAX_BIAS);
        }
        c->biases[i] = (completion_bias){(int32_t)token, (float)amount};
    }
    return INGOT_OK;
}

static ingot_status read_streaming(server_exchange *exchange, completion *c) {
    const ingot_json *options;
    INGOT_TRY(field_flag(exchange, exchange->request, "stream", &c->streams));
    INGOT_TRY(
        field_of_kind(exchange, exchange->request, "stream_options", INGOT_JSON_OBJECT, &options));
    exchange->streams = c->streams;
    INGOT_TRY(field_flag(exchange, options, "include_usage", &c->streams_usage));
    return field_flag(exchange, options, "continuous_usage_stats", &c->repeats_usage);
}

ingot_status completion_create(server_exchange *exchange, bool is_chat, completion **created) {
    INGOT_TRY(server_choose_model(exchange, SERVER_GENERATES));
    INGOT_TRY(server_create_job(exchange, &completion_kind, sizeof(completion)));
    completion *c = *created = (completion *)exchange->job;
    c->is_chat = is_chat;
    completion_random_id(stpcpy(c->id, is_chat ? "chatcmpl-" : "cmpl-"), COMPLETION_ID_LETTERS);
    c->created = time(NULL);
    c->answers_per_prompt = 1;
    c->alternatives = -1;
    c->most_calls = SIZE_MAX;
    c->reply.tokenizer = exchange->model->tokenizer;
    INGOT_TRY(field_integer(exchange, "n", 1, COMPLETION_MAX_CHOICES, &c->answers_per_prompt));
    INGOT_TRY(field_flag(exchange, exchange->request, "ignore_eos", &c->ignores_end));
    INGOT_TRY(read_sampling(exchange, &c->sampling));
    INGOT_TRY(read_stops(exchange, &c->reply));
    INGOT_TRY(read_biases(exchange, c));
    return read_streaming(exchange, c);
}

ingot_status completion_reserve(server_exchange *exchange, completion *c, size_t prompts) {
    const size_t most = ingot_min(COMPLETION_MAX_CHOICES, exchange->model->places);
    c->job.places = prompts * (size_t)c->answers_per_prompt;
    if (c->job.places > most) {
        return field_fail(exchange, prompts > 1 ? "prompt" : "n",
                          "a request may ask for at most %zu answers, and this one asks for %zu",
                          most, c->job.places);
    }
    return SERVER_ALLOC(exchange, c->choices, c->job.places);
}

static ingot_status check_length(server_exchange *exchange, const completion *c, size_t count) {
    const char *field = c->is_chat ? "messages" : "prompt";
    const size_t context = exchange->model->context;
    if (count == 0) {
        return field_fail(exchange, field, "it is empty");
    }
    if (count + (c->max_tokens > 0) > context) {
        exchange->code = "context_length_exceeded";
        return field_fail(exchange, field,
                          "the prompt has %s%zu tokens, and the model's context holds %zu%s",
                          ingot_token_count_qualifier(count, context), count, context,
                          count == context ? ", which leaves none for an answer" : "");
    }
    return INGOT_OK;
}

ingot_status completion_count_scores(completion *c, size_t tokens) {
    c->score_count += c->alternatives < 0 ? 0 : tokens * (size_t)(1 + c->alternatives);
    if (c->score_count > COMPLETION_MAX_SCORES) {
        return ingot_fail(INGOT_LIMIT,
                          "the response would hold more than %d scores; ask for fewer tokens, "
                          "answers or alternatives",
                          COMPLETION_MAX_SCORES);
    }
    return INGOT_OK;
}

ingot_status completion_add_prompt(server_exchange *exchange, completion *c,
                                   const ingot_token_list *prompt, ingot_string echo) {
    INGOT_TRY(check_length(exchange, c, prompt->count));
    const size_t echoed = c->echoes ? prompt->count * (size_t)c->answers_per_prompt : 0;
    INGOT_TRY(server_blame(exchange, "logprobs", completion_count_scores(c, echoed)));
    for (int64_t i = 0; i < c->answers_per_prompt; i++) {
        completion_choice *choice = &c->choices[c->choice_count++];
        ingot_token_list *tokens = &choice->request.tokens;
        choice->owner = c;
        choice->request.is_spare = i > 0;
        c->job.bytes += prompt->count * sizeof *prompt->ids;
        choice->echo = echo;
        choice->scores.alternatives = c->alternatives > 0 ? (size_t)c->alternatives : 0;
        INGOT_TRY(INGOT_GROW(tokens->ids, tokens->capacity, prompt->count));
        memcpy(tokens->ids, prompt->ids, prompt->count * sizeof *prompt->ids);
        tokens->count = prompt->count;
        INGOT_TRY(ingot_reply_init(&choice->reply, &c->reply));
    }
    return INGOT_OK;
}
