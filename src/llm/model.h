#ifndef INGOT_LLM_MODEL_H
#define INGOT_LLM_MODEL_H

#include "ingot/llm.h"
#include "llm/builder.h"

struct ingot_model {
    ingot_model_info info;
    ingot_checkpoint checkpoint;
    ingot_backend *backend;
    ingot_context *context;
    ingot_graph *graph;
    ingot_llm_ports ports;
    size_t gpu_layers;
    size_t layers;
    size_t memory_budget; /* for the weights and a session; zero if it is not known */

    ingot_tokenizer *tokenizer; /* or else why there is none: */
    ingot_status tokenizer_status;
    char tokenizer_error[INGOT_MAX_ERROR_BYTES];
};

/* Adds to a graph's `configs` the one that gives a GPU only the last layers, if it needs that, and
 * sets the memory budget. */
ingot_status ingot_model_split(ingot_model *model, int64_t layers, int64_t gpu_layers,
                               ingot_config *configs);

enum {
    INGOT_DEFAULT_CHUNK = 512
};

#endif
