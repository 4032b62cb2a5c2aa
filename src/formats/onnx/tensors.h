/* ONNX's element types, and finding a tensor's data. */
#ifndef INGOT_FORMATS_ONNX_TENSORS_H
#define INGOT_FORMATS_ONNX_TENSORS_H

#include "formats/onnx/model.h"
#include "graph/graph.h"

/* False if Ingot has no such type. */
bool onnx_type_of(int64_t number, ingot_type *type);
int64_t onnx_number_of(ingot_type type);
const char *onnx_type_name(int64_t number);

/* INT4 and UINT4. Stored tensors of these are read as I8 and U8. */
bool onnx_is_narrow(int64_t number);

/* Where tensors' data goes, and comes from. */
typedef struct onnx_storage {
    const char *model_path;
    ingot_graph *owner; /* holds the external files and any decoded data; need not be runnable */
    ingot_string_map files; /* by location: indices into the owner's */
} onnx_storage;

/* Fills in the name, the type, the shape and the data, which is mapped wherever it can be. */
ingot_status onnx_read_tensor(onnx_storage *storage, const onnx_tensor *tensor,
                              ingot_constant_desc *desc);

/* Fails if writing `destination` would replace any of the model's external data. */
ingot_status onnx_check_destination(const onnx_model *model, const char *model_path,
                                    const char *destination);

#endif
