#ifndef INGOT_LLM_SCHEDULER_SIZES_H
#define INGOT_LLM_SCHEDULER_SIZES_H

#include "llm/caches.h"
#include "llm/scheduler.h"

/* Fills in the options' defaults, and gives the caches that they need. */
ingot_status ingot_scheduler_choose_sizes(const ingot_model *model,
                                          ingot_scheduler_options *options,
                                          ingot_cache_sizes *sizes);

#endif
