/* Model files, from their first byte to a result. */
#include "fuzz/fuzz.h"

#include "backends/lowpower/program.h"
#include "cli/inspect/blob.h"
#include "cli/inspect/image.h"
#include "ingot/cpu.h"

void fuzz_gguf(ingot_string input) {
    fuzz_write_files(".", input, "model.gguf");
    const char *first_part = "model-00001-of-00002.gguf";
    const char *path = ingot_path_exists(first_part) ? first_part : "model.gguf";
    fuzz_inspect_weights(path);
    fuzz_use_language_model(path);
}

void fuzz_safetensors(ingot_string input) {
    fuzz_write_files(".", input, "config.json");
    fuzz_inspect_weights(".");
    fuzz_use_language_model(".");
}

void fuzz_onnx(ingot_string input) {
    fuzz_write_files(".", ingot_string_of("\n@@ weights +512\n"), NULL); /* as external data */
    fuzz_write_file("model.onnx", input);
    fuzz_use_graphs(fuzz_cpu(), "model.onnx");
}

/* Gives the size of the low-power image in it. */
static size_t write_sealed(const char *path, ingot_string input, void (*seal)(ingot_buffer *)) {
    ingot_buffer file = {0};
    fuzz_require(ingot_buffer_append(&file, input.data, input.size) == INGOT_OK);
    seal(&file);
    fuzz_write_file(path, ingot_buffer_view(&file));
    const size_t image = ingot_lowpower_image_bytes((ingot_mapping){(void *)file.data, file.size});
    ingot_buffer_free(&file);
    return image;
}

void fuzz_context_binary(ingot_string input) {
    if (write_sealed("model.ingot", input, fuzz_seal_context_binary) > 0) {
        fuzz_ok(inspect_image("model.ingot", false));
        fuzz_ok(inspect_image("model.ingot", true));
    }
    if (ingot_string_find(input, "GGUF", 0) < input.size) {
        fuzz_use_language_model("model.ingot");
    } else {
        fuzz_use_graphs(fuzz_cpu(), "model.ingot");
    }
}

void fuzz_blob(ingot_string input) {
    write_sealed("model.ingot", input, fuzz_seal_blob);
    const inspect_blob_settings settings = {&(cli_texts){0}, .stage = -1, .json = input.size % 2};
    fuzz_ok(inspect_blob("model.ingot", &settings));
    fuzz_use_graphs(fuzz_cpu(), "model.ingot");
}

/* The driver follows the blob's tables. The device is another process, and fuzz_batch's subject. */
void fuzz_blob_on_device(ingot_string input) {
    static ingot_backend *backend;
    const ingot_config configs[] = {{INGOT_CPU_THREADS, {.integer = 1}}, {0}};
    fuzz_require(backend || ingot_backend_create("npu", configs, &backend) == INGOT_OK);
    write_sealed("model.ingot", input, fuzz_seal_blob);
    fuzz_use_graphs(backend, "model.ingot");
}
