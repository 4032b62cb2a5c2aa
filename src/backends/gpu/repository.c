/* Compiled kernels outside a process: in the repository's files, and in context binaries.
 *
 * Both hold a package's kernels as the words and strings of base/stream.h:
 *
 *     checksum of the rest, magic, version,
 *     device, platform, driver version, build options, kernel hash,
 *     a tiling for each family, {key, binary}..., 0, ""
 *
 * Kernels are used only if the whole second line is the context's own. */
#include "backends/gpu/context.h"
#include "base/hash.h"
#include "base/stream.h"

#define MAGIC "INGOTGPU"

enum {
    FORMAT_VERSION = 1,
    MAX_FILE_BYTES = 1 << 30,
    MAX_KERNELS = 8192 /* in a file or a context binary; a shelf is a list, searched for each */
};

typedef struct identity {
    const char *texts[4];
} identity;

static identity identity_of(const ingot_gpu_context *context) {
    const ingot_gpu_device *device = context->backend->device;
    return (identity){{device->info.name, device->info.platform, device->info.driver_version,
                       device->build_options}};
}

/* Those that this process has used or else the others, while there is `room`. */
static ingot_status put_kernels(ingot_gpu_context *context, ingot_gpu_shelf *shelf, bool used,
                                size_t *room, ingot_stream_writer *out) {
    for (ingot_gpu_kernel *kernel = shelf->kernels; kernel && *room > 0; kernel = kernel->next) {
        if (kernel->code && kernel->binary.size == 0) {
            INGOT_TRY(context->driver->save(context->queue, kernel->code, &kernel->binary));
        }
        if (kernel->binary.size > 0 && (kernel->code != NULL) == used) {
            ingot_put_word(out, kernel->key);
            ingot_put_string(out, kernel->binary.data, kernel->binary.size);
            --*room;
        }
    }
    return INGOT_OK;
}

static ingot_status put_shelf(ingot_gpu_context *context, ingot_gpu_shelf *shelf, bool only_used,
                              size_t *room, ingot_stream_writer *out) {
    ingot_put_word(out, 0);
    ingot_put_text(out, MAGIC);
    ingot_put_word(out, FORMAT_VERSION);
    identity own = identity_of(context);
    for (size_t i = 0; i < INGOT_COUNT(own.texts); i++) {
        ingot_put_text(out, own.texts[i]);
    }
    ingot_put_word(out, shelf->kernel_hash);
    ingot_put_string(out, shelf->tuned, sizeof shelf->tuned);
    INGOT_TRY(put_kernels(context, shelf, true, room, out));
    INGOT_TRY(only_used ? INGOT_OK : put_kernels(context, shelf, false, room, out));
    ingot_put_word(out, 0);
    ingot_put_text(out, "");
    INGOT_TRY(out->status);
    uint64_t checksum =
        ingot_hash(out->bytes.data + sizeof checksum, out->bytes.size - sizeof checksum, 0);
    memcpy(out->bytes.data, &checksum, sizeof checksum);
    return INGOT_OK;
}

/* INGOT_UNSUPPORTED if the kernels are whole, but not for this context. */
static ingot_status check_header(const ingot_gpu_context *context, const ingot_gpu_shelf *shelf,
                                 ingot_stream_reader *in) {
    static const char *const names[] = {"device", "platform", "driver version", "build options"};
    uint64_t checksum = ingot_get_word(in);
    if (in->is_malformed || checksum != ingot_hash(in->rest.data, in->rest.size, 0) ||
        !ingot_string_is(ingot_get_string(in), MAGIC)) {
        return ingot_fail(INGOT_BAD_FILE, "it is damaged");
    }
    if (ingot_get_word(in) != FORMAT_VERSION) {
        return ingot_fail(INGOT_UNSUPPORTED, "the format has changed");
    }
    identity own = identity_of(context);
    for (size_t i = 0; i < INGOT_COUNT(own.texts); i++) {
        if (!ingot_string_is(ingot_get_string(in), own.texts[i])) {
            return ingot_fail(INGOT_UNSUPPORTED, "the %s changed", names[i]);
        }
    }
    return ingot_get_word(in) == shelf->kernel_hash
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED, "the package's kernels changed");
}

static ingot_status take_room(ingot_stream_reader kernels, size_t *room) {
    for (;; --*room) {
        ingot_get_word(&kernels);
        if (ingot_get_string(&kernels).size == 0) {
            return INGOT_OK;
        }
        if (*room == 0) {
            return ingot_fail(INGOT_LIMIT, "it has more than %d kernels", MAX_KERNELS);
        }
    }
}

