#include "llm/scheduler_sizes.h"

#include "base/size.h"
#include "llm/memory.h"

enum {
    USUAL_PARALLEL = 16,
    SEQUENCES_PER_REQUEST = 4, /* the idle ones keep conversations between their turns */

    /* On a CPU so many tokens run nearly as fast as a chunk, and hold the answers up less. */
    CPU_STEP_TOKENS = 128
};

static size_t or_default(size_t given, size_t otherwise) {
    return given ? given : otherwise;
}

/* The defaults leave a quarter of the memory alone, unless one context needs it: windows and
 * recurrent states, which each sequence has to itself, get a quarter, and the KV pages a half. */
ingot_status ingot_scheduler_choose_sizes(const ingot_model *model,
                                          ingot_scheduler_options *options,
                                          ingot_cache_sizes *sizes) {
    ingot_memory_estimate one;
    INGOT_TRY(ingot_estimate_session(model, 1, &one));
    const size_t room =
        ingot_session_budget(model, options->other_weight_bytes) / or_default(options->sharers, 1);
    if (options->context == 0) {
        options->context = ingot_min(ingot_default_context(model, &one, room),
                                     or_default(options->cache_tokens, SIZE_MAX));
    }
    const size_t state_bytes = ingot_state_bytes_for(&one, options->context);
    const size_t fitting_sequences = ingot_max(room / 4 / ingot_max(state_bytes, 1), 1);
    const size_t fitting_tokens = room / 2 / ingot_max(one.token_bytes, 1);

    options->parallel = or_default(options->parallel, ingot_min(USUAL_PARALLEL, fitting_sequences));
    sizes->sequences = ingot_max(
        options->parallel, ingot_min(SEQUENCES_PER_REQUEST * options->parallel, fitting_sequences));
    if (options->cache_tokens == 0) {
        options->cache_tokens = ingot_max(
            options->context, ingot_min(options->parallel * options->context, fitting_tokens));
    } else if (options->cache_tokens < options->context) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a cache of %zu tokens cannot hold a context of %zu",
                          options->cache_tokens, options->context);
    }
    sizes->context = options->context;
    sizes->pool_tokens = options->cache_tokens;

    const size_t usual_step = model->gpu_layers > 0 ? model->info.chunk : CPU_STEP_TOKENS;
    options->step_tokens =
        ingot_min(or_default(options->step_tokens, usual_step), model->info.chunk);
    return INGOT_OK;
}
