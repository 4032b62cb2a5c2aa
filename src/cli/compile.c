#include "base/file.h"
#include "cli/graph/network.h"
#include "cli/model_path.h"
#include "formats/onnx/import.h"
#include "formats/onnx/tensors.h"
#include "formats/sniff.h"
#include "ingot/lowpower.h"

#include <string.h>

static struct {
    const char *model;
    cli_texts others;
    const char *output;
    bool is_bare;
} settings;

static const cli_option options[] = {
    {"o", "output", "OUT.ingot", "the file to write; it appears only when it is whole",
     .text = &settings.output, .required = true},
    {NULL, "with", "[NAME:=]MODEL",
     "another graph for the same file; equal weights are stored once; may repeat",
     .texts = &settings.others},
    {NULL, "bare", NULL,
     "with --backend lowpower: only the runner's image, without the portable graph",
     .flag = &settings.is_bare},
    {0},
};

/* One of the files that hold the graphs. */
typedef struct source {
    const char *graph_name; /* NULL for the file's own */
    ingot_buffer path;
    ingot_mapping file;
    ingot_arena arena;
    onnx_model model; /* without a graph, for a context binary */
} source;

static ingot_status check_output(const char *path) {
    return ingot_path_same_file(path, settings.output)
               ? ingot_fail(INGOT_BAD_ARGUMENT,
                            "%s: the context binary would replace its own model", settings.output)
               : INGOT_OK;
}

static ingot_status open_source(source *self, const char *name) {
    const char *sign = ingot_path_exists(name) ? NULL : strstr(name, ":=");
    if (sign && sign > name) {
        if (!(self->graph_name = ingot_arena_text(&self->arena, name, (size_t)(sign - name)))) {
            return ingot_fail_memory();
        }
        name = sign + strlen(":=");
    }
    INGOT_TRY(cli_resolve_model(name, CLI_NEED_WEIGHTS, &self->path));
    const char *path = self->path.data;
    INGOT_TRY(check_output(path));
    INGOT_TRY(ingot_file_map(path, &self->file));
    if (ingot_sniff(self->file) != INGOT_FILE_ONNX) {
        return INGOT_OK;
    }
    INGOT_TRY_WITHIN(onnx_parse_model(&self->arena, self->file, &self->model), "%s", path);
    return onnx_check_destination(&self->model, path, settings.output);
}

static void close_source(source *self) {
    ingot_buffer_free(&self->path);
    ingot_file_unmap(&self->file);
    ingot_arena_free(&self->arena);
}

/* A shape or a bound goes to the models that have its name. If none has, loading says so. */
static bool is_meant_for(const source *own, ingot_config config, const source *all, size_t count) {
    bool is_taken = false;
    for (size_t i = 0;
         i < count && (config.key == INGOT_LOAD_SHAPE || config.key == INGOT_LOAD_BOUND); i++) {
        if (all[i].model.graph && onnx_takes_setting(all[i].model.graph, config)) {
            if (&all[i] == own) {
                return true;
            }
            is_taken = true;
        }
    }
    return !is_taken;
}

static ingot_status load_source(cli_network *network, const source *own, const source *all,
                                size_t count) {
    size_t given = 0;
    while (network->configs[given].key != 0) {
        given++;
    }
    ingot_config *configs = ingot_arena_alloc(&network->arena, given + 2, sizeof *configs);
    if (!configs) {
        return ingot_fail_memory();
    }
    ingot_config *next = configs;
    for (size_t i = 0; i < given; i++) {
        if (is_meant_for(own, network->configs[i], all, count)) {
            *next++ = network->configs[i];
        }
    }
    if (own->graph_name) {
        *next = (ingot_config){INGOT_LOAD_NAME, {.text = own->graph_name}};
    }
    return ingot_context_load(network->context, own->path.data, configs);
}

static ingot_status save_image(const ingot_graph *graph) {
    const void *image;
    size_t bytes;
    ingot_output_file *file;
    INGOT_TRY(ingot_lowpower_get_image(graph, &image, &bytes));
    INGOT_TRY(ingot_output_open(settings.output, &file));
    return ingot_output_finish(file, ingot_output_write(file, image, bytes));
}

static ingot_status compile_sources(cli_network *network, const char *path, source *sources,
                                    size_t count) {
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(open_source(&sources[i], i == 0 ? path : settings.others.items[i - 1]));
    }
    INGOT_TRY(cli_network_start(network, path, &cli_model_flags, NULL));
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(load_source(network, &sources[i], sources, count));
    }
    return settings.is_bare ? save_image(ingot_context_graph(network->context, 0))
                            : ingot_context_save(network->context, settings.output);
}

static ingot_status compile_graphs(const char *path) {
    cli_network network = {0};
    size_t count = 1 + settings.others.count;
    source *sources = ingot_alloc(count, sizeof *sources);
    ingot_status status =
        sources ? compile_sources(&network, path, sources, count) : ingot_fail_memory();
    cli_network_close(&network);
    for (size_t i = 0; sources && i < count; i++) {
        close_source(&sources[i]);
    }
    ingot_free(sources);
    return status;
}

static ingot_status compile(const char *path) {
    if (cli_is_network(path)) {
        return compile_graphs(path);
    }
    INGOT_TRY(check_output(path));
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
    const char *backend = cli_model_flags.backend;
    if (settings.is_bare &&
        (!backend || strcmp(backend, "lowpower") != 0 || settings.others.count > 0)) {
        return cli_fail_usage("--bare needs --backend lowpower, and one model");
    }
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
        "another backend or release prepares them again. A language model keeps its -ub, -ctk and "
        "-ctv. With --backend npu it is a signed ELF blob that also holds the kernels and their "
        "tiling. With --backend lowpower it starts with the runner's image.",
    .operands = {{"MODEL", "an ONNX model or a language model", .text = &settings.model}},
    .options = options,
    .groups = {&cli_network_options, &cli_backend_options, &cli_cache_options, &cli_work_options},
    .example = "ingot compile encoder.onnx --with decoder.onnx -o whisper.ingot",
    .run = run,
};
