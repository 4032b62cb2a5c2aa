/* AIMET's encodings, in its versions 0.6.1, 1.0.0 and 2.0.0. */
#include "base/json.h"
#include "quantize/onnx/quantizer.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const ingot_json *either(const ingot_json *entry, const char *key, const char *other_key) {
    return ingot_json_get(entry, key) ? ingot_json_get(entry, key)
                                      : ingot_json_get(entry, other_key);
}

/* Version 0.6.1 has a list of entries by channel, and the later ones lists within an entry. */
static size_t count_of(const ingot_json *list) {
    return ingot_json_is(list, INGOT_JSON_ARRAY) ? list->count : 1;
}

static const ingot_json *item_of(const ingot_json *list, size_t index) {
    return !ingot_json_is(list, INGOT_JSON_ARRAY) ? list
           : list->count == 0                     ? NULL
                                                  : &list->items[index < list->count ? index : 0];
}

static bool read_number(const ingot_json *entries, size_t channel, const char *key,
                        const char *other_key, double *number) {
    return ingot_json_number(item_of(either(item_of(entries, channel), key, other_key), channel),
                             number);
}

static ingot_status check_numbers(const ingot_json *entry) {
    static const char *const keys[] = {"bitwidth",     "bw",  "scale", "y_scale", "offset",
                                       "y_zero_point", "min", "max",   "axis"};
    for (size_t k = 0; k < INGOT_COUNT(keys); k++) {
        const ingot_json *given = ingot_json_get(entry, keys[k]);
        double number;
        for (size_t i = 0; given && i < count_of(given); i++) {
            if (!ingot_json_number(item_of(given, i), &number)) {
                return ingot_fail(INGOT_BAD_FILE,
                                  "its %s must be a number or a list of numbers, without quotes",
                                  keys[k]);
            }
        }
    }
    return INGOT_OK;
}

/* An end that is not given is zero. */
static ingot_status read_range(const ingot_json *entries, size_t channel, double ends[2],
                               bool *is_whole) {
    ends[0] = ends[1] = 0;
    bool has_low = read_number(entries, channel, "min", "min", &ends[0]);
    *is_whole = read_number(entries, channel, "max", "max", &ends[1]) && has_low;
    return *is_whole && ends[0] > ends[1]
               ? ingot_fail(INGOT_BAD_FILE, "its min of %g is above its max of %g", ends[0],
                            ends[1])
               : INGOT_OK;
}

/* Version 0.6.1 writes its truths as texts, and 2.0.0 has only a type and a zero point. */
static bool is_symmetric(const ingot_json *entries, size_t channel) {
    const ingot_json *flag = either(item_of(entries, channel), "is_symmetric", "is_sym");
    const char *type = ingot_json_text(ingot_json_get(item_of(entries, channel), "output_dtype"));
    double offset = 0;
    double zero = 0;
    read_number(entries, channel, "offset", "offset", &offset);
    read_number(entries, channel, "y_zero_point", "y_zero_point", &zero);
    return (ingot_json_text(flag) ? strcasecmp(ingot_json_text(flag), "true") == 0
                                  : ingot_json_flag(flag, true)) &&
           (offset == 0 || offset == INT8_MIN) && zero == (type && type[0] == 'u' ? -INT8_MIN : 0);
}

static ingot_status read_weight(qdq_quantizer *self, qdq_value *value, const ingot_json *entries) {
    const ingot_json *scales = either(item_of(entries, 0), "scale", "y_scale");
    value->scale_count =
        count_of(entries) > 1
            ? count_of(entries)
            : count_of(scales ? scales : ingot_json_get(item_of(entries, 0), "max"));
    value->has_axis =
        value->scale_count > 1 && read_number(entries, 0, "axis", "axis", &value->axis);
    value->axis += value->axis < 0 ? (double)value->initializer->dims.count : 0;
    if (!(value->scales =
              ingot_arena_alloc(&self->files.arena, value->scale_count, sizeof *value->scales))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < value->scale_count; i++) {
        double ends[2];
        bool has_range;
        INGOT_TRY(read_range(entries, i, ends, &has_range));
        double scale = fmax(fabs(ends[0]), fabs(ends[1])) / INT8_MAX;
        read_number(entries, i, "scale", "y_scale", &scale);
        if (value->bits != 8 || !isnormal((float)scale) || scale < 0 || !is_symmetric(entries, i)) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "a weight takes 8 bits, symmetric, with a positive scale");
        }
        value->scales[i] = (float)scale;
    }
    return value->scale_count > 0 ? INGOT_OK
                                  : ingot_fail(INGOT_BAD_FILE, "its list of scales is empty");
}

