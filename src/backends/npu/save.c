/* Writing a context's graphs as a blob. */
#include "backends/npu/program.h"

/* A blob of the library's own code runs whoever signed it, so having no key is no failure. */
static ingot_status find_signer(const ingot_npu_context *context, ingot_npu_signer *signer) {
    ingot_status status = ingot_npu_own_signer(signer);
    if (status != INGOT_IO_ERROR || ingot_npu_has_own_key()) {
        return status;
    }
    ingot_log(ingot_npu_logger(context), INGOT_LOG_WARNING,
              "the blob is signed with a key that is not kept: %s", ingot_last_error());
    return ingot_npu_throwaway_signer(signer);
}

/* Every graph is compiled afresh. They then share one text, and code that came in another's blob
 * never goes out under this user's signature. */
static ingot_status compile_all(const ingot_binary_parts *parts, ingot_npu_linker *linker,
                                ingot_stream_writer *tiling, ingot_stream_writer *layout) {
    for (size_t i = 0; i < parts->program_count; i++) {
        const ingot_npu_program *program = parts->programs[i];
        INGOT_TRY(program->engine->save(program, linker, tiling, layout));
    }
    INGOT_TRY(tiling->status);
    return layout->status;
}

ingot_status ingot_npu_wrap_binary(void *context, const ingot_binary_parts *parts,
                                   ingot_output_file *file) {
    const ingot_npu_context *self = context;
    ingot_npu_linker linker = {self->host->isa, .target = self->host->target};
    ingot_stream_writer tiling = {0};
    ingot_stream_writer layout = {0};
    ingot_npu_signer signer;
    ingot_status status = compile_all(parts, &linker, &tiling, &layout);
    status = status == INGOT_OK ? find_signer(self, &signer) : status;
    if (status == INGOT_OK) {
        ingot_npu_blob blob = {ingot_npu_linked_code(&linker),
                               .data = {[INGOT_NPU_CMX_LAYOUT] = ingot_buffer_view(&layout.bytes),
                                        [INGOT_NPU_TILING_TABLE] = ingot_buffer_view(&tiling.bytes),
                                        [INGOT_NPU_GRAPH] = parts->description}};
        status = ingot_npu_write_blob(blob, parts->blobs, parts->blob_count, &signer, file);
    }
    ingot_buffer_free(&tiling.bytes);
    ingot_buffer_free(&layout.bytes);
    ingot_npu_linker_free(&linker);
    return status;
}
