/* Telling what a file is from its first bytes, so that a wrong one is called by its name. */
#ifndef INGOT_FORMATS_SNIFF_H
#define INGOT_FORMATS_SNIFF_H

#include "base/file.h"

typedef enum ingot_file_kind {
    INGOT_FILE_UNKNOWN,
    INGOT_FILE_EMPTY,
    INGOT_FILE_GGUF,
    INGOT_FILE_SAFETENSORS,
    INGOT_FILE_HTML,
    INGOT_FILE_LFS_POINTER,
    INGOT_FILE_JSON,
    INGOT_FILE_ZIP,
    INGOT_FILE_PICKLE,
    INGOT_FILE_GGML,
    INGOT_FILE_ONNX,
    INGOT_FILE_CONTEXT,
    INGOT_FILE_NPY,
    INGOT_FILE_PNG,
    INGOT_FILE_JPEG,
} ingot_file_kind;

ingot_file_kind ingot_sniff(ingot_mapping contents);
ingot_status ingot_sniff_path(const char *path, ingot_file_kind *kind);

/* Records "expected <expected>, found <what `contents` is>" and returns INGOT_BAD_FILE. */
ingot_status ingot_fail_wrong_kind(ingot_mapping contents, const char *expected);

/* Records both sizes and returns INGOT_BAD_FILE. `needed` may be only a lower bound. */
ingot_status ingot_fail_truncated(size_t needed, size_t actual);

#endif
