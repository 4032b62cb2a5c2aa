/* Reading what callers pass in: config arrays, and structs that can grow. */
#ifndef INGOT_BASE_CONFIG_H
#define INGOT_BASE_CONFIG_H

#include "base/status.h"

/* A key and the one variable that takes its value. A list of rules ends with {0}. */
typedef struct ingot_config_rule {
    uint32_t key;
    const char *name;
    int64_t *integer;
    int64_t min;
    int64_t max;
    const char **text;
    const void **pointer;
    ingot_logger *logger;
    const struct ingot_config_rule *more; /* of the last: where the list goes on, if it does */
} ingot_config_rule;

#define INGOT_KEY(constant) .key = (constant), .name = #constant

/* `owner` names the object in the error for a key without a rule. */
ingot_status ingot_config_read(const ingot_config *configs, const ingot_config_rule *rules,
                               const char *owner);

/* Copies a struct that starts with `struct_size`, zeroing the fields that the caller's release
 * lacked. A larger struct is accepted if the fields that this release lacks are zero. */
ingot_status ingot_struct_read(const void *theirs, void *ours, size_t size, const char *name);

#endif
