/* Telling the user which nodes a device leaves to the CPU, and why. */
#ifndef INGOT_BACKENDS_FALLBACKS_H
#define INGOT_BACKENDS_FALLBACKS_H

#include "backends/backend.h"

/* Fails, with the cause, if the node falls back. One that follows from sizes and constants alone
 * is bookkeeping, which the host may do as no fallback. */
typedef ingot_status (*ingot_node_placer)(void *user, size_t index, bool reads_data);

/* Calls `place` for each node of the schedule in turn. Then it warns of those that fall back, or
 * refuses them if the options say so. */
ingot_status ingot_place_nodes(const ingot_program_source *source, const ingot_logger *logger,
                               ingot_node_placer place, void *user);

#endif
