/* The ops that packages have added to a backend. */
#ifndef INGOT_GRAPH_PACKAGES_H
#define INGOT_GRAPH_PACKAGES_H

#include "graph/op.h"
#include "ingot/op_package.h"

/* Start from {0}. */
typedef struct ingot_op_registry {
    struct ingot_packaged_op *newest;
    ingot_arena arena;
} ingot_op_registry;

/* Adds all of the package's ops, or none. */
ingot_status ingot_registry_add(ingot_op_registry *registry, const ingot_op_package *package);

/* `name` is "domain.name". NULL if there is none, or no registry. */
const ingot_op *ingot_registry_find(const ingot_op_registry *registry, const char *name);

#endif
