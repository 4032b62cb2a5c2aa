#include "cli/serve/models.h"

#include "base/file.h"
#include "cli/model_path.h"
#include "text/utf8.h"

#include <string.h>

/* A file's or a folder's own name, without a model's extension. */
static ingot_string stem_of(const char *path) {
    static const char *const extensions[] = {".gguf", ".onnx", ".ingot"};
    ingot_string name = ingot_string_of(path);
    while (name.size > 1 && ingot_string_ends_with(name, "/")) {
        name.size--;
    }
    const char *slash = memrchr(name.data, '/', name.size - 1);
    if (slash) {
        name = (ingot_string){slash + 1, name.size - (size_t)(slash + 1 - name.data)};
    }
    for (size_t i = 0; i < INGOT_COUNT(extensions); i++) {
        name.size -= ingot_string_ends_with(name, extensions[i]) ? strlen(extensions[i]) : 0;
    }
    return name;
}

ingot_status cli_served_model_name(cli_served_model *served, const char *operand) {
    const bool is_local = ingot_path_exists(operand);
    const char *equals = is_local ? NULL : strchr(operand, '=');
    const ingot_string name =
        is_local ? stem_of(operand) : (ingot_string){operand, strcspn(operand, equals ? "=" : ":")};
    served->source = equals ? equals + 1 : operand;
    if (name.size == 0 || !*served->source || ingot_utf8_check(name) != INGOT_OK) {
        return cli_fail_usage("expected MODEL or NAME=MODEL, with a name in UTF-8, found '%s'",
                              operand);
    }
    return ingot_buffer_append(&served->name, name.data, name.size);
}

/* A hub name of one file brings no tokenizer, so the repository's is fetched into the same folder.
 */
static ingot_status fetch_tokenizer(const char *source) {
    ingot_buffer repository = {0};
    ingot_buffer folder = {0};
    ingot_status status = ingot_buffer_append(&repository, source, strcspn(source, ":"));
    if (status == INGOT_OK) {
        status = cli_resolve_model(repository.data, CLI_NEED_TOKENIZER, &folder);
    }
    ingot_buffer_free(&repository);
    ingot_buffer_free(&folder);
    return status;
}

ingot_status cli_served_model_find(cli_served_model *served) {
    INGOT_TRY(cli_resolve_model(served->source, CLI_NEED_WEIGHTS, &served->path));
    served->is_encoder = cli_is_network(served->path.data);
    return served->is_encoder && !ingot_path_exists(served->source)
               ? fetch_tokenizer(served->source)
               : INGOT_OK;
}

ingot_status cli_served_model_open(cli_served_model *served, server_pooling pooling) {
    const char *path = served->path.data;
    if (!served->is_encoder) {
        return cli_open_model(path, &cli_model_flags, &served->model);
    }
    INGOT_TRY(cli_network_start(&served->network, path, &cli_model_flags, NULL));
    INGOT_TRY(cli_network_add(&served->network, path));
    served->encoder =
        (server_encoder){ingot_context_graph(served->network.context, 0), .pooling = pooling};
    return server_encoder_open(&served->encoder, path);
}

void cli_served_model_close(cli_served_model *served) {
    server_encoder_close(&served->encoder);
    cli_network_close(&served->network);
    ingot_model_free(served->model);
    ingot_buffer_free(&served->name);
    ingot_buffer_free(&served->path);
}
