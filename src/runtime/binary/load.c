#include "backends/lowpower/program.h"
#include "backends/npu/blob/blob.h"
#include "base/hash.h"
#include "base/size.h"
#include "runtime/binary/binary.h"
#include "runtime/binary/records.h"

#include <inttypes.h>

enum {
    /* The passes decide by the values of constants, but only of small ones. */
    SMALL_CONSTANT_BYTES = 64 << 10,
    MAX_CONFIGS = 64
};

typedef struct contents {
    uint64_t version;
    ingot_string index;
    ingot_string blobs;
} contents;

/* `blobs` is NULL where they follow the index in `file`. */
static ingot_status read_header(ingot_string file, const ingot_string *blobs, contents *found) {
    ingot_binary_header header;
    if (file.size < sizeof header) {
        return ingot_fail(INGOT_BAD_FILE, "the file is truncated: it has only %zu bytes",
                          file.size);
    }
    memcpy(&header, file.data, sizeof header);
    if (memcmp(header.magic, INGOT_BINARY_MAGIC, sizeof header.magic) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "it is no context binary");
    }
    if (header.version < 1 || header.version > INGOT_BINARY_VERSION) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "expected a context binary of version 1 to %d, found %" PRIu64,
                          INGOT_BINARY_VERSION, header.version);
    }
    size_t index_end = sizeof header + header.index_bytes;
    size_t blobs_start = ingot_round_up(index_end, INGOT_BLOB_ALIGNMENT);
    size_t needed = index_end;
    if (header.index_bytes > INGOT_MAX_INDEX_BYTES ||
        (blobs ? blobs->size != header.blob_bytes
               : !ingot_size_add(blobs_start, header.blob_bytes, &needed))) {
        return ingot_fail(INGOT_BAD_FILE, "the file is damaged: its header has impossible sizes");
    }
    if (file.size < needed) {
        return ingot_fail(INGOT_BAD_FILE, "the file is truncated: it needs %zu bytes, has %zu",
                          needed, file.size);
    }
    *found =
        (contents){header.version,
                   {file.data + sizeof header, header.index_bytes},
                   blobs ? *blobs : (ingot_string){file.data + blobs_start, header.blob_bytes}};
    if (ingot_hash(found->index.data, found->index.size, 0) != header.index_hash) {
        return ingot_fail(INGOT_BAD_FILE, "the file is damaged: its index fails its checksum");
    }
    return INGOT_OK;
}

static ingot_status find_contents(ingot_mapping file, contents *found) {
    size_t image = ingot_lowpower_image_bytes(file);
    if (image > file.size || image % INGOT_BLOB_ALIGNMENT != 0) {
        return ingot_fail(INGOT_BAD_FILE,
                          "the file is truncated or damaged: its image claims %zu bytes, of %zu",
                          image, file.size);
    }
    if (image != 0 && image == file.size) {
        return ingot_fail(INGOT_UNSUPPORTED, "it is a bare low-power image, which holds no graph; "
                                             "only the runner of ingot/runner.h opens it");
    }
    if (!ingot_npu_is_elf(file)) {
        return read_header((ingot_string){(const char *)file.data + image, file.size - image}, NULL,
                           found);
    }
    ingot_npu_blob blob;
    INGOT_TRY(ingot_npu_read_blob(file, &blob));
    INGOT_TRY(ingot_npu_verify_blob(&blob));
    return read_header(blob.data[INGOT_NPU_GRAPH], &blob.weights, found);
}

ingot_status ingot_binary_attachment(ingot_mapping file, ingot_string *attachment) {
    contents found;
    INGOT_TRY(find_contents(file, &found));
    *attachment = ingot_get_string(&(ingot_stream_reader){.rest = found.index});
    return INGOT_OK;
}

static ingot_status read_blob_table(ingot_binary_reader *reader, ingot_string area) {
    reader->blob_count = ingot_get_count(&reader->in);
    reader->blobs =
        ingot_arena_alloc(&reader->temporary, reader->blob_count, sizeof *reader->blobs);
    size_t end = 0;
    for (size_t i = 0; reader->blobs && i < reader->blob_count; i++) {
        size_t offset = ingot_get_below(&reader->in, area.size + 1);
        size_t size = ingot_get_below(&reader->in, area.size - offset + 1);
        reader->in.is_malformed |= offset % INGOT_BLOB_ALIGNMENT != 0 || offset < end;
        reader->blobs[i] =
            (ingot_loaded_blob){{area.data + offset, size}, .hash = ingot_get_word(&reader->in)};
        end = offset + size;
    }
    return reader->blobs ? INGOT_OK : ingot_fail_memory();
}

static ingot_status read_graph(ingot_binary_reader *reader, ingot_context *context,
                               ingot_shared_file *file, const ingot_config *overrides) {
    const char *name = ingot_get_string(&reader->in).data;
    ingot_config configs[MAX_CONFIGS + 1] = {
        {.key = INGOT_GRAPH_ACTIVATIONS},
        {.key = INGOT_GRAPH_SKIP_FUSIONS},
        {.key = reader->version > 1 ? INGOT_GRAPH_PRECISION : 0}};
    size_t count = 0;
    for (; configs[count].key != 0; count++) {
        configs[count].value.integer = (int64_t)ingot_get_word(&reader->in);
    }
    for (; overrides && overrides->key != 0; overrides++) {
        if (count == MAX_CONFIGS) {
            return ingot_fail(INGOT_LIMIT, "a graph takes fewer than %d options", MAX_CONFIGS);
        }
        configs[count++] = *overrides;
    }
    ingot_graph *graph;
    INGOT_TRY(ingot_graph_create(context, name, configs, &graph));
    ingot_runnable_of(graph)->binary = file;
    file->users++;
    INGOT_TRY_WITHIN(ingot_read_body(reader, graph), "graph '%s'", name);
    return ingot_graph_finalize(graph);
}

