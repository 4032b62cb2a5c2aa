/* Showing a low-power image. */
#ifndef INGOT_CLI_INSPECT_IMAGE_H
#define INGOT_CLI_INSPECT_IMAGE_H

#include "base/status.h"

bool inspect_is_image(const char *path);
ingot_status inspect_image(const char *path, bool as_json);

#endif
