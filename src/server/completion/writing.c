/* Completions as OpenAI's JSON. A whole choice is written as one chunk that holds all of it. */
#include "server/completion/completion.h"

#include <string.h>

enum {
    SHORT_ID_LETTERS = 9
};

static ingot_string after(const ingot_buffer *text, size_t start) {
    return (ingot_string){ingot_buffer_view(text).data + start, text->size - start};
}

static void put_calls(ingot_json_writer *json, const completion_choice *choice) {
    const completion *c = choice->owner;
    const bool is_short = c->reply.syntax->calls->has_short_ids;
    ingot_json_open_array(json, "tool_calls");
    for (size_t i = choice->sent.calls; i < choice->reply.calls.count; i++) {
        char id[sizeof "call_" + COMPLETION_ID_LETTERS];
        completion_random_id(stpcpy(id, is_short ? "" : "call_"),
                             is_short ? SHORT_ID_LETTERS : COMPLETION_ID_LETTERS);
        ingot_json_open_object(json, NULL);
        if (c->streams) {
            ingot_json_put_unsigned(json, "index", i);
        }
        ingot_json_put_text(json, "id", id);
        ingot_json_put_text(json, "type", "function");
        ingot_json_open_object(json, "function");
        ingot_json_put_string(json, "name", choice->reply.calls.items[i].name);
        ingot_json_put_string(json, "arguments", choice->reply.calls.items[i].arguments);
        ingot_json_close_object(json);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
}

static void put_message(ingot_json_writer *json, const completion_choice *choice) {
    const bool streams = choice->owner->streams;
    const ingot_reply *reply = &choice->reply;
    const ingot_string content = after(&reply->content, choice->sent.content);
    const ingot_string reasoning = after(&reply->reasoning, choice->sent.reasoning);
    ingot_json_open_object(json, streams ? "delta" : "message");
    if (!choice->sent.has_begun) {
        ingot_json_put_text(json, "role", "assistant");
    }
    const bool is_empty_for_good =
        choice->finish_reason && reply->content.size == 0 && reply->calls.count == 0;
    if (content.size > 0 || is_empty_for_good) {
        ingot_json_put_string(json, "content", content);
    } else if (!choice->sent.has_begun) {
        ingot_json_put_null(json, "content");
    }
    if (!choice->sent.has_begun) {
        ingot_json_put_null(json, "refusal");
    }
    if (reasoning.size > 0) {
        ingot_json_put_string(json, "reasoning_content", reasoning);
    }
    if (reply->calls.count > choice->sent.calls) {
        put_calls(json, choice);
    }
    ingot_json_close_object(json);
}

static void put_text(ingot_json_writer *json, const completion_choice *choice) {
    const ingot_string echo = choice->sent.has_begun ? (ingot_string){0} : choice->echo;
    const ingot_string content = after(&choice->reply.content, choice->sent.content);
    ingot_buffer text = {0};
    if (ingot_buffer_append(&text, echo.data, echo.size) != INGOT_OK ||
        ingot_buffer_append(&text, content.data, content.size) != INGOT_OK) {
        json->status = INGOT_NO_MEMORY;
    }
    ingot_json_put_string(json, "text", ingot_buffer_view(&text));
    ingot_buffer_free(&text);
}

/* All that was not sent yet. */
static void put_choice(ingot_json_writer *json, completion_choice *choice) {
    const completion *c = choice->owner;
    completion_extent *sent = &choice->sent;
    ingot_json_open_object(json, NULL);
    ingot_json_put_integer(json, "index", choice - c->choices);
    (c->is_chat ? put_message : put_text)(json, choice);
    if (c->alternatives < 0) {
        ingot_json_put_null(json, "logprobs");
    } else if (c->is_chat) {
        completion_scores_put_for_chat(json, &choice->scores, c->reply.tokenizer, sent->scores);
    } else {
        completion_scores_put_for_text(json, &choice->scores, c->reply.tokenizer, sent->scores,
                                       &sent->characters);
    }
    ingot_json_put_text(json, "finish_reason", choice->finish_reason);
    ingot_json_close_object(json);
    sent->reasoning = choice->reply.reasoning.size;
    sent->content = choice->reply.content.size;
    sent->calls = choice->reply.calls.count;
    sent->scores = choice->scores.rows;
    sent->has_begun = true;
}

/* A prompt counts once, however many answers it gets. */
static void put_usage(ingot_json_writer *json, const completion *c) {
    size_t prompt = 0;
    size_t reused = 0;
    size_t generated = 0;
    for (size_t i = 0; i < c->choice_count; i++) {
        const bool is_first = i % (size_t)c->answers_per_prompt == 0;
        prompt += is_first ? c->choices[i].request.prompt_count : 0;
        reused += is_first ? c->choices[i].request.reused_tokens : 0;
        generated += c->choices[i].generated;
    }
    ingot_json_open_object(json, "usage");
    ingot_json_put_unsigned(json, "prompt_tokens", prompt);
    ingot_json_put_unsigned(json, "completion_tokens", generated);
    ingot_json_put_unsigned(json, "total_tokens", prompt + generated);
    ingot_json_open_object(json, "prompt_tokens_details");
    ingot_json_put_unsigned(json, "cached_tokens", reused);
    ingot_json_close_object(json);
    ingot_json_close_object(json);
}

static ingot_status write_object(completion *c, completion_choice *choices, size_t count,
                                 bool with_usage, ingot_buffer *text) {
    const char *kind = !c->is_chat  ? "text_completion"
                       : c->streams ? "chat.completion.chunk"
                                    : "chat.completion";
    ingot_json_writer json;
    INGOT_TRY(ingot_buffer_format(text, "%s", c->streams ? "data: " : ""));
    INGOT_TRY(ingot_json_start_in(&json, text));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_text(&json, "id", c->id);
    ingot_json_put_text(&json, "object", kind);
    ingot_json_put_integer(&json, "created", c->created);
    ingot_json_put_text(&json, "model", c->job.model->name);
    ingot_json_open_array(&json, "choices");
    for (size_t i = 0; i < count; i++) {
        put_choice(&json, &choices[i]);
    }
    ingot_json_close_array(&json);
    if (with_usage) {
        put_usage(&json, c);
    } else if (c->streams_usage) {
        ingot_json_put_null(&json, "usage");
    }
    ingot_json_close_object(&json);
    INGOT_TRY(ingot_json_finish(&json));
    return ingot_buffer_format(text, "%s", c->streams ? "\n\n" : "");
}

static bool has_news(const completion_choice *choice) {
    const ingot_reply *reply = &choice->reply;
    const completion_extent *sent = &choice->sent;
    return !sent->has_begun || choice->finish_reason || reply->reasoning.size > sent->reasoning ||
           reply->content.size > sent->content || reply->calls.count > sent->calls;
}

ingot_status completion_stream(completion_choice *choice) {
    completion *c = choice->owner;
    if (!has_news(choice)) {
        return INGOT_OK;
    }
    c->chunk.size = 0;
    INGOT_TRY(write_object(c, choice, 1, c->repeats_usage, &c->chunk));
    return server_job_send(&c->job, ingot_buffer_view(&c->chunk));
}

ingot_status completion_write_end(server_job *job, ingot_buffer *response) {
    completion *c = (completion *)job;
    if (!c->streams) {
        return write_object(c, c->choices, c->choice_count, true, response);
    }
    INGOT_TRY(c->streams_usage ? write_object(c, NULL, 0, true, response) : INGOT_OK);
    return ingot_buffer_format(response, "data: [DONE]\n\n");
}
