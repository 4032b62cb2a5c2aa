#include "base/config.h"
#include "quantize/onnx/quantizer.h"

static ingot_status check_settings(ingot_onnx_quantization *settings) {
    settings->activation_bits = settings->activation_bits ? settings->activation_bits : 8;
    settings->percentile = settings->percentile != 0 ? settings->percentile : 99.99;
    if (!settings->source || !settings->destination || !settings->backend ||
        !settings->run_samples) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "quantizing needs a source, a destination, a backend and run_samples");
    }
    if ((settings->activation_bits != 8 && settings->activation_bits != 16) ||
        (unsigned)settings->calibration > INGOT_CALIBRATE_PERCENTILE ||
        !(settings->percentile >= 50 && settings->percentile <= 100)) {
        return ingot_fail(
            INGOT_BAD_ARGUMENT,
            "expected 8 or 16 bits, an ingot_calibration, and a percentile from 50 to 100");
    }
    if (ingot_path_same_file(settings->source, settings->destination)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s: the quantized model would replace its own source",
                          settings->destination);
    }
    return INGOT_OK;
}

static ingot_status quantize(qdq_quantizer *self) {
    const char *path = self->settings.source;
    INGOT_TRY(ingot_graph_map_file(&self->files, path, &self->source));
    INGOT_TRY_WITHIN(onnx_parse_model(&self->files.arena, self->source, &self->model), "%s", path);
    INGOT_TRY(onnx_check_destination(&self->model, path, self->settings.destination));
    INGOT_TRY_WITHIN(qdq_index_values(self), "%s", path);
    INGOT_TRY(self->settings.overrides ? qdq_read_overrides(self) : INGOT_OK);
    INGOT_TRY_WITHIN(qdq_choose_values(self), "%s", path);
    INGOT_TRY(qdq_calibrate(self));
    self->opset = self->model.opset;
    for (const qdq_value *value = self->values; value < self->values + self->value_count; value++) {
        int64_t needed = value->is_quantized && value->bits == 16 ? 21 : 13;
        self->opset = self->opset > needed ? self->opset : needed;
    }
    INGOT_TRY_WITHIN(qdq_check_upgrade(self), "%s", path);
    return qdq_write(self);
}

ingot_status ingot_quantize_onnx(const ingot_onnx_quantization *quantization) {
    qdq_quantizer self = {0};
    INGOT_TRY(ingot_struct_read(quantization, &self.settings, sizeof self.settings,
                                "ingot_onnx_quantization"));
    INGOT_TRY(check_settings(&self.settings));
    self.storage = (onnx_storage){self.settings.source, .owner = &self.files};
    ingot_status status = quantize(&self);
    ingot_string_map_free(&self.by_name);
    ingot_string_map_free(&self.storage.files);
    ingot_graph_release(&self.files);
    return status;
}
