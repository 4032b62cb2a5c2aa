/* Writing a language model as a quantized GGUF file. docs/quantization.md has the method. */
#ifndef INGOT_QUANTIZE_H
#define INGOT_QUANTIZE_H

#include "ingot/core.h"

typedef struct ingot_quantization {
    size_t struct_size;
    const char *source;      /* a GGUF file or a Hugging Face folder */
    const char *destination; /* appears only when it is whole */
    ingot_type type;         /* NVFP4, Q8_0, F16, BF16 or F32 */
    size_t threads;          /* zero: as many as the process may use. The file is the same. */
    const ingot_logger *logger;

    /* Optional. The counts are of weights. Returning false gives up, with INGOT_LIMIT. */
    bool (*on_progress)(void *user, uint64_t done, uint64_t total);
    void *user;
} ingot_quantization;

INGOT_API ingot_status ingot_quantize_model(const ingot_quantization *quantization);

#endif
