/* Quantizing a language model to GGUF, and an ONNX model to QDQ ONNX. docs/quantization.md and
 * docs/onnx-quantization.md have the methods. */
#ifndef INGOT_QUANTIZE_H
#define INGOT_QUANTIZE_H

#include "ingot/graph.h"

typedef struct ingot_quantization {
    size_t struct_size;
    const char *source;      /* a GGUF file or a Hugging Face folder */
    const char *destination; /* appears only when it is whole */
    ingot_type type;         /* NVFP4, Q4_0, Q4_K (the mix Q4_K_M), Q8_0, F16, BF16 or F32 */
    size_t threads;          /* zero: as many as the process may use. The file is the same. */
    const ingot_logger *logger;

    /* Optional. The counts are of weights. Returning false gives up, with INGOT_LIMIT. */
    bool (*on_progress)(void *user, uint64_t done, uint64_t total);
    void *user;

    /* Optional, for the 4-bit types: UTF-8 text, best of 16,384 tokens or more. The weights are
     * rounded for the least error on it, and NVFP4 ones get the scales for 4-bit activations. */
    const char *calibration_text;
    size_t calibration_bytes;

    /* Gives every NVFP4 matrix a tensor scale. That is more exact, but llama.cpp then computes the
     * feed-forward blocks of qwen2, gemma3, phi3, gpt-oss and gpt2 wrongly. */
    bool scales_every_tensor;
} ingot_quantization;

INGOT_API ingot_status ingot_quantize_model(const ingot_quantization *quantization);

/* How an activation's range is chosen. */
typedef enum ingot_calibration {
    INGOT_CALIBRATE_MSE = 0, /* for the least squared error of clipping and rounding */
    INGOT_CALIBRATE_MIN_MAX = 1,
    INGOT_CALIBRATE_PERCENTILE = 2,
} ingot_calibration;

typedef struct ingot_onnx_quantization {
    size_t struct_size;
    const char *source;
    const char *destination;          /* appears only when it is whole */
    ingot_backend *backend;           /* runs the float model, with its op packages */
    const ingot_config *load_configs; /* for ingot_context_load; may be NULL */

    /* Executes the float model's graph on every sample. It is called once or twice. */
    ingot_status (*run_samples)(void *user, ingot_graph *graph);
    void *user;

    size_t activation_bits; /* 8, the default, or 16. Weights have 8, with a scale by channel. */
    ingot_calibration calibration;
    double percentile;     /* the default is 99.99 */
    const char *overrides; /* a file of AIMET encodings; may be NULL */
} ingot_onnx_quantization;

INGOT_API ingot_status ingot_quantize_onnx(const ingot_onnx_quantization *quantization);

#endif
