#include "formats/sniff.h"

#include "backends/lowpower/runner/format.h"
#include "backends/npu/blob/blob.h"
#include "base/size.h"
#include "runtime/binary/format.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const descriptions[] = {
    [INGOT_FILE_EMPTY] = "an empty file",
    [INGOT_FILE_GGUF] = "a GGUF file",
    [INGOT_FILE_SAFETENSORS] = "a safetensors file",
    [INGOT_FILE_HTML] = "an HTML page (the download saved a web page in place of the model)",
    [INGOT_FILE_LFS_POINTER] = "a Git LFS pointer (`git lfs pull` fetches the file it stands for)",
    [INGOT_FILE_JSON] = "JSON text",
    [INGOT_FILE_ZIP] = "a zip archive, such as a PyTorch checkpoint",
    [INGOT_FILE_PICKLE] = "a Python pickle, such as an old PyTorch checkpoint",
    [INGOT_FILE_GGML] = "a GGML file, the format that came before GGUF",
    [INGOT_FILE_ONNX] = "an ONNX model",
    [INGOT_FILE_CONTEXT] = "a context binary",
    [INGOT_FILE_NPY] = "a NumPy array",
    [INGOT_FILE_PNG] = "a PNG image",
    [INGOT_FILE_JPEG] = "a JPEG image",
};

static const struct {
    const char *start;
    ingot_file_kind kind;
} magics[] = {
    {INGOT_BINARY_MAGIC, INGOT_FILE_CONTEXT},
    {INGOT_IMAGE_MAGIC, INGOT_FILE_CONTEXT},
    {"\x93NUMPY", INGOT_FILE_NPY},
    {"\x89PNG", INGOT_FILE_PNG},
    {"\xFF\xD8\xFF", INGOT_FILE_JPEG},
    {"PK\3\4", INGOT_FILE_ZIP},
    {"lmgg", INGOT_FILE_GGML},
    {"fmgg", INGOT_FILE_GGML},
    {"tjgg", INGOT_FILE_GGML},
};

/* Matches in any case, after a byte-order mark and white space. */
static bool text_opens_with(ingot_string text, const char *prefix) {
    text = ingot_string_skip_bom(text);
    while (text.size > 0 && text.data[0] != '\0' && strchr(" \t\r\n", text.data[0])) {
        text = (ingot_string){text.data + 1, text.size - 1};
    }
    return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

ingot_file_kind ingot_sniff(ingot_mapping contents) {
    ingot_string head = {(const char *)contents.data, ingot_min(contents.size, 1024)};
    if (head.size == 0) {
        return INGOT_FILE_EMPTY;
    }
    if (ingot_string_starts_with(head, "GGUF")) {
        return INGOT_FILE_GGUF;
    }
    /* It has no magic: a 64-bit length, then JSON. The length can look like any short magic, so
     * this comes before them. */
    if (head.size > 8 && memcmp(head.data + 4, "\0\0\0\0{", 5) == 0) {
        return INGOT_FILE_SAFETENSORS;
    }
    if (ingot_npu_is_elf(contents)) {
        return INGOT_FILE_CONTEXT;
    }
    for (size_t i = 0; i < INGOT_COUNT(magics); i++) {
        if (ingot_string_starts_with(head, magics[i].start)) {
            return magics[i].kind;
        }
    }
    /* Nor has ONNX, but its first field is its version, and its second a text or a message. */
    if (head.size > 2 && head.data[0] == 0x08 && head.data[1] > 0 && (head.data[2] & 7) % 2 == 0) {
        return INGOT_FILE_ONNX;
    }
    if (head.size > 1 && contents.data[0] == 0x80 && head.data[1] >= 2 && head.data[1] <= 5) {
        return INGOT_FILE_PICKLE;
    }
    if (text_opens_with(head, "version https://git-lfs")) {
        return INGOT_FILE_LFS_POINTER;
    }
    if (text_opens_with(head, "<!") || text_opens_with(head, "<html") ||
        text_opens_with(head, "<head") || text_opens_with(head, "<body")) {
        return INGOT_FILE_HTML;
    }
    return text_opens_with(head, "{") ? INGOT_FILE_JSON : INGOT_FILE_UNKNOWN;
}

ingot_status ingot_sniff_path(const char *path, ingot_file_kind *kind) {
    ingot_mapping contents;
    INGOT_TRY(ingot_file_map(path, &contents));
    *kind = ingot_sniff(contents);
    ingot_file_unmap(&contents);
    return INGOT_OK;
}

ingot_status ingot_fail_wrong_kind(ingot_mapping contents, const char *expected) {
    ingot_file_kind kind = ingot_sniff(contents);
    if (kind != INGOT_FILE_UNKNOWN) {
        return ingot_fail(INGOT_BAD_FILE, "expected %s, found %s", expected, descriptions[kind]);
    }
    char hex[3 * 8 + 1] = "";
    for (size_t i = 0; i < ingot_min(contents.size, 8); i++) {
        snprintf(hex + 3 * i, sizeof hex - 3 * i, " %02x", contents.data[i]);
    }
    return ingot_fail(INGOT_BAD_FILE, "expected %s, found %zu bytes that start with%s", expected,
                      contents.size, hex);
}

ingot_status ingot_fail_truncated(size_t needed, size_t actual) {
    return ingot_fail(INGOT_BAD_FILE, "the file is truncated: it needs at least %zu bytes, has %zu",
                      needed, actual);
}
