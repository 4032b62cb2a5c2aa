/* Registering op packages with a backend. */
#include "backends/backend.h"
#include "base/library.h"

ingot_status ingot_backend_add_op_package(ingot_backend *backend, const ingot_op_package *package) {
    INGOT_TRY(ingot_registry_add(&backend->packages, package));
    if (backend->class->take_packages) {
        backend->class->take_packages(backend);
    }
    return INGOT_OK;
}

static ingot_status add_provided(ingot_backend *backend, void *library, const char *name) {
    typedef const ingot_op_package *(*provider)(void);
    provider provide = (provider)ingot_library_function(library, name);
    if (!provide) {
        return ingot_fail(INGOT_BAD_FILE, "it exports no function '%s'", name);
    }
    return ingot_backend_add_op_package(backend, provide());
}

ingot_status ingot_backend_load_op_package(ingot_backend *backend, const char *path,
                                           const char *provider) {
    void *library;
    INGOT_TRY(
        INGOT_GROW(backend->libraries, backend->library_capacity, backend->library_count + 1));
    INGOT_TRY(ingot_library_open(path, &library));
    ingot_status status =
        add_provided(backend, library, provider ? provider : "ingot_op_package_provider");
    if (status != INGOT_OK) {
        ingot_library_close(library);
        return ingot_fail_within(status, "%s", path);
    }
    backend->libraries[backend->library_count++] = library;
    return INGOT_OK;
}
