/* Op packages: ops of your own, in a shared library. docs/op-packages.md is the guide.
 *
 * A package needs these headers and links against nothing. Its provider, a function that it
 * exports, returns a description of its ops. They run on dense row-major tensors: on the host,
 * or on a GPU if they have a kernel for it. */
#ifndef INGOT_OP_PACKAGE_H
#define INGOT_OP_PACKAGE_H

#include "ingot/graph.h"

#include <string.h>

/* A package is accepted if it has the library's major version, and no later minor one. */
#define INGOT_OP_INTERFACE_MAJOR 1
#define INGOT_OP_INTERFACE_MINOR 1
#define INGOT_OP_INTERFACE                                                                         \
    { INGOT_OP_INTERFACE_MAJOR, INGOT_OP_INTERFACE_MINOR, 0 }

typedef struct ingot_operand {
    ingot_type type;
    ingot_shape shape; /* while inferring it may hold formulas; while executing, only numbers */
    void *data;        /* NULL while inferring */
    size_t count;      /* of its elements, while executing */
} ingot_operand;

/* One node, as an op's two functions see it. The library fills it in. */
typedef struct ingot_op_call {
    size_t struct_size;
    const ingot_operand *const *inputs;
    size_t input_count;
    ingot_operand *const *outputs;
    size_t output_count;
    const ingot_attribute *attributes;
    size_t attribute_count;
    void *user; /* the op's */

    /* Records the cause of a refusal, and returns the status to give back. */
    ingot_status (*fail)(const char *format, ...) __attribute__((format(printf, 1, 2)));

    /* While inferring: the graph, and the functions of ingot/graph.h that compute with sizes. */
    ingot_graph *graph;
    ingot_dim (*dim_add)(ingot_graph *graph, ingot_dim a, ingot_dim b);
    ingot_dim (*dim_mul)(ingot_graph *graph, ingot_dim a, ingot_dim b);
    ingot_dim (*dim_div)(ingot_graph *graph, ingot_dim dividend, int64_t divisor);
} ingot_op_call;

/* What one launch of a GPU kernel gets. */
typedef struct ingot_gpu_call {
    size_t struct_size;
    size_t count; /* of items; it starts as the number of the first output's elements */
    uint32_t sizes[8];
    float reals[8];
} ingot_gpu_call;

typedef struct ingot_custom_op {
    size_t struct_size;
    const char *domain; /* in an ONNX model, the node's domain and op type */
    const char *name;

    /* Validates the node, and sets each output's type and shape. Runs when the node is added. */
    ingot_status (*infer)(const ingot_op_call *call);

    /* Writes the outputs. Several graphs may call it at once, on different threads. */
    ingot_status (*execute)(const ingot_op_call *call);
    void *user;

    /* Optional, since interface 1.1: the source of a GPU kernel, which docs/op-packages.md
     * describes, and what sets its arguments for each launch. There the operands have no data. */
    const char *gpu_kernel;
    ingot_status (*prepare_gpu_call)(const ingot_op_call *call, ingot_gpu_call *gpu);
} ingot_custom_op;

/* It, and all that it points to, must last until the backend is freed. */
typedef struct ingot_op_package {
    size_t struct_size;
    ingot_version interface_version; /* INGOT_OP_INTERFACE */
    const char *name; /* with GPU kernels, a part of a file's name: letters, digits and ._- */
    const ingot_custom_op *const *ops;
    size_t op_count;
} ingot_op_package;

/* The provider that is looked for if no other is named. */
INGOT_API const ingot_op_package *ingot_op_package_provider(void);

/* NULL if the node has no attribute of this name and kind. */
static inline const ingot_attribute *ingot_op_attribute(const ingot_op_call *call, const char *name,
                                                        ingot_attribute_kind kind) {
    for (size_t i = 0; i < call->attribute_count; i++) {
        if (call->attributes[i].kind == kind && strcmp(call->attributes[i].name, name) == 0) {
            return &call->attributes[i];
        }
    }
    return NULL;
}

/* ---- For the program that uses a package. Register it before building the graphs. ---- */

/* Loads a shared library, and so runs its code. `provider` may be NULL. */
INGOT_API ingot_status ingot_backend_load_op_package(ingot_backend *backend, const char *path,
                                                     const char *provider);

/* For a package that is linked into the program. */
INGOT_API ingot_status ingot_backend_add_op_package(ingot_backend *backend,
                                                    const ingot_op_package *package);

#endif
