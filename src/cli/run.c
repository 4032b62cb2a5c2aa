#include "base/clock.h"
#include "cli/model_options.h"
#include "cli/model_path.h"
#include "cli/run/answer.h"
#include "cli/run/chat.h"
#include "cli/text_input.h"
#include "llm/session.h"
#include "text/chat.h"
#include "text/utf8.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct {
    const char *model;
    const char *prompt;
    const char *file;
    const char *system;
    bool raw;
    int64_t max_tokens;
    int64_t context;
    cli_texts stops;
    int64_t top_k;
    int64_t penalty_window;
    int64_t seed;
    bool has_seed;
} settings = {.top_k = 40, .penalty_window = 64};

static ingot_sampling sampling = {
    .struct_size = sizeof sampling,
    .temperature = 0.8,
    .top_p = 0.95,
    .min_p = 0.05,
    .repeat_penalty = 1,
};

static const cli_option options[] = {
    {"p", "prompt", "TEXT", "the prompt", .text = &settings.prompt},
    {"f", "file", "FILE", "read the prompt from a file, or from standard input for -",
     .text = &settings.file},
    {NULL, "system", "TEXT", "the system message", .text = &settings.system},
    {NULL, "raw", NULL, "continue the text as it is, without the chat template",
     .flag = &settings.raw},
    {"n", "max-tokens", "N", "the most tokens in an answer (default: until the context is full)",
     .integer = &settings.max_tokens, .min = 1},
    {"c", "ctx-size", "N", "the context's length in tokens (default: as trained, or what fits)",
     .integer = &settings.context, .min = 1, .max = CLI_MAX_CONTEXT},
    {NULL, "stop", "TEXT", "end the answer before this text; may be repeated",
     .texts = &settings.stops},
    {0},
};

static const cli_option sampling_options[] = {
    {NULL, "temp", "T", "the temperature; 0 takes the likeliest token (default 0.8)",
     .real = &sampling.temperature, .max = 100},
    {NULL, "top-k", "N", "keep the N likeliest tokens; 0 keeps all (default 40)",
     .integer = &settings.top_k},
    {NULL, "top-p", "P", "keep the likeliest tokens that add up to P (default 0.95)",
     .real = &sampling.top_p, .max = 1},
    {NULL, "min-p", "P", "drop tokens below P times the likeliest (default 0.05)",
     .real = &sampling.min_p, .max = 1},
    {NULL, "repeat-penalty", "X", "divide a recent token's logit by X (default 1)",
     .real = &sampling.repeat_penalty, .min = 0.01, .max = 100},
    {NULL, "frequency-penalty", "X", "subtract X for each recent use of a token",
     .real = &sampling.frequency_penalty, .min = -100, .max = 100},
    {NULL, "presence-penalty", "X", "subtract X from a recent token's logit",
     .real = &sampling.presence_penalty, .min = -100, .max = 100},
    {NULL, "penalty-window", "N", "how many tokens count as recent; 0 for all (default 64)",
     .integer = &settings.penalty_window},
    {"s", "seed", "S", "makes the answer repeatable (default: a new one each run)",
     .integer = &settings.seed, .given = &settings.has_seed},
    {0},
};

static const cli_option_group sampling_group = {"Sampling", sampling_options};

typedef struct resources {
    ingot_buffer prompt;
    ingot_chat_message messages[2];
    ingot_token_list tokens;
    ingot_model *model;
    ingot_session *session;
} resources;

static const char *prompt_source(void) {
    if (settings.prompt) {
        return "--prompt";
    }
    return settings.file && strcmp(settings.file, "-") != 0 ? settings.file : "standard input";
}

static ingot_status read_prompt(ingot_buffer *prompt) {
    INGOT_TRY(settings.prompt
                  ? ingot_buffer_append(prompt, settings.prompt, strlen(settings.prompt))
                  : cli_read_prose(settings.file ? settings.file : "-", prompt));
    if (prompt->size == 0 && !settings.raw) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: the prompt is empty", prompt_source());
    }
    if (strlen(prompt->data) != prompt->size) {
        return ingot_fail(INGOT_BAD_FILE, "%s: byte %zu is NUL, so this is no text",
                          prompt_source(), strlen(prompt->data));
    }
    INGOT_TRY_WITHIN(ingot_utf8_check(ingot_buffer_view(prompt)), "%s", prompt_source());
    return INGOT_OK;
}

