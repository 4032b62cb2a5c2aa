/* Running the float model to see its activations, and choosing their ranges. */
#include "graph/value.h"
#include "ingot/cpu.h"
#include "ingot/files.h"
#include "quantize/onnx/quantizer.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    CANDIDATES = 128 /* for each end of a range */
};

static void fill_histogram(qdq_value *value, const float *elements, size_t count) {
    float low = value->extremes.low;
    float high = value->extremes.high;
    double to_bin = high > low ? QDQ_BINS / ((double)high - low) : 0;
    for (const float *x = elements; x < elements + count; x++) {
        if (!isfinite(*x) || *x == 0) { /* zero is always exact */
            continue;
        }
        double bin = ((double)*x - low) * to_bin;
        value->histogram[bin < 0 ? 0 : bin >= QDQ_BINS ? QDQ_BINS - 1 : (size_t)bin]++;
    }
}

static void widen(ingot_interval *range, const float *elements, size_t count) {
    float low = range->low;
    float high = range->high;
    for (const float *x = elements; x < elements + count; x++) {
        low = *x < low && *x >= -FLT_MAX ? *x : low;
        high = *x > high && *x <= FLT_MAX ? *x : high;
    }
    *range = (ingot_interval){low, high, true};
}

/* The first pass finds the extremes, and the second counts the values between them. */
static bool on_output(void *user, const ingot_debug_output *output) {
    const qdq_quantizer *self = user;
    qdq_value *value = output->is_intermediate ? NULL : qdq_find(user, output->name);
    if (value) {
        value->is_seen = true;
        value->is_float = output->type == INGOT_TYPE_F32;
        value->rank = output->shape.rank;
        if (value->is_float && !self->knows_extremes) {
            widen(&value->extremes, output->data, output->bytes / sizeof(float));
        } else if (value->is_float && value->is_quantized && !value->scales) {
            fill_histogram(value, output->data, output->bytes / sizeof(float));
        }
    }
    return true;
}

static double bin_centre(const qdq_value *value, size_t bin) {
    const ingot_interval all = value->extremes;
    return all.low + ((double)all.high - all.low) * ((double)bin + 0.5) / QDQ_BINS;
}

/* Clipping costs the distance squared, and rounding a twelfth of a step squared. */
static double squared_error(const qdq_value *value, const double ends[2]) {
    double step = (ends[1] - ends[0]) / (ldexp(1, (int)value->bits) - 1);
    double total = 0;
    for (size_t bin = 0; bin < QDQ_BINS; bin++) {
        double x = bin_centre(value, bin);
        double beyond = x < ends[0] ? ends[0] - x : x > ends[1] ? x - ends[1] : 0;
        total += value->histogram[bin] * (beyond * beyond + step * step / 12);
    }
    return total;
}

static void minimize_error(const qdq_value *value, double ends[2]) {
    const double extremes[] = {ends[0], ends[1]};
    double least = squared_error(value, ends);
    for (size_t round = 0; round < 4; round++) {
        size_t side = 1 - round % 2;
        double trial[] = {ends[0], ends[1]};
        for (size_t i = CANDIDATES; i > 0 && extremes[side] != 0; i--) {
            trial[side] = extremes[side] * (double)i / CANDIDATES;
            double error = squared_error(value, trial);
            ends[side] = error < least ? trial[side] : ends[side];
            least = fmin(least, error);
        }
    }
}

static void cut_tails(const qdq_value *value, double percentile, double ends[2]) {
    double total = 0;
    for (size_t bin = 0; bin < QDQ_BINS; bin++) {
        total += value->histogram[bin];
    }
    double allowed = total * (100 - percentile) / 100 / (ends[0] < 0 && ends[1] > 0 ? 2 : 1);
    double width = (ends[1] - ends[0]) / QDQ_BINS;
    for (size_t side = 0; side < 2; side++) {
        double dropped = 0;
        for (size_t i = 0; i + 1 < QDQ_BINS &&
                           (dropped += value->histogram[side ? QDQ_BINS - 1 - i : i]) <= allowed;
             i++) {
            ends[side] += side ? -width : width;
        }
    }
}

