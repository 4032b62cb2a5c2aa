#include "cli/serve/models.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

static struct {
    cli_texts models;
    cli_texts origins;
    int64_t context;
    int64_t parallel;
    int64_t cache_tokens;
    int64_t step_tokens;
    int pooling;
} flags;

static server_settings settings = {
    .host = "127.0.0.1", .port = 8080, .queue = 256, .idle_seconds = 60, .drain_seconds = 60};

static const char *const pooling_names[] = {"auto", "mean", "cls", "last", NULL};

static const cli_option options[] = {
    {NULL, "host", "H", "the address to listen on (default 127.0.0.1, this machine alone)",
     .text = &settings.host},
    {NULL, "port", "P", "the port; 0 takes a free one (default 8080)", .integer = &settings.port,
     .max = UINT16_MAX},
    {NULL, "api-key", "K", "clients must send this key (default: $INGOT_API_KEY, or none)",
     .text = &settings.api_key},
    {NULL, "allow-origin", "URL",
     "let that site's pages call the server, or all for *; may be repeated",
     .texts = &flags.origins},
    {NULL, "idle-timeout", "SECONDS", "close a silent connection after this long (default 60)",
     .integer = &settings.idle_seconds, .min = 1, .max = 86400},
    {NULL, "drain-timeout", "SECONDS", "how long requests may still run after SIGTERM (default 60)",
     .integer = &settings.drain_seconds, .max = 86400},
    {NULL, "pooling", NULL, "of an encoder's tokens (default auto: as published, or else the mean)",
     .choice = &flags.pooling, .choices = pooling_names},
    {0},
};

static const cli_option scheduling_options[] = {
    {"c", "ctx-size", "N", "the most tokens of one request (default: as trained, or what fits)",
     .integer = &flags.context, .min = 1, .max = CLI_MAX_CONTEXT},
    {"np", "parallel", "N", "requests that run at once (default 16)", .integer = &flags.parallel,
     .min = 1, .max = INGOT_MAX_PARALLEL},
    {NULL, "queue", "N", "requests that may wait; more get status 429 (default 256)",
     .integer = &settings.queue, .max = 1 << 16},
    {NULL, "cache-tokens", "N", "the KV cache of all requests (default: up to half the memory)",
     .integer = &flags.cache_tokens, .min = 1, .max = INT32_MAX},
    {NULL, "step-tokens", "N",
     "tokens of prompts in a step that answers wait for (default 128; on a GPU, a chunk)",
     .integer = &flags.step_tokens, .min = 1, .max = INGOT_MAX_CHUNK},
    {0},
};

static const cli_option_group scheduling_group = {"Scheduling, for each language model",
                                                  scheduling_options};

static sem_t stop_request;

static void request_stop(int signal_number) {
    (void)signal_number;
    sem_post(&stop_request);
}

static ingot_status read_settings(cli_served_model *models) {
    if (!settings.api_key) {
        settings.api_key = getenv("INGOT_API_KEY");
    }
    if (settings.api_key && !*settings.api_key) { /* as from a variable that was never filled */
        return cli_fail_usage("the API key is empty");
    }
    settings.origins = flags.origins.items;
    settings.origin_count = flags.origins.count;
    settings.logger = cli_logger(cli_model_flags.verbose);
    for (size_t i = 0; i < flags.models.count; i++) {
        INGOT_TRY(cli_served_model_name(&models[i], flags.models.items[i]));
        for (size_t j = 0; j < i; j++) {
            if (strcmp(models[i].name.data, models[j].name.data) == 0) {
                return cli_fail_usage("two models are called '%s'; NAME=MODEL renames one",
                                      models[i].name.data);
            }
        }
    }
    return INGOT_OK;
}

