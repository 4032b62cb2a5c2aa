/* What `ingot inspect` shows of an ONNX model or a context binary. */
#ifndef INGOT_CLI_INSPECT_GRAPHS_H
#define INGOT_CLI_INSPECT_GRAPHS_H

#include "ingot/core.h"

/* Loads the file, so a model that Ingot cannot run fails with what it lacks. */
ingot_status inspect_graphs(const char *path, bool as_json);

#endif