ingot_status qdq_encode_range(qdq_quantizer *self, qdq_value *value, double low, double high) {
    double steps = ldexp(1, (int)value->bits) - 1;
    low = fmin(low, 0);
    float scale = (float)((fmax(high, 0) - low) / steps);
    scale = isnormal(scale) ? scale : 1;
    value->zero = (int64_t)fmin(nearbyint(-low / scale), steps);
    value->scales = ingot_arena_copy(&self->files.arena, &scale, 1, sizeof scale);
    value->scale_count = 1;
    return value->scales ? INGOT_OK : ingot_fail_memory();
}

static ingot_status choose_encoding(qdq_quantizer *self, qdq_value *value) {
    double ends[] = {value->extremes.low, value->extremes.high};
    value->bits = value->bits ? value->bits : self->settings.activation_bits;
    if (!value->is_seen) { /* it was folded into a constant, or no output needs it */
        value->is_quantized = value->serves_all = false;
        value->stays_float = true;
        return INGOT_OK;
    }
    if (value->follows && value->follows->is_quantized) {
        value->bits = value->follows->bits;
        value->scales = value->follows->scales;
        value->zero = value->follows->zero;
        return INGOT_OK;
    }
    if (self->settings.calibration == INGOT_CALIBRATE_MSE) {
        minimize_error(value, ends);
    } else if (self->settings.calibration == INGOT_CALIBRATE_PERCENTILE) {
        cut_tails(value, self->settings.percentile, ends);
    }
    return qdq_encode_range(self, value, ends[0], ends[1]);
}

/* Only a run tells an activation's type. */
static ingot_status check_override(const qdq_quantizer *self, const qdq_value *value) {
    return !value->is_overridden || value->is_float
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "%s: '%s': it is %s, so it takes no encoding",
                            self->settings.overrides, value->name,
                            value->is_seen ? "no float32 value" : "constant or unused");
}

static ingot_status run_passes(qdq_quantizer *self, ingot_context *context) {
    const ingot_onnx_quantization *settings = &self->settings;
    ingot_debug_callback debug = {sizeof debug, on_output, self};
    size_t count = 0;
    while (settings->load_configs && settings->load_configs[count].key != 0) {
        count++;
    }
    ingot_config *configs = ingot_arena_alloc(&self->files.arena, count + 2, sizeof *configs);
    if (!configs) {
        return ingot_fail_memory();
    }
    configs[0] = (ingot_config){INGOT_CPU_GRAPH_DEBUG, {.pointer = &debug}};
    for (size_t i = 0; i < count; i++) {
        configs[1 + i] = settings->load_configs[i];
    }
    INGOT_TRY(ingot_context_load(context, settings->source, configs));
    INGOT_TRY(settings->run_samples(settings->user, ingot_context_graph(context, 0)));
    self->knows_extremes = true;
    if (settings->calibration == INGOT_CALIBRATE_MIN_MAX) {
        return INGOT_OK;
    }
    for (qdq_value *value = self->values; value < self->values + self->value_count; value++) {
        if (value->is_quantized &&
            !(value->histogram = ingot_arena_alloc(&self->files.arena, QDQ_BINS, sizeof(double)))) {
            return ingot_fail_memory();
        }
    }
    return settings->run_samples(settings->user, ingot_context_graph(context, 0));
}

ingot_status qdq_calibrate(qdq_quantizer *self) {
    ingot_context *context;
    INGOT_TRY(ingot_context_create(self->settings.backend, NULL, &context));
    ingot_status status = run_passes(self, context);
    ingot_context_free(context);
    INGOT_TRY(status);
    for (qdq_value *value = self->values; value < self->values + self->value_count; value++) {
        INGOT_TRY(check_override(self, value));
        INGOT_TRY(value->is_quantized && !value->scales ? choose_encoding(self, value) : INGOT_OK);
    }
    return INGOT_OK;
}
