/* A PNG or JPEG file as a model's input. */
#ifndef INGOT_CLI_GRAPH_IMAGE_H
#define INGOT_CLI_GRAPH_IMAGE_H

#include "graph/value.h"

enum {
    CLI_MAX_IMAGE_SIDE = 16384,
    CLI_MAX_IMAGE_PIXELS = 1 << 26
};

typedef struct cli_image_settings {
    int64_t shorter_side; /* zero stretches the image to the input */
    const char *mean;     /* one number or three; may be NULL */
    const char *deviation;
    bool is_bgr;
} cli_image_settings;

/* Lays the pixels out as `input` has them: channels first or last, one or three. An integer input
 * gets 0 to 255, not normalized. */
ingot_status cli_read_image(ingot_arena *arena, ingot_mapping file, const ingot_tensor *input,
                            const cli_image_settings *settings, ingot_value *value);

#endif
