#include "backends/lowpower/program.h"
#include "backends/npu/blob/blob.h"
#include "cli/command.h"
#include "cli/graph/network.h"
#include "cli/inspect/blob.h"
#include "cli/inspect/contents.h"
#include "cli/inspect/graphs.h"
#include "cli/inspect/image.h"
#include "cli/model_path.h"

static struct {
    const char *model;
    bool json;
    int64_t stage;
    bool portable;
} settings = {.stage = -1};

static const cli_option options[] = {
    {NULL, "json", NULL, "print JSON, with every string and array whole", .flag = &settings.json},
    {NULL, "stage", "N",
     "of an NPU blob: the stage to show in full (default: the one that moves most)",
     .integer = &settings.stage},
    {NULL, "portable", NULL,
     "of an NPU blob or a low-power image: show the model, as of any context binary",
     .flag = &settings.portable},
    {0},
};

static ingot_status show(const char *path) {
    inspect_contents contents;
    ingot_status status = inspect_read(path, &contents);
    if (status == INGOT_OK && settings.json) {
        status = inspect_print_json(&contents);
    } else if (status == INGOT_OK) {
        inspect_print_text(&contents);
    }
    inspect_free(&contents);
    return status;
}

static ingot_status inspect_path(const char *path) {
    bool is_blob = false;
    bool is_image = false;
    ingot_mapping file;
    if (!settings.portable && !ingot_path_is_folder(path)) {
        INGOT_TRY(ingot_file_map(path, &file));
        is_blob = ingot_npu_is_elf(file);
        is_image = ingot_lowpower_image_bytes(file) != 0;
        ingot_file_unmap(&file);
    }
    if (is_blob) {
        return inspect_blob(
            path, &(inspect_blob_settings){cli_network_shapes(), settings.stage, settings.json});
    }
    if (is_image) {
        return inspect_image(path, settings.json);
    }
    return cli_is_network(path) ? inspect_graphs(path, settings.json) : show(path);
}

static ingot_status run(void) {
    ingot_buffer path = {0};
    ingot_status status = cli_resolve_model(settings.model, CLI_NEED_WEIGHTS, &path);
    status = status == INGOT_OK ? inspect_path(path.data) : status;
    ingot_buffer_free(&path);
    return status;
}

const cli_command cli_inspect_command = {
    .name = "inspect",
    .summary = "Show a model's size, types, metadata and tensors",
    .description = "Shapes are given outermost first, as PyTorch writes them. Of an NPU blob it "
                   "shows the kernels, the tiling, and one stage's scratchpad map and batch "
                   "buffer, at the symbols' bounds or at --shape SYMBOL=N.",
    .operands = {{"FILE",
                  "a GGUF, safetensors or ONNX file, a context binary, a Hugging Face folder, or a "
                  "hub name",
                  .text = &settings.model}},
    .options = options,
    .groups = {&cli_network_options},
    .example = "ingot inspect model.gguf",
    .run = run,
};
