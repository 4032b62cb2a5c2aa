#include "base/hash.h"
#include "base/size.h"
#include "ingot/files.h"
#include "runtime/binary/binary.h"
#include "runtime/binary/records.h"

static ingot_status put_graphs(const ingot_context *context, ingot_binary_writer *writer) {
    size_t count = 0;
    while (ingot_context_graph(context, count)) {
        INGOT_TRY(ingot_check_finalized(ingot_context_graph(context, count++)));
    }
    if (count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the context has no graph");
    }
    ingot_put_word(&writer->out, count);
    const ingot_shared_file *verified = NULL;
    for (const ingot_runnable *runnable = context->graphs; runnable; runnable = runnable->next) {
        if (runnable->binary && runnable->binary != verified) {
            verified = runnable->binary;
            INGOT_TRY_WITHIN(ingot_binary_verify_whole(verified), "the source of graph '%s'",
                             runnable->graph.name);
        }
        ingot_put_text(&writer->out, runnable->graph.name);
        ingot_put_word(&writer->out, runnable->options.activations);
        ingot_put_word(&writer->out, INGOT_ALL_FUSIONS - runnable->options.fusions);
        ingot_put_word(&writer->out, runnable->source.options.precision);
        ingot_write_body(writer, &runnable->graph);
    }
    return writer->out.status;
}

static ingot_status put_device(const ingot_context *context, ingot_stream_writer *index) {
    const ingot_backend_class *class = context->backend->class;
    ingot_buffer state = {0};
    ingot_status status = class->save_state ? class->save_state(context->own, &state) : INGOT_OK;
    ingot_put_text(index, class->info.name);
    ingot_put_string(index, ingot_buffer_view(&state).data, state.size);
    ingot_buffer_free(&state);
    return status;
}

/* Returns the size of all the blobs. */
static size_t put_index(const ingot_binary_writer *writer, ingot_stream_writer *index) {
    size_t offset = 0;
    ingot_put_word(index, writer->blob_count);
    for (size_t i = 0; i < writer->blob_count; i++) {
        ingot_string bytes = writer->blobs[i];
        ingot_blob blob = {offset, bytes.size, ingot_hash(bytes.data, bytes.size, 0)};
        ingot_put_bytes(index, &blob, sizeof blob);
        offset += ingot_round_up(bytes.size, INGOT_BLOB_ALIGNMENT);
    }
    ingot_put_bytes(index, writer->out.bytes.data, writer->out.bytes.size);
    return offset;
}

static ingot_status write_padded(ingot_output_file *file, ingot_string bytes) {
    static const uint8_t zeros[INGOT_BLOB_ALIGNMENT];
    INGOT_TRY(ingot_output_write(file, bytes.data, bytes.size));
    return ingot_output_write(file, zeros, -bytes.size % INGOT_BLOB_ALIGNMENT);
}

/* `index` starts with room for the header. */
static ingot_status write_file(const ingot_context *context, const ingot_binary_writer *writer,
                               ingot_stream_writer *index, ingot_output_file *file) {
    ingot_binary_header header = {INGOT_BINARY_MAGIC, INGOT_BINARY_VERSION,
                                  .blob_bytes = put_index(writer, index)};
    INGOT_TRY(index->status);
    header.index_bytes = index->bytes.size - sizeof header;
    header.index_hash = ingot_hash(index->bytes.data + sizeof header, header.index_bytes, 0);
    if (header.index_bytes > INGOT_MAX_INDEX_BYTES) {
        return ingot_fail(INGOT_LIMIT, "the graphs' description exceeds %d bytes",
                          INGOT_MAX_INDEX_BYTES);
    }
    memcpy(index->bytes.data, &header, sizeof header);
    const ingot_binary_parts parts = {ingot_buffer_view(&index->bytes), writer->blobs,
                                      writer->blob_count, writer->programs, writer->program_count};
    const ingot_backend_class *class = context->backend->class;
    if (class->wrap_binary) {
        return class->wrap_binary(context->own, &parts, file);
    }
    INGOT_TRY(class->write_prefix ? class->write_prefix(&parts, file) : INGOT_OK);
    INGOT_TRY(write_padded(file, parts.description));
    for (size_t i = 0; i < parts.blob_count; i++) {
        INGOT_TRY(write_padded(file, parts.blobs[i]));
    }
    return INGOT_OK;
}

ingot_status ingot_binary_save(const ingot_context *context, const char *path,
                               ingot_string attachment) {
    ingot_binary_writer writer = {0};
    ingot_stream_writer index = {0};
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(path, &file));
    ingot_put_bytes(&index, &(ingot_binary_header){0}, sizeof(ingot_binary_header));
    ingot_put_string(&index, attachment.data, attachment.size);
    ingot_status status = put_graphs(context, &writer);
    status = status == INGOT_OK ? put_device(context, &index) : status;
    status = ingot_output_finish(
        file, status == INGOT_OK ? write_file(context, &writer, &index, file) : status);
    ingot_buffer_free(&index.bytes);
    ingot_buffer_free(&writer.out.bytes);
    ingot_string_map_free(&writer.blobs_by_content);
    ingot_arena_free(&writer.lazy_blobs);
    ingot_free(writer.blobs);
    ingot_free(writer.programs);
    return status;
}

ingot_status ingot_context_save(const ingot_context *context, const char *path) {
    return ingot_binary_save(context, path, ingot_string_of(""));
}
