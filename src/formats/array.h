/* One tensor in a file of its own: NumPy's .npy, or ONNX's .pb. */
#ifndef INGOT_FORMATS_ARRAY_H
#define INGOT_FORMATS_ARRAY_H

#include "graph/value.h"

/* Both put an aligned copy of the elements in `arena`. Errors leave the path to the caller. */
ingot_status ingot_npy_read(ingot_arena *arena, ingot_mapping file, ingot_value *array);
ingot_status ingot_pb_read(ingot_arena *arena, const char *path, ingot_mapping file,
                           ingot_value *array);

#endif
