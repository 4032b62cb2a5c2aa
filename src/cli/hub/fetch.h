/* Getting a model from the Hugging Face hub into the cache that its own client uses. */
#ifndef INGOT_CLI_HUB_FETCH_H
#define INGOT_CLI_HUB_FETCH_H

#include "cli/hub/name.h"

typedef enum hub_policy {
    HUB_CACHE_ONLY,  /* what HF_HUB_OFFLINE makes of the other two */
    HUB_CACHE_FIRST, /* asks the hub only if the cache lacks something */
    HUB_LATEST,
} hub_policy;

/* Appends the path of the file, or of the snapshot folder, to `path`. */
ingot_status hub_fetch(const hub_name *name, hub_policy policy, bool with_weights,
                       ingot_buffer *path);

#endif
