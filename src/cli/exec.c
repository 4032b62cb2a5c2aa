#include "cli/graph/network.h"
#include "cli/graph/results.h"
#include "cli/graph/samples.h"
#include "cli/progress.h"

#include <stdio.h>
#include <string.h>

static struct {
    const char *model;
    const char *lists;
    const char *folder;
    int format;
    bool native;
    bool debug;
} settings = {.folder = "output"};

static const char *const formats[] = {"raw", "npy", NULL};

static const cli_option options[] = {
    {NULL, "input-list", "FILE",
     "a line for each sample; for several graphs, a list each with commas between, or __ to skip "
     "one",
     .text = &settings.lists, .required = true},
    {NULL, "output-dir", "DIR", "where the folders Result_N go (default output)",
     .text = &settings.folder},
    {NULL, "output-format", NULL,
     "raw holds float32; npy keeps the type and the shape (default raw)",
     .choice = &settings.format, .choices = formats},
    {NULL, "use-native-output-files", NULL, "write NAME_native.raw in the output's own type",
     .flag = &settings.native},
    {NULL, "debug", NULL, "also write every layer's output; nothing is fused",
     .flag = &settings.debug},
    {0},
};

typedef struct execution {
    cli_network network;
    cli_input_list list;
    cli_results results;
    const ingot_graph *graph;
    ingot_status debug_status;
    char debug_error[INGOT_MAX_ERROR_BYTES];
} execution;

static bool write_layer(void *user, const ingot_debug_output *output) {
    execution *self = user;
    const char *stem;
    if (output->is_intermediate || ingot_graph_find_tensor(self->graph, output->name)) {
        return true;
    }
    self->debug_status = cli_results_reserve(&self->results, output->name, &stem);
    if (self->debug_status == INGOT_OK) {
        self->debug_status = cli_results_write(
            &self->results, stem, cli_value_of(output->type, output->shape, output->data));
    }
    snprintf(self->debug_error, sizeof self->debug_error, "%s", ingot_last_error());
    return self->debug_status == INGOT_OK;
}

static ingot_status run_sample(execution *self, ingot_graph *graph, size_t index) {
    cli_results *results = &self->results;
    bool has_company = ingot_context_graph(self->network.context, 1);
    INGOT_TRY(cli_results_begin(results, settings.folder, has_company ? graph->name : NULL, index));
    const char **stems = ingot_arena_alloc(&results->arena, graph->outputs.count, sizeof *stems);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        INGOT_TRY(stems ? cli_results_reserve(results, graph->outputs.items[i]->name, &stems[i])
                        : ingot_fail_memory());
    }
    self->graph = graph;
    ingot_status status = cli_run_sample(graph, &self->list, index);
    INGOT_TRY(self->debug_status == INGOT_OK
                  ? status
                  : ingot_fail(self->debug_status, "%s", self->debug_error));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        ingot_binding result;
        INGOT_TRY(ingot_graph_result(graph, graph->outputs.items[i], &result));
        INGOT_TRY(cli_results_write(results, stems[i],
                                    cli_value_of(result.tensor->type, result.shape, result.data)));
    }
    return INGOT_OK;
}

static ingot_status run_list(execution *self, ingot_graph *graph, const char *path) {
    cli_input_list_free(&self->list);
    self->list = (cli_input_list){0};
    INGOT_TRY(cli_read_input_list(path, graph, &self->list));
    cli_progress progress = cli_progress_start("running", "samples", 0, self->list.count);
    ingot_status status = INGOT_OK;
    for (size_t i = 0; i < self->list.count && status == INGOT_OK; i++) {
        status = run_sample(self, graph, i);
        cli_progress_update(&progress, i + 1);
    }
    cli_progress_finish(&progress);
    return status;
}

static ingot_status run_graphs(execution *self) {
    ingot_debug_callback debug = {sizeof debug, write_layer, self};
    INGOT_TRY(cli_network_start(&self->network, settings.model, &cli_model_flags,
                                settings.debug ? &debug : NULL));
    INGOT_TRY(cli_network_add(&self->network, settings.model));
    ingot_context *context = self->network.context;
    const char *separators = ingot_context_graph(context, 1) ? "," : "";
    size_t lists = 1;
    for (const char *next = settings.lists; (next = strpbrk(next, separators)); next++) {
        lists++;
    }
    if (!ingot_context_graph(context, lists - 1) || ingot_context_graph(context, lists)) {
        return cli_fail_usage("--input_list: expected a list or __ for each graph that `ingot "
                              "inspect` shows, found %zu",
                              lists);
    }
    const char *next = settings.lists;
    for (size_t i = 0; i < lists; i++, next += strcspn(next, separators) + 1) {
        const char *path = ingot_arena_text(&self->network.arena, next, strcspn(next, separators));
        INGOT_TRY(!path ? ingot_fail_memory()
                  : strcmp(path, "__") == 0
                      ? INGOT_OK
                      : run_list(self, ingot_context_graph(context, i), path));
    }
    return INGOT_OK;
}

static ingot_status run(void) {
    if (!settings.folder[0]) {
        return cli_fail_usage("--output_dir: the path is empty");
    }
    execution self = {.results = {settings.format == 1, .as_native = settings.native}};
    ingot_status status = run_graphs(&self);
    cli_results_free(&self.results);
    cli_input_list_free(&self.list);
    cli_network_close(&self.network);
    return status;
}

const cli_command cli_exec_command = {
    .name = "exec",
    .summary = "Run an ONNX model or a context binary on a list of inputs",
    .description =
        "A line of the list has a file for each input, in the model's order or as NAME:=FILE. "
        "Paths are relative to the list, or else to the current folder. Sample N's outputs go to "
        "Result_N.",
    .operands = {{"MODEL", CLI_NETWORK_HELP, .text = &settings.model}},
    .options = options,
    .groups = {&cli_input_options, &cli_network_options, &cli_backend_options, &cli_thread_options},
    .example = "ingot exec model.onnx --input_list inputs.txt --output_dir results --debug",
    .run = run,
};
