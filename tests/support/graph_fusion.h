/* Checking which nodes the passes fuse, and that fusing them changes no bit. */
#ifndef INGOT_TESTS_GRAPH_FUSION_H
#define INGOT_TESTS_GRAPH_FUSION_H

#include "support/graph_conformance.h"

/* Finalizes if need be. `expected` is the ops that run, in order, with spaces between. */
void expect_ops(rig *r, const char *expected);

/* Builds the case in `fused`, which is empty, and in a twin that does not fuse. Runs both with
 * several token counts, and requires the same bits in every binding and finite outputs. */
void expect_same_bits_unfused(rig *fused, const conformance_case *test);

/* Both of the above, on every target. */
void check_fusion(const conformance_case *test, const char *ops);

#endif
