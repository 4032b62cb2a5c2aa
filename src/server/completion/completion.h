/* A request for generated text, with one choice for each answer that it wants.
 *
 * chat.c and text.c read the two routes' requests, and options.c what they share. On the engine,
 * choice.c turns logits into replies, and writing.c those into JSON. */
#ifndef INGOT_SERVER_COMPLETION_COMPLETION_H
#define INGOT_SERVER_COMPLETION_COMPLETION_H

#include "llm/reply/demands.h"
#include "server/completion/scores.h"
#include "server/fields.h"

enum {
    COMPLETION_MAX_CHOICES = 128,
    COMPLETION_MAX_SCORES = 1 << 21, /* that are written at once; each takes up to 100 bytes */
    COMPLETION_ID_LETTERS = 24
};

typedef struct completion_bias {
    int32_t token;
    float amount;
} completion_bias;

/* How much of a choice a stream has sent. */
typedef struct completion_extent {
    size_t reasoning;
    size_t content;
    size_t calls;
    size_t scores;
    size_t characters; /* of the tokens of those scores */
    bool has_begun;
} completion_extent;

typedef struct completion_choice {
    ingot_request request;
    struct completion *owner;
    ingot_string echo;
    ingot_sampler *sampler;
    ingot_matcher *matcher; /* or NULL */
    ingot_reply reply;
    completion_scores scores;
    size_t generated;
    const char *finish_reason; /* NULL until it ends */
    completion_extent sent;
} completion_choice;

typedef struct completion {
    server_job job;
    bool is_chat;
    char id[sizeof "chatcmpl-" + COMPLETION_ID_LETTERS];
    int64_t created;

    int64_t answers_per_prompt;
    int64_t max_tokens;
    int64_t alternatives; /* that each token's score lists; negative for no scores */
    bool ignores_end;
    bool echoes;
    bool streams;
    bool streams_usage;
    bool repeats_usage; /* in every chunk */
    size_t most_calls;
    ingot_sampling sampling;
    completion_bias *biases;
    size_t bias_count;
    ingot_reply_options reply;
    ingot_grammar grammar; /* without states if the text is free */

    completion_choice *choices;
    size_t choice_count;
    size_t ended_count;
    size_t score_count; /* that count against the limit */
    ingot_status failure;
    char error[INGOT_MAX_ERROR_BYTES];
    ingot_buffer chunk;
} completion;

/* ---- On a connection's thread ---- */

/* Chooses the model, makes the exchange's job and reads the options that both routes have. */
ingot_status completion_create(server_exchange *exchange, bool is_chat, completion **created);

/* After all options are read: */
ingot_status completion_reserve(server_exchange *exchange, completion *c, size_t prompts);
ingot_status completion_add_prompt(server_exchange *exchange, completion *c,
                                   const ingot_token_list *prompt, ingot_string echo);

/* The prompt that a request's messages and tools make. `tools` are those that it offers, or NULL.
 * `context` is as for ingot_text_encode. */
ingot_status completion_encode_chat(server_exchange *exchange, size_t context,
                                    const ingot_json **tools, ingot_token_list *prompt);

/* Counts the scores of so many more tokens against their limit. The engine calls it too. */
ingot_status completion_count_scores(completion *c, size_t tokens);

/* Fills `text` with so many random letters and digits, and a NUL. */
void completion_random_id(char *text, size_t letters);

/* ---- On the engine ---- */

extern const server_job_kind completion_kind;

/* Sends what is new of a choice, if anything is. */
ingot_status completion_stream(completion_choice *choice);

/* Its `conclude`. */
ingot_status completion_write_end(server_job *job, ingot_buffer *response);

#endif
