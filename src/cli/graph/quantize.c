#include "cli/graph/quantize.h"

#include "cli/graph/network.h"
#include "cli/graph/samples.h"
#include "cli/progress.h"
#include "ingot/quantize.h"

static struct {
    const char *list;
    const char *overrides;
    int activation_bits;
    int weight_bits;
    int method;
    double percentile;
    bool is_per_channel;
    bool is_given;
} settings;

static const char *const activation_bits[] = {"8", "16", NULL};
static const char *const weight_bits[] = {"8", NULL};
static const char *const methods[] = {"mse", "min-max", "percentile", NULL};

static const cli_option options[] = {
    {NULL, "input-list", "FILE", "the samples to calibrate on, as for `ingot exec`",
     .text = &settings.list, .given = &settings.is_given},
    {NULL, "act-bw", NULL, "the activations' bits (default 8)", .choice = &settings.activation_bits,
     .choices = activation_bits, .given = &settings.is_given},
    {NULL, "weight-bw", NULL, "the weights' bits", .choice = &settings.weight_bits,
     .choices = weight_bits, .given = &settings.is_given},
    {NULL, "method", NULL, "how an activation's range is chosen (default mse)",
     .choice = &settings.method, .choices = methods, .given = &settings.is_given},
    {NULL, "percentile", "P", "the share of values that --method percentile keeps (default 99.99)",
     .real = &settings.percentile, .min = 50, .max = 100, .given = &settings.is_given},
    {NULL, "quantization-overrides", "FILE.json",
     "AIMET encodings that replace the calibrated ones", .text = &settings.overrides,
     .given = &settings.is_given},
    {NULL, "use-per-channel-quantization", NULL, "weights always have a scale for each channel",
     .flag = &settings.is_per_channel},
    {0},
};

const cli_option_group cli_calibration_options = {"Quantizing an ONNX model", options};

bool cli_has_calibration_options(void) {
    return settings.is_given;
}

static ingot_status run_samples(void *user, ingot_graph *graph) {
    cli_input_list *list = user;
    INGOT_TRY(list->count == 0 ? cli_read_input_list(settings.list, graph, list) : INGOT_OK);
    cli_progress progress = cli_progress_start("calibrating", "samples", 0, list->count);
    ingot_status status = INGOT_OK;
    for (size_t i = 0; i < list->count && status == INGOT_OK; i++) {
        status = cli_run_sample(graph, list, i);
        cli_progress_update(&progress, i + 1);
    }
    cli_progress_finish(&progress);
    return status;
}

ingot_status cli_quantize_onnx(const char *source, const char *destination, int64_t threads) {
    if (!settings.list) {
        return cli_fail_usage("an ONNX model needs --input_list, with samples to calibrate on");
    }
    if (settings.percentile != 0 && settings.method != INGOT_CALIBRATE_PERCENTILE) {
        return cli_fail_usage("--percentile needs --method percentile");
    }
    cli_network network = {0};
    cli_input_list list = {0};
    ingot_status status =
        cli_network_start(&network, source, &(cli_model_settings){.threads = threads}, NULL);
    const ingot_onnx_quantization quantization = {
        .struct_size = sizeof quantization,
        .source = source,
        .destination = destination,
        .backend = network.backend,
        .load_configs = network.configs,
        .run_samples = run_samples,
        .user = &list,
        .activation_bits = settings.activation_bits == 0 ? 8 : 16,
        .calibration = (ingot_calibration)settings.method,
        .percentile = settings.percentile,
        .overrides = settings.overrides,
    };
    status = status == INGOT_OK ? ingot_quantize_onnx(&quantization) : status;
    cli_input_list_free(&list);
    cli_network_close(&network);
    return status;
}
