#ifndef INGOT_CLI_HUB_LISTING_H
#define INGOT_CLI_HUB_LISTING_H

#include "cli/hub/http.h"

/* Asks the hub for the branch's commit and that commit's files, replacing any earlier listing. */
ingot_status hub_list_remote(hub_http *http, hub_repo *repo);

#endif