static ingot_scheduler_options sizes_for(const cli_served_model *models,
                                         const cli_served_model *own) {
    ingot_scheduler_options sizes = {.context = (size_t)flags.context,
                                     .parallel = (size_t)flags.parallel,
                                     .cache_tokens = (size_t)flags.cache_tokens,
                                     .step_tokens = (size_t)flags.step_tokens};
    for (const cli_served_model *each = models; each < models + flags.models.count; each++) {
        if (!each->is_encoder) {
            sizes.sharers++;
            sizes.other_weight_bytes +=
                each == own ? 0 : ingot_model_get_info(each->model)->weight_bytes;
        }
    }
    return sizes;
}

static ingot_status add_model(server_state *server, cli_served_model *served,
                              ingot_scheduler_options sizes) {
    const char *name = served->name.data;
    const server_encoder *encoder = &served->encoder;
    if (served->is_encoder) {
        INGOT_TRY(server_add_encoder(server, name, served->path.data, &served->encoder));
    } else {
        cli_warn_of_long_context(served->model, flags.context);
        INGOT_TRY(
            server_add_language_model(server, name, served->path.data, served->model, &sizes));
    }
    cli_print_escaped(stderr, ingot_buffer_view(&served->name));
    if (served->is_encoder) {
        fprintf(stderr, ": %s up to %zu tokens\n", encoder->is_reranker ? "reranks" : "embeds",
                encoder->context);
    } else {
        fprintf(stderr, ": a context of %zu tokens, %zu requests at once, a cache of %zu tokens\n",
                sizes.context, sizes.parallel, sizes.cache_tokens);
    }
    return INGOT_OK;
}

static ingot_status serve(server_state *server, cli_served_model *models) {
    for (size_t i = 0; i < flags.models.count; i++) {
        INGOT_TRY(cli_served_model_find(&models[i]));
        INGOT_TRY(cli_served_model_open(&models[i], (server_pooling)flags.pooling));
    }
    for (size_t i = 0; i < flags.models.count; i++) {
        INGOT_TRY(add_model(server, &models[i], sizes_for(models, &models[i])));
    }
    if (!server_is_on_loopback(server) && !settings.api_key) {
        ingot_log(&settings.logger, INGOT_LOG_WARNING,
                  "whoever can reach this machine can use the server; --api-key limits that");
    }
    sem_init(&stop_request, 0, 0);
    signal(SIGPIPE, SIG_IGN);
    cli_catch_once(SIGTERM, request_stop);
    cli_catch_once(SIGINT, request_stop);
    INGOT_TRY(server_start(server));
    fprintf(stderr, "Listening on %s\n", server_url(server));
    while (sem_wait(&stop_request) != 0) {
    }
    fprintf(stderr, "Finishing the requests under way; the same signal again ends them at once.\n");
    return INGOT_OK;
}

static ingot_status run(void) {
    cli_served_model *models = ingot_alloc(flags.models.count, sizeof *models);
    if (!models) {
        return ingot_fail_memory();
    }
    server_state *server = NULL;
    ingot_status status = read_settings(models);
    status = status == INGOT_OK ? server_create(&settings, &server) : status;
    status = status == INGOT_OK ? serve(server, models) : status;
    server_stop(server);
    for (size_t i = 0; i < flags.models.count; i++) {
        cli_served_model_close(&models[i]);
    }
    ingot_free(models);
    return status;
}

const cli_command cli_serve_command = {
    .name = "serve",
    .summary = "Serve models over OpenAI's HTTP API, with a chat page",
    .description =
        "Language models answer /v1/chat/completions and /v1/completions, and ONNX text "
        "encoders /v1/embeddings or /v1/rerank. Clients choose a model by its file's name "
        "or its hub name. SIGTERM and Ctrl-C let the requests under way finish.",
    .operands = {{"MODEL...",
                  "a language model as for `run`, or an ONNX encoder; NAME=MODEL names it",
                  .texts = &flags.models}},
    .options = options,
    .groups = {&scheduling_group, &cli_backend_options, &cli_cache_options, &cli_work_options},
    .example = "ingot serve HuggingFaceTB/SmolLM2-135M-Instruct\n"
               "ingot serve chat=model.gguf embed=Xenova/all-MiniLM-L6-v2:onnx/model.onnx",
    .run = run,
};