/* Adds what the shelf lacks. */
static ingot_status merge(const ingot_gpu_context *context, ingot_gpu_shelf *shelf,
                          ingot_string bytes, size_t *room) {
    ingot_stream_reader in = {.rest = bytes};
    INGOT_TRY(check_header(context, shelf, &in));
    ingot_string tuned = ingot_get_string(&in);
    INGOT_TRY(take_room(in, room));
    for (size_t i = 0; tuned.size == sizeof shelf->tuned && i < INGOT_GPU_FAMILY_COUNT; i++) {
        if (shelf->tuned[i].rows == 0) {
            memcpy(&shelf->tuned[i], tuned.data + i * sizeof *shelf->tuned, sizeof *shelf->tuned);
        }
    }
    for (;;) {
        uint64_t key = ingot_get_word(&in);
        ingot_string binary = ingot_get_string(&in);
        if (binary.size == 0) {
            return in.is_malformed ? ingot_fail(INGOT_BAD_FILE, "it is damaged") : INGOT_OK;
        }
        ingot_gpu_kernel *kernel = ingot_gpu_find_kernel(shelf, key);
        if (!kernel) {
            return ingot_fail_memory();
        }
        if (!kernel->code && kernel->binary.size == 0) {
            INGOT_TRY(ingot_buffer_append(&kernel->binary, binary.data, binary.size));
        }
    }
}

static const char *path_of(ingot_gpu_context *context, const ingot_gpu_shelf *shelf) {
    return ingot_arena_format(&context->arena, "%s/gpukernelcache.%s", context->repository,
                              shelf->package);
}

/* Mapping refuses a pipe or a device, on which reading would wait. */
static ingot_status merge_file(ingot_gpu_context *context, ingot_gpu_shelf *shelf,
                               const char *path) {
    ingot_mapping file;
    if (!ingot_path_exists(path)) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_file_map(path, &file));
    size_t room = MAX_KERNELS;
    ingot_status status =
        file.size > MAX_FILE_BYTES
            ? ingot_fail(INGOT_LIMIT, "it has more than %d bytes", MAX_FILE_BYTES)
            : merge(context, shelf, (ingot_string){(const char *)file.data, file.size}, &room);
    ingot_file_unmap(&file);
    return status == INGOT_OK ? status : ingot_fail_within(status, "%s", path);
}

static void log_unused(const ingot_gpu_context *context, ingot_status status) {
    if (status != INGOT_OK) {
        ingot_log(ingot_gpu_logger(context),
                  status == INGOT_UNSUPPORTED ? INGOT_LOG_INFO : INGOT_LOG_WARNING,
                  "stored kernels are left unused: %s", ingot_last_error());
    }
}

void ingot_gpu_read_repository(ingot_gpu_context *context, ingot_gpu_shelf *shelf) {
    const char *path = context->repository ? path_of(context, shelf) : NULL;
    log_unused(context, path ? merge_file(context, shelf, path) : INGOT_OK);
}

static ingot_status write_file(ingot_gpu_context *context, ingot_gpu_shelf *shelf,
                               ingot_stream_writer *out) {
    const char *path = path_of(context, shelf);
    INGOT_TRY(path ? ingot_make_folders(context->repository) : ingot_fail_memory());
    if (merge_file(context, shelf, path) == INGOT_IO_ERROR) { /* another process may have added */
        return INGOT_IO_ERROR;
    }
    size_t room = MAX_KERNELS;
    INGOT_TRY(put_shelf(context, shelf, false, &room, out));
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(path, &file));
    return ingot_output_finish(file, ingot_output_write(file, out->bytes.data, out->bytes.size));
}

void ingot_gpu_write_repository(ingot_gpu_context *context, ingot_gpu_shelf *shelf) {
    ingot_stream_writer out = {0};
    if (context->repository && shelf->has_news && write_file(context, shelf, &out) != INGOT_OK) {
        ingot_log(ingot_gpu_logger(context), INGOT_LOG_WARNING, "the kernels are not kept: %s",
                  ingot_last_error());
    }
    ingot_buffer_free(&out.bytes);
}

/* hint, {package, its kernels as above}... */
ingot_status ingot_gpu_save_state(ingot_gpu_context *context, ingot_buffer *state) {
    ingot_stream_writer out = {0};
    ingot_put_word(&out, context->report.hint);
    size_t room = MAX_KERNELS;
    for (ingot_gpu_shelf *shelf = context->shelves; shelf && out.status == INGOT_OK;
         shelf = shelf->next) {
        ingot_stream_writer kernels = {0};
        out.status = put_shelf(context, shelf, true, &room, &kernels);
        ingot_put_text(&out, shelf->package);
        ingot_put_string(&out, kernels.bytes.data, kernels.bytes.size);
        ingot_buffer_free(&kernels.bytes);
    }
    *state = out.bytes;
    return out.status;
}

ingot_status ingot_gpu_load_state(ingot_gpu_context *context, ingot_string state) {
    ingot_stream_reader in = {.rest = state};
    ingot_performance_hint hint = (ingot_performance_hint)ingot_get_below(&in, INGOT_HINT_LOW + 1);
    size_t room = MAX_KERNELS;
    while (!in.is_malformed && in.rest.size > 0) {
        ingot_gpu_shelf *shelf = ingot_gpu_find_shelf(context, ingot_get_string(&in).data);
        ingot_string kernels = ingot_get_string(&in);
        log_unused(context, shelf ? merge(context, shelf, kernels, &room) : INGOT_OK);
    }
    if (in.is_malformed) {
        return ingot_fail(INGOT_BAD_FILE, "its GPU state is malformed");
    }
    if (!context->has_own_hint && hint != context->report.hint) {
        INGOT_TRY(context->driver->set_hint(context->queue, hint));
        context->report.hint = hint;
    }
    return INGOT_OK;
}
