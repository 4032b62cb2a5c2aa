#include "base/config.h"

#include "base/size.h"

#include <inttypes.h>
#include <string.h>

static ingot_status apply(const ingot_config_rule *rule, const ingot_config *config) {
    if (rule->text) {
        *rule->text = config->value.text;
    } else if (rule->pointer) {
        *rule->pointer = config->value.pointer;
    } else if (rule->logger) {
        const ingot_logger *logger = config->value.pointer;
        *rule->logger = logger ? *logger : (ingot_logger){0};
    } else if (config->value.integer < rule->min || config->value.integer > rule->max) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s: expected %" PRId64 " to %" PRId64 ", found %" PRId64, rule->name,
                          rule->min, rule->max, config->value.integer);
    } else {
        *rule->integer = config->value.integer;
    }
    return INGOT_OK;
}

ingot_status ingot_config_read(const ingot_config *configs, const ingot_config_rule *rules,
                               const char *owner) {
    for (; configs && configs->key != 0; configs++) {
        const ingot_config_rule *rule = rules;
        while ((rule->key != 0 || rule->more) && rule->key != configs->key) {
            rule = rule->more ? rule->more : rule + 1;
        }
        if (rule->key == 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "%s has no option with the key 0x%" PRIx32, owner,
                              configs->key);
        }
        INGOT_TRY(apply(rule, configs));
    }
    return INGOT_OK;
}

ingot_status ingot_struct_read(const void *theirs, void *ours, size_t size, const char *name) {
    const size_t largest_plausible = 4096;
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    memset(ours, 0, size);
    if (their_size < sizeof their_size || their_size > largest_plausible) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "set struct_size to sizeof(%s); found %zu", name,
                          their_size);
    }
    for (size_t i = size; i < their_size; i++) {
        if (((const uint8_t *)theirs)[i] != 0) {
            return ingot_fail(INGOT_UNSUPPORTED, "%s uses a field of a later release", name);
        }
    }
    memcpy(ours, theirs, ingot_min(size, their_size));
    return INGOT_OK;
}
