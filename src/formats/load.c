/* Loading whichever kind of file holds graphs. */
#include "base/memory.h"
#include "formats/onnx/import.h"
#include "formats/sniff.h"
#include "runtime/binary/binary.h"

#include <string.h>

static ingot_status load_onnx(ingot_context *context, const char *path, const char *name,
                              const ingot_config *configs, const ingot_config *graph_configs) {
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *extension = strrchr(base, '.');
    ingot_buffer stem = {0};
    ingot_graph *graph;
    INGOT_TRY(ingot_buffer_append(
        &stem, base, extension && extension > base ? (size_t)(extension - base) : strlen(base)));
    ingot_status status =
        ingot_graph_create(context, name ? name : stem.data, graph_configs, &graph);
    ingot_buffer_free(&stem);
    INGOT_TRY(status);
    INGOT_TRY(onnx_import(graph, path, configs));
    INGOT_TRY_WITHIN(ingot_graph_finalize(graph), "%s", path);
    return INGOT_OK;
}

/* `graph_configs` has room for all of `configs`. */
static ingot_status load(ingot_context *context, const char *path, const ingot_config *configs,
                         ingot_config *graph_configs) {
    const char *name = NULL;
    bool is_for_onnx = false;
    for (size_t i = 0, count = 0; configs && configs[i].key != 0; i++) {
        if (configs[i].key >= INGOT_LOAD_SHAPE && configs[i].key <= INGOT_LOAD_STATE) {
            name = configs[i].key == INGOT_LOAD_NAME ? configs[i].value.text : name;
            is_for_onnx = true;
        } else {
            graph_configs[count++] = configs[i];
        }
    }
    ingot_file_kind kind;
    INGOT_TRY(ingot_sniff_path(path, &kind));
    if (kind != INGOT_FILE_CONTEXT) {
        return load_onnx(context, path, name, configs, graph_configs);
    }
    if (is_for_onnx) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s: a context binary keeps the names, shapes and bounds that it was "
                          "compiled with, and its states",
                          path);
    }
    return ingot_binary_load(context, path, graph_configs);
}

ingot_status ingot_context_load(ingot_context *context, const char *path,
                                const ingot_config *configs) {
    size_t earlier = 0;
    size_t count = 0;
    while (ingot_context_graph(context, earlier)) {
        earlier++;
    }
    while (configs && configs[count].key != 0) {
        count++;
    }
    ingot_config *graph_configs = ingot_alloc(count + 1, sizeof *graph_configs);
    ingot_status status =
        graph_configs ? load(context, path, configs, graph_configs) : ingot_fail_memory();
    while (status != INGOT_OK && ingot_context_graph(context, earlier)) {
        ingot_graph_free(ingot_context_graph(context, earlier));
    }
    ingot_free(graph_configs);
    return status;
}
