/* Generating text with a language model. examples/chat.c is a whole program.
 *
 * A model is weights and a compiled graph, and any number of threads may share one. A session is a
 * KV cache for one or more sequences, used by one thread at a time. */
#ifndef INGOT_LLM_H
#define INGOT_LLM_H

#include "ingot/graph.h"
#include "ingot/tokenizer.h"

/* ---- Models ---- */

typedef struct ingot_model ingot_model;

/* A model also takes the keys of a graph, of a context and of its backend. */
enum {
    /* text: the backend's name. The default is "auto". */
    INGOT_MODEL_BACKEND = 0x300,
    /* integer: the most tokens that one execution takes. The default is 512. It changes the speed
     * and the memory, never a result. */
    INGOT_MODEL_CHUNK = 0x301,
    /* integer: the ingot_type of the KV cache's keys, and of its values. The default is F16. Q8_0
     * takes 53% of the memory, and needs a head size that is a multiple of 32. */
    INGOT_MODEL_KEY_TYPE = 0x302,
    INGOT_MODEL_VALUE_TYPE = 0x303,
    /* integer: a GPU runs this many of the last layers, and the CPU the rest. The default is all.
     */
    INGOT_MODEL_GPU_LAYERS = 0x304,
};

enum {
    INGOT_MAX_CHUNK = 1 << 16
};

/* `path` is a GGUF file, a Hugging Face folder or a context binary. Its files must not change while
 * it is open. */
INGOT_API ingot_status ingot_model_open(const char *path, const ingot_config *configs,
                                        ingot_model **model);
INGOT_API void ingot_model_free(ingot_model *model);

/* Writes a context binary with the packed weights, the graph and the tokenizer. It keeps the
 * cache's types, and the chunk as the largest that it takes. */
INGOT_API ingot_status ingot_model_save(const ingot_model *model, const char *path);

typedef struct ingot_model_info {
    const char *architecture;
    size_t vocabulary; /* the length of a row of logits */
    size_t context;    /* that it was trained for */
    size_t chunk;
    uint64_t parameters;
    uint64_t weight_bytes;
    ingot_type type; /* of most of the weights */
    const ingot_backend *backend;
    const char *type_label; /* "NVFP4", or the name of a K-quant mix, such as "Q4_K_M" */
    size_t gpu_layers;
    ingot_activations activations;
} ingot_model_info;

INGOT_API const ingot_model_info *ingot_model_get_info(const ingot_model *model);

/* A model opens without a usable tokenizer; this then fails and says why. */
INGOT_API ingot_status ingot_model_tokenizer(const ingot_model *model,
                                             const ingot_tokenizer **tokenizer);

/* ---- Sessions ---- */

typedef struct ingot_session ingot_session;

enum {
    /* integer: the most tokens in a sequence. The default is what the model was trained for, or
     * less if that would not fit in memory. The cache takes memory only as it fills. */
    INGOT_SESSION_CONTEXT = 0x400,
    /* integer: how many sequences there are, numbered from zero. The default is 1. */
    INGOT_SESSION_SEQUENCES = 0x401,
};

INGOT_API ingot_status ingot_session_create(ingot_model *model, const ingot_config *configs,
                                            ingot_session **session);
INGOT_API void ingot_session_free(ingot_session *session);

typedef struct ingot_batch_token {
    int32_t id;
    int32_t sequence;
    bool wants_logits;
} ingot_batch_token;

/* Appends each token to its sequence, and writes a row to `logits`, which has room for `capacity`
 * floats, for each that wants one. A token's logits depend only on its own sequence, to the bit.
 * After a failure the sequences are as they were. */
INGOT_API ingot_status ingot_session_decode(ingot_session *session, const ingot_batch_token *tokens,
                                            size_t count, float *logits, size_t capacity);

/* Zero for a sequence that the session lacks. */
INGOT_API size_t ingot_session_length(const ingot_session *session, int32_t sequence);

/* Forgets all but the first `length` tokens. A model with a delta net, or with a sliding window
 * that has moved on, then computes those again when the sequence is next used: from the sequence's
 * mark if that is among them, or else from the start. The results are the same either way. */
INGOT_API ingot_status ingot_session_rewind(ingot_session *session, int32_t sequence,
                                            size_t length);

/* Moves the sequence's one mark to its end. It keeps a copy of the recurrent states and, once they
 * would be lost, of the windows. In other models it costs nothing. */
INGOT_API ingot_status ingot_session_mark(ingot_session *session, int32_t sequence);

/* ---- Sampling ---- */

/* The steps apply in the order of the fields. One that is zero is skipped, and a temperature of
 * zero takes the likeliest token. */
typedef struct ingot_sampling {
    size_t struct_size;
    double repeat_penalty;    /* divides a seen token's logit, or multiplies it if it is negative */
    double frequency_penalty; /* is subtracted for each time that the token was seen */
    double presence_penalty;  /* is subtracted once */
    size_t penalty_window;    /* how many of the latest tokens count as seen; zero for all */
    double temperature;
    size_t top_k;
    double top_p;
    double min_p; /* relative to the likeliest token */
    uint64_t seed;
} ingot_sampling;

typedef struct ingot_sampler ingot_sampler;

/* NULL `sampling` is greedy. */
INGOT_API ingot_status ingot_sampler_create(const ingot_sampling *sampling, size_t vocabulary,
                                            ingot_sampler **sampler);
INGOT_API void ingot_sampler_free(ingot_sampler *sampler);

/* Draws a token. `history` is the text so far, for the penalties. Fails if a logit is NaN or plus
 * infinity, or if all are minus infinity. */
INGOT_API ingot_status ingot_sampler_pick(ingot_sampler *sampler, const float *logits,
                                          const int32_t *history, size_t history_count,
                                          int32_t *token);

/* ---- Generation ---- */

typedef struct ingot_generation {
    size_t struct_size;

    /* The whole text so far, as a chat or as tokens. What the sequence already holds of it is not
     * computed again; whatever else the sequence holds is forgotten. It may move the mark. */
    const ingot_chat_message *messages;
    size_t message_count;
    const int32_t *prompt;
    size_t prompt_count;
    int32_t sequence;

    size_t max_tokens; /* zero: until the context is full */
    const ingot_sampling *sampling;
    const char *const *stops; /* the text ends before the first of these */
    size_t stop_count;

    /* Receives valid UTF-8, not NUL-terminated, and returns false to cancel. It is called after
     * each chunk of the prompt and each new token, so the text is often empty. */
    bool (*on_text)(void *user, const char *text, size_t size);
    void *user;
} ingot_generation;

typedef enum ingot_finish {
    INGOT_FINISH_STOP = 0,   /* at an end token or a stop string */
    INGOT_FINISH_LENGTH = 1, /* at `max_tokens` or the end of the context */
    INGOT_FINISH_CANCELLED = 2,
} ingot_finish;

typedef struct ingot_generation_report {
    ingot_finish finish;
    size_t prompt_tokens;
    size_t reused_tokens;    /* of the prompt, found in the cache */
    size_t generated_tokens; /* an end token included */
    uint64_t prefill_ns;
    uint64_t decode_ns; /* for all generated tokens but the first, which the prefill yields */
} ingot_generation_report;

/* A prompt longer than the context gives INGOT_LIMIT; it is never cut. */
INGOT_API ingot_status ingot_session_generate(ingot_session *session,
                                              const ingot_generation *generation);

/* Of the session's latest generation. */
INGOT_API const ingot_generation_report *ingot_session_report(const ingot_session *session);

#endif
