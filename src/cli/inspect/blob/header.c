#include "cli/inspect/blob/header.h"

#include "backends/npu/code/library.h"
#include "cli/terminal.h"

void blob_print_line(const char *text) {
    cli_print_escaped(stdout, ingot_string_of(text));
    putchar('\n');
}

ingot_status blob_print_header(const ingot_npu_blob *blob) {
    bool is_from_library;
    INGOT_TRY(ingot_npu_is_from_library(&blob->code, &is_from_library));
    const ingot_npu_manifest *manifest = &blob->code.manifest;
    printf("NPU blob, version %u, for the software device\n  target    ", manifest->version);
    blob_print_line(manifest->target);
    fputs("  kernels   ", stdout);
    blob_print_line(manifest->isa);
    printf("  code      %s\n", is_from_library ? "this build's library"
                                               : "not this build's: a device must trust the key");
    printf("  signed by %s\n", ingot_npu_format_key(manifest->key).text);
    printf("  weights   %s\n", cli_bytes_label(blob->weights.size).text);
    printf("\nKernels:\n  %3s %9s %9s %9s %11s  %s\n", "id", "offset", "entry", "bytes",
           "parameters", "name");
    for (size_t i = 0; i < manifest->kernel_count; i++) {
        ingot_npu_kernel kernel = ingot_npu_kernel_at(&blob->code, i);
        printf("  %3u  0x%06x  0x%06x %9u %11u  ", kernel.id, kernel.offset, kernel.entry,
               kernel.size, kernel.parameter_bytes);
        blob_print_line(kernel.name);
    }
    return INGOT_OK;
}

static void put_kernels(ingot_json_writer *json, const ingot_npu_code *code) {
    ingot_json_open_array(json, "kernels");
    for (size_t i = 0; i < code->manifest.kernel_count; i++) {
        ingot_npu_kernel kernel = ingot_npu_kernel_at(code, i);
        ingot_json_open_object(json, NULL);
        ingot_json_put_unsigned(json, "id", kernel.id);
        ingot_json_put_text(json, "name", kernel.name);
        ingot_json_put_unsigned(json, "offset", kernel.offset);
        ingot_json_put_unsigned(json, "entry", kernel.entry);
        ingot_json_put_unsigned(json, "size", kernel.size);
        ingot_json_put_unsigned(json, "parameter_bytes", kernel.parameter_bytes);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
}

void blob_put_header(ingot_json_writer *json, const ingot_npu_blob *blob) {
    bool is_from_library = false;
    if (json->status == INGOT_OK) {
        json->status = ingot_npu_is_from_library(&blob->code, &is_from_library);
    }
    const ingot_npu_manifest *manifest = &blob->code.manifest;
    ingot_json_put_text(json, "format", "NPU blob");
    ingot_json_put_unsigned(json, "version", manifest->version);
    ingot_json_put_text(json, "target", manifest->target);
    ingot_json_put_text(json, "isa", manifest->isa);
    ingot_json_put_text(json, "key", ingot_npu_format_key(manifest->key).text);
    ingot_json_put_bool(json, "from_library", is_from_library);
    ingot_json_put_unsigned(json, "weight_bytes", blob->weights.size);
    put_kernels(json, &blob->code);
}
