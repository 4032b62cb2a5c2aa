/* A pass that offers each node in turn to a visitor, which may build something else in its place
 * with the functions of ingot/tensor_ops.h. What is no longer read is left for the removal of dead
 * nodes. */
#ifndef INGOT_PASSES_REBUILD_H
#define INGOT_PASSES_REBUILD_H

#include "ingot/tensor_ops.h"
#include "passes/rewrite.h"

/* Returns a tensor with the value of the node's one output, or NULL to keep the node. */
typedef ingot_tensor *(*ingot_visitor)(const ingot_rewrite *rewrite, const ingot_node *node);

ingot_status ingot_rebuild(ingot_rewrite *rewrite, ingot_visitor visit);

/* The node that makes `tensor` in what has been rebuilt so far, if it is of `op`, or of any op for
 * NULL, and its inputs can still be read. Accepts a NULL tensor. */
const ingot_node *ingot_source(const ingot_tensor *tensor, const ingot_op *op);

/* Whether it had one reader when the pass began. */
bool ingot_is_private(const ingot_rewrite *rewrite, const ingot_tensor *tensor);

/* The same op on other inputs. */
ingot_tensor *ingot_repeat(const ingot_node *node, ingot_tensor *const *inputs,
                           const ingot_attribute *attributes);

/* One transposition for two in a row, and none for one that moves nothing. */
ingot_tensor *ingot_join_transposes(const ingot_node *transpose);

#endif
