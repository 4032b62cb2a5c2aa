#include "cli/command.h"
#include "cli/hub/fetch.h"

#include <stdio.h>

static struct {
    const char *name;
    bool no_weights;
} settings;

static const cli_option options[] = {
    {NULL, "no-weights", NULL, "of a safetensors model, fetch only the configuration and tokenizer",
     .flag = &settings.no_weights},
    {0},
};

static ingot_status run(void) {
    hub_name name;
    if (!hub_parse_name(settings.name, &name)) {
        return cli_fail_usage("expected owner/repo, owner/repo:FILE or owner/repo:TYPE, with at "
                              "most %d characters in the owner and in the repo, found '%s'",
                              HUB_MAX_WORD, settings.name);
    }
    ingot_buffer path = {0};
    ingot_status status = hub_fetch(&name, HUB_LATEST, !settings.no_weights, &path);
    if (status == INGOT_OK) {
        puts(path.data);
    }
    ingot_buffer_free(&path);
    return status;
}

const cli_command cli_pull_command = {
    .name = "pull",
    .summary = "Download a model from the Hugging Face hub and print its path",
    .description = "Only the files needed to run it are fetched, into the cache that Hugging "
                   "Face's own tools use. Each is verified, and an interrupted download resumes.\n"
                   "\n"
                   "Reads HF_TOKEN, HF_ENDPOINT, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE.",
    .operands = {{"NAME",
                  "owner/repo, owner/repo:FILE, or owner/repo:Q8_0 for the GGUF file of that type",
                  .text = &settings.name}},
    .options = options,
    .example = "ingot pull HuggingFaceTB/SmolLM2-135M-Instruct",
    .run = run,
};
