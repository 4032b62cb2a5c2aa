/* Which of a repository's files a name asks for. The same rules serve the hub and the cache. */
#ifndef INGOT_CLI_HUB_SELECTION_H
#define INGOT_CLI_HUB_SELECTION_H

#include "cli/hub/repo.h"

#define HUB_CONFIG "config.json"

typedef struct hub_selection {
    const hub_file *single; /* the one file that is meant; NULL if it is the folder */
    const hub_file *index;  /* if the weights are wanted and sharded: pass it on when it is local */
} hub_selection;

/* Both mark files as wanted. */
ingot_status hub_select(hub_repo *repo, bool with_weights, hub_selection *selection);
ingot_status hub_select_shards(hub_repo *repo, const char *index_path);

#endif