/* A graph that runs on the stored weights never touches the large constants that they came from. */
static void mark_used(ingot_binary_reader *reader, const ingot_loaded_body *body) {
    const ingot_runnable *runnable = ingot_runnable_of(body->graph);
    bool runs_on_stored = ingot_weights_of(body->graph).blobs == runnable->source.stored.blobs;
    for (size_t i = 0; runs_on_stored && i < runnable->source.stored.count; i++) {
        reader->blobs[body->prepared[i]].is_used = true;
    }
    for (size_t i = 0; i < body->constant_count; i++) {
        ingot_loaded_blob *blob = &reader->blobs[body->constants[i]];
        blob->is_used |= !runs_on_stored || blob->bytes.size <= SMALL_CONSTANT_BYTES;
    }
    ingot_log(
        &runnable->context->backend->logger, INGOT_LOG_INFO, "graph '%s': %s", body->graph->name,
        runs_on_stored ? "runs on the stored weights" : "prepared again from the portable graph");
}

typedef struct verification {
    const ingot_loaded_blob *blobs;
    bool takes_all; /* a signature speaks for the whole file */
    atomic_bool has_failed;
} verification;

static void verify_blob(void *argument, size_t index, size_t thread) {
    (void)thread;
    verification *job = argument;
    const ingot_loaded_blob *blob = &job->blobs[index];
    if (!blob->is_used && !job->takes_all) {
        return;
    }
    if (ingot_hash(blob->bytes.data, blob->bytes.size, 0) != blob->hash) {
        job->has_failed = true;
    }
    if (job->takes_all) { /* the device reads them through a mapping of its own */
        ingot_file_release_pages(blob->bytes.data, blob->bytes.size);
    }
}

static ingot_status verify(ingot_binary_reader *reader, ingot_pool *pool) {
    verification job = {reader->blobs, .takes_all = reader->is_signed};
    for (const ingot_loaded_body *body = reader->bodies; body; body = body->next) {
        mark_used(reader, body);
    }
    if (pool) {
        ingot_pool_run(pool, verify_blob, &job, reader->blob_count);
    }
    for (size_t i = 0; !pool && i < reader->blob_count; i++) {
        verify_blob(&job, i, 0);
    }
    return job.has_failed
               ? ingot_fail(INGOT_BAD_FILE, "the file is damaged: its weights fail their checksum")
               : INGOT_OK;
}

/* Leaves the reader at the graphs. */
static ingot_status begin_reading(ingot_binary_reader *reader, const ingot_shared_file *file) {
    contents found;
    INGOT_TRY(find_contents(file->mapping, &found));
    reader->origin = (ingot_origin){file->mapping, file->descriptor, 0};
    reader->is_signed = ingot_npu_is_elf(file->mapping);
    reader->in.rest = found.index;
    ingot_get_string(&reader->in); /* the attachment */
    reader->version = found.version;
    if (found.version > 1) {
        reader->backend = ingot_get_string(&reader->in);
        reader->state = ingot_get_string(&reader->in);
    }
    return read_blob_table(reader, found.blobs);
}

ingot_status ingot_binary_verify_whole(const ingot_shared_file *file) {
    ingot_binary_reader reader = {0};
    ingot_status status = begin_reading(&reader, file);
    for (size_t i = 0; status == INGOT_OK && i < reader.blob_count; i++) {
        reader.blobs[i].is_used = true;
    }
    status = status == INGOT_OK ? verify(&reader, NULL) : status;
    ingot_arena_free(&reader.temporary);
    return status;
}

static ingot_status load(ingot_binary_reader *reader, ingot_context *context,
                         ingot_shared_file *file, const ingot_config *configs) {
    INGOT_TRY(begin_reading(reader, file));
    size_t count = ingot_get_count(&reader->in);
    if (count == 0) {
        return ingot_fail(INGOT_BAD_FILE, "its index is malformed");
    }
    const ingot_backend_class *class = context->backend->class;
    if (class->load_state && ingot_string_is(reader->backend, class->info.name)) {
        INGOT_TRY(class->load_state(context->own, reader->state));
    }
    for (; count > 0; count--) {
        INGOT_TRY(read_graph(reader, context, file, configs));
    }
    return verify(reader, context->backend->pool);
}

ingot_status ingot_binary_load(ingot_context *context, const char *path,
                               const ingot_config *configs) {
    ingot_binary_reader reader = {0};
    ingot_shared_file *file = ingot_alloc(1, sizeof *file);
    if (!file) {
        return ingot_fail_memory();
    }
    file->users = 1;
    ingot_status status = ingot_file_map_open(path, &file->mapping, &file->descriptor);
    if (status == INGOT_OK) {
        status = load(&reader, context, file, configs);
        status = status == INGOT_OK ? status : ingot_fail_within(status, "%s", path);
    }
    for (ingot_loaded_body *body = reader.bodies; body; body = body->next) {
        ingot_free(body->constants);
    }
    ingot_arena_free(&reader.temporary);
    ingot_shared_file_release(file);
    return status;
}
