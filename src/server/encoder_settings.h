#ifndef INGOT_SERVER_ENCODER_SETTINGS_H
#define INGOT_SERVER_ENCODER_SETTINGS_H

#include "server/encoder.h"

/* Sets the tokenizer, the context and the pooling, from the files that were published with `path`.
 */
ingot_status server_encoder_read_settings(server_encoder *encoder, const char *path);

#endif
