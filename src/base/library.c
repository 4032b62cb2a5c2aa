#include "base/library.h"

#include "base/string.h"

#include <dlfcn.h>
#include <string.h>

ingot_status ingot_library_search(const char *name, void **library) {
    *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return *library ? INGOT_OK : ingot_fail(INGOT_IO_ERROR, "cannot load a library: %s", dlerror());
}

ingot_status ingot_library_open(const char *path, void **library) {
    ingot_buffer anchored = {0};
    INGOT_TRY(ingot_buffer_format(&anchored, "%s%s", strchr(path, '/') ? "" : "./", path));
    ingot_status status = ingot_library_search(anchored.data, library);
    ingot_buffer_free(&anchored);
    return status;
}

void ingot_library_close(void *library) {
    dlclose(library);
}

ingot_any_function ingot_library_function(void *library, const char *name) {
    return (ingot_any_function)dlsym(library, name);
}
