/* Building an ONNX model's graph. */
#ifndef INGOT_FORMATS_ONNX_IMPORT_H
#define INGOT_FORMATS_ONNX_IMPORT_H

#include "formats/onnx/model.h"
#include "ingot/files.h"

/* Fills an empty graph, which keeps the files mapped. Of `configs` it reads INGOT_LOAD_SHAPE,
 * INGOT_LOAD_BOUND and INGOT_LOAD_STATE, and passes over the rest. Errors name the file. */
ingot_status onnx_import(ingot_graph *graph, const char *path, const ingot_config *configs);

/* Whether an INGOT_LOAD_SHAPE or an INGOT_LOAD_BOUND names one of the graph's inputs or symbols. */
bool onnx_takes_setting(const onnx_graph *graph, ingot_config config);

/* The operators, by index, as "Conv" or "com.microsoft.MatMulNBits"; NULL after the last. */
const char *onnx_operator_name(size_t index);

#endif
