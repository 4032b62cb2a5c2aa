#include "cli/model_path.h"

#include "base/file.h"
#include "cli/hub/fetch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* "models/x.gguf" has the form of a hub name, but is far more likely a mistyped path. */
static bool looks_local(const hub_name *name) {
    static const char *const extensions[] = {".gguf", ".safetensors", ".onnx", ".ingot",
                                             ".bin",  ".json",        ".pt",   ".pth"};
    if (name->selector) {
        return false;
    }
    for (size_t i = 0; i < INGOT_COUNT(extensions); i++) {
        if (ingot_string_ends_with(ingot_string_of(name->repo), extensions[i])) {
            return true;
        }
    }
    return ingot_path_is_folder(name->owner);
}

ingot_status cli_resolve_model(const char *name, cli_model_parts needed, ingot_buffer *path) {
    if (access(name, F_OK) == 0) {
        return ingot_buffer_format(path, "%s", name);
    }
    if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG) {
        return ingot_fail(INGOT_IO_ERROR, "%s: cannot open: %s", name, strerror(errno));
    }
    hub_name on_hub;
    if (!hub_parse_name(name, &on_hub)) {
        return ingot_fail(INGOT_IO_ERROR, "%s: no such file or folder", name);
    }
    bool with_weights = needed == CLI_NEED_WEIGHTS;
    if (!looks_local(&on_hub)) {
        return hub_fetch(&on_hub, HUB_CACHE_FIRST, with_weights, path);
    }
    if (hub_fetch(&on_hub, HUB_CACHE_ONLY, with_weights, path) != INGOT_OK) {
        return ingot_fail(INGOT_IO_ERROR,
                          "%s: no such file or folder (if it is a hub name, `ingot pull` it first)",
                          name);
    }
    return INGOT_OK;
}
