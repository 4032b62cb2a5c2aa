#include "cli/graph/network.h"

#include "cli/model_path.h"
#include "formats/sniff.h"
#include "ingot/op_package.h"
#include "runtime/binary/binary.h"

static struct {
    cli_texts shapes;
    cli_texts bounds;
    cli_texts states;
    cli_texts packages;
} flags;

static const cli_option options[] = {
    {NULL, "shape", "NAME=1x3x224x224", "fix an input's shape, or a symbol as NAME=8; may repeat",
     .texts = &flags.shapes},
    {NULL, "bound", "NAME=N",
     "a symbol's largest value, so that memory is set aside once; may repeat",
     .texts = &flags.bounds},
    {NULL, "state", "INPUT=OUTPUT",
     "stream: the input starts as zeros, and then is that output of the sample before; may repeat",
     .texts = &flags.states},
    {NULL, "op-packages", "LIB[:PROVIDER],...", "shared libraries with ops of your own",
     .texts = &flags.packages},
    {0},
};

const cli_option_group cli_network_options = {"ONNX models and context binaries", options};

const cli_texts *cli_network_shapes(void) {
    return &flags.shapes;
}

bool cli_is_network(const char *path) {
    ingot_mapping file;
    ingot_string attachment = {0};
    if (ingot_path_is_folder(path)) {
        return false;
    }
    ingot_file_map(path, &file); /* if it cannot be read, the name decides who will say so */
    ingot_file_kind kind = ingot_sniff(file);
    if (kind == INGOT_FILE_CONTEXT) {
        ingot_binary_attachment(file, &attachment); /* loading reports any damage */
    }
    ingot_file_unmap(&file);
    return kind == INGOT_FILE_CONTEXT
               ? attachment.size == 0
               : kind == INGOT_FILE_ONNX || ingot_string_ends_with(ingot_string_of(path), ".onnx");
}

/* LIBRARY[:PROVIDER[:TARGET]]. qnn-net-run's target says nothing here, since a package serves every
 * backend. */
static ingot_status load_package(ingot_backend *backend, char *entry) {
    char *base = strrchr(entry, '/') ? strrchr(entry, '/') : entry;
    char *provider = ingot_path_exists(entry) ? NULL : strchr(base, ':');
    if (provider) {
        *provider++ = '\0';
        provider[strcspn(provider, ":")] = '\0';
    }
    return ingot_backend_load_op_package(backend, entry, provider);
}

static ingot_status load_packages(cli_network *network, const char *list) {
    const char *separators = ingot_path_exists(list) ? "" : ",";
    do {
        size_t length = strcspn(list, separators);
        char *entry = ingot_arena_text(&network->arena, list, length);
        INGOT_TRY(entry ? load_package(network->backend, entry) : ingot_fail_memory());
        list += length;
    } while (*list++ != '\0');
    return INGOT_OK;
}

ingot_status cli_network_start(cli_network *network, const char *name,
                               const cli_model_settings *settings,
                               const ingot_debug_callback *debug) {
    cli_backend_configs backend;
    INGOT_TRY(cli_configure_backend(name, settings, &backend));
    INGOT_TRY(ingot_backend_create(backend.name, backend.configs, &network->backend));
    for (size_t i = 0; i < flags.packages.count; i++) {
        INGOT_TRY(load_packages(network, flags.packages.items[i]));
    }
    ingot_config *config = ingot_arena_alloc(&network->arena,
                                             flags.shapes.count + flags.bounds.count +
                                                 flags.states.count + CLI_MAX_CONFIGS,
                                             sizeof *config);
    if (!(network->configs = config)) {
        return ingot_fail_memory();
    }
    config += cli_configure_graph(settings, config);
    for (size_t i = 0; i < flags.shapes.count; i++) {
        *config++ = (ingot_config){INGOT_LOAD_SHAPE, {.text = flags.shapes.items[i]}};
    }
    for (size_t i = 0; i < flags.bounds.count; i++) {
        *config++ = (ingot_config){INGOT_LOAD_BOUND, {.text = flags.bounds.items[i]}};
    }
    for (size_t i = 0; i < flags.states.count; i++) {
        *config++ = (ingot_config){INGOT_LOAD_STATE, {.text = flags.states.items[i]}};
    }
    if (debug) {
        *config = (ingot_config){INGOT_CPU_GRAPH_DEBUG, {.pointer = debug}};
    }
    ingot_config context_configs[CLI_MAX_CONFIGS] = {0};
    cli_configure_context(settings, &backend, context_configs);
    return ingot_context_create(network->backend, context_configs, &network->context);
}

ingot_status cli_network_add(cli_network *network, const char *name) {
    ingot_buffer path = {0};
    ingot_status status = cli_resolve_model(name, CLI_NEED_WEIGHTS, &path);
    if (status == INGOT_OK) {
        status = ingot_context_load(network->context, path.data, network->configs);
    }
    ingot_buffer_free(&path);
    return status;
}

void cli_network_close(cli_network *network) {
    ingot_context_free(network->context);
    ingot_backend_free(network->backend);
    ingot_arena_free(&network->arena);
}
