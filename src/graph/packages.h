/* The ops that packages have added to a backend. */
#ifndef INGOT_GRAPH_PACKAGES_H
#define INGOT_GRAPH_PACKAGES_H

#include "graph/op.h"
#include "ingot/op_package.h"

/* A package of which some op has a GPU kernel. */
typedef struct ingot_gpu_package {
    const char *name;
    uint64_t kernel_hash;
    struct ingot_gpu_package *older;
} ingot_gpu_package;

/* Start from {0}. */
typedef struct ingot_op_registry {
    struct ingot_packaged_op *newest;
    ingot_gpu_package *gpu_packages;
    ingot_arena arena;
} ingot_op_registry;

/* Adds all of the package's ops, or none. */
ingot_status ingot_registry_add(ingot_op_registry *registry, const ingot_op_package *package);

/* `name` is "domain.name". NULL if there is none, or no registry. */
const ingot_op *ingot_registry_find(const ingot_op_registry *registry, const char *name);

/* NULL unless it is a package's op with a GPU kernel. The next two take only such ops. */
const char *ingot_gpu_kernel_of(const ingot_op *op);
const char *ingot_package_of(const ingot_op *op);
ingot_status ingot_describe_gpu_call(const ingot_node *node, const int64_t *sizes,
                                     ingot_gpu_call *gpu);

#endif