static ingot_status set_prompt(const ingot_tokenizer *tokenizer, resources *held,
                               ingot_generation *request) {
    if (settings.raw) {
        INGOT_TRY(ingot_prompt_encode(tokenizer, ingot_buffer_view(&held->prompt),
                                      held->session->context, &held->tokens));
        request->prompt = held->tokens.ids;
        request->prompt_count = held->tokens.count;
        return INGOT_OK;
    }
    held->messages[0] = (ingot_chat_message){"system", settings.system};
    held->messages[1] = (ingot_chat_message){"user", held->prompt.data};
    request->message_count = settings.system ? 2 : 1;
    request->messages = held->messages + 2 - request->message_count;
    return INGOT_OK;
}

static void complete_sampling(void) {
    /* To the library a top_p of zero means "unset", which is the opposite of what was asked. */
    sampling.top_k = sampling.top_p == 0 ? 1 : (size_t)settings.top_k;
    sampling.penalty_window = (size_t)settings.penalty_window;
    sampling.seed = settings.has_seed ? (uint64_t)settings.seed : ingot_clock_ns();
}

static ingot_status generate(resources *held, bool interactive) {
    if (settings.system) {
        INGOT_TRY_WITHIN(ingot_utf8_check(ingot_string_of(settings.system)), "--system");
    }
    if (!interactive) {
        INGOT_TRY(read_prompt(&held->prompt));
    }
    const ingot_tokenizer *tokenizer;
    cli_model_flags.is_interactive = interactive;
    INGOT_TRY(cli_open_model(settings.model, &cli_model_flags, &held->model));
    INGOT_TRY(ingot_model_tokenizer(held->model, &tokenizer));
    if (!settings.raw && !ingot_tokenizer_has_chat_template(tokenizer)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "%s has no chat template; --raw continues a text without one",
                          settings.model);
    }
    INGOT_TRY(cli_open_session(held->model, settings.context, &held->session));

    complete_sampling();
    ingot_generation request = {
        .struct_size = sizeof request,
        .max_tokens = (size_t)settings.max_tokens,
        .sampling = &sampling,
        .stops = settings.stops.items,
        .stop_count = settings.stops.count,
    };
    if (interactive) {
        return cli_chat(held->session, request, settings.system);
    }
    INGOT_TRY_WITHIN(set_prompt(tokenizer, held, &request), "%s", prompt_source());
    ingot_status status = cli_answer(held->session, request, NULL);
    if (status == INGOT_LIMIT) {
        return ingot_fail_within(status, "%s does not fit", prompt_source());
    }
    if (status == INGOT_OK &&
        ingot_session_report(held->session)->finish == INGOT_FINISH_CANCELLED) {
        raise(SIGINT); /* a calling script must learn that the answer is not whole */
    }
    return status;
}

static ingot_status run(void) {
    bool interactive = !settings.prompt && !settings.file && isatty(STDIN_FILENO);
    if (settings.prompt && settings.file) {
        return cli_fail_usage("expected -p or -f, found both");
    }
    if (settings.raw && settings.system) {
        return cli_fail_usage("--system needs the chat template, which --raw leaves out");
    }
    if (settings.raw && interactive) {
        return cli_fail_usage("--raw needs a text to continue: -p, -f or standard input");
    }
    for (size_t i = 0; i < settings.stops.count; i++) {
        if (settings.stops.items[i][0] == '\0') {
            return cli_fail_usage("option --stop: the text is empty");
        }
    }
    resources held = {0};
    ingot_status status = generate(&held, interactive);
    ingot_session_free(held.session);
    ingot_model_free(held.model);
    ingot_token_list_free(&held.tokens);
    ingot_buffer_free(&held.prompt);
    return status;
}

const cli_command cli_run_command = {
    .name = "run",
    .summary = "Answer a prompt, or chat",
    .description = "The prompt comes from -p, -f or piped input; with none of them, a chat opens. "
                   "The answer goes to stdout and the rates to stderr. A prompt that is longer "
                   "than the context is refused, never cut.",
    .operands = {{"MODEL", CLI_MODEL_HELP, .text = &settings.model}},
    .options = options,
    .groups = {&sampling_group, &cli_backend_options, &cli_cache_options, &cli_work_options},
    .example = "ingot run HuggingFaceTB/SmolLM2-135M-Instruct -p 'Why is the sky blue?'\n"
               "ingot run model.gguf --system 'Answer briefly.'\n"
               "ingot run model.gguf --raw -p 'Once upon a time' -n 64 --seed 1",
    .run = run,
};
