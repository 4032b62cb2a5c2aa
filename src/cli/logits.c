#include "base/file.h"
#include "base/memory.h"
#include "base/size.h"
#include "cli/model_options.h"
#include "cli/model_path.h"
#include "formats/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static struct {
    const char *model;
    const char *ids;
    const char *output;
    int64_t context;
} settings;

static const cli_option options[] = {
    {NULL, "ids", "1,2,3", "the tokens; the array that `ingot tokenize` prints will do",
     .text = &settings.ids, .required = true},
    {"o", "output", "OUT.npy", "the file to write", .text = &settings.output, .required = true},
    {"c", "ctx-size", "N", "the context's length in tokens (default: as trained, or what fits)",
     .integer = &settings.context, .min = 1, .max = CLI_MAX_CONTEXT},
    {0},
};

typedef struct resources {
    ingot_token_list tokens;
    ingot_model *model;
    ingot_session *session;
    ingot_batch_token *batch; /* [chunk] */
    float *logits;            /* [chunk, vocabulary] */
    ingot_npy_writer *writer;
} resources;

static ingot_status parse_ids(const char *text, ingot_token_list *tokens) {
    static const char separators[] = ", \t\r\n[]";
    while (*(text += strspn(text, separators))) {
        ingot_string word = {text, strcspn(text, separators)};
        char *end;
        long long id = strtoll(text, &end, 10);
        if (!isdigit((unsigned char)*text) || end != text + word.size || id > INT32_MAX) {
            return cli_fail_usage("--ids: expected a token's number, found '%.*s'",
                                  INGOT_STRING_ARGS(word));
        }
        INGOT_TRY(ingot_token_list_append(tokens, (int32_t)id));
        text = end;
    }
    return tokens->count > 0 ? INGOT_OK : cli_fail_usage("--ids: there is no token");
}

static ingot_status write_logits(resources *held) {
    INGOT_TRY(parse_ids(settings.ids, &held->tokens));
    if (ingot_path_same_file(settings.model, settings.output)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: the logits would replace their own model",
                          settings.output);
    }
    INGOT_TRY(cli_open_model(settings.model, &cli_model_flags, &held->model));
    const ingot_model_info *info = ingot_model_get_info(held->model);
    size_t total = held->tokens.count;
    size_t context = settings.context ? (size_t)settings.context : info->context;
    if (total > context) {
        return ingot_fail(INGOT_LIMIT, "%s: --ids has %zu tokens, and the context holds %zu",
                          settings.model, total, context);
    }
    /* As in transformers, the text's length then chooses LongRoPE's factors. */
    int64_t needed = settings.context ? settings.context : (int64_t)total;
    INGOT_TRY(cli_open_session(held->model, needed, &held->session));
    size_t chunk = ingot_min(info->chunk, total);
    held->batch = ingot_alloc(chunk, sizeof *held->batch);
    held->logits = ingot_alloc(chunk * info->vocabulary, sizeof *held->logits);
    if (!held->batch || !held->logits) {
        return ingot_fail_memory();
    }
    INGOT_TRY(
        ingot_npy_open(settings.output, 2, (size_t[]){total, info->vocabulary}, &held->writer));
    for (size_t done = 0; done < total; done += chunk) {
        size_t count = ingot_min(chunk, total - done);
        for (size_t i = 0; i < count; i++) {
            held->batch[i] = (ingot_batch_token){held->tokens.ids[done + i], 0, true};
        }
        INGOT_TRY(ingot_session_decode(held->session, held->batch, count, held->logits,
                                       count * info->vocabulary));
        INGOT_TRY(ingot_npy_write(held->writer, held->logits, count * info->vocabulary));
    }
    return INGOT_OK;
}

static ingot_status run(void) {
    resources held = {0};
    ingot_status status = write_logits(&held);
    if (status == INGOT_OK) {
        status = ingot_npy_commit(held.writer);
    } else {
        ingot_npy_discard(held.writer);
    }
    ingot_free(held.logits);
    ingot_free(held.batch);
    ingot_session_free(held.session);
    ingot_model_free(held.model);
    ingot_token_list_free(&held.tokens);
    return status;
}

const cli_command cli_logits_command = {
    .name = "logits",
    .summary = "Write a model's logits for some tokens, as a NumPy file",
    .description = "The array is float32 [tokens, vocabulary]. No tokenizer is needed.",
    .operands = {{"MODEL", CLI_MODEL_HELP, .text = &settings.model}},
    .options = options,
    .groups = {&cli_backend_options, &cli_cache_options, &cli_work_options},
    .example = "ingot logits model.gguf --ids 1,2,3 -o logits.npy",
    .run = run,
};
