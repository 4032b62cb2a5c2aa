#include "base/memory.h"
#include "base/size.h"
#include "cli/json_output.h"
#include "cli/model_options.h"
#include "cli/model_path.h"
#include "cli/perplexity/score.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/text_input.h"

#include <string.h>

enum {
    /* Rows of logits held at a time, so that memory does not grow with the context. */
    STEP_TOKENS = 128
};

static struct {
    const char *model;
    const char *file;
    const char *base;
    int64_t context;
    int64_t chunks;
    bool json;
} settings = {.context = 512, .chunks = INT64_MAX};

static const cli_option options[] = {
    {"f", "file", "FILE", "the text to score, or standard input for -", .text = &settings.file,
     .required = true},
    {"c", "ctx-size", "N", "tokens in a chunk (default 512)", .integer = &settings.context,
     .min = 4, .max = CLI_MAX_CONTEXT},
    {NULL, "chunks", "N", "the most chunks to score (default: all)", .integer = &settings.chunks,
     .min = 1},
    {NULL, "kl-base", "MODEL", "also compare with this model, run with --act f32 and an F16 cache",
     .text = &settings.base},
    {NULL, "json", NULL, "print JSON", .flag = &settings.json},
    {0},
};

typedef struct predictor {
    ingot_model *model;
    ingot_session *session;
    size_t vocabulary;
    float *logits; /* [STEP_TOKENS, vocabulary] */
} predictor;

typedef struct resources {
    ingot_buffer text;
    ingot_token_list tokens;
    predictor model;
    predictor base; /* zeroed without --kl-base */
} resources;

static ingot_status open_predictor(const char *name, const cli_model_settings *flags,
                                   predictor *p) {
    INGOT_TRY(cli_open_model(name, flags, &p->model));
    INGOT_TRY(cli_open_session(p->model, settings.context, &p->session));
    p->vocabulary = ingot_model_get_info(p->model)->vocabulary;
    p->logits = ingot_alloc(STEP_TOKENS * p->vocabulary, sizeof *p->logits);
    return p->logits ? INGOT_OK : ingot_fail_memory();
}

static void close_predictor(predictor *p) {
    ingot_free(p->logits);
    ingot_session_free(p->session);
    ingot_model_free(p->model);
}

static ingot_status predict(predictor *p, const int32_t *chunk, size_t first, size_t count,
                            bool wants_logits) {
    ingot_batch_token batch[STEP_TOKENS];
    for (size_t i = 0; i < count; i++) {
        batch[i] = (ingot_batch_token){chunk[first + i], 0, wants_logits};
    }
    INGOT_TRY(ingot_session_rewind(p->session, 0, first));
    return ingot_session_decode(p->session, batch, count, p->logits, STEP_TOKENS * p->vocabulary);
}

static ingot_status score_chunk(resources *held, const int32_t *chunk, cli_score *score) {
    size_t length = (size_t)settings.context;
    size_t vocabulary = held->model.vocabulary;
    for (size_t first = 0, count; first < length; first += count) {
        bool scored = first >= length / 2;
        count = ingot_min(STEP_TOKENS, (scored ? length : length / 2) - first);
        INGOT_TRY(predict(&held->model, chunk, first, count, scored));
        if (settings.base) {
            INGOT_TRY(predict(&held->base, chunk, first, count, scored));
        }
        for (size_t i = 0; scored && i < count && first + i + 1 < length; i++) {
            cli_score_add(score, held->model.logits + i * vocabulary,
                          settings.base ? held->base.logits + i * vocabulary : NULL, vocabulary,
                          chunk[first + i + 1]);
        }
    }
    return INGOT_OK;
}

static void print_text(const cli_score *score, size_t chunks) {
    double perplexity = exp(score->surprise.mean);
    printf("scored           %zu tokens in %zu chunk%s of %zu\n", score->surprise.count, chunks,
           chunks == 1 ? "" : "s", (size_t)settings.context);
    printf("perplexity       %.4f +/- %.4f\n", perplexity,
           perplexity * cli_standard_error(&score->surprise));
    if (settings.base) {
        printf("base perplexity  %.4f\n", exp(score->base_surprise.mean));
        printf("mean KL          %.5f +/- %.5f nats\n", score->divergence.mean,
               cli_standard_error(&score->divergence));
        printf("same top token   %.2f%%\n", 100 * score->agreement.mean);
    }
}

