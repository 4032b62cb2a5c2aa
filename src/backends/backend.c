#include "backends/backend.h"

#include "base/library.h"

#include <string.h>

/* "auto" takes the first. */
static const ingot_backend_class *const classes[] = {
    &ingot_cpu_backend, &ingot_opencl_backend,   &ingot_cuda_backend,
    &ingot_npu_backend, &ingot_lowpower_backend, &ingot_reference_backend,
};

const ingot_backend_info *ingot_backend_list(size_t index) {
    return index < INGOT_COUNT(classes) ? &classes[index]->info : NULL;
}

static ingot_status find_class(const char *name, const ingot_backend_class **class) {
    for (size_t i = 0; i < INGOT_COUNT(classes); i++) {
        if (!name || strcmp(name, "auto") == 0 || strcmp(name, classes[i]->info.name) == 0) {
            *class = classes[i];
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "this release has no backend '%s'", name);
}

ingot_status ingot_backend_create(const char *name, const ingot_config *configs,
                                  ingot_backend **created) {
    const ingot_backend_class *class;
    *created = NULL;
    INGOT_TRY(find_class(name, &class));
    ingot_backend *backend = ingot_alloc(1, class->backend_bytes);
    if (!backend) {
        return ingot_fail_memory();
    }
    backend->class = class;
    ingot_gate_keeper_init(&backend->priorities);
    ingot_status status = class->create(backend, configs);
    if (status != INGOT_OK) {
        ingot_backend_free(backend);
        return status;
    }
    *created = backend;
    return INGOT_OK;
}

void ingot_backend_free(ingot_backend *backend) {
    if (backend) {
        if (backend->class->destroy) {
            backend->class->destroy(backend);
        }
        ingot_pool_free(backend->pool);
        ingot_gate_keeper_destroy(&backend->priorities);
        ingot_arena_free(&backend->packages.arena);
        for (size_t i = 0; i < backend->library_count; i++) {
            ingot_library_close(backend->libraries[i]);
        }
        ingot_free(backend->libraries);
        ingot_free(backend);
    }
}

const ingot_backend_info *ingot_backend_get_info(const ingot_backend *backend) {
    return &backend->class->info;
}
