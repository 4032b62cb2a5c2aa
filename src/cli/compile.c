#include "base/file.h"
#include "cli/graph/network.h"
#include "cli/model_path.h"

static struct {
    const char *model;
    cli_texts others;
    const char *output;
} settings;

static const cli_option options[] = {
    {"o", "output", "OUT.ingot", "the file to write; it appears only when it is whole",
     .text = &settings.output, .required = true},
    {NULL, "with", "MODEL",
     "another graph for the same file; equal weights are stored once; may repeat",
     .texts = &settings.others},
    {0},
};

static ingot_status compile_graphs(cli_network *network, const char *path) {
    INGOT_TRY(cli_network_start(network, path, &cli_model_flags, NULL));
    INGOT_TRY(cli_network_add(network, path));
    for (size_t i = 0; i < settings.others.count; i++) {
        INGOT_TRY(cli_network_add(network, settings.others.items[i]));
    }
    return ingot_context_save(network->context, settings.output);
}

static ingot_status compile(const char *path) {
    for (size_t i = 0; i <= settings.others.count; i++) {
        if (ingot_path_same_file(i == 0 ? path : settings.others.items[i - 1], settings.output)) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "%s: the context binary would replace its own model",
                              settings.output);
        }
    }
    if (cli_is_network(path)) {
        cli_network network = {0};
        ingot_status status = compile_graphs(&network, path);
        cli_network_close(&network);
        return status;
    }
    if (settings.others.count > 0) {
        return cli_fail_usage("--with: a language model has a file to itself");
    }
    ingot_model *model;
    INGOT_TRY(cli_open_model(path, &cli_model_flags, &model));
    ingot_status status = ingot_model_save(model, settings.output);
    ingot_model_free(model);
    return status;
}

static ingot_status run(void) {
    ingot_buffer path = {0};
    ingot_status status = cli_resolve_model(settings.model, CLI_NEED_WEIGHTS, &path);
    status = status == INGOT_OK ? compile(path.data) : status;
    ingot_buffer_free(&path);
    return status;
}

const cli_command cli_compile_command = {
    .name = "compile",
    .summary = "Write a context binary: one file that starts at once",
    .description =
        "It holds the packed weights, which are mapped at load, and the portable graph, from which "
        "another "
        "backend or release prepares them again. A language model keeps its -ub, -ctk and -ctv.",
    .operands = {{"MODEL", "an ONNX model or a language model", .text = &settings.model}},
    .options = options,
    .groups = {&cli_network_options, &cli_backend_options, &cli_cache_options, &cli_work_options},
    .example = "ingot compile encoder.onnx --with decoder.onnx -o whisper.ingot",
    .run = run,
};