static ingot_status print_json(const cli_score *score, size_t chunks) {
    ingot_json_writer json;
    double perplexity = exp(score->surprise.mean);
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_unsigned(&json, "chunks", chunks);
    ingot_json_put_unsigned(&json, "tokens", score->surprise.count);
    ingot_json_put_real(&json, "perplexity", perplexity);
    ingot_json_put_real(&json, "perplexity_error",
                        perplexity * cli_standard_error(&score->surprise));
    if (settings.base) {
        ingot_json_put_real(&json, "base_perplexity", exp(score->base_surprise.mean));
        ingot_json_put_real(&json, "kl", score->divergence.mean);
        ingot_json_put_real(&json, "kl_error", cli_standard_error(&score->divergence));
        ingot_json_put_real(&json, "top1", score->agreement.mean);
    }
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

static ingot_status open_base(resources *held) {
    cli_model_settings flags = cli_model_flags;
    flags.activations = INGOT_ACTIVATIONS_F32;
    flags.cache = (cli_cache_types){CLI_CACHE_F16, CLI_CACHE_F16};
    INGOT_TRY(open_predictor(settings.base, &flags, &held->base));
    if (held->base.vocabulary != held->model.vocabulary) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s has a vocabulary of %zu, and %s one of %zu",
                          settings.model, held->model.vocabulary, settings.base,
                          held->base.vocabulary);
    }
    return INGOT_OK;
}

/* Cuts the text into whole chunks, each starting with BOS if the model's texts do. */
static ingot_status make_chunks(resources *held, size_t *chunks) {
    const ingot_tokenizer *tokenizer;
    size_t length = (size_t)settings.context;
    INGOT_TRY(ingot_model_tokenizer(held->model.model, &tokenizer));
    INGOT_TRY_WITHIN(ingot_tokenizer_encode(tokenizer, held->text.data, held->text.size,
                                            INGOT_ENCODE_ADD_SPECIAL, &held->tokens),
                     "%s", settings.file);
    *chunks = ingot_min(held->tokens.count / length, (size_t)settings.chunks);
    if (*chunks == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s: the text has %zu tokens, and a chunk takes %zu; -c sets that",
                          settings.file, held->tokens.count, length);
    }
    for (size_t i = 0; i < *chunks * length; i++) { /* scoring indexes the logits with them */
        if ((size_t)held->tokens.ids[i] >= held->model.vocabulary) {
            return ingot_fail(INGOT_BAD_FILE,
                              "%s: the tokenizer's token %zu is outside the vocabulary of %zu",
                              settings.model, (size_t)held->tokens.ids[i], held->model.vocabulary);
        }
    }
    for (size_t i = 0; ingot_tokenizer_adds_bos(tokenizer) && i < *chunks; i++) {
        held->tokens.ids[i * length] = ingot_tokenizer_bos(tokenizer);
    }
    return INGOT_OK;
}

static ingot_status measure(resources *held) {
    size_t chunks;
    INGOT_TRY(cli_read_prose(settings.file, &held->text));
    INGOT_TRY(open_predictor(settings.model, &cli_model_flags, &held->model));
    INGOT_TRY(make_chunks(held, &chunks));
    if (settings.base) {
        INGOT_TRY(open_base(held));
    }
    cli_score score = {0};
    cli_progress progress = cli_progress_start("scoring", "chunks", 0, chunks);
    ingot_status status = INGOT_OK;
    for (size_t i = 0; i < chunks && status == INGOT_OK; i++) {
        status = score_chunk(held, held->tokens.ids + i * (size_t)settings.context, &score);
        cli_progress_update(&progress, i + 1);
    }
    cli_progress_finish(&progress);
    INGOT_TRY(status);
    if (!isfinite(score.surprise.mean + score.base_surprise.mean)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: some logits are not finite",
                          isfinite(score.surprise.mean) ? settings.base : settings.model);
    }
    if (settings.json) {
        return print_json(&score, chunks);
    }
    print_text(&score, chunks);
    return INGOT_OK;
}

static ingot_status run(void) {
    resources held = {0};
    ingot_status status = measure(&held);
    close_predictor(&held.base);
    close_predictor(&held.model);
    ingot_token_list_free(&held.tokens);
    ingot_buffer_free(&held.text);
    return status;
}

const cli_command cli_perplexity_command = {
    .name = "perplexity",
    .summary = "Measure how well a model predicts a text, and how far it is from another",
    .description = "The method is llama-perplexity's: the text is cut into chunks, each starts "
                   "with an empty context, and its second half is scored.",
    .operands = {{"MODEL", CLI_MODEL_HELP, .text = &settings.model}},
    .options = options,
    .groups = {&cli_backend_options, &cli_cache_options, &cli_work_options},
    .example = "ingot perplexity smol.gguf -f book.txt --chunks 12 --kl-base "
               "HuggingFaceTB/SmolLM2-135M-Instruct",
    .run = run,
};
