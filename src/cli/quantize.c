#include "ingot/quantize.h"

#include "base/pool.h"
#include "cli/graph/network.h"
#include "cli/graph/quantize.h"
#include "cli/graph/samples.h"
#include "cli/model_path.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/text_input.h"

#include <signal.h>
#include <sys/stat.h>

static struct {
    const char *model;
    const char *output;
    const char *calibration;
    int type;
    bool has_type;
    bool all_scales;
    int64_t threads;
} settings;

static const char *const type_names[] = {"nvfp4", "q4_0", "q4_k_m", "q8_0",
                                         "f16",   "bf16", "f32",    NULL};
static const ingot_type types[] = {INGOT_TYPE_NVFP4, INGOT_TYPE_Q4_0, INGOT_TYPE_Q4_K,
                                   INGOT_TYPE_Q8_0,  INGOT_TYPE_F16,  INGOT_TYPE_BF16,
                                   INGOT_TYPE_F32};

static const cli_option options[] = {
    {NULL, "type", NULL, "the type of the layers' weights (default nvfp4)",
     .choice = &settings.type, .choices = type_names, .given = &settings.has_type},
    {NULL, "calibration", "FILE", "a text on which to fit a language model's 4-bit weights",
     .text = &settings.calibration},
    {NULL, "all-scales", NULL, "give NVFP4 tensor scales also where llama.cpp ignores them",
     .flag = &settings.all_scales},
    {"t", "threads", "N", "threads; the file is the same for any number",
     .integer = &settings.threads, .min = 1, .max = INGOT_MAX_THREADS},
    {0},
};

/* Stopping at the next batch of rows lets the library remove its unfinished file. */
static volatile sig_atomic_t stop_signal;

static void on_signal(int signal_number) {
    stop_signal = signal_number;
}

static bool show_progress(void *user, uint64_t done, uint64_t total) {
    cli_progress *progress = user;
    progress->total = total;
    cli_progress_update(progress, done);
    return !stop_signal;
}

static ingot_status quantize(const char *source, const ingot_buffer *calibration) {
    ingot_logger logger = cli_logger(false);
    cli_progress progress = cli_progress_start("quantizing", "weights", 0, 0);
    const ingot_quantization quantization = {
        .struct_size = sizeof quantization,
        .source = source,
        .destination = settings.output,
        .type = types[settings.type],
        .threads = (size_t)settings.threads,
        .logger = &logger,
        .on_progress = show_progress,
        .user = &progress,
        .calibration_text = calibration->data,
        .calibration_bytes = calibration->size,
        .scales_every_tensor = settings.all_scales,
    };
    cli_catch_once(SIGINT, on_signal);
    cli_catch_once(SIGTERM, on_signal);
    ingot_status status = ingot_quantize_model(&quantization);
    cli_progress_finish(&progress);
    if (stop_signal) {
        raise(stop_signal);
    }
    struct stat written;
    if (status == INGOT_OK && stat(settings.output, &written) == 0) {
        fputs("wrote ", stderr);
        cli_print_escaped(stderr, ingot_string_of(settings.output));
        fprintf(stderr, ": %s weights in %s\n", cli_count_label(progress.total).text,
                cli_bytes_label((uint64_t)written.st_size).text);
    }
    return status;
}

static ingot_status quantize_language_model(const char *source) {
    ingot_buffer text = {0};
    ingot_status status =
        settings.calibration ? cli_read_prose(settings.calibration, &text) : INGOT_OK;
    status = status ? status : quantize(source, &text);
    ingot_buffer_free(&text);
    return status;
}

static ingot_status quantize_either(const char *source) {
    if (cli_is_network(source)) {
        if (settings.calibration) {
            return cli_fail_usage(
                "--calibration is for language models; an ONNX model takes --input_list");
        }
        return settings.has_type
                   ? cli_fail_usage("--type is for language models; an ONNX model takes --act_bw")
                   : cli_quantize_onnx(source, settings.output, settings.threads);
    }
    return cli_has_calibration_options()
               ? cli_fail_usage("%s is no ONNX model, so it takes --type and --calibration", source)
               : quantize_language_model(source);
}

static ingot_status run(void) {
    ingot_buffer source = {0};
    ingot_status status = cli_resolve_model(settings.model, CLI_NEED_WEIGHTS, &source);
    if (status == INGOT_OK) {
        status = quantize_either(source.data);
    }
    ingot_buffer_free(&source);
    return status;
}

const cli_command cli_quantize_command = {
    .name = "quantize",
    .summary = "Quantize a language model to GGUF, or an ONNX model to QDQ ONNX",
    .description = "A GGUF file holds the tokenizer and the chat template too, and llama.cpp loads "
                   "it. In an NVFP4 file the embedding and the output layer are Q8_0.",
    .operands = {{"MODEL", "an ONNX model, or " CLI_MODEL_HELP, .text = &settings.model},
                 {"OUT", "the file to write; it appears only when it is whole",
                  .text = &settings.output}},
    .options = options,
    .groups = {&cli_calibration_options, &cli_input_options, &cli_network_options},
    .example = "ingot quantize HuggingFaceTB/SmolLM2-135M-Instruct smol.gguf --type nvfp4\n"
               "ingot quantize model.gguf small.gguf --type q4_k_m --calibration book.txt\n"
               "ingot quantize float.onnx int8.onnx --input_list calibration.txt",
    .run = run,
};
