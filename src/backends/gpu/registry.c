/* A context's kernels in memory. Each is built once, whichever graphs use it. */
#include "backends/gpu/context.h"
#include "backends/gpu/source.h"

#include <stdio.h>
#include <string.h>

ingot_gpu_shelf *ingot_gpu_find_shelf(const ingot_gpu_context *context, const char *package) {
    ingot_gpu_shelf *shelf = context->shelves;
    while (package && shelf && strcmp(shelf->package, package) != 0) {
        shelf = shelf->next;
    }
    return shelf;
}

ingot_status ingot_gpu_add_shelf(ingot_gpu_context *context, const char *package,
                                 uint64_t kernel_hash) {
    ingot_gpu_shelf **link = &context->shelves;
    while (*link) {
        link = &(*link)->next;
    }
    if (!(*link = ingot_arena_alloc(&context->arena, 1, sizeof **link))) {
        return ingot_fail_memory();
    }
    (*link)->package = package;
    (*link)->kernel_hash = kernel_hash ^ ingot_gpu_hash_of_files();
    ingot_gpu_read_repository(context, *link);
    return INGOT_OK;
}

void ingot_gpu_free_shelves(ingot_gpu_context *context) {
    for (ingot_gpu_shelf *shelf = context->shelves; shelf; shelf = shelf->next) {
        while (shelf->kernels) {
            ingot_gpu_kernel *kernel = shelf->kernels;
            shelf->kernels = kernel->next;
            if (kernel->code) {
                context->driver->free_code(context->queue, kernel->code);
            }
            ingot_buffer_free(&kernel->binary);
            ingot_free(kernel);
        }
    }
}

ingot_gpu_kernel *ingot_gpu_find_kernel(ingot_gpu_shelf *shelf, uint64_t key) {
    ingot_gpu_kernel **link = &shelf->kernels;
    while (*link && (*link)->key != key) {
        link = &(*link)->next;
    }
    if (!*link && (*link = ingot_alloc(1, sizeof **link))) {
        (*link)->key = key;
    }
    return *link;
}

static ingot_status build(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                          ingot_string program, bool is_binary, ingot_gpu_code **code) {
    char entry[64];
    snprintf(entry, sizeof entry, INGOT_GPU_ENTRY_PREFIX "%s", dispatch->kernel);
    INGOT_TRY_WITHIN(context->driver->build(context->queue, entry, program, is_binary, code),
                     "the kernel '%s'", dispatch->kernel);
    return INGOT_OK;
}

ingot_status ingot_gpu_compile(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                               ingot_gpu_code **code) {
    ingot_buffer source = {0};
    ingot_status status = ingot_gpu_write_source(dispatch, context->driver->dialect, &source);
    status = status == INGOT_OK ? build(context, dispatch, ingot_buffer_view(&source), false, code)
                                : status;
    ingot_buffer_free(&source);
    return status;
}

/* It fails on a device that the build did not compile for. */
static bool load_precompiled(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                             ingot_gpu_kernel *kernel) {
    if (!context->driver->precompiled || dispatch->package) {
        return false;
    }
    ingot_string binary = context->driver->precompiled(kernel->key);
    return binary.size > 0 && build(context, dispatch, binary, true, &kernel->code) == INGOT_OK;
}

static ingot_status make_code(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                              ingot_gpu_shelf *shelf, ingot_gpu_kernel *kernel) {
    if (kernel->binary.size > 0) {
        if (build(context, dispatch, ingot_buffer_view(&kernel->binary), true, &kernel->code) ==
            INGOT_OK) {
            context->report.kernels_loaded++;
            return INGOT_OK;
        }
        ingot_log(ingot_gpu_logger(context), INGOT_LOG_WARNING,
                  "compiling a stored kernel again: %s", ingot_last_error());
        kernel->binary.size = 0;
    }
    if (load_precompiled(context, dispatch, kernel)) {
        context->report.kernels_loaded++;
        return INGOT_OK;
    }
    INGOT_TRY(ingot_gpu_compile(context, dispatch, &kernel->code));
    context->report.kernels_compiled++;
    shelf->has_news = true;
    return INGOT_OK;
}

ingot_status ingot_gpu_get_code(ingot_gpu_context *context, const ingot_gpu_dispatch *dispatch,
                                ingot_gpu_code **code) {
    ingot_gpu_shelf *shelf = ingot_gpu_find_shelf(context, dispatch->package);
    ingot_gpu_kernel *kernel =
        shelf ? ingot_gpu_find_kernel(shelf, ingot_gpu_key_of(dispatch)) : NULL;
    if (!kernel) {
        return ingot_fail_memory();
    }
    if (!kernel->code) {
        INGOT_TRY(make_code(context, dispatch, shelf, kernel));
    } else if (kernel->last_user != context->graphs_prepared) {
        context->report.kernels_reused++;
    }
    kernel->last_user = context->graphs_prepared;
    *code = kernel->code;
    return INGOT_OK;
}
