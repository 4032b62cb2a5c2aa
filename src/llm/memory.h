/* How much memory a language model takes, and so how long a context fits. */
#ifndef INGOT_LLM_MEMORY_H
#define INGOT_LLM_MEMORY_H

#include "ingot/llm.h"
#include "llm/checkpoint.h"

typedef struct ingot_memory_estimate {
    size_t weight_bytes;
    size_t token_bytes; /* of the KV cache, over all layers and sequences */
    size_t trained_context;
    size_t state_bytes; /* of windows and recurrent states, which do not grow with the context */

    /* The rings' share of that, and their length. A shorter context shortens them. */
    size_t ring_bytes;
    size_t ring_tokens;
} ingot_memory_estimate;

/* From a model's headers alone, for one sequence with an F16 cache. */
ingot_status ingot_estimate_memory(const char *path, ingot_memory_estimate *estimate);
void ingot_estimate_checkpoint(const ingot_checkpoint *checkpoint, ingot_memory_estimate *estimate);

/* From an open model's own states. */
ingot_status ingot_estimate_session(const ingot_model *model, size_t sequences,
                                    ingot_memory_estimate *estimate);

/* The trained context, or as many whole pages as fit beside the weights. A model that overflows
 * `budget` even with a short context gets that short one: it may still run, from swap. */
size_t ingot_context_that_fits(const ingot_memory_estimate *estimate, size_t budget);

/* What an open model's sessions may take, on the host or its GPU; SIZE_MAX if it is not known. */
size_t ingot_session_budget(const ingot_model *model, size_t other_weight_bytes);

/* The estimate's `state_bytes`, or less for a context that is shorter than the rings. */
size_t ingot_state_bytes_for(const ingot_memory_estimate *estimate, size_t context);

/* The same choice of a context, for `room` bytes that the weights leave. It warns of a short one.
 */
size_t ingot_default_context(const ingot_model *model, const ingot_memory_estimate *estimate,
                             size_t room);

#endif
