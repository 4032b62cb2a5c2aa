/* Showing a low-power image. */
#ifndef INGOT_CLI_INSPECT_IMAGE_H
#define INGOT_CLI_INSPECT_IMAGE_H

#include "base/status.h"

ingot_status inspect_image(const char *path, bool as_json);

#endif
