/* `inspect` of an NPU blob. It needs no device. */
#ifndef INGOT_CLI_INSPECT_BLOB_H
#define INGOT_CLI_INSPECT_BLOB_H

#include "cli/command.h"

typedef struct inspect_blob_settings {
    const cli_texts *shapes; /* SYMBOL=N */
    int64_t stage;           /* to show in full, counted through all graphs; -1 for the busiest */
    bool json;
} inspect_blob_settings;

ingot_status inspect_blob(const char *path, const inspect_blob_settings *settings);

#endif
