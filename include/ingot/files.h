/* Graphs from files and to files. examples/classify.c is a whole program. */
#ifndef INGOT_FILES_H
#define INGOT_FILES_H

#include "ingot/graph.h"

/* Loading also takes the keys of a graph. These are for ONNX models, and all but the name may
 * repeat. */
enum {
    /* text: "NAME=1x3x224x224" fixes an input's shape, and "NAME=8" a symbol's value. */
    INGOT_LOAD_SHAPE = 0x500,
    /* text: "NAME=512" bounds a symbol. Within bounds, executing allocates nothing. */
    INGOT_LOAD_BOUND = 0x501,
    /* text: the graph's name. The default is the file's, without its folder and its extension. */
    INGOT_LOAD_NAME = 0x502,
    /* text: "INPUT=OUTPUT" makes the input a state, whose next value is that output. Bind it under
     * the input's name; the output is no longer one. This is how a model streams. */
    INGOT_LOAD_STATE = 0x503,
};

/* Adds the graph of an ONNX model, or those of a context binary, finalized. After a failure the
 * context is as it was. The files are mapped, and must not change while their graphs live. */
INGOT_API ingot_status ingot_context_load(ingot_context *context, const char *path,
                                          const ingot_config *configs);

/* Writes all of the context's graphs, which must be finalized, as a context binary. It holds their
 * weights as the backend prepared them, and the graphs as they were built, from which any other
 * backend or release prepares them again. The file appears only when it is whole. */
INGOT_API ingot_status ingot_context_save(const ingot_context *context, const char *path);

#endif
