#include "llm/quantization_config.h"

#include <string.h>

/* Each layer's tensors tell its format, so only the writer matters here. */
ingot_status ingot_read_quantization_config(ingot_checkpoint *checkpoint,
                                            const ingot_folder_config *config) {
    const ingot_architecture *architecture = checkpoint->architecture;
    const ingot_json *quantization = ingot_setting(config, "quantization_config");
    if (!quantization) {
        return INGOT_OK;
    }
    const char *method = ingot_json_text(ingot_json_get(quantization, "quant_method"));
    if (!method || (strcmp(method, "modelopt") != 0 && strcmp(method, "compressed-tensors") != 0)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the quant_method '%.200s' is not supported; Ingot reads NVFP4 from "
                          "modelopt and compressed-tensors",
                          method ? method : "");
    }
    if (ingot_json_get(ingot_json_get(quantization, "transform_config"), "config_groups")) {
        return ingot_fail(INGOT_UNSUPPORTED, "transform_config: rotations are not supported");
    }
    return architecture->has_experts || architecture->folder_transposes
               ? ingot_fail(INGOT_UNSUPPORTED, "quantized safetensors of %s are not supported",
                            architecture->name)
               : INGOT_OK;
}
