/* `ingot quantize` for an ONNX model. */
#ifndef INGOT_CLI_GRAPH_QUANTIZE_H
#define INGOT_CLI_GRAPH_QUANTIZE_H

#include "cli/command.h"

extern const cli_option_group cli_calibration_options;

/* Whether any of those options was given. */
bool cli_has_calibration_options(void);

ingot_status cli_quantize_onnx(const char *source, const char *destination, int64_t threads);

#endif
