#include "cli/command.h"
#include "cli/json_output.h"
#include "cli/model_path.h"
#include "cli/text_input.h"
#include "text/chat.h"

#include <string.h>

static struct {
    const char *model;
    const char *prompt;
    const char *file;
    const char *messages;
    bool no_generation_prompt;
} settings;

static const cli_option options[] = {
    {"p", "prompt", "TEXT", "the text to encode", .text = &settings.prompt},
    {"f", "file", "FILE", "read the text from a file, or from standard input for -",
     .text = &settings.file},
    {NULL, "messages", "FILE.json",
     "encode a chat: an array of {\"role\", \"content\"}, or an object with \"messages\" and "
     "\"tools\"",
     .text = &settings.messages},
    {NULL, "no-generation-prompt", NULL, "end the chat without opening the assistant's turn",
     .flag = &settings.no_generation_prompt},
    {0},
};

static ingot_status encode_text(const ingot_tokenizer *tokenizer, ingot_string text,
                                ingot_token_list *tokens) {
    return ingot_tokenizer_encode(tokenizer, text.data, text.size,
                                  INGOT_ENCODE_ADD_SPECIAL | INGOT_ENCODE_PARSE_SPECIAL, tokens);
}

static ingot_status encode_chat(const ingot_tokenizer *tokenizer, ingot_string json,
                                ingot_token_list *tokens) {
    ingot_arena arena = {0};
    const ingot_json *root;
    ingot_status status = ingot_json_parse(&arena, json, &root);
    if (status == INGOT_OK) {
        const ingot_json *messages = ingot_json_get(root, "messages");
        const ingot_chat chat = {messages ? messages : root, ingot_json_get(root, "tools"),
                                 ingot_json_get(root, "chat_template_kwargs"),
                                 .add_generation_prompt = !settings.no_generation_prompt};
        status = ingot_chat_encode(tokenizer, &chat, tokens);
    }
    ingot_arena_free(&arena);
    return status;
}

static ingot_status print_ids(const ingot_token_list *tokens) {
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, false));
    ingot_json_open_array(&json, NULL);
    for (size_t i = 0; i < tokens->count; i++) {
        ingot_json_put_integer(&json, NULL, tokens->ids[i]);
    }
    ingot_json_close_array(&json);
    return cli_json_finish(&json);
}

typedef struct resources {
    ingot_buffer input;
    ingot_buffer model_path;
    ingot_tokenizer *tokenizer;
    ingot_token_list tokens;
} resources;

static ingot_status tokenize(resources *held) {
    const char *input_path = settings.messages ? settings.messages : settings.file;
    if (input_path) {
        INGOT_TRY(cli_read_text(input_path, &held->input));
    } else {
        INGOT_TRY(ingot_buffer_append(&held->input, settings.prompt, strlen(settings.prompt)));
    }
    INGOT_TRY(cli_resolve_model(settings.model, CLI_NEED_TOKENIZER, &held->model_path));
    INGOT_TRY(ingot_tokenizer_open(held->model_path.data, &held->tokenizer));

    ingot_string input = ingot_buffer_view(&held->input);
    INGOT_TRY_WITHIN(settings.messages ? encode_chat(held->tokenizer, input, &held->tokens)
                                       : encode_text(held->tokenizer, input, &held->tokens),
                     "%s", input_path ? input_path : "--prompt");
    return print_ids(&held->tokens);
}

static ingot_status run(void) {
    if ((settings.prompt != NULL) + (settings.file != NULL) + (settings.messages != NULL) != 1) {
        return cli_fail_usage("expected exactly one of -p, -f and --messages");
    }
    if (settings.no_generation_prompt && !settings.messages) {
        return cli_fail_usage("--no-generation-prompt needs --messages");
    }
    resources held = {0};
    ingot_status status = tokenize(&held);
    ingot_token_list_free(&held.tokens);
    ingot_tokenizer_free(held.tokenizer);
    ingot_buffer_free(&held.model_path);
    ingot_buffer_free(&held.input);
    return status;
}

const cli_command cli_tokenize_command = {
    .name = "tokenize",
    .summary = "Print the token ids of a text or a chat, as a JSON array",
    .description = "Text is encoded as the model's own tokenizer encodes it: control tokens are "
                   "recognised, and BOS is added if the model adds it. In a chat's messages, "
                   "control tokens stay text. No weights are needed.",
    .operands = {{"MODEL", CLI_MODEL_HELP, .text = &settings.model}},
    .options = options,
    .example = "ingot tokenize HuggingFaceTB/SmolLM2-135M-Instruct -p 'Hello, world'\n"
               "ingot tokenize model.gguf --messages chat.json",
    .run = run,
};
