/* Each layer's tensors tell its format, so most of the configuration only needs checking. */
#include "llm/quantization_config.h"

#include <string.h>

static const char *const methods[] = {"modelopt", "compressed-tensors", "fp8", "mxfp4", NULL};

/* ModelOpt's. Those that round activations to FP8 or MXFP4 run with finer ones. */
static const char *const algorithms[] = {
    "NVFP4",          "W4A16_NVFP4",     "FP8",   "FP8_PER_CHANNEL_PER_TOKEN",
    "FP8_PB_WO",      "MXFP8",           "MXFP4", "W4A16_MXFP4",
    "W4A8_MXFP4_FP8", "MIXED_PRECISION", NULL};

static ingot_status check_choice(const ingot_json *quantization, const char *key,
                                 const char *const *choices) {
    const char *given = ingot_json_text(ingot_json_get(quantization, key));
    for (; given && *choices; choices++) {
        if (strcmp(given, *choices) == 0) {
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED,
                      "the %s '%.200s' is not supported; Ingot reads plain NVFP4, MXFP4 and FP8",
                      key, given ? given : "");
}

/* Zero unless it is a positive integer. */
static size_t size_of(const ingot_json *value) {
    return ingot_json_is(value, INGOT_JSON_INTEGER) && value->integer > 0 ? (size_t)value->integer
                                                                          : 0;
}

static ingot_status set_tile(const char *key, ingot_fp8_tile found, ingot_fp8_tile *tile) {
    if (found.rows == 0 || found.columns == 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected the size of a tile", key);
    }
    if (tile->rows > 0 && (found.rows != tile->rows || found.columns != tile->columns)) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s: FP8 tiles of several sizes are not supported",
                          key);
    }
    *tile = found;
    return INGOT_OK;
}

static ingot_status read_tile(const ingot_json *object, const char *key, ingot_fp8_tile *tile) {
    const ingot_json *sizes = ingot_json_get(object, key);
    ingot_fp8_tile found = {0};
    if (ingot_json_is(sizes, INGOT_JSON_ARRAY) && sizes->count == 2) {
        found = (ingot_fp8_tile){size_of(&sizes->items[0]), size_of(&sizes->items[1])};
    }
    return sizes ? set_tile(key, found, tile) : INGOT_OK;
}

static ingot_status read_group(const ingot_json *weights, ingot_fp8_tile *tile) {
    const char *type = ingot_json_text(ingot_json_get(weights, "type"));
    size_t bits = size_of(ingot_json_get(weights, "num_bits"));
    if (type && strcmp(type, "float") != 0) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "weights of the type '%.200s' with %zu bits are not supported", type,
                          bits);
    }
    if (bits != 8) {
        return INGOT_OK;
    }
    size_t group = size_of(ingot_json_get(weights, "group_size"));
    return group > 0 ? set_tile("group_size", (ingot_fp8_tile){1, group}, tile)
                     : read_tile(weights, "block_structure", tile);
}

ingot_status ingot_read_quantization_config(ingot_checkpoint *checkpoint,
                                            const ingot_folder_config *config) {
    const ingot_json *quantization = ingot_setting(config, "quantization_config");
    if (!quantization) {
        return INGOT_OK;
    }
    const bool has_algorithm = ingot_json_get(quantization, "quant_algo") != NULL;
    if (!has_algorithm ||
        ingot_json_get(quantization, "quant_method")) { /* older ModelOpt has none */
        INGOT_TRY(check_choice(quantization, "quant_method", methods));
    }
    if (has_algorithm) {
        INGOT_TRY(check_choice(quantization, "quant_algo", algorithms));
    }
    if (ingot_json_get(ingot_json_get(quantization, "transform_config"), "config_groups")) {
        return ingot_fail(INGOT_UNSUPPORTED, "transform_config: rotations are not supported");
    }
    if (checkpoint->architecture->folder_transposes) {
        return ingot_fail(INGOT_UNSUPPORTED, "quantized safetensors of %s are not supported",
                          checkpoint->architecture->name);
    }
    const ingot_json *groups = ingot_json_get(quantization, "config_groups");
    for (size_t i = 0; ingot_json_is(groups, INGOT_JSON_OBJECT) && i < groups->count; i++) {
        const ingot_json *group = &groups->items[i];
        INGOT_TRY_WITHIN(read_group(ingot_json_get(group, "weights"), &checkpoint->fp8_tile),
                         "config_groups: %.200s", group->key.data);
    }
    return read_tile(quantization, "weight_block_size", &checkpoint->fp8_tile);
}
