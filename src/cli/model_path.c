#include "cli/model_path.h"

#include "base/file.h"

ingot_status cli_resolve_model(const char *name, cli_model_parts needed, ingot_buffer *path) {
    (void)needed;
    if (!ingot_path_exists(name)) {
        return ingot_fail(INGOT_IO_ERROR, "%s: no such file or folder", name);
    }
    return ingot_buffer_format(path, "%s", name);
}
