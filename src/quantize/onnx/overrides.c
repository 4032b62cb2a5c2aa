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

static ingot_status read_weight(qdq_quantizer *self, qdq_value *value, const ingot_json *entries) {
    value->scale_count = count_of(entries) > 1
                             ? count_of(entries)
                             : count_of(either(item_of(entries, 0), "scale", "y_scale"));
    if (!(value->scales =
              ingot_arena_alloc(&self->files.arena, value->scale_count, sizeof *value->scales))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < value->scale_count; i++) {
        double scale = 0;
        double high = 0;
        double offset = 0;
        if (!read_number(entries, i, "scale", "y_scale", &scale) &&
            read_number(entries, i, "max", "max", &high)) {
            scale = high / INT8_MAX;
        }
        read_number(entries, i, "offset", "y_zero_point", &offset);
        if (value->bits != 8 || !isnormal((float)scale) || scale < 0 ||
            (offset != 0 && offset != INT8_MIN)) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "a weight takes 8 bits, symmetric, with a positive scale");
        }
        value->scales[i] = (float)scale;
    }
    return INGOT_OK;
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
    value->is_quantized = value->serves_all = true;
    if (!read_number(entries, 0, "scale", "y_scale", &scale)) {
        bool has_range = read_number(entries, 0, "min", "min", &ends[0]) &&
                         read_number(entries, 0, "max", "max", &ends[1]);
        return has_range ? qdq_encode_range(self, value, ends[0], ends[1])
                         : INGOT_OK; /* calibration finds it */
    }
    double zero = 0; /* AIMET's offset is the negated zero point */
    if (read_number(entries, 0, "offset", "offset", &zero)) {
        zero = -zero;
    } else {
        read_number(entries, 0, "y_zero_point", "y_zero_point", &zero);
        zero += is_signed ? (steps + 1) / 2 : 0;
    }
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
    value->stays_float = type && strncasecmp(type, "float", strlen("float")) == 0;
    read_number(entries, 0, "bitwidth", "bw", &bits);
    value->bits = bits >= 1 && bits <= 32 ? (size_t)bits : 0;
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