/* AIMET's offset is the negated zero point. Without either, the codes start at `low`, in steps. */
static double read_zero(const ingot_json *entries, double low, double middle_if_signed) {
    double given = 0;
    if (read_number(entries, 0, "offset", "offset", &given)) {
        return -given;
    }
    return read_number(entries, 0, "y_zero_point", "y_zero_point", &given) || low >= 0
               ? given + middle_if_signed
               : nearbyint(-low);
}

static ingot_status read_activation(qdq_quantizer *self, qdq_value *value,
                                    const ingot_json *entries, bool is_signed) {
    double scale;
    double ends[2];
    double steps = ldexp(1, (int)value->bits) - 1;
    if (count_of(entries) != 1 || count_of(either(item_of(entries, 0), "scale", "y_scale")) != 1 ||
        (value->bits != 8 && value->bits != 16)) {
        return ingot_fail(INGOT_UNSUPPORTED, "an activation takes 8 or 16 bits, with one scale");
    }
    bool has_range;
    INGOT_TRY(read_range(entries, 0, ends, &has_range));
    value->is_quantized = value->serves_all = value->is_overridden = true;
    if (!read_number(entries, 0, "scale", "y_scale", &scale)) {
        return has_range ? qdq_encode_range(self, value, ends[0], ends[1])
                         : INGOT_OK; /* calibration finds it */
    }
    double zero = read_zero(entries, ends[0] / scale, is_signed ? (steps + 1) / 2 : 0);
    if (!isnormal((float)scale) || scale < 0 || !(zero >= 0 && zero <= steps)) {
        return ingot_fail(INGOT_BAD_FILE, "it needs a positive scale, and an offset from %g to 0",
                          -steps);
    }
    INGOT_TRY(qdq_encode_range(self, value, 0, 0));
    value->scales[0] = (float)scale;
    value->zero = (int64_t)zero;
    return INGOT_OK;
}

static ingot_status read_override(qdq_quantizer *self, const char *name,
                                  const ingot_json *entries) {
    qdq_value *value = qdq_find(self, name);
    const char *type = ingot_json_text(either(item_of(entries, 0), "dtype", "output_dtype"));
    double bits = type && strstr(type, "16") ? 16 : type && strpbrk(type, "234") ? 0 : 8;
    if (!value) {
        return ingot_fail(INGOT_BAD_FILE, "the model has no such value");
    }
    for (size_t i = 0; i < count_of(entries); i++) {
        INGOT_TRY(check_numbers(item_of(entries, i)));
    }
    value->stays_float = type && strncasecmp(type, "float", strlen("float")) == 0;
    read_number(entries, 0, "bitwidth", "bw", &bits);
    value->bits = bits >= 1 && bits <= 32 ? (size_t)bits : 0;
    if (!value->stays_float && value->initializer &&
        value->initializer->type != onnx_number_of(INGOT_TYPE_F32)) {
        return ingot_fail(INGOT_BAD_FILE, "it is no float32 value, so it takes no encoding");
    }
    if (value->stays_float || (value->initializer && value->initializer->dims.count < 2)) {
        return INGOT_OK; /* a bias follows from its product's scales */
    }
    return value->initializer ? read_weight(self, value, entries)
                              : read_activation(self, value, entries,
                                                type && strncmp(type, "int", 3) == 0 && type[3]);
}

ingot_status qdq_read_overrides(qdq_quantizer *self) {
    static const char *const sections[] = {"activation_encodings", "param_encodings", "encodings"};
    const char *path = self->settings.overrides;
    const ingot_json *root;
    bool has_section = false;
    INGOT_TRY(ingot_json_read_file(&self->files.arena, path, &root));
    for (size_t i = 0; i < INGOT_COUNT(sections); i++) {
        const ingot_json *section = ingot_json_get(root, sections[i]);
        bool is_map = ingot_json_is(section, INGOT_JSON_OBJECT);
        bool exists = is_map || ingot_json_is(section, INGOT_JSON_ARRAY);
        has_section |= exists;
        for (size_t k = 0; exists && k < section->count; k++) {
            const ingot_json *entries = &section->items[k];
            const char *name =
                is_map ? entries->key.data : ingot_json_text(ingot_json_get(entries, "name"));
            INGOT_TRY_WITHIN(read_override(self, name ? name : "", entries), "%s: '%s'", path,
                             name ? name : "");
        }
    }
    return has_section
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE,
                            "%s: expected activation_encodings, param_encodings or encodings",
                            path);
}
