#include "fuzz/fuzz.h"

#include "backends/lowpower/program.h"
#include "backends/lowpower/runner/format.h"
#include "backends/npu/blob/blob.h"
#include "base/hash.h"
#include "runtime/binary/format.h"

static ingot_mapping mapping_of(const ingot_buffer *file) {
    return (ingot_mapping){(const uint8_t *)file->data, file->size};
}

/* The views in this file are all of a buffer that it may change. */
static void overwrite(const char *place, const void *bytes, size_t size) {
    memcpy((char *)place, bytes, size);
}

static void seal_weights(ingot_stream_reader in, uint64_t version, ingot_string weights) {
    for (size_t i = 0; i < (version > 1 ? 3 : 1); i++) { /* the attachment and the device */
        ingot_get_string(&in);
    }
    for (size_t left = ingot_get_count(&in); left > 0; left--) {
        const size_t offset = ingot_get_below(&in, weights.size + 1);
        const size_t size = ingot_get_below(&in, weights.size - offset + 1);
        ingot_get_word(&in);
        if (!in.is_malformed) {
            const uint64_t hash = ingot_hash(weights.data + offset, size, 0);
            overwrite(in.rest.data - sizeof hash, &hash, sizeof hash);
        }
    }
}

/* `weights` is NULL where they follow the index. */
static void seal_index(ingot_string file, const ingot_string *weights) {
    ingot_binary_header header;
    if (file.size < sizeof header) {
        return;
    }
    memcpy(&header, file.data, sizeof header);
    if (header.index_bytes > file.size - sizeof header) {
        return;
    }
    const ingot_string index = {file.data + sizeof header, header.index_bytes};
    const size_t start =
        ingot_min(ingot_round_up(sizeof header + index.size, INGOT_BLOB_ALIGNMENT), file.size);
    seal_weights((ingot_stream_reader){.rest = index}, header.version,
                 weights ? *weights : (ingot_string){file.data + start, file.size - start});
    header.index_hash = ingot_hash(index.data, index.size, 0);
    overwrite(file.data, &header, sizeof header);
}

void fuzz_seal_context_binary(ingot_buffer *file) {
    const size_t image = ingot_lowpower_image_bytes(mapping_of(file));
    if (image > file->size) {
        return;
    }
    if (image >= sizeof(ingot_image_header)) {
        ingot_image_header *header = (ingot_image_header *)file->data;
        header->checksum = ingot_image_checksum(header);
    }
    seal_index((ingot_string){file->data + image, file->size - image}, NULL);
}

void fuzz_seal_blob(ingot_buffer *file) {
    ingot_npu_blob blob;
    ingot_npu_signer signer;
    if (ingot_npu_read_blob(mapping_of(file), &blob) != INGOT_OK) {
        return;
    }
    ingot_npu_manifest *manifest = &blob.code.manifest;
    const char *place = memmem(file->data, file->size, manifest, sizeof *manifest);
    seal_index(blob.data[INGOT_NPU_GRAPH], &blob.weights);
    ingot_npu_digest(blob.data, INGOT_NPU_DATA_PARTS, manifest->data_digest);
    fuzz_require(ingot_npu_throwaway_signer(&signer) == INGOT_OK); /* which no device trusts */
    ingot_npu_sign_code(&blob.code, &signer);
    if (place) {
        overwrite(place, manifest, sizeof *manifest);
    }
}
