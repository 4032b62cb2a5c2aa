#ifndef INGOT_CLI_HUB_DOWNLOAD_H
#define INGOT_CLI_HUB_DOWNLOAD_H

#include "cli/hub/http.h"

/* Makes sure that the file's contents are in the cache. An interrupted download is continued, and
 * one that another process has in hand is waited for. */
ingot_status hub_download(hub_http *http, hub_repo *repo, hub_file *file);

#endif
